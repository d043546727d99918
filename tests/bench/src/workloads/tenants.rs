//! From a change to a tenant's write, alone and beside a tenant that takes all it can.

use super::millis;
use crate::Bench;
use crate::contender::Contender::Oarlock;
use crate::plugins::{PROBE, marked};
use crate::process::Process;
use crate::report::{Figure, Report, quantile};
use crate::{probes, wait};
use anyhow::{Context, Result, bail, ensure};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, WatchEvent, WatchParams};
use serde_json::{Value, json};
use std::convert::Infallible;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const API_VERSION: &str = "oarlock.dev/v1alpha1";
const RBAC: &str = "rbac.authorization.k8s.io";
const QUIET: &str = "quiet-tenant";
const GREEDY: &str = "greedy-tenant";
const ACCOUNT: &str = "runner";
/// The quiet tenant's plugin copies each ConfigMap with this label to the output.
const INPUT: &str = "input";
/// Enough that none changes so often as to be throttled.
const INPUTS: usize = 100;
const OUTPUT: &str = "output";
const CHANGING_MODULE: &str = "changing.wasm";

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    if !bench.contenders.contains(&Oarlock) {
        return Ok(());
    }
    let folder = tempfile::tempdir_in(&bench.programs.scratch)?;
    let probe = std::fs::read(bench.programs.dist.join(PROBE))?;
    for name in ["probe.wasm", CHANGING_MODULE] {
        std::fs::write(folder.path().join(name), &probe)?;
    }
    set_up(bench).await?;

    let titles = ["p50", "p99"].map(|name| format!("A tenant's change to write: {name}"));
    let mut alone = titles.clone().map(|title| Figure::new(title, "ms"));
    let mut beside = titles.map(|title| Figure::new(format!("{title}, beside a greedy one"), "ms"));
    let add = |[p50, p99]: &mut [Figure; 2], latencies: Vec<f64>| {
        p50.add(Oarlock, quantile(&latencies, 0.5));
        p99.add(Oarlock, quantile(&latencies, 0.99));
    };
    for _ in 0..bench.size.runs {
        let host = start_host(bench, folder.path())?;
        host.revisions(1).await?;
        add(&mut alone, host.while_running(latencies(bench)).await?);

        let greedy = greedy_plugins();
        kubectl("apply", &list_of(&greedy)).await?;
        host.revisions(1 + greedy.len()).await?;
        tokio::select! {
            result = host.while_running(latencies(bench)) => add(&mut beside, result?),
            Err(error) = keep_replacing(folder.path(), &probe) => return Err(error),
        }
        kubectl("delete", &list_of(&greedy)).await?;
    }
    let title = "A tenant's p99 beside a greedy one, against alone";
    report.target(title, beside[1].over(&alone[1]), 2.0);
    report.figures.extend(alone.into_iter().chain(beside));
    Ok(())
}

async fn set_up(bench: &Bench) -> Result<()> {
    let mut print = Command::new(bench.programs.dist.join("oarlock"));
    let crds = String::from_utf8(print.arg("crd").output().await?.stdout)?;
    kubectl("apply", &crds).await?;
    kubectl("wait --for=condition=Established", &crds).await?;

    let mut objects = Vec::new();
    for (namespace, writes_per_second) in [(QUIET, 1000), (GREEDY, 20)] {
        let metadata = json!({"namespace": namespace, "name": ACCOUNT});
        let policy = json!({
            "namespaces": [namespace],
            "maxPlugins": 10,
            "modules": {"files": ["*"]},
            "limits": {"writesPerSecond": writes_per_second},
        });
        objects.extend([
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
            json!({
                "apiVersion": format!("{RBAC}/v1"),
                "kind": "RoleBinding",
                "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
                "subjects": [{"kind": "ServiceAccount", "name": ACCOUNT}],
            }),
            json!({
                "apiVersion": API_VERSION,
                "kind": "TenantPolicy",
                "metadata": {"name": namespace},
                "spec": policy,
            }),
        ]);
    }
    let copying = probes::copying(QUIET, INPUT, OUTPUT);
    objects.push(tenant_plugin(QUIET, "copies", "probe.wasm", copying));
    kubectl("apply", &list_of(&objects)).await
}

/// Eight that spin, one that writes without end, and one whose module keeps being replaced.
fn greedy_plugins() -> Vec<Value> {
    let write = json!({"kube": {
        "function": "apply",
        "apiVersion": "v1",
        "plural": "configmaps",
        "namespace": GREEDY,
        "name": "flood",
        "body": {"metadata": {"name": "flood"}, "data": {"round": "#"}},
    }});
    let doing = |name: &str, module, steps| {
        tenant_plugin(GREEDY, name, module, probes::doing(GREEDY, steps))
    };
    let spinner = |index| doing(&format!("spins-{index}"), "probe.wasm", json!(["loop"]));
    let mut plugins = Vec::from_iter((0..8).map(spinner));
    plugins.push(doing(
        "floods",
        "probe.wasm",
        json!([{"repeat": [5000, write]}]),
    ));
    plugins.push(doing("changes", CHANGING_MODULE, json!([])));
    plugins
}

fn tenant_plugin(namespace: &str, name: &str, module: &str, mut spec: Value) -> Value {
    spec["module"] = json!({"file": module});
    spec["serviceAccount"] = json!({"name": ACCOUNT});
    json!({
        "apiVersion": API_VERSION,
        "kind": "TenantPlugin",
        "metadata": {"namespace": namespace, "name": name},
        "spec": spec,
    })
}

async fn keep_replacing(folder: &Path, module: &[u8]) -> Result<Infallible> {
    loop {
        let partial = folder.join("partial");
        let mark = format!("{:?}", std::time::UNIX_EPOCH.elapsed()?);
        std::fs::write(&partial, marked(module.to_vec(), &mark))?;
        std::fs::rename(partial, folder.join(CHANGING_MODULE))?;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn start_host(bench: &Bench, modules: &Path) -> Result<Process> {
    let mut command = Command::new(bench.programs.dist.join("oarlock"));
    command
        .args(["run", "--tenants", "--plugin-dir"])
        .arg(modules);
    command.arg("--cache-dir").arg(modules.join("cache"));
    Process::start(&mut command)
}

/// Makes one change at a time, and times each from its request until its copy is seen.
async fn latencies(bench: &Bench) -> Result<Vec<f64>> {
    // Plugins that have just started keep the API server busy with their status and their copies.
    tokio::time::sleep(bench.size.rest).await;
    let maps = Api::<ConfigMap>::namespaced(bench.cluster.client.clone(), QUIET);
    let of_output = WatchParams::default().fields(&format!("metadata.name={OUTPUT}"));
    let listed = maps.list_metadata(&ListParams::default().limit(1)).await?;
    let version = listed.metadata.resource_version.unwrap_or_default();
    let mut events = maps.watch(&of_output, &version).await?.boxed();
    let mut pace = tokio::time::interval(Duration::from_secs(1) / bench.size.changes_per_second);
    let mut latencies = Vec::new();
    let end = Instant::now() + bench.size.stream;
    while latencies.is_empty() || Instant::now() < end {
        pace.tick().await;
        let name = format!("{INPUT}-{}", latencies.len() % INPUTS);
        let value = format!("{:?}", std::time::UNIX_EPOCH.elapsed()?);
        let input = Patch::Apply(json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name, "labels": {INPUT: ""}},
            "data": {"value": value},
        }));
        let changed_at = Instant::now();
        maps.patch(&name, &PatchParams::apply("bench"), &input)
            .await?;
        wait::with_deadline("a copy", copy_of(&value, &mut events)).await?;
        latencies.push(millis(changed_at.elapsed()));
    }
    // The next host would otherwise begin with a pass over them.
    let inputs = ListParams::default().labels(INPUT);
    maps.delete_collection(&DeleteParams::default(), &inputs)
        .await?;
    Ok(latencies)
}

async fn copy_of(
    value: &str,
    events: &mut BoxStream<'_, kube::Result<WatchEvent<ConfigMap>>>,
) -> Result<()> {
    while let Some(event) = events.try_next().await? {
        if let WatchEvent::Added(output) | WatchEvent::Modified(output) = event
            && output.data.unwrap_or_default().values().eq([value])
        {
            return Ok(());
        }
    }
    bail!("the watch has ended")
}

fn list_of(items: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

async fn kubectl(arguments: &str, objects: &str) -> Result<()> {
    let mut command = Command::new("kubectl");
    command.args(arguments.split(' ')).arg("--filename=-");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()?;
    let mut stdin = child.stdin.take().context("kubectl has no stdin")?;
    stdin.write_all(objects.as_bytes()).await?;
    drop(stdin);
    ensure!(child.wait().await?.success(), "kubectl {arguments} failed");
    Ok(())
}
