//! Applies the CustomResourceDefinitions in a project's `crds.yaml` and `crds/`.

use super::project::Project;
use crate::cluster::{Cluster, Request};
use anyhow::{Context, Result, ensure};
use oarlock_api::documents;
use oarlock_contract::names::is_dns_subdomain;
use serde_json::Value;
use std::path::PathBuf;

const API_VERSION: &str = "apiextensions.k8s.io/v1";
const COLLECTION: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// Applies each of them, and returns their names.
pub async fn apply(project: &Project, cluster: &Cluster) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for file in files(project)? {
        for crd in documents::read_all(&file)? {
            let name = crd["metadata"]["name"].as_str().unwrap_or_default();
            ensure!(
                crd["kind"] == "CustomResourceDefinition" && is_dns_subdomain(name),
                "{}: each document must be a CustomResourceDefinition with a valid name",
                file.display()
            );
            ensure!(
                crd["apiVersion"] == API_VERSION,
                "{}: the CRD {name} must have `apiVersion: {API_VERSION}`",
                file.display()
            );
            let request = apply_request(name, &crd);
            cluster
                .server
                .send(&request)
                .await
                .with_context(|| format!("cannot apply the CRD {name}"))?;
            names.push(name.to_owned());
        }
    }
    Ok(names)
}

fn files(project: &Project) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for name in ["crds.yaml", "crds"] {
        let path = project.folder.join(name);
        if path.exists() {
            let found = documents::files_in(&path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            files.extend(found);
        }
    }
    Ok(files)
}

fn apply_request(name: &str, crd: &Value) -> Request {
    Request::new(http::Method::PATCH, format!("{COLLECTION}/{name}"))
        .query("fieldManager", "oarlock-dev")
        .query("force", true)
        .body("application/apply-patch+yaml", crd.to_string())
}
