//! Webhooks with the policy `Fail`, on two replicas behind the chart's Service.

use super::node_folder;
use super::release::Release;
use crate::resources::installation::{progress, reason};
use crate::support::kind::{CONFIG_MAPS, CRDS, PODS, SECRETS};
use crate::support::*;
use crate::webhooks::rig::{BOATS, BOATS_CRD, BOATS_V2, MUTATING, VALIDATING, told, two_versions};
use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::process::{Pid, Signal, kill_process};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use tokio::task::JoinHandle;

const PLUGIN: &str = "doorman";
const CONFIGURATION: &str = "doorman.plugins.oarlock.dev";
const CONFIGURATIONS: [Kind; 2] = [MUTATING, VALIDATING];
/// The API server keeps its connections, so only writes that overlap spread over the replicas.
const WRITERS: usize = 4;
const PACE: Duration = Duration::from_millis(250);

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs make test-node"]
async fn no_write_fails_through_changes_and_neither_an_outage_nor_an_uninstall_blocks_for_good() {
    let fixture = Fixture::install().await;
    let stream = Stream::start(&fixture);
    stream.outlasts(fixture.both_replicas_serve()).await;
    stream.outlasts(fixture.swap()).await;
    stream.outlasts(fixture.roll_back()).await;
    stream.outlasts(fixture.rotate_ca()).await;
    stream.outlasts(fixture.restart_pods()).await;
    stream.stop().await;

    fixture.stop_everything_and_return().await;
    fixture.uninstall().await;
}

/// The hooks cover pods in all namespaces, so the host's own start only if theirs is exempt. The
/// controller watches the version that is not stored.
fn config() -> Value {
    let named = |kind: Kind| json!({"apiVersion": kind.api_version, "plural": kind.plural});
    let resources = [CONFIG_MAPS, PODS, BOATS_V2].map(named);
    let hook = |name: &str, mutating: bool| {
        json!({
            "name": name,
            "mutating": mutating,
            "resources": resources,
            "operations": ["create", "update"],
        })
    };
    json!({
        "tag": "one",
        "hooks": [hook("label", true), hook("check", false)],
        "conversions": [{"group": BOATS_V2.group(), "plural": BOATS_V2.plural, "versions": ["v1", "v2"]}],
        "controller": named(BOATS_V2),
    })
}

struct Fixture {
    release: Release,
    /// Where the writes go.
    namespace: String,
}

impl Fixture {
    async fn install() -> Self {
        let release = Release::prepare("webhooks").await;
        let cluster = &release.cluster;
        cluster.take_whole_node();
        release.upgrade(json!({}));
        cluster.install_crd(&two_versions(BOATS)).await;
        let namespace = cluster.namespace().await;
        let boats = cluster.api(BOATS, &namespace);
        boats.create("old", json!({"spec": {"size": 7}})).await;

        let mut plugin = printed_plugin(&dist("test-guests/doorman.wasm"), config());
        assert_eq!(
            plugin["spec"]["grants"]["admission"][0]["failurePolicy"],
            "Fail"
        );
        plugin["metadata"] = json!({"name": PLUGIN, "labels": {"release": release.name}});
        plugin["spec"]["module"] = release
            .store_module("first", "test-guests/doorman.wasm")
            .await;
        plugin["spec"]["rollout"] = json!({"probation": "3s"});
        release.hosts(2).await;
        release.apply_with_roles(&plugin);

        let fixture = Self { release, namespace };
        fixture.settled().await;
        fixture.writes_get_the_tag("one").await;
        fixture.controller_reconciles("old", 7).await;
        fixture
    }

    async fn both_replicas_serve(&self) {
        let pods = self.pod_names().await;
        self.status(|status| {
            let replicas = status["webhooks"]["replicas"].to_string();
            pods.iter().all(|pod| replicas.contains(pod.as_str()))
        })
        .await;
        for pod in &pods {
            eventually(async || {
                let requests = self.count(pod, "controller_runtime_webhook_requests_total");
                ensure(requests > 0.0, format!("{pod} has had no request"))
            })
            .await;
        }
    }

    async fn swap(&self) {
        let release = &self.release;
        let first = self.settled().await;
        // An empty custom section called `x` makes it another module, which has to be compiled.
        let mut wasm = std::fs::read(dist("test-guests/doorman.wasm")).unwrap();
        wasm.extend([0, 2, 1, b'x']);
        let file = release.folder.write("second.wasm", wasm);
        let module = release.store_module("second", file.to_str().unwrap()).await;
        let spec = json!({"module": module, "config": {"tag": "two"}});
        release.plugins.patch(PLUGIN, json!({"spec": spec})).await;
        assert_ne!(self.settled().await, first);
        self.writes_get_the_tag("two").await;
    }

    async fn roll_back(&self) {
        let plugins = &self.release.plugins;
        let good = self.settled().await;
        // Its probation outlasts any wait, so only a verdict can end the trial.
        let spec = json!({"config": {"tag": "three"}, "rollout": {"probation": "1h"}});
        plugins.patch(PLUGIN, json!({"spec": spec})).await;
        self.writes_get_the_tag("three").await;
        // Only the candidate traps on it. A replica that has yet to load that one shows nothing.
        let maps = self.release.cluster.api(CONFIG_MAPS, &self.namespace);
        let status = eventually(async || {
            let fatal = maps.dry_run("fatal", told("fail-three")).await;
            assert_eq!(fatal.object()["metadata"]["labels"]["doorman"], "two");
            let status = plugins.get(PLUGIN).await.unwrap()["status"].take();
            ensure(reason(&status) == "RolledBack", "it is on trial")?;
            Ok(status)
        })
        .await;
        assert_eq!(status["running"]["revision"], good);
        let pods = self.pod_names().await;
        let fallbacks = |pod: &String| self.count(pod, "oarlock_webhook_fallbacks_total");
        assert!(pods.iter().map(fallbacks).sum::<f64>() > 0.0);

        let spec = json!({"config": {"tag": "two"}});
        plugins.patch(PLUGIN, json!({"spec": spec})).await;
        assert_eq!(self.settled().await, good);
    }

    async fn rotate_ca(&self) {
        let release = &self.release;
        let secrets = release.cluster.api(SECRETS, &release.name);
        let name = format!("oarlock-webhook-ca-{}", release.name);
        let old = pem(&secrets.get(&name).await.unwrap()["data"]["tls.crt"]);
        secrets.delete(&name).await;
        let new = pem(&secrets.wait_for(&name, |_| true).await["data"]["tls.crt"]);
        assert_ne!(new, old);

        // Once the old CA is gone from these, only a replica that has changed over is trusted.
        for kind in CONFIGURATIONS {
            let trusts_only_new =
                |found: &Value| pem(&found["webhooks"][0]["clientConfig"]["caBundle"]) == new;
            let configurations = release.cluster.global(kind);
            configurations
                .wait_for(CONFIGURATION, trusts_only_new)
                .await;
        }
        let trusts_only_new = |crd: &Value| {
            pem(&crd["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"]) == new
        };
        let crds = release.cluster.global(CRDS);
        crds.wait_for(BOATS_CRD, trusts_only_new).await;
    }

    async fn restart_pods(&self) {
        let release = &self.release;
        let old_pods = self.pod_names().await;
        let restart = ["rollout", "restart", "deployment", &release.name];
        stdout_of(release.kubectl().args(restart));
        for pod in &old_pods {
            release.pods.wait_until_gone(pod).await;
        }
        release.hosts(2).await;
    }

    /// The new API server has nothing in its caches, and the new pods have nothing on their disks.
    async fn stop_everything_and_return(&self) {
        let release = &self.release;
        release.upgrade(json!({"replicas": 0}));
        release.hosts(0).await;
        restart_api_server(&release.cluster).await;
        eventually(async || match self.try_write() {
            Err(refusal) if refusal.contains("failed calling webhook") => Ok(()),
            other => Err(format!("with no host, a write gives {other:?}")),
        })
        .await;
        let list = [
            "get",
            "--raw",
            "/apis/example.com/v2/boats",
            "--request-timeout=2s",
        ];
        let listing = release.kubectl().args(list).output().unwrap();
        assert!(!listing.status.success(), "{listing:?}");

        release.upgrade(json!({}));
        release.hosts(2).await;
        self.writes_get_the_tag("two").await;
        let boats = release.cluster.api(BOATS, &self.namespace);
        boats.create("new", json!({"spec": {"size": 9}})).await;
        self.controller_reconciles("new", 9).await;
    }

    /// A host that loses its Lease exits, so the write is either labelled or refused.
    async fn hooks_outlast_the_hosts_role(&self) {
        let release = &self.release;
        let name = &release.name;
        stdout_of(release.kubectl().args(["delete", "rolebinding", name]));
        let mut can_patch = release.kubectl();
        can_patch.args(["auth", "can-i", "patch", &format!("leases/{name}-webhooks")]);
        can_patch.arg(format!("--as=system:serviceaccount:{name}:{name}"));
        let mut is_allowed = || can_patch.output().unwrap().status.success();
        eventually(async || ensure(!is_allowed(), "the host still has its role")).await;
        if let Ok(written) = self.try_write() {
            assert_ne!(written["metadata"]["labels"], Value::Null);
        }
    }

    async fn uninstall(&self) {
        let release = &self.release;
        let configurations = CONFIGURATIONS.map(|kind| release.cluster.global(kind));
        self.hooks_outlast_the_hosts_role().await;
        release.uninstall();
        release.hosts(0).await;
        let written = eventually(async || self.try_write()).await;
        assert_eq!(written["metadata"]["labels"], Value::Null);
        for api in &configurations {
            assert!(api.get(CONFIGURATION).await.is_some());
        }

        // With no host, the garbage collector removes them. A kind that it cannot list delays it.
        release.cluster.global(CRDS).delete(BOATS_CRD).await;
        release.plugins.delete(PLUGIN).await;
        for api in &configurations {
            api.wait_until_gone(CONFIGURATION).await;
        }
    }

    async fn status(&self, check: impl Fn(&Value) -> bool) -> Value {
        let is_wanted = |plugin: &Value| {
            plugin["status"]["observedGeneration"] == plugin["metadata"]["generation"]
                && check(&plugin["status"])
        };
        self.release.plugins.wait_for(PLUGIN, is_wanted).await["status"].take()
    }

    /// Waits until the spec's revision has passed its trial, and gives its name.
    async fn settled(&self) -> Value {
        let mut status = self.status(|status| progress(status) == ["Settled"]).await;
        status["running"]["revision"].take()
    }

    async fn pod_names(&self) -> Vec<String> {
        let pods = self.release.hosts(2).await;
        pods.iter().map(|pod| name_of(pod).to_owned()).collect()
    }

    /// The sum of a counter's series on one pod.
    fn count(&self, pod: &str, counter: &str) -> f64 {
        let metrics = self.release.metrics_of(pod);
        let series = metrics.lines().filter(|line| line.starts_with(counter));
        let values = series.filter_map(|line| line.rsplit(' ').next());
        values.map(|value| value.parse::<f64>().unwrap()).sum()
    }

    /// Sends a ConfigMap through admission, and stores nothing.
    fn try_write(&self) -> Result<Value, String> {
        let mut kubectl = self.release.cluster.kubectl();
        kubectl.args(["create", "configmap", "trial", "--dry-run=server"]);
        kubectl.args(["--output=json", "--namespace", &self.namespace]);
        let output = kubectl.output().unwrap();
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into_owned());
        }
        Ok(serde_json::from_slice(&output.stdout).unwrap())
    }

    async fn writes_get_the_tag(&self, tag: &str) {
        eventually(async || {
            let map = self.try_write()?;
            ensure(map["metadata"]["labels"]["doorman"] == tag, map.to_string())
        })
        .await;
    }

    async fn controller_reconciles(&self, name: &str, size: u32) {
        let cluster = &self.release.cluster;
        let is_reconciled =
            |boat: &Value| boat["metadata"]["annotations"]["doorman/reconciled"].is_string();
        let stored = cluster.api(BOATS, &self.namespace);
        stored.wait_for(name, is_reconciled).await;
        let converted = cluster.api(BOATS_V2, &self.namespace).get(name).await;
        assert_eq!(converted.unwrap()["spec"], json!({"length": size}));
    }
}

/// Decodes it, and drops the line breaks, which writers place differently.
fn pem(encoded: &Value) -> Vec<u8> {
    let mut pem = BASE64_STANDARD.decode(text(encoded)).unwrap();
    pem.retain(|byte| !byte.is_ascii_whitespace());
    pem
}

/// `tests/node/cluster` starts another as soon as this one has ended.
async fn restart_api_server(cluster: &Cluster) {
    let read_pid = || {
        let content = std::fs::read_to_string(node_folder().join("kube-apiserver.pid")).unwrap();
        content.trim().parse().ok().and_then(Pid::from_raw)
    };
    let old = read_pid().unwrap();
    kill_process(old, Signal::KILL).unwrap();
    eventually(async || ensure(read_pid() != Some(old), "the old API server runs")).await;
    eventually(async || {
        let mut kubectl = cluster.kubectl();
        let output = kubectl.args(["get", "--raw", "/readyz"]).output().unwrap();
        ensure(output.status.success(), format!("{output:?}"))
    })
    .await;
}

/// Writes that pass both hooks and the conversion. The first that fails ends it.
struct Stream {
    task: JoinHandle<()>,
    rounds: Arc<AtomicU64>,
}

impl Stream {
    fn start(fixture: &Fixture) -> Self {
        let cluster = &fixture.release.cluster;
        let maps = cluster.api(CONFIG_MAPS, &fixture.namespace);
        let boats = cluster.api(BOATS_V2, &fixture.namespace);
        let rounds = Arc::new(AtomicU64::new(0));
        let task = tokio::spawn(keep_writing(maps, boats, rounds.clone()));
        Self { task, rounds }
    }

    /// Fails unless writes went on from before a phase until after it.
    async fn outlasts(&self, phase: impl Future<Output = ()>) {
        self.whole_round().await;
        phase.await;
        self.whole_round().await;
    }

    async fn whole_round(&self) {
        let rounds = || self.rounds.load(Ordering::Relaxed);
        // The round that is under way does not count.
        let wanted = rounds() + 2;
        eventually(async || {
            assert!(!self.task.is_finished(), "a write failed, as printed above");
            ensure(rounds() >= wanted, "the writes hang")
        })
        .await;
    }

    async fn stop(self) {
        self.task.abort();
        let ending = self.task.await.unwrap_err();
        assert!(ending.is_cancelled(), "{ending}");
    }
}

async fn keep_writing(maps: Api, boats: Api, rounds: Arc<AtomicU64>) {
    let mut pace = tokio::time::interval(PACE);
    for round in 1.. {
        pace.tick().await;
        let mut writes = Vec::new();
        for writer in 0..WRITERS {
            writes.push(write(&maps, &boats, writer, round));
        }
        futures::future::join_all(writes).await;
        rounds.store(round, Ordering::Relaxed);
    }
}

/// The ConfigMap is a new one, so its label shows that the mutating hook was asked.
async fn write(maps: &Api, boats: &Api, writer: usize, round: u64) {
    let name = format!("writer-{writer}");
    let map = maps.create(&format!("{name}-{round}"), json!({})).await;
    assert!(map["metadata"]["labels"]["doorman"].is_string(), "{map}");
    let spec = json!({"length": round});
    let boat = boats.apply(&name, json!({"spec": spec})).await;
    assert_eq!(boat["spec"], spec);
}
