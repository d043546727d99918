//! A host that runs one probe in a namespace of its own.

use super::{Calls, Probe};
use crate::support::kind::SERVICE_ACCOUNTS;
use crate::support::proxy::Proxy;
use crate::support::{
    Api, Cluster, Folder, Host, Kind, Line, Log, Value, json, line, name_of, text,
};
use std::sync::atomic::{AtomicU32, Ordering};

/// The object whose reconcile runs the scripts of [`Rig::run`].
pub const DRIVER: &str = "driver";
pub const OK: &str = "ok";
pub const DENIED: &str = "Denied";

/// What the probe logged, in those lines that match: `{"saw": OBJECT}` and replies.
pub fn reports(log: &Log, wanted: &Line) -> Vec<Value> {
    let lines = log.all(&wanted.clone().with("source", "plugin"));
    lines
        .iter()
        .filter_map(|line| serde_json::from_str(text(&line["message"])).ok())
        .collect()
}

pub struct Rig {
    pub host: Host,
    pub cluster: Cluster,
    pub namespace: String,
    /// The Plugin that the host started with.
    pub probe: Probe,
    /// The objects that the probe reconciles.
    pub primaries: Api,
}

impl Rig {
    pub async fn start(configure: impl FnOnce(Probe) -> Probe) -> Self {
        let cluster = Cluster::shared().await;
        let namespace = cluster.namespace().await;
        let probe = configure(Probe::new("probe", &namespace));
        let host = Host::start(&cluster, &[&probe]).await;
        Self::new(cluster, namespace, probe, host)
    }

    /// With a kubeconfig and flags of the test's own.
    pub async fn start_on(
        cluster: Cluster,
        kubeconfig: &Value,
        flags: &[&str],
        configure: impl FnOnce(Probe) -> Probe,
    ) -> Self {
        let namespace = cluster.namespace().await;
        let probe = configure(Probe::new("probe", &namespace));
        let folder = Folder::with(&[&probe]);
        let kubeconfig = folder.write("kubeconfig", kubeconfig.to_string());
        let host = Host::spawn_with(&kubeconfig, folder, flags);
        host.log.wait_for(&line("revision is running")).await;
        Self::new(cluster, namespace, probe, host)
    }

    /// Behind a proxy.
    pub async fn proxied(flags: &[&str], configure: impl FnOnce(Probe) -> Probe) -> (Self, Proxy) {
        let cluster = Cluster::shared().await;
        let proxy = Proxy::to(&cluster).await;
        let rig = Self::start_on(cluster, &proxy.kubeconfig, flags, configure).await;
        (rig, proxy)
    }

    /// Around a host that the test has started itself.
    pub fn new(cluster: Cluster, namespace: String, probe: Probe, host: Host) -> Self {
        Self {
            primaries: cluster.api(SERVICE_ACCOUNTS, &namespace),
            host,
            cluster,
            namespace,
            probe,
        }
    }

    /// The test's own access to a kind.
    pub fn api(&self, kind: Kind) -> Api {
        self.cluster.api(kind, &self.namespace)
    }

    /// Steps by which the probe reaches a kind.
    pub fn calls(&self, kind: Kind) -> Calls {
        Calls::new(kind, Some(&self.namespace))
    }

    /// Lines with this message about one primary object.
    pub fn line(&self, message: &str, name: &str) -> Line {
        line(message).object(&self.namespace, name)
    }

    /// Creates or changes a primary object so that each of its reconciles runs these steps.
    /// The result matches the log lines that hold their replies.
    pub async fn set_script(&self, name: &str, steps: &[Value]) -> Line {
        static RUNS: AtomicU32 = AtomicU32::new(0);
        let run = RUNS.fetch_add(1, Ordering::Relaxed).to_string();
        let annotations = json!({"run": run, "script": json!(steps).to_string()});
        self.primaries
            .apply(name, json!({"metadata": {"annotations": annotations}}))
            .await;
        Line::default().containing("message", &format!(r#""run":"{run}""#))
    }

    /// Runs steps in one reconcile. Each reply is `{"ok": VALUE}` or `{"reason", "message"}`.
    pub async fn run<const N: usize>(&self, steps: [Value; N]) -> [Value; N] {
        // Neither a reconcile that is still queued nor a later one may repeat the calls. A driver
        // that was running when the first barrier came is queued behind it.
        self.settle().await;
        self.settle().await;
        let replies = self.set_script(DRIVER, &steps).await;
        let lines = self.host.log.wait_for_many(N, &replies).await;
        self.set_script(DRIVER, &[]).await;
        std::array::from_fn(|step| serde_json::from_str(text(&lines[step]["message"])).unwrap())
    }

    /// Runs steps in one reconcile, and checks that each is [`OK`] or fails for the given reason.
    pub async fn expect<const N: usize>(&self, table: [(Value, &str); N]) -> [Value; N] {
        let replies = self.run(table.clone().map(|(step, _)| step)).await;
        let mut surprises = Vec::new();
        for ((step, expected), reply) in table.iter().zip(&replies) {
            let outcome = reply["reason"].as_str().unwrap_or(OK);
            if outcome != *expected {
                surprises.push(format!("{step}\n  should be {expected}, but is {reply}"));
            }
        }
        assert!(surprises.is_empty(), "{}", surprises.join("\n"));
        replies
    }

    /// Runs steps that must all succeed, and gives their values.
    pub async fn values<const N: usize>(&self, steps: [Value; N]) -> [Value; N] {
        self.expect(steps.map(|step| (step, OK)))
            .await
            .map(|mut reply| reply["ok"].take())
    }

    /// Returns once the queue has served all earlier changes to primary objects: it sends a new
    /// object after them. That object's `source` annotation holds its own name.
    pub async fn settle(&self) -> Value {
        static BARRIERS: AtomicU32 = AtomicU32::new(0);
        let name = format!("barrier-{}", BARRIERS.fetch_add(1, Ordering::Relaxed));
        let annotated = json!({"metadata": {"annotations": {"source": name}}});
        let barrier = self.primaries.create(&name, annotated).await;
        let finished = self.line("reconcile finished", name_of(&barrier));
        self.host.log.wait_for(&finished).await;
        barrier
    }
}
