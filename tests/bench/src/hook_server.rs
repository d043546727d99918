//! A contender that serves the two hooks of `require-labels`, for a namespace of its own.

use crate::Bench;
use crate::cluster::{Cluster, create};
use crate::contender::Contender;
use crate::plugins::Plugins;
use crate::process::{Process, free_address};
use crate::writes::Writes;
use anyhow::Result;
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use kube::Api;
use kube::api::{DeleteParams, ListParams};
use serde_json::json;
use std::iter::once;
use tokio::process::Command;

pub struct HookServer {
    pub process: Process,
    pub writes: Writes,
}

impl HookServer {
    /// Returns once the API server asks both hooks. kube-rs has no server for them.
    pub async fn start(bench: &Bench, contender: Contender) -> Result<Option<Self>> {
        let namespace = bench.cluster.with_service_accounts(0).await?;
        let process = match contender {
            Contender::Oarlock => Plugins::new(&bench.programs)?
                .with_labeller(&namespace)?
                .start_with_webhooks()?,
            Contender::ControllerRuntime => start_peer(bench, &namespace).await?,
            Contender::KubeRs => return Ok(None),
        };
        let writes = Writes::new(&bench.cluster, &namespace)?;
        process.while_running(writes.intercepted()).await?;
        Ok(Some(Self { process, writes }))
    }
}

/// Does for the peer what the host does by itself: the certificate and the registration.
async fn start_peer(bench: &Bench, namespace: &str) -> Result<Process> {
    let address = free_address()?;
    let identity = rcgen::generate_simple_self_signed([address.ip().to_string()])?;
    let certificate = identity.cert.pem();
    let folder = tempfile::tempdir_in(&bench.programs.scratch)?.keep();
    std::fs::write(folder.join("tls.crt"), &certificate)?;
    std::fs::write(folder.join("tls.key"), identity.signing_key.serialize_pem())?;

    let bundle = ByteString(certificate.into_bytes());
    let configuration = |verb: &str| {
        let url = format!("https://{address}/{verb}--v1-configmap");
        let rule = json!({
            "apiGroups": [""],
            "apiVersions": ["v1"],
            "resources": ["configmaps"],
            "operations": ["CREATE", "UPDATE"],
        });
        let hook = json!({
            "name": format!("{verb}.peer.example.com"),
            "clientConfig": {"url": url, "caBundle": bundle},
            "rules": [rule],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        });
        json!({"metadata": {"name": "peer"}, "webhooks": [hook]})
    };
    create(&mutating(&bench.cluster), once(configuration("mutate"))).await?;
    create(&validating(&bench.cluster), once(configuration("validate"))).await?;

    let mut command = Command::new(&bench.programs.controller_runtime);
    command
        .arg(format!("--webhook-port={}", address.port()))
        .arg("--certificates")
        .arg(folder);
    Process::start(&mut command)
}

/// Registrations outlast their servers, and would weigh on later workloads.
pub async fn unregister_all(cluster: &Cluster) -> Result<()> {
    let (options, all) = (DeleteParams::default(), ListParams::default());
    mutating(cluster).delete_collection(&options, &all).await?;
    validating(cluster)
        .delete_collection(&options, &all)
        .await?;
    Ok(())
}

fn mutating(cluster: &Cluster) -> Api<MutatingWebhookConfiguration> {
    Api::all(cluster.client.clone())
}

fn validating(cluster: &Cluster) -> Api<ValidatingWebhookConfiguration> {
    Api::all(cluster.client.clone())
}
