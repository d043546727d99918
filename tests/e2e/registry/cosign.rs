//! Signing with the real `cosign`.

use super::client;
use crate::support::{Folder, stdout_of};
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

    pub fn public_key(&self) -> String {
        std::fs::read_to_string(self.0.path().join("cosign.pub")).unwrap()
    }

    pub fn sign(&self, reference: &str, format: Format) {
        stdout_of(self.signing("sign", format).args(["--allow-http-registry", reference]));
    }

    /// Gives the signature in base64.
    pub fn sign_blob(&self, module: &[u8]) -> String {
        stdout_of(self.signing("sign-blob", Format::Legacy).arg(self.0.write("module.wasm", module)))
    }

    fn signing(&self, subcommand: &str, format: Format) -> Command {
        let mut command = self.cosign(subcommand);
        command.args(OFFLINE).args(["--key", "cosign.key"]);
        command.arg(format!("--new-bundle-format={}", matches!(format, Format::Bundle)));
        command
    }

    fn cosign(&self, subcommand: &str) -> Command {
        let mut command = client("cosign", self.0.path());
        command.env("COSIGN_PASSWORD", "").arg(subcommand);
        command
    }
}
