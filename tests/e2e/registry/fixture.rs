//! A namespace in which a probe shows which of its builds is running.

use crate::support::kind::{CONFIG_MAPS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::probe::{Calls, Probe};
use crate::support::*;
use std::process::Command;

/// This build of the probe panics in every reconcile.
pub const TRAPPING_BUILD: char = 'x';
pub const PANIC: &str = "this build is broken";

pub struct Fixture {
    pub cluster: Cluster,
    pub namespace: String,
}

impl Fixture {
    pub async fn new(cluster: Cluster) -> Self {
        Self {
            namespace: cluster.namespace().await,
            cluster,
        }
    }

    /// Each reconcile writes the module's build to a ConfigMap named like the Plugin.
    pub fn plugin(&self, name: &str, module: Value) -> Value {
        let trapping = format!("probe-build-{TRAPPING_BUILD}");
        let data = json!({"build": "$/build"});
        let steps = json!([
            // The third step is harmless, unless the second has saved a panic under the same name.
            {"echo": "now", "as": trapping},
            {"echo": {"panic": PANIC}, "as": "$/build"},
            format!("$/{trapping}"),
            Calls::new(CONFIG_MAPS, Some("$/namespace")).apply(name, json!({"data": data})),
        ]);
        let probe = Probe::new(name, &self.namespace).allow(CONFIG_MAPS.rule(&["create", "patch"]));
        let probe = probe
            .config(json!({"onReconcile": steps}))
            .spec(json!({"rollout": {"probation": "1s"}}));
        let mut plugin = Value::clone(&probe);
        plugin["spec"]["module"] = module;
        plugin
    }

    /// A Secret with this `.dockerconfigjson`. It has no type, so that the content may be faulty.
    pub async fn pull_secret(&self, name: &str, content: &str) {
        let secret = json!({"stringData": {".dockerconfigjson": content}});
        let secrets = self.cluster.api(SECRETS, &self.namespace);
        secrets.create(name, secret).await;
    }

    /// A host with an empty cache, which follows the cluster's Plugin resources.
    pub fn host(&self) -> Host {
        self.spawn(Folder::with(&[]), &[])
    }

    /// A host with an empty cache, which follows files.
    pub fn host_of(&self, plugins: &[&Value], flags: &[&str]) -> Host {
        let folder = Folder::with(plugins);
        let path = folder.path().to_str().unwrap().to_owned();
        self.spawn(folder, &[&["-f", &path], flags].concat())
    }

    fn spawn(&self, folder: Folder, flags: &[&str]) -> Host {
        let mut command = Command::new(dist("oarlock"));
        command
            .env_remove("RUST_LOG")
            .env("NO_PROXY", "*")
            .arg("run")
            .args(flags);
        command.args([
            "--namespace",
            &self.namespace,
            "--log-format",
            "json",
            "--log-level",
            "debug",
        ]);
        command
            .arg("--kubeconfig")
            .arg(self.cluster.kubeconfig())
            .arg("--cache-dir")
            .arg(folder.path().join("cache"));
        Host::spawn_command(&mut command, folder)
    }

    /// Asks for a reconcile, and waits until this build of the plugin has written its output anew.
    pub async fn expect_build(&self, plugin: &str, build: char) {
        let outputs = self.cluster.api(CONFIG_MAPS, &self.namespace);
        if outputs.get(plugin).await.is_some() {
            outputs.delete(plugin).await;
        }
        let object = json!({"metadata": {"generateName": "object-"}});
        self.cluster
            .api(SERVICE_ACCOUNTS, &self.namespace)
            .create("", object)
            .await;
        outputs
            .wait_for(plugin, |output| {
                output["data"]["build"] == format!("probe-build-{build}")
            })
            .await;
    }
}

/// `spec.module` for a registry without TLS.
pub fn oci(reference: &str) -> Value {
    json!({"oci": {"ref": reference, "plainHttp": true}})
}

/// `spec.module` for a tag that is followed.
pub fn polled(reference: &str) -> Value {
    merge(oci(reference), json!({"oci": {"pollInterval": "1s"}}))
}

/// Waits for a plugin's refusal, and checks why.
pub async fn expect_refusal(log: &Log, plugin: &str, reason: &str, cause: &str) {
    let refusal = log
        .wait_for(
            &line("cannot run the revision")
                .plugin(plugin)
                .containing("error", cause),
        )
        .await;
    assert_eq!(refusal["reason"], reason, "{refusal}");
}

/// The digests of the modules that a host has begun to compile.
pub fn compiled(host: &Host) -> Vec<String> {
    host.log
        .all(&line("compiling"))
        .iter()
        .map(|line| text(&line["digest"]).to_owned())
        .collect()
}

/// The digests of these builds of the probe.
pub fn digests(builds: &str) -> Vec<String> {
    builds
        .chars()
        .map(|build| sha256(probe::module(build)))
        .collect()
}
