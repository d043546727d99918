//! Tells when the API server has taken up the webhook configurations that were written so far.
//!
//! No status says so, and a made-up write would reach the plugin. But the server hears of each
//! kind's changes in order. So this writes one more configuration, and waits until that is heeded.

use super::manifest::Manifest;
use super::objects::{Objects, wait_until};
use crate::cluster::{Request, leases};
use anyhow::Result;
use http::Method;
use serde_json::json;
use url::Url;

const KINDS: [&str; 2] = [
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];
/// Of the marker, of its hook, and of the label that this selects.
const NAME: &str = "marker.test.oarlock.dev";
/// No plugin's hook is asked there, unless its spec lists it.
const NAMESPACE: &str = "kube-node-lease";

/// `url` is the host's own. The marker's hook trusts no certificate there, and so refuses.
pub async fn wait_until_heeded(objects: &Objects<'_>, url: &Url) -> Result<()> {
    objects.ensure_namespace(NAMESPACE).await?;
    for kind in KINDS {
        let marker = marker(kind, url)?;
        objects.apply(&marker).await?;
        let is_heeded = async || is_in_force(objects).await;
        wait_until(is_heeded, "take up webhook configurations").await?;

        objects.delete(&marker.reference).await?;
        let is_gone = async || Ok(!is_in_force(objects).await?);
        wait_until(is_gone, "drop webhook configurations").await?;
    }
    Ok(())
}

fn marker(kind: &str, url: &Url) -> Result<Manifest> {
    let leases = leases();
    let rule = json!({
        "apiGroups": [leases.group()],
        "apiVersions": ["*"],
        "resources": [leases.plural],
        "operations": ["CREATE"],
    });
    let hook = json!({
        "name": NAME,
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": url.as_str()},
        "sideEffects": "None",
        "objectSelector": {"matchLabels": {NAME: ""}},
        "rules": [rule],
    });
    Manifest::try_from(json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": kind,
        "metadata": {"name": NAME},
        "webhooks": [hook],
    }))
}

async fn is_in_force(objects: &Objects<'_>) -> Result<bool> {
    let lease = json!({"metadata": {"name": "marker", "labels": {NAME: ""}}});
    let request = Request::new(Method::POST, leases().collection_path(Some(NAMESPACE))?)
        .body("application/json", lease.to_string())
        .dry_run();
    match objects.send(&request).await {
        Ok(_) => Ok(false),
        Err(error) if error.to_string().contains(NAME) => Ok(true),
        Err(error) => Err(error.into()),
    }
}
