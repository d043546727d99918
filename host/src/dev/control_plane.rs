//! A real etcd and kube-apiserver on loopback, with RBAC and without controllers or nodes.

use super::port::Port;
use crate::cluster::{Cluster, Request, Timeouts};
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

const START_TIMEOUT: Duration = Duration::from_secs(300);
const POLL_INTERVAL: Duration = Duration::from_millis(200);
const TOKENS_FILE: &str = "tokens.csv";
const KEY_FILE: &str = "service-account.key";

/// Kept in the folder, so that a restart serves the same data at the same address.
#[derive(Serialize, Deserialize)]
struct Identity {
    /// For etcd's clients, for etcd's peers, and for the API server.
    ports: [u16; 3],
    /// The administrator's bearer token.
    token: String,
}

/// Both servers are killed when this is dropped.
pub struct ControlPlane {
    pub kubeconfig: PathBuf,
    pub etcd_url: String,
    /// In the order in which they start.
    servers: [Server; 2],
    _ports: Vec<Port>,
}

struct Server {
    program: &'static str,
    log: PathBuf,
    process: Child,
}

impl ControlPlane {
    /// Returns once the API server is ready. A server that is not on PATH is taken from `tools`.
    pub async fn start(folder: &Path, tools: Option<&Path>) -> Result<Self> {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
        let folder = folder.canonicalize()?;
        let (identity, ports) = claim_identity(&folder)?;

        let [client_port, peer_port, api_port] = identity.ports;
        let client_url = format!("http://127.0.0.1:{client_port}");
        let peer_url = format!("http://127.0.0.1:{peer_port}");
        let etcd = Server::spawn("etcd", etcd_flags(&client_url, &peer_url), &folder, tools)?;
        let flags = apiserver_flags(&client_url, api_port);
        let apiserver = Server::spawn("kube-apiserver", flags, &folder, tools)?;

        let mut plane = Self {
            kubeconfig: write_kubeconfig(&folder, api_port, &identity.token)?,
            etcd_url: client_url,
            servers: [etcd, apiserver],
            _ports: ports,
        };
        tokio::time::timeout(START_TIMEOUT, plane.wait_until_ready())
            .await
            .context("kube-apiserver did not get ready")??;
        Ok(plane)
    }

    async fn wait_until_ready(&mut self) -> Result<()> {
        loop {
            for server in &mut self.servers {
                if let Some(status) = server.process.try_wait()? {
                    bail!(
                        "{} ended with {status}: see {}",
                        server.program,
                        server.log.display()
                    );
                }
            }
            if check_ready(&self.kubeconfig).await.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Returns once both servers are gone.
    pub async fn stop(mut self) {
        for server in self.servers.iter_mut().rev() {
            // It may have ended already.
            let _ = server.process.kill().await;
        }
    }
}

impl Server {
    fn spawn(
        program: &'static str,
        flags: Vec<String>,
        folder: &Path,
        tools: Option<&Path>,
    ) -> Result<Self> {
        let executable = match (which::which(program), tools) {
            (Ok(installed), _) => installed,
            (Err(_), Some(tools)) => tools.join(program),
            (Err(_), None) => program.into(),
        };
        let log = folder.join(format!("{program}.log"));
        let log_file = File::create(&log)?;
        let process = Command::new(executable)
            .args(flags)
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(log_file.try_clone()?)
            .stderr(log_file)
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot start {program}: install it and put it on PATH"))?;
        Ok(Self {
            program,
            log,
            process,
        })
    }
}

fn etcd_flags(client_url: &str, peer_url: &str) -> Vec<String> {
    vec![
        "--data-dir=etcd-data".into(),
        "--unsafe-no-fsync".into(),
        format!("--listen-client-urls={client_url}"),
        format!("--advertise-client-urls={client_url}"),
        format!("--listen-peer-urls={peer_url}"),
        format!("--initial-advertise-peer-urls={peer_url}"),
        format!("--initial-cluster=default={peer_url}"),
    ]
}

fn apiserver_flags(etcd_url: &str, port: u16) -> Vec<String> {
    vec![
        "--bind-address=127.0.0.1".into(),
        "--advertise-address=127.0.0.1".into(),
        "--endpoint-reconciler-type=none".into(),
        "--cert-dir=certs".into(),
        format!("--token-auth-file={TOKENS_FILE}"),
        "--enable-bootstrap-token-auth".into(),
        "--authorization-mode=RBAC".into(),
        format!("--service-account-key-file={KEY_FILE}"),
        format!("--service-account-signing-key-file={KEY_FILE}"),
        "--service-account-issuer=https://kubernetes.default.svc".into(),
        "--service-cluster-ip-range=10.96.0.0/16".into(),
        "--disable-admission-plugins=ServiceAccount".into(),
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement".into(),
        format!("--etcd-servers={etcd_url}"),
        format!("--secure-port={port}"),
    ]
}

fn write_kubeconfig(folder: &Path, port: u16, token: &str) -> Result<PathBuf> {
    let cluster = json!({
        "server": format!("https://127.0.0.1:{port}"),
        "certificate-authority": folder.join("certs/apiserver.crt"),
    });
    let content = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "oarlock", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "oarlock", "context": {"cluster": "oarlock", "user": "admin"}}],
        "current-context": "oarlock",
    });
    let path = folder.join("kubeconfig");
    fs::write(&path, format!("{content:#}\n"))?;
    Ok(path)
}

/// The API server may report that it is ready before it has made the default namespace.
async fn check_ready(kubeconfig: &Path) -> Result<()> {
    let cluster = Cluster::connect(Some(kubeconfig), None, Timeouts::default()).await?;
    for path in ["/readyz", "/api/v1/namespaces/default"] {
        cluster.server.send(&Request::get(path.into())).await?;
    }
    Ok(())
}

/// The folder's identity, which is made on the first start, and the claims on its ports.
fn claim_identity(folder: &Path) -> Result<(Identity, Vec<Port>)> {
    let path = folder.join("identity.json");
    let Ok(json) = fs::read(&path) else {
        let (identity, ports) = create_identity(folder)?;
        fs::write(path, serde_json::to_vec(&identity)?)?;
        return Ok((identity, ports));
    };
    let identity: Identity = serde_json::from_slice(&json)
        .map_err(|error| anyhow!("cannot read {}: {}", path.display(), without_value(error)))?;
    let mut ports = Vec::new();
    for number in identity.ports {
        let port = Port::claim(number).with_context(|| {
            format!(
                "the control plane's port {number} is taken: \
                 stop the program that has it, or delete {} to start afresh",
                folder.display()
            )
        })?;
        ports.push(port);
    }
    Ok((identity, ports))
}

/// Picks ports, and writes the credentials that the API server reads.
fn create_identity(folder: &Path) -> Result<(Identity, Vec<Port>)> {
    let claim = || Port::claim_any().context("found no free port on 127.0.0.1");
    let ports = [claim()?, claim()?, claim()?];

    let mut random = [0; 20];
    aws_lc_rs::rand::fill(&mut random).map_err(|_| anyhow!("the system has no random bytes"))?;
    let token = hex::encode(random);
    fs::write(
        folder.join(TOKENS_FILE),
        format!("{token},admin,admin,system:masters\n"),
    )?;
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256)?;
    fs::write(folder.join(KEY_FILE), key.serialize_pem())?;

    let identity = Identity {
        ports: ports.each_ref().map(|port| port.number),
        token,
    };
    Ok((identity, ports.into()))
}
