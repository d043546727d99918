//! Certificates as people make them with `openssl`, the odd ones too.

use super::pki::Leaf;
use super::{Folder, stdout_of};
use std::path::PathBuf;
use std::process::Command;

/// The extensions of a usual CA.
pub const CA: &str = "basicConstraints=critical,CA:TRUE";

/// A folder of `NAME.crt` and `NAME.key`.
pub struct OpenSsl(Folder);

impl OpenSsl {
    pub fn new() -> Self {
        Self(Folder::with(&[]))
    }

    /// The arguments are divided at spaces.
    pub fn run(&self, arguments: &str) -> String {
        let mut command = Command::new("openssl");
        command.args(arguments.split_whitespace());
        stdout_of(command.current_dir(self.0.path()))
    }

    /// It is self-signed if it is its own issuer. With no extensions, it is in version 1.
    pub fn issue(&self, name: &str, issuer: &str, extensions: &[&str]) -> Leaf {
        self.issue_with(name, issuer, extensions, "")
    }

    /// With more flags for `openssl x509`. The key is on P-256, unless there is one already.
    pub fn issue_with(&self, name: &str, issuer: &str, extensions: &[&str], flags: &str) -> Leaf {
        if !self.path(&format!("{name}.key")).exists() {
            self.key(name, "EC -pkeyopt ec_paramgen_curve:P-256");
        }
        self.run(&format!(
            "req -new -subj /CN={name} -key {name}.key -out request"
        ));
        let mut command = format!("x509 -req -in request -out {name}.crt {flags}");
        if name == issuer {
            command += &format!(" -key {name}.key");
        } else {
            command += &format!(" -CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial");
        }
        if !extensions.is_empty() {
            self.0.write("extensions", extensions.join("\n"));
            command += " -extfile extensions";
        }
        self.run(&command);
        Leaf {
            certificate: self.certificate(name),
            key: self.read(&format!("{name}.key")),
        }
    }

    /// `algorithm` is what follows `openssl genpkey -algorithm`.
    pub fn key(&self, name: &str, algorithm: &str) {
        self.run(&format!("genpkey -out {name}.key -algorithm {algorithm}"));
    }

    pub fn certificate(&self, name: &str) -> String {
        self.read(&format!("{name}.crt"))
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }
}
