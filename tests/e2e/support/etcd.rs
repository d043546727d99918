//! A real etcd cluster with mutual TLS. Each member has a loopback address of its own, as a pod
//! would.

use super::pki::Ca;
use super::{Value, ensure, eventually, text};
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
    _network: Network,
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
    /// Starts members with these names, and waits until all serve. `ca` signs the one certificate
    /// that they share, which is for their addresses and `server_names`, and it must have signed a
    /// client's.
    pub async fn start(ca: &Ca, names: &[&str], server_names: &[&str]) -> Self {
        let network = Network::claim();
        let members: Vec<Member> = names
            .iter()
            .zip(1..)
            .map(|(name, host)| Member {
                name: name.to_string(),
                ip: network.address(host),
                process: None,
            })
            .collect();

        let mut ips: Vec<String> = members.iter().map(|member| member.ip.to_string()).collect();
        // Peers connect from 127.0.0.1, and etcd looks for that address in their certificate.
        ips.push(Ipv4Addr::LOCALHOST.to_string());
        let mut subjects: Vec<&str> = ips.iter().map(String::as_str).collect();
        subjects.extend(server_names);
        let leaf = ca.issue(&subjects);
        let folder = tempfile::TempDir::with_prefix("oarlock-etcd-").unwrap();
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
            _network: network,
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

    /// Runs etcdctl against the members that were not stopped, until it succeeds. Gives what it
    /// printed.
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
            let all_named = names.iter().all(|name| !name.is_empty());
            ensure(all_named, format!("the members are {names:?}"))
        })
        .await;
    }
}

/// A /24 of loopback addresses that no other test uses, in any process, for as long as this lives.
struct Network {
    subnet: u8,
    _lock: TcpListener,
}

impl Network {
    fn claim() -> Self {
        for subnet in 0..=255 {
            let last = Ipv4Addr::new(127, 79, subnet, 254);
            if let Ok(listener) = TcpListener::bind((last, CLIENT_PORT)) {
                return Self {
                    subnet,
                    _lock: listener,
                };
            }
        }
        panic!("cannot listen on any address in 127.79.0.0/16");
    }

    fn address(&self, host: u8) -> Ipv4Addr {
        Ipv4Addr::new(127, 79, self.subnet, host)
    }
}
