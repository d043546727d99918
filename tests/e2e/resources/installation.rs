//! A host that runs one Plugin resource, which it selects from those of all tests by a label.

use crate::support::kind::{EVENTS, SERVICE_ACCOUNTS};
use crate::support::probe::{self, Probe};
use crate::support::proxy::Proxy;
use crate::support::*;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

pub const PLUGINS: Kind = Kind::new("oarlock.dev/v1alpha1", "Plugin", "plugins");

pub struct Installation {
    pub cluster: Cluster,
    /// Of the Plugin, the Lease, and the namespace of both the host and the probe's objects.
    pub name: String,
    /// For `--plugin-dir`. It holds the module of [`Self::probe`].
    pub modules: Folder,
    pub plugins: Api,
    pub primaries: Api,
}

impl Installation {
    pub async fn new() -> Self {
        Self::on(Cluster::shared().await).await
    }

    pub async fn on(cluster: Cluster) -> Self {
        cluster.install_plugin_crd().await;
        let name = cluster.namespace().await;
        let modules = Folder::with(&[]);
        modules.write(&format!("{name}.wasm"), probe::module('1'));
        let plugins = cluster.global(PLUGINS);
        let primaries = cluster.api(SERVICE_ACCOUNTS, &name);
        Self {
            cluster,
            name,
            modules,
            plugins,
            primaries,
        }
    }

    /// Starts a host that logs at the default level.
    pub fn host(&self) -> Host {
        self.host_from(
            oarlock("run").arg("--plugin-dir").arg(self.modules.path()),
            self.cluster.kubeconfig(),
        )
    }

    /// The same, behind a proxy.
    pub fn host_behind(&self, proxy: &Proxy) -> Host {
        let kubeconfig = self
            .modules
            .write("kubeconfig", proxy.kubeconfig.to_string());
        self.host_from(
            oarlock("run").arg("--plugin-dir").arg(self.modules.path()),
            &kubeconfig,
        )
    }

    pub fn host_from(&self, command: &mut Command, kubeconfig: &Path) -> Host {
        command.arg("--kubeconfig").arg(kubeconfig).args([
            "--log-format",
            "json",
            "--namespace",
            &self.name,
        ]);
        command.args([
            "--leader-elect",
            "--leader-election-id",
            &self.name,
            "--leader-elect-lease-duration",
            "5m",
            "--metrics-bind-address=127.0.0.1:0",
        ]);
        Host::spawn_command(
            command.args(["--selector", &format!("test={}", self.name)]),
            Folder::with(&[]),
        )
    }

    /// Its probation ends with its first full pass.
    pub fn probe(&self, version: &str) -> Probe {
        let spec = json!({
            "module": {"file": format!("{}.wasm", self.name)},
            "rollout": {"probation": "0s"},
        });
        Probe::new(&self.name, &self.name)
            .spec(spec)
            .describe(json!({"version": version}))
    }

    pub fn labelled(&self, plugin: &Value) -> Value {
        merge(
            plugin.clone(),
            json!({"metadata": {"labels": {"test": self.name}}}),
        )
    }

    pub async fn apply(&self, plugin: &Value) {
        self.plugins.apply(&self.name, self.labelled(plugin)).await;
    }

    /// Applies a Plugin, and waits until its revision has passed probation.
    pub async fn establish(&self, plugin: &Value) -> Value {
        self.apply(plugin).await;
        self.status(|status| {
            reason(status) == "Running" && status["running"]["onProbation"] == false
        })
        .await
    }

    /// Gives the status of a good first revision, which has handled the object `steady`.
    pub async fn first_version(&self, host: &Host, probe: &Probe) -> Value {
        self.primaries.create("steady", json!({})).await;
        let status = self.establish(probe).await;
        self.settle(host).await;
        status
    }

    /// Replaces the host with one that has an empty cache, as a new pod has.
    pub async fn replace_pod(&self, host: &mut Host) {
        host.terminate();
        assert!(host.exit_status().await.success());
        *host = self.new_pod();
    }

    pub fn new_pod(&self) -> Host {
        let cache = tempfile::tempdir_in(self.modules.path()).unwrap().keep();
        let mut command = Command::new(dist("oarlock"));
        command.args(["run", "--cache-dir"]).arg(cache);
        command.arg("--plugin-dir").arg(self.modules.path());
        self.host_from(&mut command, self.cluster.kubeconfig())
    }

    fn try_rollout(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(dist("oarlock"));
        command
            .arg("rollout")
            .args(arguments)
            .arg(format!("plugin/{}", self.name));
        command.arg("--kubeconfig").arg(self.cluster.kubeconfig());
        command.output().unwrap()
    }

    /// Runs `oarlock rollout` on the Plugin, and gives what it printed.
    pub fn rollout(&self, arguments: &[&str]) -> String {
        let output = self.try_rollout(arguments);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// For a host that has just started: status may say for a moment that it still loads.
    pub async fn promote_once_loaded(&self, flags: &[&str]) {
        eventually(async || {
            let output = self.try_rollout(&[&["promote"], flags].concat());
            ensure(output.status.success(), format!("{output:?}"))
        })
        .await;
    }

    /// Gives the error of an `oarlock rollout` that has to fail.
    pub fn rollout_error(&self, arguments: &[&str]) -> String {
        let output = self.try_rollout(arguments);
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    pub async fn annotate(&self, value: &str) {
        self.plugins
            .patch(
                &self.name,
                json!({"metadata": {"annotations": {"oarlock.dev/reconcile": value}}}),
            )
            .await;
    }

    /// Waits for a status that is about the present spec and passes the check.
    pub async fn status(&self, check: impl Fn(&Value) -> bool) -> Value {
        let is_current = |plugin: &Value| {
            plugin["status"]["observedGeneration"] == plugin["metadata"]["generation"]
        };
        self.plugins
            .wait_for(&self.name, |plugin| {
                is_current(plugin) && check(&plugin["status"])
            })
            .await["status"]
            .take()
    }

    /// Waits until `Ready` has this reason.
    pub async fn becomes(&self, wanted: &str) -> Value {
        self.status(|status| reason(status) == wanted).await
    }

    /// Waits for an Event on the Plugin.
    pub async fn event(&self, reason: &str) -> Value {
        event(&self.cluster.api(EVENTS, "default"), &self.name, reason).await
    }

    /// What the probe logs when it reconciles an object.
    pub fn saw(&self, name: &str) -> Line {
        Line::default()
            .with("source", "plugin")
            .containing("message", r#"{"saw":"#)
            .object(&self.name, name)
    }

    /// Sends a new object through the queue, after all earlier changes. Gives the revision that
    /// reconciled it.
    pub async fn settle(&self, host: &Host) -> Value {
        static BARRIERS: AtomicU32 = AtomicU32::new(0);
        let name = format!("barrier-{}", BARRIERS.fetch_add(1, Ordering::Relaxed));
        self.primaries.create(&name, json!({})).await;
        host.log.wait_for(&self.saw(&name)).await["revision"].take()
    }

    pub fn try_kubectl(&self, arguments: &[&str], input: &str) -> Output {
        let mut command = Command::new("kubectl");
        command.arg("--kubeconfig").arg(self.cluster.kubeconfig());
        command
            .arg("--cache-dir")
            .arg(self.modules.path().join("kubectl"))
            .args(arguments);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut kubectl = command.spawn().expect("kubectl must be on PATH");
        kubectl
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        kubectl.wait_with_output().unwrap()
    }

    pub fn kubectl(&self, arguments: &[&str], input: &str) -> String {
        let output = self.try_kubectl(arguments, input);
        assert!(
            output.status.success(),
            "kubectl {arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }
}

pub fn reason(status: &Value) -> &Value {
    &condition(status, "Ready")["reason"]
}

pub fn message(status: &Value) -> &str {
    text(&condition(status, "Ready")["message"])
}

pub fn ready_and_serving(status: &Value) -> [&str; 2] {
    ["Ready", "Serving"].map(|kind| text(&condition(status, kind)["status"]))
}

/// Those of `Settled`, `Reconciling` and `Stalled` that are true.
pub fn progress(status: &Value) -> Vec<&'static str> {
    let kinds = ["Settled", "Reconciling", "Stalled"].into_iter();
    kinds
        .filter(|kind| condition(status, kind)["status"] == "True")
        .collect()
}

/// A version 2 that stays on probation for the rest of the test.
pub fn upgrade(probe: Probe, steps: Value) -> Probe {
    probe
        .describe(json!({"version": "2"}))
        .config(json!({"onReconcile": steps}))
        .spec(json!({"rollout": {"probation": "1h"}}))
}

/// An object for which the probe runs these steps instead of its configured ones.
pub fn scripted(steps: Value) -> Value {
    json!({"metadata": {"annotations": {"script": steps.to_string()}}})
}

/// Waits for an Event on the object with this name.
pub async fn event(events: &Api, name: &str, reason: &str) -> Value {
    eventually(async || {
        let all: Vec<_> = events
            .list()
            .await
            .into_iter()
            .filter(|event| event["regarding"]["name"] == name)
            .collect();
        let found = all.iter().find(|event| event["reason"] == reason);
        found
            .cloned()
            .ok_or_else(|| format!("no {reason} among {:#}", json!(all)))
    })
    .await
}
