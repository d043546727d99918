//! The API server's own record of the requests that service accounts made.

use super::{Value, json, text};
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Takes its own folder off PATH, and runs the real server. That runs in the control plane's
/// folder.
const WRAPPER: &str = r#"#!/bin/sh
PATH=${PATH#*:}
exec kube-apiserver --audit-policy-file=audit-policy.json --audit-log-path=audit.log "$@"
"#;

/// Prepares a control plane's folder, and gives a PATH on which `kube-apiserver` keeps an audit
/// log.
pub(super) fn enable(folder: &Path) -> OsString {
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
    });
    fs::write(folder.join("audit-policy.json"), policy.to_string()).unwrap();

    let bin = folder.join("bin");
    let wrapper = bin.join("kube-apiserver");
    fs::create_dir_all(&bin).unwrap();
    fs::write(&wrapper, WRAPPER).unwrap();
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();

    let mut path = bin.into_os_string();
    path.push(":");
    path.push(env::var_os("PATH").unwrap());
    path
}

/// One user's part of the log.
pub struct AuditLog {
    file: PathBuf,
    user: String,
}

impl AuditLog {
    pub(super) fn of(user: &str, control_plane_folder: &Path) -> Self {
        Self {
            file: control_plane_folder.join("audit.log"),
            user: user.to_owned(),
        }
    }

    /// The requests that were answered with 403, each as `VERB URI`.
    pub fn forbidden_requests(&self) -> Vec<String> {
        let events = self.events();
        assert!(!events.is_empty(), "nothing of {} is audited", self.user);
        events
            .iter()
            .filter(|event| event["responseStatus"]["code"] == 403)
            .map(|event| format!("{} {}", text(&event["verb"]), text(&event["requestURI"])))
            .collect()
    }

    pub fn events(&self) -> Vec<Value> {
        let log = fs::read(&self.file).unwrap();
        String::from_utf8_lossy(&log)
            .split_inclusive('\n')
            // The server may be in the middle of the last line.
            .filter(|line| line.ends_with('\n') && line.contains(&self.user))
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|event| event["user"]["username"] == self.user)
            .collect()
    }
}
