//! Native tests: a simulation of the steps, and examples for all else.

mod backups;
mod certificates;
mod fields;
mod health;
mod leftovers;
mod lifecycle;
mod pods;
mod progress;
mod restores;
mod rules;
mod schedule;
mod simulation;
mod storage;
mod upkeep;
mod versions;
mod world;

use crate::config::Config;
use crate::resource::EtcdCluster;
use crate::step::Goal;
use crate::storage::StorageClass;
use oarlock_sdk::etcd::{Member, Status};
use oarlock_sdk::prelude::*;
use oarlock_sdk::testing::{EtcdReply, EtcdRequest, Failure, FakeHost};
use serde_json::{Value, json};

const MEMBERS: [&str; 3] = ["db-a", "db-b", "db-c"];
const CLAIMS: &str = "persistentvolumeclaims";

fn version(text: &str) -> crate::version::Version {
    text.parse().unwrap()
}

fn config() -> Config {
    Config {
        agent_image: "oarlock".into(),
        ..Config::default()
    }
}

/// Three members.
fn goal(release: &str) -> Goal {
    Goal {
        size: 3,
        version: version(release),
        grace: Default::default(),
        restores: false,
        pods: Default::default(),
        claim_size: None,
        is_ca_due: false,
        keeps_history: false,
    }
}

fn document(mut spec: Value) -> Value {
    spec.as_object_mut()
        .unwrap()
        .entry("size")
        .or_insert(3.into());
    json!({
        "metadata": {"name": "db", "namespace": "team", "uid": "db-uid", "generation": 1},
        "spec": spec,
    })
}

fn cluster(spec: Value) -> EtcdCluster {
    serde_json::from_value(document(spec)).unwrap()
}

fn key(name: &str) -> Key {
    Key::new(Some("team"), name)
}

/// The metadata of an object that the cluster `db` controls.
fn owned(name: &str) -> Value {
    let owner = json!({
        "apiVersion": "etcd.database.coreos.com/v1beta2", "kind": "EtcdCluster",
        "name": "db", "uid": "db-uid", "controller": true,
    });
    json!({
        "name": name,
        "namespace": "team",
        "ownerReferences": [owner],
        "labels": {"app": "etcd", "etcd_cluster": "db"},
    })
}

fn is_owned(object: &Value) -> bool {
    object["metadata"]["ownerReferences"][0].is_object()
}

fn touches_pods(writes: &[String]) -> bool {
    writes.iter().any(|write| write.contains(" pods "))
}

/// The cluster `db` on a fake host.
struct Fixture {
    host: FakeHost,
}

impl Fixture {
    fn new(spec: Value, status: Value) -> Self {
        let host = FakeHost::new();
        let mut cluster = document(spec);
        cluster["status"] = status;
        host.insert::<EtcdCluster>(cluster);
        let annotations = json!({"storageclass.kubernetes.io/is-default-class": "true"});
        host.insert::<StorageClass>(
            json!({"metadata": {"name": "standard", "annotations": annotations}}),
        );
        Self { host }
    }

    /// Three members that serve, whose pods and claims name the cluster as their owner and have no
    /// record.
    fn running(spec: Value, running: &'static str, claim_spec: Option<Value>) -> Self {
        let fixture = Self::new(
            spec,
            json!({"phase": "Running", "size": 3, "currentVersion": running}),
        );
        for name in MEMBERS {
            let annotations =
                json!({"etcd.version": running, "etcd.database.coreos.com/generation": "1"});
            let mut metadata = owned(name);
            metadata["annotations"] = annotations;
            let mut volume = json!({"name": "etcd-data"});
            if let Some(spec) = &claim_spec {
                volume["persistentVolumeClaim"] = json!({"claimName": name});
                fixture.put(CLAIMS, json!({"metadata": metadata, "spec": spec}));
            }
            let status = json!({
                "phase": "Running",
                "conditions": [{"type": "Ready", "status": "True"}],
                "containerStatuses": [{"name": "etcd", "containerID": "first"}],
            });
            fixture.put(
                "pods",
                json!({"metadata": metadata, "spec": {"volumes": [volume]}, "status": status}),
            );
        }
        fixture.serve(&MEMBERS, running);
        fixture
    }

    fn put(&self, plural: &str, object: Value) {
        self.host.insert_of(&Kind::new("v1", plural), object);
    }

    fn change(&self, plural: &str, name: &str, change: impl FnOnce(&mut Value)) {
        let mut object = self.get(plural, name);
        change(&mut object);
        self.put(plural, object);
    }

    fn remove(&self, plural: &str, name: &str) {
        self.host.remove(&Kind::new("v1", plural), &key(name));
    }

    fn edit(&self, change: impl FnOnce(&mut Value)) {
        let mut cluster = self
            .host
            .object(&Kind::of::<EtcdCluster>(), &key("db"))
            .unwrap();
        change(&mut cluster);
        cluster["metadata"]["generation"] =
            (cluster["metadata"]["generation"].as_i64().unwrap() + 1).into();
        self.host.insert::<EtcdCluster>(cluster);
    }

    /// Deletes the cluster with all that it owns, and makes another of its name.
    fn recreate(&self, spec: Value) {
        for plural in ["pods", "services", "secrets", CLAIMS] {
            for object in self.all(plural).iter().filter(|object| is_owned(object)) {
                self.remove(plural, object["metadata"]["name"].as_str().unwrap());
            }
        }
        let mut cluster = document(spec);
        cluster["metadata"]["uid"] = Value::Null;
        self.host.insert::<EtcdCluster>(cluster);
    }

    fn names(&self, plural: &str) -> Vec<String> {
        self.all(plural)
            .iter()
            .map(|object| object["metadata"]["name"].as_str().unwrap().to_owned())
            .collect()
    }

    #[track_caller]
    fn assert_blocked(&self, reason: &str, words: &str) {
        let blocked = self.condition("Blocked");
        assert_eq!(blocked["reason"], reason, "{blocked}");
        assert!(
            blocked["message"].as_str().unwrap().contains(words),
            "{blocked}"
        );
    }

    /// Returns the writes.
    fn reconcile(&self, times: usize) -> Vec<String> {
        for _ in 0..times {
            self.host
                .reconcile(crate::cluster::reconcile, config(), &key("db"))
                .unwrap();
        }
        self.host.take_writes()
    }

    fn all(&self, plural: &str) -> Vec<Value> {
        self.host.objects(&Kind::new("v1", plural))
    }

    fn get(&self, plural: &str, name: &str) -> Value {
        self.host
            .object(&Kind::new("v1", plural), &key(name))
            .unwrap_or_default()
    }

    fn status(&self) -> Value {
        self.host
            .object(&Kind::of::<EtcdCluster>(), &key("db"))
            .unwrap()["status"]
            .take()
    }

    fn condition(&self, kind: &str) -> Value {
        self.status()["conditions"]
            .as_array()
            .unwrap()
            .iter()
            .find(|condition| condition["type"] == kind)
            .cloned()
            .unwrap_or_default()
    }

    /// Has every pod answer as a healthy voter, and refuses any change in words that name it.
    fn serve(&self, names: &[&str], version: &str) {
        let status = Status {
            version: version.into(),
            ..Status::default()
        };
        self.serve_as(names.iter().map(|name| voter(name)).collect(), status);
    }

    fn serve_as(&self, members: Vec<Member>, status: Status) {
        let status = Status {
            cluster_id: "c1".into(),
            leader_id: Some("id-db-a".into()),
            ..status
        };
        self.host.on_etcd(move |_, request| match request {
            EtcdRequest::Status { .. }
            | EtcdRequest::Get { .. }
            | EtcdRequest::MemberList { .. } => Ok(EtcdReply {
                members: members.clone(),
                status: Some(status.clone()),
                ..EtcdReply::default()
            }),
            change => Err(Failure::invalid(format!("{change:?}"))),
        });
    }

    /// The three members, and a learner `db-d` that is yet to start.
    fn serve_with_learner(&self, version: &str) {
        let mut members = Vec::from(MEMBERS.map(voter));
        members.push(Member {
            name: String::new(),
            is_learner: true,
            ..voter("db-d")
        });
        self.serve_as(
            members,
            Status {
                version: version.into(),
                ..Status::default()
            },
        );
    }
}

fn voter(name: &str) -> Member {
    Member {
        id: format!("id-{name}"),
        name: name.into(),
        peer_urls: vec![format!("http://{name}.db.team.svc:2380")],
        ..Member::default()
    }
}
