//! A real etcd and kube-apiserver on loopback, with RBAC and without controllers or nodes.

use super::port::Port;
use super::toolchain::on_path;
use crate::cluster::{Cluster, Request};
use anyhow::{Context, Result, anyhow, bail};
use oarlock_contract::errors::without_value;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::fs::{self, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use tokio::process::{Child, Command};

const START_TIME: Duration = Duration::from_secs(300);

/// Kept in the folder, so that a restart serves the same data at the same address.
#[derive(Serialize, Deserialize)]
struct Identity {
    ports: [u16; 3],
    token: String,
}

/// Both servers are killed when this is dropped.
pub struct ControlPlane {
    pub kubeconfig: PathBuf,
    folder: PathBuf,
    servers: [(&'static str, Child); 2],
    _ports: Vec<Port>,
}

impl ControlPlane {
    /// A server that is not on PATH is taken from `tools`.
    pub async fn start(folder: &Path, tools: Option<&Path>) -> Result<Self> {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
        let folder = folder.canonicalize()?;
        let (
            ports,
            Identity {
                ports: [client, peer, api],
                token,
            },
        ) = identity(&folder)?;
        let (client, peer) = (
            format!("http://127.0.0.1:{client}"),
            format!("http://127.0.0.1:{peer}"),
        );
        let etcd = [
            "--data-dir=etcd-data".into(),
            "--unsafe-no-fsync".into(),
            format!("--listen-client-urls={client}"),
            format!("--advertise-client-urls={client}"),
            format!("--listen-peer-urls={peer}"),
            format!("--initial-advertise-peer-urls={peer}"),
            format!("--initial-cluster=default={peer}"),
        ];
        let fixed = [
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-key-file=service-account.key",
            "--service-account-signing-key-file=service-account.key",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--disable-admission-plugins=ServiceAccount",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        ];
        let apiserver = fixed.map(String::from).into_iter().chain([
            format!("--etcd-servers={client}"),
            format!("--secure-port={api}"),
        ]);
        let servers = [
            ("etcd", spawn(&folder, tools, "etcd", etcd)?),
            (
                "kube-apiserver",
                spawn(&folder, tools, "kube-apiserver", apiserver)?,
            ),
        ];

        let kubeconfig = folder.join("kubeconfig");
        let cluster = json!({"server": format!("https://127.0.0.1:{api}"), "certificate-authority": folder.join("certs/apiserver.crt")});
        let content = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "oarlock", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "oarlock", "context": {"cluster": "oarlock", "user": "admin"}}],
            "current-context": "oarlock",
        });
        fs::write(&kubeconfig, format!("{content:#}\n"))?;

        let mut plane = Self {
            kubeconfig,
            folder,
            servers,
            _ports: ports,
        };
        tokio::time::timeout(START_TIME, plane.ready())
            .await
            .context("kube-apiserver did not get ready")??;
        Ok(plane)
    }

    async fn ready(&mut self) -> Result<()> {
        loop {
            for (name, server) in &mut self.servers {
                if let Some(status) = server.try_wait()? {
                    bail!(
                        "{name} ended with {status}: see {}",
                        self.folder.join(format!("{name}.log")).display()
                    );
                }
            }
            if let Ok(cluster) =
                Cluster::connect(Some(&self.kubeconfig), None, Default::default()).await
                && cluster
                    .server
                    .send(&Request::get("/readyz".into()))
                    .await
                    .is_ok()
                && cluster
                    .server
                    .send(&Request::get("/api/v1/namespaces/default".into()))
                    .await
                    .is_ok()
            {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    /// Returns once both servers are gone.
    pub async fn stop(mut self) {
        for (_, server) in self.servers.iter_mut().rev() {
            let _ = server.kill().await;
        }
    }
}

fn identity(folder: &Path) -> Result<(Vec<Port>, Identity)> {
    let path = folder.join("identity.json");
    if let Ok(json) = fs::read(&path) {
        let identity: Identity = serde_json::from_slice(&json)
            .map_err(|error| anyhow!("cannot read {}: {}", path.display(), without_value(error)))?;
        let claim = |number| {
            let fix = format!(
                "stop the program that has it, or delete {} to start afresh",
                folder.display()
            );
            Port::claim(number)
                .with_context(|| format!("the control plane's port {number} is taken: {fix}"))
        };
        return Ok((
            identity
                .ports
                .into_iter()
                .map(claim)
                .collect::<Result<_>>()?,
            identity,
        ));
    }
    let claim = || Port::claim_any().context("found no free port on 127.0.0.1");
    let ports = [claim()?, claim()?, claim()?];
    let mut token = [0; 20];
    aws_lc_rs::rand::fill(&mut token)
        .ok()
        .context("the system has no random bytes")?;
    let identity = Identity {
        ports: ports.each_ref().map(|port| port.number),
        token: hex::encode(token),
    };
    fs::write(
        folder.join("tokens.csv"),
        format!("{},admin,admin,system:masters\n", identity.token),
    )?;
    fs::write(
        folder.join("service-account.key"),
        rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256)?.serialize_pem(),
    )?;
    fs::write(path, serde_json::to_vec(&identity)?)?;
    Ok((ports.into(), identity))
}

fn spawn(
    folder: &Path,
    tools: Option<&Path>,
    program: &str,
    arguments: impl IntoIterator<Item = String>,
) -> Result<Child> {
    let log = File::create(folder.join(format!("{program}.log")))?;
    Command::new(
        on_path(program)
            .or_else(|| Some(tools?.join(program)))
            .unwrap_or_else(|| program.into()),
    )
    .args(arguments)
    .current_dir(folder)
    .stdin(Stdio::null())
    .stdout(log.try_clone()?)
    .stderr(log)
    .kill_on_drop(true)
    .spawn()
    .with_context(|| format!("cannot start {program}: install it and put it on PATH"))
}
