//! What a TenantPlugin's spec may have a command do. Its tenant wrote it, and whoever runs the
//! command may be an administrator, on a machine that the tenant could not otherwise use.

use super::RegistryOptions;
use crate::cluster::Cluster;
use crate::rollout::fetch::{Folder, Sources};
use anyhow::{Result, bail, ensure};
use bytes::Bytes;
use oarlock_api::Module;
use std::path::Path;

/// Reads a module from its source. A file must be within `folder`, a server is contacted only on
/// request, and the only login is the pull Secret's.
pub async fn fetch(
    cluster: &Cluster,
    namespace: &str,
    module: &Module,
    folder: Option<&Path>,
    registry: &RegistryOptions,
) -> Result<Bytes> {
    ensure!(
        registry.fetch_source || (module.oci.is_none() && module.url.is_none()),
        "its spec.module names a server, which a tenant chose: pass --fetch-source to contact that \
         from this machine"
    );
    let folder = Folder::Within(folder.map(Path::to_owned));
    if let Some(file) = &module.file
        && folder.locate(file).is_err()
    {
        bail!(
            "its module {file:?} is no file within the document's folder, and a TenantPlugin may \
             name no other: give the module with --module"
        );
    }
    let sources = Sources {
        namespace: namespace.to_owned(),
        home: None,
        ceiling: None,
        require_signatures: false,
        uses_docker_logins: false,
    };
    Ok(sources.fetch(cluster, module, &folder).await?.wasm)
}
