//! The operator in `tests/nursery`, without its webhooks, built both as a program and as a plugin.

use crate::contender::{Contender, Programs};
use crate::plugins::Plugins;
use crate::process::{Process, output_of};
use crate::wait;
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

pub struct Nursery<'a> {
    programs: &'a Programs,
    project: PathBuf,
    /// That of its Plugin.
    spec: Value,
}

/// As the host writes its compiled code, since the size of the writes decides how much is mapped.
fn copy_in_pieces(program: &Path, copy: &Path) -> Result<()> {
    let mut options = fs::OpenOptions::new();
    let mut file = options
        .write(true)
        .create_new(true)
        .mode(0o755)
        .open(copy)?;
    for piece in fs::read(program)?.chunks(64 << 10) {
        file.write_all(piece)?;
    }
    Ok(())
}

impl<'a> Nursery<'a> {
    /// Also installs its CRDs.
    pub async fn build(programs: &'a Programs) -> Result<Self> {
        let project = programs.scratch.join("nursery");
        output_of(
            Command::new("cp")
                .arg("-R")
                .args([&programs.nursery, &project]),
        )
        .await?;
        fs::remove_dir_all(project.join("config/webhook"))?;
        let mut nursery = Self {
            programs,
            project,
            spec: Value::Null,
        };
        for main in ["cmd/main.go", "cmd/oarlock/main.go"] {
            nursery.edit(main, "nursery.Setup", "nursery.SetupControllers")?;
        }
        nursery.build_natively().await?;
        output_of(nursery.oarlock().arg("build")).await?;

        let document =
            output_of(
                nursery
                    .oarlock()
                    .args(["inspect", "nursery.wasm", "-o", "plugin"]),
            )
            .await?;
        fs::write(nursery.project.join("plugin.yaml"), &document)?;
        nursery.spec = serde_saphyr::from_slice::<Value>(&document)?["spec"].take();
        let crds = nursery.project.join("config/crd/bases");
        output_of(Command::new("kubectl").args(["create", "-f"]).arg(&crds)).await?;
        output_of(
            Command::new("kubectl")
                .args(["wait", "--for=condition=Established", "-f"])
                .arg(crds),
        )
        .await?;
        Ok(nursery)
    }

    /// The module or the program.
    pub fn file_of(&self, contender: Contender) -> PathBuf {
        match contender {
            Contender::Oarlock => self.project.join("nursery.wasm"),
            _ => self.programs.scratch.join("native-nursery"),
        }
    }

    /// This many operators that share no code in memory: one host, or a process for each.
    pub async fn start(&self, contender: Contender, count: usize) -> Result<Vec<Process>> {
        let file = self.file_of(contender);
        if contender == Contender::Oarlock {
            let plugins = Plugins::new(self.programs)?.with_copies(
                &file.to_string_lossy(),
                &self.spec,
                count,
            )?;
            return Ok(vec![plugins.compiled().await?.start()?]);
        }
        let mut processes = Vec::new();
        for index in 0..count {
            let copy = file.with_extension(index.to_string());
            if !copy.exists() {
                copy_in_pieces(&file, &copy)?;
            }
            processes.push(Process::start(&mut Command::new(copy))?);
        }
        Ok(processes)
    }

    /// How long `go build` takes after an edit of a reconciler.
    pub async fn time_to_rebuild(&self) -> Result<Duration> {
        self.edit_reconciler()?;
        let saved_at = Instant::now();
        self.build_natively().await?;
        Ok(saved_at.elapsed())
    }

    /// How long `oarlock dev` takes from such an edit until the new revision runs.
    pub async fn times_to_swap(&self, runs: usize) -> Result<Vec<Duration>> {
        let kubeconfig = std::env::var_os("KUBECONFIG").context("KUBECONFIG is unset")?;
        let mut dev = self.oarlock();
        dev.args(["dev", "--kubeconfig"]).arg(kubeconfig);
        let mut dev = dev.stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
        let mut log = BufReader::new(dev.stderr.take().context("it has no stderr")?).lines();
        let mut until_running = async || {
            let mut last = String::new();
            while let Some(line) = log.next_line().await? {
                if line.contains("revision is running") {
                    return Ok(());
                }
                last = line;
            }
            bail!("oarlock dev has ended: {last}")
        };

        wait::with_deadline("the plugin to run", until_running()).await?;
        let mut times = Vec::new();
        for _ in 0..runs {
            self.edit_reconciler()?;
            let saved_at = Instant::now();
            wait::with_deadline("the swap", until_running()).await?;
            times.push(saved_at.elapsed());
        }
        Ok(times)
    }

    fn oarlock(&self) -> Command {
        self.programs.oarlock_in(&self.project)
    }

    async fn build_natively(&self) -> Result<()> {
        let mut go = Command::new("go");
        go.args(["build", "-buildvcs=false", "-o"])
            .arg(self.file_of(Contender::ControllerRuntime));
        output_of(go.arg("./cmd").current_dir(&self.project)).await?;
        Ok(())
    }

    fn edit_reconciler(&self) -> Result<()> {
        self.edit(
            "internal/controller/plant.go",
            "it is a weed",
            "it is a weed!",
        )
    }

    fn edit(&self, file: &str, old: &str, new: &str) -> Result<()> {
        let path = self.project.join(file);
        let source = fs::read_to_string(&path)?;
        ensure!(source.contains(old), "{file} lacks {old:?}");
        Ok(fs::write(path, source.replace(old, new))?)
    }
}
