//! Holds a tenant's module source to its TenantPolicy, before anything is asked of that source.

use super::download::parse_url;
use super::error::Error;
use super::reference::parse_reference;
use oarlock_api::{Module, Source};
use oarlock_policy::Ceiling;

pub fn check_source(ceiling: &Ceiling, module: &Module) -> Result<(), Error> {
    let source = module
        .source()
        .map_err(|problem| Error::Spec(problem.into()))?;
    match source {
        Source::File(path) => ceiling.permit_file(path)?,
        Source::ConfigMap(_) => ceiling.permit_config_maps()?,
        Source::Url(download) => ceiling.permit_download(&parse_url(download)?)?,
        Source::Oci(oci) => {
            let reference = parse_reference(&oci.reference).map_err(Error::Spec)?;
            ceiling.permit_repository(
                reference.registry(),
                reference.repository(),
                oci.plain_http,
            )?;
            if let Some(interval) = oci.poll_interval {
                ceiling.permit_poll(interval)?;
            }
        }
    }
    Ok(())
}
