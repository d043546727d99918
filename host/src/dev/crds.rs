//! Applies the CustomResourceDefinitions in a project's `crds.yaml` and `crds/`.

use super::project::Project;
use crate::cluster::{Cluster, Request};
use anyhow::{Context, Result, ensure};
use oarlock_api::documents;
use oarlock_contract::names::is_dns_subdomain;

const COLLECTION: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// Returns their names.
pub async fn apply(project: &Project, cluster: &Cluster) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for place in ["crds.yaml", "crds"]
        .map(|name| project.folder.join(name))
        .iter()
        .filter(|place| place.exists())
    {
        for file in documents::files_in(place)
            .with_context(|| format!("cannot read {}", place.display()))?
        {
            for crd in documents::read_all(&file)? {
                let name = crd["metadata"]["name"].as_str().unwrap_or_default();
                ensure!(
                    crd["kind"] == "CustomResourceDefinition" && is_dns_subdomain(name),
                    "{}: each document must be a CustomResourceDefinition with a valid name",
                    file.display()
                );
                let request = Request::new(http::Method::PATCH, format!("{COLLECTION}/{name}"))
                    .query("fieldManager", "oarlock-dev")
                    .query("force", true)
                    .body("application/apply-patch+yaml", crd.to_string());
                cluster
                    .server
                    .send(&request)
                    .await
                    .with_context(|| format!("cannot apply the CRD {name}"))?;
                names.push(name.to_owned());
            }
        }
    }
    Ok(names)
}
