//! Keyless signing with the real `cosign`, against the mock of Sigstore's services in `sigstore.cjs`.

use super::client;
use super::cosign::Format;
use crate::support::{Daemon, Folder, eventually, json, stdout_of};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use std::fs;
use std::path::Path;
use std::process::Command;

pub const ISSUER: &str = "https://issuer.example";

/// A certificate authority and its logs, with keys of their own.
pub struct Sigstore {
    url: String,
    folder: Folder,
    _server: Daemon,
}

impl Sigstore {
    pub async fn start() -> Self {
        let tools = std::env::var_os("OARLOCK_TOOLS")
            .expect("OARLOCK_TOOLS is unset: run the tests with `make test`");
        let folder = Folder::with(&[]);
        let mut node = client("node", folder.path());
        node.arg(folder.write("sigstore.cjs", include_str!("sigstore.cjs")));
        node.arg(Path::new(&tools).join("bin/sigstore-mock"));
        let server = Daemon::spawn(&mut node);
        let url = eventually(async || {
            let log = server.log();
            let rest = log.split_once("listening on ").map(|(_, rest)| rest);
            let url = rest.and_then(|rest| rest.strip_suffix('\n'));
            url.map(str::to_owned).ok_or(log)
        });
        Self {
            url: url.await,
            folder,
            _server: server,
        }
    }

    pub fn trusted_root(&self) -> String {
        fs::read_to_string(self.folder.path().join("trusted_root.json")).unwrap()
    }

    pub fn sign(&self, issuer: &str, subject: &str, reference: &str, format: Format) {
        let mut command = self.cosign("sign", issuer, subject);
        match format {
            Format::Bundle => command.args(["--signing-config", "signing_config.json"]),
            Format::Legacy => command
                .args(["--new-bundle-format=false", "--use-signing-config=false"])
                .args(["--fulcio-url", &self.url, "--rekor-url", &self.url]),
        };
        stdout_of(command.args(["--allow-http-registry", reference]));
    }

    /// Gives the bundle.
    pub fn sign_blob(&self, subject: &str, module: &[u8]) -> String {
        stdout_of(
            self.cosign("sign-blob", ISSUER, subject)
                .args(["--signing-config", "signing_config.json"])
                .args(["--bundle", "bundle.json"])
                .arg(self.folder.write("module.wasm", module)),
        );
        fs::read_to_string(self.folder.path().join("bundle.json")).unwrap()
    }

    fn cosign(&self, subcommand: &str, issuer: &str, subject: &str) -> Command {
        let parts = [
            json!({"alg": "RS256"}),
            json!({"iss": issuer, "sub": subject}),
            json!("unsigned"),
        ];
        let token = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
        let mut command = client("cosign", self.folder.path());
        // Whatever it would ask of Sigstore's public services ends at the mock.
        command
            .env("TUF_MIRROR", &self.url)
            .env("HTTPS_PROXY", &self.url)
            .env("NO_PROXY", "127.0.0.0/8");
        command
            .args([subcommand, "--yes", "--oidc-disable-ambient-providers"])
            .args(["--trusted-root", "trusted_root.json"])
            .args(["--identity-token", &token.join(".")]);
        command
    }
}
