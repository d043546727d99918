//! The controller on the fake host. Its renderer gives back the filled input.

mod authority;
mod config;
mod data;
mod input;
mod lock;
mod role;
mod triggers;

use crate::config::Config;
use crate::spec::EtcdadmConfig;
use oarlock_sdk::objects::{ConfigMap, Secret};
use oarlock_sdk::prelude::*;
use oarlock_sdk::testing::{Failure, FakeHost};
use serde_json::{Value, json};
use std::time::Duration;

const NAMESPACE: &str = "team";
const CA: &str = "main-managed-etcd";
const LOCK: &str = "main-etcd-lock";
const INIT: &str = "main-etcd-init";

/// Cluster `main`. Config `a` belongs to Machine `a-machine`, and so on.
struct World {
    host: FakeHost,
    settings: Config,
}

fn key(name: &str) -> Key {
    Key::new(Some(NAMESPACE), name)
}

fn after(seconds: u64) -> Result<Action> {
    Ok(Action::requeue(Duration::from_secs(seconds)))
}

/// For the version that the tests' objects are in.
fn settings(mut value: Value) -> Config {
    value["clusterApiVersion"] = json!("v1beta1");
    serde_json::from_value(value).unwrap()
}

fn builtin() -> Value {
    json!({"etcdadmBuiltin": true})
}

fn named(name: &str, mut object: Value) -> Value {
    object["metadata"]["name"] = name.into();
    object["metadata"]["namespace"] = NAMESPACE.into();
    object
}

impl World {
    fn new() -> Self {
        let world = Self {
            host: FakeHost::new(),
            settings: settings(json!({})),
        };
        world
            .host
            .on_render(|_, input| Ok(input.to_string().into_bytes()));
        world.cluster(json!({}));
        world
    }

    /// With a running etcd.
    fn initialized() -> Self {
        let world = Self::new();
        world.cluster(json!({
            "status": {"conditions": [{"type": "ManagedEtcdInitialized", "status": "True"}]},
        }));
        world.put_secret(
            CA,
            &[("tls.crt", "stored certificate"), ("tls.key", "stored key")],
        );
        world.put_secret(INIT, &[("clientUrls", "https://10.0.0.1:2379")]);
        world
    }

    fn cluster(&self, cluster: Value) -> Value {
        self.host
            .insert_of(&self.settings.clusters(), named("main", cluster))
    }

    /// Adds a config and its Machine, and returns the Machine.
    fn member(&self, name: &str, spec: Value) -> Value {
        let machine_name = format!("{name}-machine");
        let owner = json!({
            "apiVersion": "cluster.x-k8s.io/v1beta1",
            "kind": "Machine",
            "name": machine_name,
        });
        self.host.insert::<EtcdadmConfig>(named(
            name,
            json!({"metadata": {"ownerReferences": [owner]}, "spec": spec}),
        ));
        let reference = json!({
            "apiVersion": EtcdadmConfig::API_VERSION,
            "kind": "EtcdadmConfig",
            "name": name,
        });
        let machine = json!({
            "metadata": {"labels": {"cluster.x-k8s.io/cluster-name": "main"}},
            "spec": {"bootstrap": {"configRef": reference}},
        });
        self.host
            .insert_of(&self.settings.machines(), named(&machine_name, machine))
    }

    fn remove_member(&self, name: &str) {
        self.host.remove(&Kind::of::<EtcdadmConfig>(), &key(name));
        self.host
            .remove(&self.settings.machines(), &key(&format!("{name}-machine")));
    }

    fn edit<T: Resource>(&self, name: &str, change: impl FnOnce(&mut Value)) {
        let mut object = self.object::<T>(name).unwrap();
        change(&mut object);
        self.host.insert::<T>(object);
    }

    fn annotate(&self, name: &str, annotation: &str, value: &str) {
        self.edit::<EtcdadmConfig>(name, |config| {
            config["metadata"]["annotations"][annotation] = value.into()
        });
    }

    fn put_secret(&self, name: &str, values: &[(&str, &str)]) {
        let mut secret = Secret::default();
        for (key, value) in values {
            secret.set_value(*key, value);
        }
        self.host.insert::<Secret>(named(name, json!(secret)));
    }

    fn fail_next(&self, verb: &str, plural: &str) {
        self.host
            .fail_next(verb, plural, Failure::unavailable("the server's own words"));
    }

    /// Lets the next failure pass over the two looks for the join Secret, before and after the lock
    /// is taken.
    fn skip_join_secret(&self) {
        for _ in 0..2 {
            self.host.fail_next(
                "get",
                "secrets",
                Failure::new(oarlock_sdk::reason::NOT_FOUND, "absent"),
            );
        }
    }

    fn reconcile(&self, name: &str) -> Result<Action> {
        self.host
            .reconcile(crate::reconcile, self.settings.clone(), &key(name))
    }

    fn object<T: Resource>(&self, name: &str) -> Option<Value> {
        self.host.object(&Kind::of::<T>(), &key(name))
    }

    fn value(&self, secret: &str, key: &str) -> Option<String> {
        let secret: Secret = serde_json::from_value(self.object::<Secret>(secret)?).unwrap();
        Some(String::from_utf8(secret.value(key)?).unwrap())
    }

    fn status(&self, name: &str) -> Value {
        self.object::<EtcdadmConfig>(name).unwrap()["status"].take()
    }

    fn lock_information(&self) -> Option<Value> {
        Some(self.object::<ConfigMap>(LOCK)?["data"]["lock-information"].take())
    }

    /// Reconciles a config that must become ready, and returns what its renderer got.
    #[track_caller]
    fn rendered(&self, name: &str) -> Value {
        assert_eq!(self.reconcile(name), Ok(Action::await_change()));
        assert_eq!(self.status(name)["ready"], true, "{}", self.status(name));
        serde_json::from_str(&self.value(name, "value").unwrap()).unwrap()
    }

    /// Checks that a config is held up for this reason and has no data, and returns the message.
    #[track_caller]
    fn held_up(&self, name: &str, reason: &str) -> String {
        let status = self.status(name);
        for (index, kind) in ["Ready", "DataSecretAvailable"].into_iter().enumerate() {
            let condition = &status["conditions"][index];
            assert_eq!(
                [
                    &condition["type"],
                    &condition["status"],
                    &condition["reason"]
                ],
                [kind, "False", reason]
            );
        }
        assert_eq!(status.get("ready"), None);
        assert_eq!(self.value(name, "value"), None);
        status["conditions"][0]["message"].as_str().unwrap().into()
    }
}
