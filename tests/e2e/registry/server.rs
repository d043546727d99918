//! A real registry, on a loopback address of its own so that it can stop and return.

use super::client;
use crate::support::pki::Ca;
use crate::support::{Folder, Value, dist, eventually, json, sha256, stdout_of};
use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

const PORT: u16 = 15000;
pub const USER: &str = "publisher";
pub const PASSWORD: &str = "open-sesame";
const PASSWORD_BCRYPT: &str = "$2b$04$JDZ.4eHNY5pEDNQ9jpvqF.7i/a.0l9Y/vAPiX1J8G6hiasOd4SqR2";

/// Dropping it kills the server.
pub struct Registry {
    pub address: SocketAddr,
    /// Its storage, and where its clients work.
    pub folder: Folder,
    process: Option<Child>,
    _claim: TcpListener,
}

impl Registry {
    /// Plain HTTP, with no login.
    pub async fn open() -> Self {
        let mut registry = Self::claim();
        registry.configure(Value::Null, Value::Null);
        registry.start().await;
        registry
    }

    /// TLS under this CA, and only for [`USER`].
    pub async fn private(ca: &Ca) -> Self {
        let mut registry = Self::claim();
        let leaf = ca.issue(&[&registry.address.ip().to_string()]);
        let folder = &registry.folder;
        let tls = json!({
            "certificate": folder.write("tls.crt", leaf.certificate),
            "key": folder.write("tls.key", leaf.key),
        });
        let users = folder.write("htpasswd", format!("{USER}:{PASSWORD_BCRYPT}\n"));
        registry.configure(tls, json!({"htpasswd": {"realm": "test", "path": users}}));
        registry.start().await;
        registry
    }

    /// No other test, in any process, takes the address while the listener lives.
    fn claim() -> Self {
        let claim = (1..255)
            .find_map(|last| TcpListener::bind((Ipv4Addr::new(127, 78, 200, last), PORT + 1)).ok());
        let claim = claim.expect("cannot listen on any address in 127.78.200.0/24");
        let address = (claim.local_addr().unwrap().ip(), PORT).into();
        Self {
            address,
            folder: Folder::with(&[]),
            process: None,
            _claim: claim,
        }
    }

    fn configure(&self, tls: Value, auth: Value) {
        let config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": self.folder.path()}},
            "http": {"addr": self.address, "tls": tls},
            "auth": auth,
        });
        self.folder.write("registry.yaml", config.to_string());
    }

    pub async fn start(&mut self) {
        let log = self.folder.path().join("registry.log");
        let mut command = client("docker-registry", self.folder.path());
        command
            .args(["serve", "registry.yaml"])
            .stdout(Stdio::null())
            .stderr(File::create(&log).unwrap());
        self.process = Some(command.spawn().expect("docker-registry must be on PATH"));
        eventually(async || {
            TcpStream::connect(self.address).map_err(|_| fs::read_to_string(&log).unwrap())
        })
        .await;
    }

    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _already_exited = process.kill().and_then(|()| process.wait());
        }
    }

    /// The full form of `REPOSITORY:TAG`.
    pub fn reference(&self, name: &str) -> String {
        format!("{}/{name}", self.address)
    }

    /// `oarlock push`, for more flags to be added.
    pub fn push_command(&self, module: &[u8], name: &str) -> Command {
        let mut command = client(dist("oarlock"), self.folder.path());
        command
            .arg("push")
            .arg(self.folder.write("probe.wasm", module))
            .arg(self.reference(name));
        command
    }

    /// Gives the reference by digest.
    pub fn push(&self, module: &[u8], name: &str) -> String {
        stdout_of(self.push_command(module, name).arg("--plain-http"))
            .trim_end()
            .to_owned()
    }

    pub fn oras(&self, arguments: &[&str]) -> String {
        stdout_of(
            client("oras", self.folder.path())
                .args(arguments)
                .arg("--plain-http"),
        )
    }

    /// Makes the registry serve other bytes under a blob's digest.
    pub fn replace_blob(&self, original: &[u8], replacement: &[u8]) {
        let hex = sha256(original);
        let path = self.folder.path().join(format!(
            "docker/registry/v2/blobs/sha256/{}/{hex}/data",
            &hex[..2]
        ));
        assert!(path.exists(), "the registry has no blob {hex}");
        fs::write(path, replacement).unwrap();
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.stop();
    }
}
