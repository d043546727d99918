//! A folder of Plugins, and a host that runs them.

use crate::contender::{Logic, Programs};
use crate::process::Process;
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::path::PathBuf;
use tokio::process::Command;

const PUBLISHER: &str = "plugins/configmap-publisher.wasm";
const READ: [&str; 3] = ["get", "list", "watch"];

pub struct Plugins<'a> {
    programs: &'a Programs,
    folder: PathBuf,
    cache: PathBuf,
    count: usize,
}

impl<'a> Plugins<'a> {
    /// With an empty compile cache.
    pub fn new(programs: &'a Programs) -> Result<Self> {
        let folder = tempfile::tempdir_in(&programs.scratch)?.keep();
        Ok(Self {
            programs,
            cache: folder.join("cache"),
            folder,
            count: 0,
        })
    }

    /// Adds this many Plugins, each with a module of its own.
    pub fn with(self, logic: Logic, count: usize) -> Result<Self> {
        (0..count).try_fold(self, |plugins, _| match logic {
            Logic::Publish(name) => plugins.add(PUBLISHER, publisher(name, true)),
            Logic::Audit(namespace) => {
                let grants = json!({"kube": [rule("pods", &["get", "list", "watch", "patch"])]});
                plugins.add(
                    "test-guests/pod-auditor.wasm",
                    json!({"namespaces": [namespace], "grants": grants}),
                )
            }
        })
    }

    pub fn with_unowned_publisher(self, name: &str) -> Result<Self> {
        self.add("test-guests/unowned-publisher.wasm", publisher(name, false))
    }

    pub fn with_spinner(self) -> Result<Self> {
        self.add(
            "test-guests/spinner.wasm",
            json!({"grants": {"kube": [rule("namespaces", &READ)]}}),
        )
    }

    /// Moves to the cache that all runs share, and makes sure that it holds every module.
    pub async fn compiled(mut self) -> Result<Self> {
        self.cache = self.programs.scratch.join("cache");
        // A host compiles the modules that it does not select, and runs none of them.
        let standby = Process::start(self.command().arg("--selector=nothing"))?;
        standby.standing_by(self.count).await?;
        standby.terminate().await?;
        Ok(self)
    }

    pub fn start(&self) -> Result<Process> {
        Process::start(&mut self.command())
    }

    /// Gives the first Plugin, a publisher, a module that no host has seen.
    pub fn swap(&self) -> Result<()> {
        self.place(PUBLISHER, 0, &self.folder.to_string_lossy())
    }

    fn command(&self) -> Command {
        let mut command = Command::new(self.programs.dist.join("oarlock"));
        command
            .args(["run", "-f"])
            .arg(&self.folder)
            .arg("--cache-dir")
            .arg(&self.cache);
        command
    }

    fn add(mut self, module: &str, mut spec: Value) -> Result<Self> {
        let index = self.count;
        self.place(module, index, &index.to_string())?;
        spec["module"] = json!({"file": format!("{index}.wasm")});
        spec["limits"] = json!({"concurrency": 4, "writesPerSecond": u32::MAX});
        let metadata = json!({"name": format!("plugin-{index}")});
        let plugin = json!({"apiVersion": "oarlock.dev/v1alpha1", "kind": "Plugin", "metadata": metadata, "spec": spec});
        std::fs::write(
            self.folder.join(format!("{index}.json")),
            plugin.to_string(),
        )?;
        self.count += 1;
        Ok(self)
    }

    /// An empty custom section named `mark` gives the module another digest, so that it is compiled and mapped apart.
    fn place(&self, module: &str, index: usize, mark: &str) -> Result<()> {
        let source = self.programs.dist.join(module);
        let mut wasm =
            std::fs::read(&source).with_context(|| format!("cannot read {}", source.display()))?;
        let mark = &mark.as_bytes()[mark.len().saturating_sub(32)..];
        wasm.extend(
            [0, mark.len() as u8 + 1, mark.len() as u8]
                .iter()
                .chain(mark),
        );
        let partial = self.folder.join("partial");
        std::fs::write(&partial, wasm)?;
        Ok(std::fs::rename(
            partial,
            self.folder.join(format!("{index}.wasm")),
        )?)
    }
}

fn rule(resource: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [""], "resources": [resource], "verbs": verbs})
}

fn publisher(name: &str, owned: bool) -> Value {
    let [mut read, mut write] = [
        rule("configmaps", &READ),
        rule("configmaps", &["create", "patch"]),
    ];
    (read["names"], write["names"], write["owned"]) = (json!([name]), json!([name]), owned.into());
    json!({"config": {"name": name, "data": {"message": "hello"}}, "grants": {"kube": [rule("namespaces", &READ), read, write]}})
}
