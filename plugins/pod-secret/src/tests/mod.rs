//! Whole reconciles on the SDK's fake host.

mod config;
mod couchdb;
mod node_secret;
mod pods;

use super::*;
use oarlock_sdk::testing::{Failure, FakeHost};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::time::Duration;

const NODE_SECRET: &str = "injector.oarlock.dev/node-secret";
const COUCHDB_SECRET: &str = "injector.oarlock.dev/couchdb-secret";
const ROLE: &str = "injector.oarlock.dev/couchdb-role";
const MANAGED: &str = "injector.oarlock.dev/managed";

fn poll() -> Result<Action> {
    Ok(Action::requeue(Duration::from_secs(300)))
}

fn retry() -> Result<Action> {
    Ok(Action::requeue(Duration::from_secs(10)))
}

fn stop() -> Result<Action> {
    Ok(Action::await_change())
}

fn key(name: &str) -> Key {
    Key::new(Some("shop"), name)
}

fn controller(kind: &str, name: &str) -> Value {
    json!([
        {
            "apiVersion": "apps/v1",
            "kind": kind,
            "name": name,
            "uid": format!("{name}-uid"),
            "controller": true,
        },
    ])
}

/// Touchpoints `till-1` and `till-2`, control-plane node `main`, and Deployment `web` with
/// ReplicaSet `web-1`.
struct Shop {
    host: FakeHost,
    config: Config,
}

impl Shop {
    fn new() -> Self {
        Self::with(json!({}))
    }

    fn with(config: Value) -> Self {
        let shop = Self {
            host: FakeHost::new(),
            config: serde_json::from_value(config).unwrap(),
        };
        shop.node("till-1", json!({}));
        shop.node("till-2", json!({}));
        shop.node("main", json!({"node-role.kubernetes.io/control-plane": ""}));
        shop.replica_set("web-1", controller("Deployment", "web"));
        shop
    }

    fn node(&self, name: &str, labels: Value) {
        self.host
            .insert::<Node>(json!({"metadata": {"name": name, "labels": labels}}));
    }

    fn replica_set(&self, name: &str, owners: Value) {
        let metadata = json!({
            "name": name,
            "namespace": "shop",
            "uid": format!("{name}-uid"),
            "ownerReferences": owners,
        });
        self.host
            .insert::<ReplicaSet>(json!({"metadata": metadata}));
    }

    /// A pod of `web-1`.
    fn pod(&self, name: &str, node: &str, labels: Value) {
        let metadata = json!({
            "name": name,
            "namespace": "shop",
            "labels": labels,
            "creationTimestamp": self.host.now(),
            "ownerReferences": controller("ReplicaSet", "web-1"),
        });
        self.host
            .insert::<Pod>(json!({"metadata": metadata, "spec": {"nodeName": node}}));
        self.host.advance(Duration::from_secs(1));
    }

    fn edit(&self, kind: &Kind, name: &str, change: impl FnOnce(&mut Value)) {
        let mut object = self.host.object(kind, &key(name)).unwrap();
        change(&mut object);
        self.host.insert_of(kind, object);
    }

    fn edit_pod(&self, name: &str, change: impl FnOnce(&mut Value)) {
        self.edit(&Kind::of::<Pod>(), name, change);
    }

    fn reconcile(&self, pod: &str) -> Result<Action> {
        self.host
            .reconcile(reconcile, self.config.clone(), &key(pod))
    }

    fn fail_next(&self, verb: &str, plural: &str) {
        self.host
            .fail_next(verb, plural, Failure::unavailable("the server is down"));
    }

    fn secret(&self, name: &str) -> Secret {
        serde_json::from_value(self.host.object(&Kind::of::<Secret>(), &key(name)).unwrap())
            .unwrap()
    }

    fn data(&self, name: &str) -> Value {
        let secret = self.secret(name);
        let text = |key| String::from_utf8(secret.value(key).unwrap()).unwrap();
        json!(
            secret
                .data
                .keys()
                .map(|key| (key, text(key)))
                .collect::<BTreeMap<_, _>>()
        )
    }

    fn users(&self) -> Vec<Value> {
        self.host.objects(&self.config.couchdb.kind())
    }

    /// The message of the one Event since the last look, which must be a Warning on the pod with
    /// this reason.
    #[track_caller]
    fn warning(&self, reason: &str) -> String {
        let events = self.host.take_events();
        let [event] = events.as_slice() else {
            panic!("expected one Event, got {events:?}")
        };
        assert_eq!(event.reason.as_str(), reason);
        assert!(event.warning);
        event.message.clone()
    }

    #[track_caller]
    fn assert_no_writes(&self) {
        assert_eq!(self.host.take_writes(), [""; 0]);
    }

    #[track_caller]
    fn assert_retried(&self, pod: &str, cause: &str) {
        let error = self.reconcile(pod).unwrap_err();
        assert!(
            !error.is_permanent() && error.to_string().contains(cause),
            "{error}"
        );
    }
}
