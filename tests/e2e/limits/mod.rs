//! Plugins that break every limit, each beside a healthy one, on a host whose memory is watched.

mod floods;
pub mod handmade;
pub mod modules;
mod neighbours;
mod runaway;
mod sizes;
mod text;

use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::{Calls, OK, Probe, Rig};
use crate::support::*;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};

const MIB: usize = 1 << 20;
const TOO_LARGE: &str = "TooLarge";
const INVALID: &str = "Invalid";

/// A probe that is free to misbehave, and a healthy plugin in another namespace.
struct Fixture {
    rig: Rig,
    healthy: String,
}

impl Fixture {
    async fn start(configure: impl FnOnce(Probe) -> Probe) -> Self {
        Self::start_with_flags(&[], configure).await
    }

    async fn start_with_flags(flags: &[&str], configure: impl FnOnce(Probe) -> Probe) -> Self {
        let cluster = Cluster::shared().await;
        let kubeconfig = read_yaml(cluster.kubeconfig());
        let rig = Rig::start_on(cluster, &kubeconfig, flags, configure).await;
        let healthy = rig.cluster.namespace().await;
        let copy = Calls::new(CONFIG_MAPS, Some(&healthy)).apply("$/name", json!({}));
        let plugin = Probe::new("healthy", &healthy).allow(CONFIG_MAPS.rule(&["create", "patch"]));
        rig.host
            .swap(&plugin.config(json!({"onReconcile": [copy]})))
            .await;
        Self { rig, healthy }
    }

    /// The healthy plugin handles a new object and has never failed, and the host's peak is within
    /// this many MiB.
    async fn assert_unharmed(&self, bound: usize) {
        static CHECKS: AtomicU32 = AtomicU32::new(0);
        let name = format!("check-{}", CHECKS.fetch_add(1, Ordering::Relaxed));
        self.cluster
            .api(SERVICE_ACCOUNTS, &self.healthy)
            .create(&name, json!({}))
            .await;
        self.cluster
            .api(CONFIG_MAPS, &self.healthy)
            .wait_for(&name, |_| true)
            .await;
        assert_eq!(
            self.host
                .log
                .count(&line("reconcile failed").plugin("healthy")),
            0
        );

        let status = std::fs::read_to_string(format!("/proc/{}/status", self.host.id())).unwrap();
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next())
            .unwrap();
        let peak = peak.parse::<usize>().unwrap() >> 10;
        println!("the host's peak is {peak} MiB");
        assert!(
            peak <= bound,
            "the host's peak of {peak} MiB is over {bound}"
        );
    }

    /// The error of a reconcile that runs these steps. The object is then deleted, so that the
    /// retries end.
    async fn failure(&self, name: &str, steps: &[Value]) -> String {
        self.set_script(name, steps).await;
        let failed = self
            .host
            .log
            .wait_for(&self.line("reconcile failed", name).plugin("probe"))
            .await;
        self.primaries.delete(name).await;
        text(&failed["error"]).to_owned()
    }

    /// Why a Plugin that has been put in the folder does not run.
    async fn refusal(&self, name: &str) -> String {
        text(
            &self
                .host
                .log
                .wait_for(&line("cannot run the revision").plugin(name))
                .await["error"],
        )
        .to_owned()
    }

    /// Adds a Plugin with this module, which may watch what [`handmade`] controllers do.
    fn add(&self, name: &str, module: &[u8], limits: Value) {
        let spec =
            json!({"namespaces": [self.namespace], "grants": handmade::needs(), "limits": limits});
        self.host.folder.put(&plugin(
            name,
            self.host.folder.write(&format!("{name}.wasm"), module),
            spec,
        ));
    }
}

impl Deref for Fixture {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

fn repeat(rounds: usize, step: Value) -> Value {
    json!({"repeat": [rounds, step]})
}

fn bulk(function: &str, arguments: Value) -> Value {
    json!({"bulk": {function: arguments}})
}

/// A long text for [`bulk`].
fn long(start: &str, piece: &str, count: usize, end: &str) -> Value {
    json!([[start, 1], [piece, count], [end, 1]])
}

fn short(text: &str) -> Value {
    json!([[text, 1]])
}
