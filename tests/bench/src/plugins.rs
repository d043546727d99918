//! A folder of Plugins, and a host that runs them.

use crate::contender::{Logic, Programs};
use crate::process::Process;
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use tokio::process::Command;

const PUBLISHER: &str = "plugins/configmap-publisher.wasm";
const INSISTENT: &str = "test-guests/insistent-publisher.wasm";
const LABELLER: &str = "plugins/require-labels.wasm";
const AUDITOR: &str = "test-guests/pod-auditor.wasm";
pub const PROBE: &str = "test-guests/probe.wasm";
/// Enough for a million Pods.
const LARGEST_CACHE: &str = "8Gi";
const CUSTOM_SECTION: u8 = 0;
pub const READ: [&str; 3] = ["get", "list", "watch"];

pub struct Plugins<'a> {
    programs: &'a Programs,
    folder: PathBuf,
    cache: PathBuf,
    count: usize,
    has_trials: bool,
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
            has_trials: true,
        })
    }

    /// The Plugins that are added from now on have no trial, which ends by the clock.
    pub fn proven(mut self) -> Self {
        self.has_trials = false;
        self
    }

    /// Adds this many Plugins, each with a module of its own.
    pub fn with(mut self, logic: Logic, count: usize) -> Result<Self> {
        for _ in 0..count {
            self = match logic {
                Logic::Publish(name) => self.add(PUBLISHER, publisher(name, Writes::Owned))?,
                Logic::Insist(name, period) => {
                    let mut spec = publisher(name, Writes::Owned);
                    spec["config"]["resyncMs"] = json!(period.as_millis());
                    self.add(INSISTENT, spec)?
                }
                Logic::Audit(namespace) => self.add(AUDITOR, auditor(namespace))?,
            };
        }
        Ok(self)
    }

    pub fn with_unowned_publisher(self, name: &str) -> Result<Self> {
        self.add(
            "test-guests/unowned-publisher.wasm",
            publisher(name, Writes::Any),
        )
    }

    pub fn with_labeller(self, namespace: &str) -> Result<Self> {
        self.add(LABELLER, labeller(namespace))
    }

    pub fn with_spinner(self) -> Result<Self> {
        self.add(
            "test-guests/spinner.wasm",
            json!({"grants": {"kube": [rule("namespaces", &READ)]}}),
        )
    }

    /// Adds this many Plugins that share the scriptable test guest.
    pub fn with_probes(mut self, spec: &Value, count: usize) -> Result<Self> {
        let module = self.programs.dist.join(PROBE);
        for _ in 0..count {
            self = self.add_document(&module, spec.clone())?;
        }
        Ok(self)
    }

    /// Adds this many Plugins, each with a copy of this module that is compiled apart.
    pub fn with_copies(mut self, module: &str, spec: &Value, count: usize) -> Result<Self> {
        for _ in 0..count {
            self = self.add(module, spec.clone())?;
        }
        Ok(self)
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

    pub fn start_with_webhooks(&self) -> Result<Process> {
        let flags = ["--webhook-bind-address=127.0.0.1:0", "--namespace=default"];
        Process::start(self.command().args(flags))
    }

    /// Gives the first Plugin, a publisher, a module that no host has seen.
    pub fn swap(&self) -> Result<()> {
        self.place(PUBLISHER, 0, &self.folder.to_string_lossy())
    }

    pub fn command(&self) -> Command {
        self.command_of(&self.programs.dist.join("oarlock"))
    }

    pub fn command_with_symbols(&self) -> Command {
        self.command_of(&self.programs.with_symbols)
    }

    fn command_of(&self, host: &Path) -> Command {
        let mut command = Command::new(host);
        command
            .args(["run", "--watch-memory", LARGEST_CACHE, "-f"])
            .arg(&self.folder)
            .arg("--cache-dir")
            .arg(&self.cache);
        command
    }

    fn add(self, module: &str, spec: Value) -> Result<Self> {
        let index = self.count;
        self.place(module, index, &index.to_string())?;
        self.add_document(Path::new(&format!("{index}.wasm")), spec)
    }

    fn add_document(mut self, module: &Path, mut spec: Value) -> Result<Self> {
        let index = self.count;
        spec["module"] = json!({"file": module});
        spec["limits"] = json!({
            "concurrency": 4,
            "readsPerSecond": u32::MAX,
            "writesPerSecond": u32::MAX,
            "cache": LARGEST_CACHE,
        });
        if !self.has_trials {
            spec["rollout"] = json!({"probation": "0s"});
        }
        let metadata = json!({"name": format!("plugin-{index}")});
        let plugin = json!({
            "apiVersion": "oarlock.dev/v1alpha1",
            "kind": "Plugin",
            "metadata": metadata,
            "spec": spec,
        });
        std::fs::write(
            self.folder.join(format!("{index}.json")),
            plugin.to_string(),
        )?;
        self.count += 1;
        Ok(self)
    }

    fn place(&self, module: &str, index: usize, mark: &str) -> Result<()> {
        let source = self.programs.dist.join(module);
        let wasm =
            std::fs::read(&source).with_context(|| format!("cannot read {}", source.display()))?;
        let partial = self.folder.join("partial");
        std::fs::write(&partial, marked(wasm, mark))?;
        std::fs::rename(partial, self.folder.join(format!("{index}.wasm")))?;
        Ok(())
    }
}

/// An empty custom section named `mark` gives the module another digest, so that it is compiled and
/// mapped apart.
pub fn marked(mut wasm: Vec<u8>, mark: &str) -> Vec<u8> {
    let mark = &mark.as_bytes()[mark.len().saturating_sub(32)..];
    let name_length = mark.len() as u8;
    let section_length = name_length + 1;
    wasm.extend([CUSTOM_SECTION, section_length, name_length]);
    wasm.extend(mark);
    wasm
}

pub fn rule(resource: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [""], "resources": [resource], "verbs": verbs})
}

fn auditor(namespace: &str) -> Value {
    let grants = json!({"kube": [rule("pods", &["get", "list", "watch", "patch"])]});
    json!({"namespaces": [namespace], "grants": grants})
}

fn labeller(namespace: &str) -> Value {
    let rule = json!({
        "apiGroups": [""],
        "resources": ["configmaps"],
        "operations": ["create", "update"],
        "mutating": true,
    });
    let config = json!({
        "resources": ["configmaps"],
        "required": ["team"],
        "defaults": {"tier": "standard"},
    });
    json!({
        "namespaces": [namespace],
        "config": config,
        "grants": {"admission": [rule]},
        // A trial has a cost of its own.
        "rollout": {"probation": "0s"},
    })
}

/// Which ConfigMaps of its name a publisher may write.
#[derive(PartialEq)]
enum Writes {
    Owned,
    Any,
}

fn publisher(name: &str, writes: Writes) -> Value {
    let mut read = rule("configmaps", &READ);
    read["names"] = json!([name]);
    let mut write = rule("configmaps", &["create", "patch"]);
    write["names"] = json!([name]);
    write["owned"] = json!(writes == Writes::Owned);
    json!({
        "config": {"name": name, "data": {"message": "hello"}},
        "grants": {"kube": [rule("namespaces", &READ), read, write]},
    })
}
