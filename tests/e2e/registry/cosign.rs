//! Signing with the real `cosign`.

use super::client;
use crate::support::{Folder, Value, stdout_of, text};
use std::process::Command;

/// Without these, cosign would call Sigstore's public services.
const OFFLINE: [&str; 2] = ["--use-signing-config=false", "--tlog-upload=false"];

#[derive(Clone, Copy)]
pub enum Format {
    /// A Sigstore bundle that refers to the artifact.
    Bundle,
    /// A manifest under the tag `sha256-HEX.sig`.
    Legacy,
}

/// A key pair.
pub struct Signer(Folder);

impl Signer {
    pub fn new() -> Self {
        let signer = Self(Folder::with(&[]));
        stdout_of(&mut signer.cosign("generate-key-pair"));
        signer
    }

    /// With a key that `openssl genpkey` makes.
    pub fn of_type(algorithm: &str, option: &str) -> Self {
        let signer = Self(Folder::with(&[]));
        let mut openssl = client("openssl", signer.0.path());
        stdout_of(openssl.args([
            "genpkey",
            "-algorithm",
            algorithm,
            "-pkeyopt",
            option,
            "-out",
            "key.pem",
        ]));
        stdout_of(signer.cosign("import-key-pair").args([
            "--key",
            "key.pem",
            "--output-key-prefix",
            "cosign",
        ]));
        signer
    }

    pub fn public_key(&self) -> String {
        std::fs::read_to_string(self.0.path().join("cosign.pub")).unwrap()
    }

    pub fn sign(&self, reference: &str, format: Format) {
        let format = format!("--new-bundle-format={}", matches!(format, Format::Bundle));
        stdout_of(
            self.signing("sign")
                .args([&format, "--allow-http-registry", reference]),
        );
    }

    /// Gives the signature in base64, for `spec.module.signature`.
    pub fn sign_blob(&self, module: &[u8]) -> String {
        let bundle: Value = serde_json::from_str(&self.blob_bundle(module)).unwrap();
        text(&bundle["messageSignature"]["signature"]).to_owned()
    }

    /// Gives the whole bundle, for `spec.module.bundle`.
    pub fn blob_bundle(&self, module: &[u8]) -> String {
        stdout_of(
            self.signing("sign-blob")
                .args(["--bundle", "bundle.json"])
                .arg(self.0.write("module.wasm", module)),
        );
        std::fs::read_to_string(self.0.path().join("bundle.json")).unwrap()
    }

    /// The options with which another program's `cosign` signs with this key.
    pub fn options(&self) -> Vec<String> {
        let key = format!("--key={}", self.0.path().join("cosign.key").display());
        OFFLINE.map(String::from).into_iter().chain([key]).collect()
    }

    /// `subcommand` is `verify` or `verify-blob`.
    pub fn verifying(&self, subcommand: &str) -> Command {
        let mut command = self.cosign(subcommand);
        command.args(["--key", "cosign.pub", "--insecure-ignore-tlog"]);
        command
    }

    fn signing(&self, subcommand: &str) -> Command {
        let mut command = self.cosign(subcommand);
        command.args(OFFLINE).args(["--key", "cosign.key"]);
        command
    }

    fn cosign(&self, subcommand: &str) -> Command {
        let mut command = client("cosign", self.0.path());
        command.env("COSIGN_PASSWORD", "").arg(subcommand);
        command
    }
}
