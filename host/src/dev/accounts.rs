//! Makes the service accounts that a project's Plugins name, on a local control plane.

use super::project::Project;
use super::scenario::objects::{Objects, wait_until};
use crate::cluster::{Cluster, Request};
use anyhow::{Context, Result};
use http::Method;
use oarlock_api::{ServiceAccount, documents};
use serde_json::json;

const RBAC: &str = "rbac.authorization.k8s.io";
const REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";

/// Each may do anything there, as the host may, so only its grants hold a plugin back. Whoever runs
/// the document reports its faults.
pub async fn provide(project: &Project, cluster: &Cluster) -> Result<()> {
    let plugins = documents::read_plugins(&project.document()).unwrap_or_default();
    for account in plugins.iter().flat_map(|each| &each.spec.service_account) {
        let making = make(account, cluster).await;
        making.with_context(|| format!("cannot make the service account {account}"))?;
    }
    Ok(())
}

async fn make(account: &ServiceAccount, cluster: &Cluster) -> Result<()> {
    let objects = Objects {
        cluster,
        namespace: &account.namespace,
        remarks: Default::default(),
    };
    let object = json!({
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": account,
    });
    let binding = json!({
        "apiVersion": format!("{RBAC}/v1"),
        "kind": "ClusterRoleBinding",
        "metadata": {"name": format!("oarlock-dev:{}:{}", account.namespace, account.name)},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": account.user()}],
    });
    objects.apply(&object.try_into()?).await?;
    objects.apply(&binding.try_into()?).await?;

    // The authorizer hears of the binding through a watch.
    let anything = json!({"group": "*", "resource": "*", "verb": "*"});
    let review = json!({"spec": {"user": account.user(), "resourceAttributes": anything}});
    let request = Request::new(Method::POST, REVIEWS.into());
    let request = request.body("application/json", review.to_string());
    let is_allowed = async || Ok(objects.send(&request).await?["status"]["allowed"] == true);
    wait_until(is_allowed, "heed the account's role").await
}
