//! A real Prometheus on loopback.

use super::{Daemon, Folder, Value, eventually, json, stdout_of};
use std::path::Path;
use std::process::Command;

pub struct Prometheus {
    url: String,
    _daemon: Daemon,
    _folder: Folder,
}

impl Prometheus {
    /// `jobs` are its `scrape_configs`.
    pub async fn start(jobs: Value, rules: &Path) -> Self {
        let folder = Folder::with(&[]);
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "scrape_configs": jobs,
            "rule_files": [rules],
        });
        let mut command = Command::new("prometheus");
        command.args(["--web.listen-address=127.0.0.1:0", "--log.format=json"]);
        command.arg("--config.file");
        command.arg(folder.write("config.yaml", config.to_string()));
        command.arg("--storage.tsdb.path");
        command.arg(folder.path().join("data"));
        let daemon = Daemon::spawn(&mut command);
        let address = eventually(async || address_once_ready(&daemon.log())).await;
        Self {
            url: format!("http://{address}"),
            _daemon: daemon,
            _folder: folder,
        }
    }

    /// The samples of an instant query, each with `metric` and `value`. One that Prometheus refuses
    /// fails the test.
    pub fn query(&self, expression: &str) -> Vec<Value> {
        let mut promtool = Command::new("promtool");
        promtool.args(["query", "instant", "--format=json", &self.url, expression]);
        serde_json::from_str(&stdout_of(&mut promtool)).unwrap()
    }

    /// Waits until a query gives a number.
    pub async fn wait_for(&self, expression: &str) -> Vec<Value> {
        eventually(async || {
            let samples = self.query(expression);
            if samples.iter().all(|sample| sample["value"][1] == "NaN") {
                return Err(format!("no number comes of {expression}"));
            }
            Ok(samples)
        })
        .await
    }
}

fn address_once_ready(log: &str) -> Result<String, String> {
    let lines = log.lines().flat_map(serde_json::from_str::<Value>);
    let mut listening = lines.filter(|line| line["msg"] == "Listening on");
    match listening.next() {
        Some(line) if log.contains("ready to receive web requests") => {
            Ok(super::text(&line["address"]).to_owned())
        }
        _ => Err(format!("Prometheus is not ready:\n{log}")),
    }
}
