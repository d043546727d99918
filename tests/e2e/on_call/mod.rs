//! What an on-call engineer works with: gauges, the audit log, warnings, traces, `oarlock status`
//! and recordings.

mod gauges;
mod recordings;
mod requests;
mod status;
mod traces;

use crate::resources::installation::{Installation, scripted};
use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::{Calls, Probe, Rig};
use crate::support::*;
use std::path::Path;
use std::process::Command;

/// A subcommand that talks to a cluster.
fn command(arguments: &[&str], kubeconfig: &Path) -> Command {
    let mut command = Command::new(dist("oarlock"));
    command.args(arguments).arg("--kubeconfig").arg(kubeconfig);
    command
}

fn error_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert_eq!(output.stdout, b"");
    String::from_utf8(output.stderr).unwrap()
}

/// A server that takes connections and never answers, and a probe that may call it.
pub fn silent_server(probe: Probe) -> (std::net::TcpListener, Probe) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let rules =
        json!({"http": [{"urls": [format!("{}/*", url_of(&listener))], "methods": ["GET"]}]});
    let probe = probe
        .describe(json!({"needs": rules}))
        .spec(json!({"grants": rules}));
    (listener, probe)
}

pub fn url_of(listener: &std::net::TcpListener) -> String {
    format!("http://{}", listener.local_addr().unwrap())
}

/// An object whose reconcile lasts until the server is dropped.
fn waiting_for(server: &std::net::TcpListener) -> Value {
    let url = format!("{}/hook/s3cret", url_of(server));
    let step = crate::capabilities::steps::send(&url, json!({"timeoutMs": 100_000}), "");
    scripted(json!([step]))
}
