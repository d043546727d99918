//! Whole reconciles on the SDK's fake host.

mod causes;
mod kubeconfigs;
mod progress;
mod registration;
mod wiring;

use super::*;
use oarlock_sdk::pki::Certificate;
use oarlock_sdk::testing::{Failure, FakeHost, certificate};
use serde_json::{Value, json};
use std::time::Duration;

const NAMESPACE: &str = "open-cluster-management-agent";
const REGISTRATION: &str = "k-registration-agent";
const WORK: &str = "k-work-agent";
const TOKEN: &str = "s3cr3t-t0ken";
const YEAR: i64 = 365 * 86_400;

/// A kubeconfig for the usual hub, but for these fields of its cluster.
fn kubeconfig(fields: Value) -> String {
    let mut cluster = json!({"server": "https://hub", "certificate-authority-data": "Y2E="});
    cluster
        .as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    let document = json!({
        "current-context": "default-context",
        "contexts": [{"name": "default-context", "context": {"cluster": "default-cluster"}}],
        "clusters": [{"name": "default-cluster", "cluster": cluster}],
        "users": [{"name": "agent", "user": {"token": TOKEN}}],
    });
    document.to_string()
}

fn after(seconds: u64) -> Result<Action> {
    Ok(Action::requeue(Duration::from_secs(seconds)))
}

/// Klusterlet `klusterlet`, registered, with 3 replicas of the registration agent and 2 of the work
/// agent.
struct Spoke {
    host: FakeHost,
    config: Config,
}

impl Spoke {
    fn new() -> Self {
        Self::with(json!({}))
    }

    fn with(config: Value) -> Self {
        let spoke = Self {
            host: FakeHost::new(),
            config: serde_json::from_value(config).unwrap(),
        };
        spoke
            .host
            .insert::<Klusterlet>(json!({"metadata": {"name": "k"}}));
        spoke.bootstrap(&kubeconfig(json!({})));
        spoke.register(&kubeconfig(json!({})), &[YEAR]);
        spoke.deployment(REGISTRATION, 3);
        spoke.deployment(WORK, 2);
        spoke
    }

    fn secret(&self, name: &str, values: &[(&str, &str)]) {
        let metadata = ObjectMeta {
            namespace: Some(NAMESPACE.into()),
            ..ObjectMeta::named(name)
        };
        let mut secret = Secret {
            metadata,
            ..Secret::default()
        };
        for (key, value) in values {
            secret.set_value(*key, value);
        }
        self.host.insert::<Secret>(secret);
    }

    fn bootstrap(&self, kubeconfig: &str) {
        self.secret(BOOTSTRAP_SECRET, &[(KUBECONFIG, kubeconfig)]);
    }

    fn move_hub(&self) {
        self.bootstrap(&kubeconfig(json!({"server": "https://new-hub"})));
    }

    /// Writes the hub Secret, with certificates that last so many seconds.
    fn register(&self, kubeconfig: &str, lifetimes: &[i64]) {
        let now = self.host.now().as_second();
        let lasting = |seconds: &i64| {
            certificate(&Certificate {
                not_after: now + seconds,
                ..Default::default()
            })
        };
        let chain: String = lifetimes.iter().map(lasting).collect();
        self.secret(HUB_SECRET, &[(KUBECONFIG, kubeconfig), ("tls.crt", &chain)]);
    }

    fn deployment(&self, name: &str, replicas: u32) {
        let metadata = json!({"name": name, "namespace": NAMESPACE});
        self.host
            .insert::<Deployment>(json!({"metadata": metadata, "spec": {"replicas": replicas}}));
        self.observe(name);
    }

    /// Does the Deployment controller's part, since each change of a spec is a new generation.
    fn observe(&self, name: &str) {
        self.edit::<Deployment>(name, |deployment| {
            let generation = deployment["metadata"]["generation"].clone();
            deployment["status"]["observedGeneration"] = generation;
        });
    }

    fn pod(&self, deployment: &str, phase: &str) {
        let name = format!("{deployment}-5f7");
        let owner = json!({
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "name": name,
            "controller": true,
        });
        let labels = json!({POD_TEMPLATE_HASH: "5f7"});
        let metadata = json!({
            "name": "pod",
            "namespace": NAMESPACE,
            "labels": labels,
            "ownerReferences": [owner],
        });
        self.host
            .insert::<Pod>(json!({"metadata": metadata, "status": {"phase": phase}}));
    }

    fn key<T: Resource>(name: &str) -> Key {
        if T::KIND == Klusterlet::KIND {
            Key::new(None, name)
        } else {
            Key::new(Some(NAMESPACE), name)
        }
    }

    fn get<T: Resource>(&self, name: &str) -> Option<Value> {
        self.host.object(&Kind::of::<T>(), &Self::key::<T>(name))
    }

    fn edit<T: Resource>(&self, name: &str, change: impl FnOnce(&mut Value)) {
        let mut object = self.get::<T>(name).unwrap();
        change(&mut object);
        self.host.insert::<T>(object);
    }

    fn remove<T: Resource>(&self, name: &str) {
        self.host.remove(&Kind::of::<T>(), &Self::key::<T>(name));
    }

    fn run(&self, reconcile: fn(Klusterlet, &Context<Config>) -> Result<Action>) -> Result<Action> {
        let deployments = || self.host.objects(&Kind::of::<Deployment>());
        let before = deployments();
        let key = Key::new(None, "k");
        let outcome = self.host.reconcile(reconcile, self.config.clone(), &key);
        for deployment in deployments() {
            if !before.contains(&deployment) {
                self.observe(deployment["metadata"]["name"].as_str().unwrap());
            }
        }
        outcome
    }

    /// Reconciles until there is nothing to do at once.
    fn settle(&self) -> Result<Action> {
        for _ in 0..30 {
            let outcome = self.run(reconcile);
            if outcome != Ok(Action::requeue(perform::SOON)) {
                return outcome;
            }
        }
        panic!("the controller never comes to rest")
    }

    fn condition(&self) -> Value {
        let conditions = self.get::<Klusterlet>("k").unwrap()["status"]["conditions"].take();
        let mut conditions = conditions.as_array().into_iter().flatten();
        conditions
            .find(|condition| condition["type"] == "RebootstrapProgressing")
            .cloned()
            .unwrap_or_default()
    }

    fn replicas(&self) -> [Value; 2] {
        [REGISTRATION, WORK]
            .map(|name| self.get::<Deployment>(name).unwrap()["spec"]["replicas"].take())
    }

    fn is_registered(&self) -> bool {
        self.get::<Secret>(HUB_SECRET).is_some()
    }

    /// The Events since the last look, each as `REASON: MESSAGE`.
    fn events(&self) -> Vec<String> {
        self.host
            .take_events()
            .iter()
            .map(|event| format!("{}: {}", event.reason, event.message))
            .collect()
    }

    #[track_caller]
    fn assert_rests(&self) {
        self.host.take_writes();
        self.settle().unwrap();
        assert_eq!(self.host.take_writes(), [""; 0]);
    }

    #[track_caller]
    fn assert_rebootstraps(&self, cause: &str) {
        self.host.take_events();
        self.settle().unwrap();
        let events = self.events();
        assert!(
            events.first().is_some_and(|start| start.contains(cause)),
            "{events:?}"
        );
        assert_eq!(self.condition()["reason"], "RebootstrapCompleted");
        assert!(!self.is_registered());
        self.assert_rests();
    }
}
