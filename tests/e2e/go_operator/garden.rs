//! A cluster of its own with the nursery's CRDs, and the two ways to run the nursery there.

use super::NURSERY;
use crate::support::kind::{CONFIG_MAPS, CRDS, NAMESPACES};
use crate::support::pki::Ca;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

pub const NAMESPACE: &str = "garden";
pub const PLANTS: Kind = Kind::new("nursery.example.com/v1", "Plant", "plants");
pub const BEDS: Kind = Kind::new("nursery.example.com/v1", "Bed", "beds");
pub const NEWER_BEDS: Kind = Kind::new("nursery.example.com/v2", "Bed", "beds");
const USER: &str = "nursery";
const ADDRESS: &str = "127.0.0.1";

pub struct Garden {
    pub cluster: Cluster,
}

fn manifest(path: &str) -> String {
    std::fs::read_to_string(Path::new(NURSERY).join("config").join(path)).unwrap()
}

impl Garden {
    pub async fn new() -> Self {
        let cluster = Cluster::private().await;
        for plural in ["beds", "plants"] {
            let crd = manifest(&format!("crd/bases/nursery.example.com_{plural}.yaml"));
            cluster
                .install_crd(&serde_saphyr::from_str(&crd).unwrap())
                .await;
        }
        cluster
            .global(NAMESPACES)
            .create(NAMESPACE, json!({}))
            .await;
        let garden = Self { cluster };
        // A pod needs it, and no controller manager makes it.
        garden
            .api(kind::SERVICE_ACCOUNTS)
            .apply("default", json!({}))
            .await;
        garden
    }

    pub fn api(&self, kind: Kind) -> Api {
        self.cluster.api(kind, NAMESPACE)
    }

    pub async fn run_as_plugin(&self, document: &Value, folder: &Folder) -> Host {
        let recordings = folder.path().join("recordings");
        let flags = [
            "--webhook-bind-address=127.0.0.1:0",
            "--namespace=kube-system",
            "--record",
            recordings.to_str().unwrap(),
        ];
        let host = Host::spawn_with(self.cluster.kubeconfig(), Folder::with(&[document]), flags);
        let running = line("revision is running");
        // Compiling it takes a minute of CPU time, on a machine that is busy with other tests.
        let is_running = async || ensure(host.log.count(&running) > 0, "it does not run");
        wait_as_long_as(Duration::from_secs(1200), is_running).await;
        self.wait_for_webhooks().await;
        host
    }

    /// Does what kustomize and cert-manager would: the role, the certificate and the registrations.
    pub async fn run_natively(&self, program: &Path) -> (Daemon, Folder) {
        let ca = Ca::new("nursery");
        let leaf = ca.issue(&[ADDRESS]);
        let files = Folder::with(&[]);
        files.write("tls.crt", &leaf.certificate);
        files.write("tls.key", &leaf.key);
        let port = free_port();
        let client_config = |path: &str| {
            let bundle = BASE64_STANDARD.encode(ca.certificate());
            json!({"url": format!("https://{ADDRESS}:{port}{path}"), "caBundle": bundle})
        };

        let mut objects: Vec<Value> =
            serde_saphyr::from_multiple(&manifest("webhook/manifests.yaml")).unwrap();
        for configuration in &mut objects {
            let hook = &mut configuration["webhooks"][0];
            hook["clientConfig"] = client_config(text(&hook["clientConfig"]["service"]["path"]));
        }
        objects.push(serde_saphyr::from_str(&manifest("rbac/role.yaml")).unwrap());
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        let list = files.write("objects.json", list.to_string());
        stdout_of(self.cluster.kubectl().args(["create", "-f"]).arg(list));
        let binding = [
            "create",
            "clusterrolebinding",
            USER,
            "--clusterrole=nursery",
            "--user",
            USER,
        ];
        stdout_of(self.cluster.kubectl().args(binding));
        let webhook =
            json!({"clientConfig": client_config("/convert"), "conversionReviewVersions": ["v1"]});
        let conversion =
            json!({"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}});
        self.cluster
            .global(CRDS)
            .patch("beds.nursery.example.com", conversion)
            .await;

        let mut kubeconfig = read_yaml(self.cluster.kubeconfig());
        kubeconfig["users"][0]["user"]["as"] = USER.into();
        let mut command = Command::new(program);
        command
            .arg("--kubeconfig")
            .arg(files.write("kubeconfig", kubeconfig.to_string()));
        command.arg("--cert-dir").arg(files.path());
        let process = Daemon::spawn(command.arg(format!("--webhook-port={port}")));
        self.wait_for_webhooks().await;
        (process, files)
    }

    async fn wait_for_webhooks(&self) {
        eventually(async || {
            let plant = self
                .api(PLANTS)
                .dry_run("probe", json!({"spec": {"bed": "none"}}))
                .await;
            let bed = self
                .api(NEWER_BEDS)
                .dry_run("probe", json!({"spec": {"millimetres": 10}}))
                .await;
            let is_hooked = plant.body["spec"]["species"].is_string() && !plant.warnings.is_empty();
            let is_converted = bed.body["spec"]["millimetres"] == 10;
            ensure(is_hooked && is_converted, format!("{plant:#?} {bed:#?}"))
        })
        .await;
    }

    pub async fn start_chore(&self, name: &str, chore: &str) {
        let labels = labelled("nursery.example.com/chore", chore);
        self.api(CONFIG_MAPS).create(name, labels).await;
    }

    /// The data of its report.
    pub async fn chore(&self, name: &str, chore: &str) -> Value {
        self.start_chore(name, chore).await;
        let report = format!("{name}-report");
        self.api(CONFIG_MAPS).wait_for(&report, |_| true).await["data"].take()
    }
}

/// Below the range from which the kernel gives ports to clients, and above the control planes'.
fn free_port() -> u16 {
    let is_free = |port: &u16| TcpListener::bind((ADDRESS, *port)).is_ok();
    (32_000..32_700).find(is_free).unwrap()
}
