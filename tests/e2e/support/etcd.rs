//! A real etcd cluster with mutual TLS. Each member has a loopback address of its own, as a pod would.

use super::pki::Ca;
use super::{Value, eventually, text};
use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};

/// Not etcd's usual ports, on which the machine's own etcd may listen at every address.
const CLIENT_PORT: u16 = 11379;
const PEER_PORT: u16 = 11380;

/// Dropping it kills the members.
pub struct Etcd {
    pub members: Vec<Member>,
    folder: tempfile::TempDir,
    _claim: TcpListener,
}

pub struct Member {
    pub name: String,
    pub ip: Ipv4Addr,
    process: Option<Child>,
}

impl Member {
    /// Where clients connect.
    pub fn address(&self) -> SocketAddr {
        (self.ip, CLIENT_PORT).into()
    }

    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _already_exited = process.kill().and_then(|()| process.wait());
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Etcd {
    /// Starts members with these names, and waits until all serve. `ca` signs the one certificate that they share,
    /// which is for their addresses and `server_names`, and it must have signed a client's.
    pub async fn start(ca: &Ca, names: &[&str], server_names: &[&str]) -> Self {
        let (claim, [a, b, c, _]) = claim_network();
        let member = |(name, d): (&&str, u8)| Member {
            name: name.to_string(),
            ip: [a, b, c, d].into(),
            process: None,
        };
        let members: Vec<Member> = names.iter().zip(1..).map(member).collect();

        // Peers connect from 127.0.0.1, and etcd looks for that address in their certificate.
        let ips: Vec<String> = members
            .iter()
            .map(|member| member.ip)
            .chain([Ipv4Addr::LOCALHOST])
            .map(|ip| ip.to_string())
            .collect();
        let leaf = ca.issue(
            &ips.iter()
                .map(String::as_str)
                .chain(server_names.iter().copied())
                .collect::<Vec<_>>(),
        );
        let folder = tempfile::Builder::new()
            .prefix("oarlock-etcd-")
            .tempdir()
            .unwrap();
        for (file, content) in [
            ("ca.crt", ca.certificate()),
            ("tls.crt", leaf.certificate),
            ("tls.key", leaf.key),
        ] {
            fs::write(folder.path().join(file), content).unwrap();
        }

        let mut etcd = Self {
            members,
            folder,
            _claim: claim,
        };
        for index in 0..names.len() {
            etcd.launch(index);
        }
        etcd.ctl(&["endpoint", "health"]).await;
        etcd.wait_until_named().await;
        etcd
    }

    /// Starts a member that is not running, with whatever data it has.
    pub fn launch(&mut self, index: usize) {
        self.spawn(index, "new");
    }

    /// Starts a stopped member with no data, after it was removed and added again.
    pub fn rejoin(&mut self, index: usize) {
        fs::remove_dir_all(self.folder.path().join(index.to_string())).unwrap();
        self.spawn(index, "existing");
    }

    fn spawn(&mut self, index: usize, cluster_state: &str) {
        let peer_url = |member: &Member| format!("https://{}:{PEER_PORT}", member.ip);
        let cluster: Vec<_> = self
            .members
            .iter()
            .map(|member| format!("{}={}", member.name, peer_url(member)))
            .collect();
        let member = &mut self.members[index];
        let log = File::create(self.folder.path().join(format!("{index}.log"))).unwrap();
        let mut command = Command::new("etcd");
        command
            .env("NO_PROXY", "*")
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log);
        command.args([
            format!("--name={}", member.name),
            format!("--data-dir={index}"),
            format!("--listen-client-urls=https://{}", member.address()),
            format!("--advertise-client-urls=https://{}", member.address()),
            format!("--listen-peer-urls={}", peer_url(member)),
            format!("--initial-advertise-peer-urls={}", peer_url(member)),
            format!("--initial-cluster={}", cluster.join(",")),
            format!("--initial-cluster-state={cluster_state}"),
            "--unsafe-no-fsync".into(),
        ]);
        for flag in [
            "cert-file=tls.crt",
            "key-file=tls.key",
            "trusted-ca-file=ca.crt",
            "client-cert-auth",
        ] {
            command.args([format!("--{flag}"), format!("--peer-{flag}")]);
        }
        member.process = Some(command.spawn().expect("etcd must be on PATH"));
    }

    /// Runs etcdctl against the members that were not stopped, until it succeeds. Gives what it printed.
    pub async fn ctl(&self, arguments: &[&str]) -> String {
        let running = self
            .members
            .iter()
            .filter(|member| member.process.is_some());
        let endpoints: Vec<_> = running
            .map(|member| format!("https://{}", member.address()))
            .collect();
        eventually(async || {
            let mut command = tokio::process::Command::new("etcdctl");
            command.current_dir(&self.folder).args([
                "--cacert=ca.crt",
                "--cert=tls.crt",
                "--key=tls.key",
            ]);
            command.args(["--dial-timeout=30s", "--command-timeout=30s"]);
            command
                .env("NO_PROXY", "*")
                .arg(format!("--endpoints={}", endpoints.join(",")))
                .args(arguments);
            let output = command.output().await.expect("etcdctl must be on PATH");
            if output.status.success() {
                return Ok(String::from_utf8(output.stdout).unwrap());
            }
            Err(format!(
                "etcdctl {arguments:?}: {}",
                String::from_utf8_lossy(&output.stderr)
            ))
        })
        .await
    }

    /// The sorted names in the member list. A member that has never started has an empty one.
    pub async fn member_names(&self) -> Vec<String> {
        let list: Value =
            serde_json::from_str(&self.ctl(&["member", "list", "--write-out=json"]).await).unwrap();
        let name = |member: &Value| member.get("name").map_or("", text).to_owned();
        let mut names: Vec<String> = list["members"]
            .as_array()
            .unwrap()
            .iter()
            .map(name)
            .collect();
        names.sort();
        names
    }

    async fn wait_until_named(&self) {
        eventually(async || {
            let names = self.member_names().await;
            if names.iter().any(String::is_empty) {
                Err(format!("the members are {names:?}"))
            } else {
                Ok(())
            }
        })
        .await;
    }
}

/// A /24 of loopback addresses that no other test uses, in any process, for as long as the listener lives.
fn claim_network() -> (TcpListener, [u8; 4]) {
    let claim = |third| {
        let octets = [127, 79, third, 254];
        TcpListener::bind((Ipv4Addr::from(octets), CLIENT_PORT))
            .ok()
            .map(|listener| (listener, octets))
    };
    (0..=255)
        .find_map(claim)
        .expect("cannot listen on any address in 127.79.0.0/16")
}
