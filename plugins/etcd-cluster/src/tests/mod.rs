//! Native tests: a simulation of the steps, and examples for all else.

mod certificates;
mod lifecycle;
mod pods;
mod rules;
mod schedule;
mod simulation;
mod world;

use crate::config::Config;
use crate::resource::EtcdCluster;
use oarlock_sdk::etcd::{Member, Status};
use oarlock_sdk::prelude::*;
use oarlock_sdk::testing::{EtcdReply, EtcdRequest, Failure, FakeHost};
use serde_json::{Value, json};

fn version(text: &str) -> semver::Version {
    text.parse().unwrap()
}

fn document(mut spec: Value) -> Value {
    spec.as_object_mut().unwrap().entry("size").or_insert(3.into());
    json!({"metadata": {"name": "db", "namespace": "team", "uid": "db-uid", "generation": 1}, "spec": spec})
}

fn cluster(spec: Value) -> EtcdCluster {
    serde_json::from_value(document(spec)).unwrap()
}

fn key(name: &str) -> Key {
    Key::new(Some("team"), name)
}

/// The cluster `db` on a fake host.
struct Fixture {
    host: FakeHost,
}

impl Fixture {
    fn new(spec: Value, status: Value) -> Self {
        let (host, mut cluster) = (FakeHost::new(), document(spec));
        cluster["status"] = status;
        host.insert::<EtcdCluster>(cluster);
        Self { host }
    }

    /// Returns the writes.
    fn reconcile(&self, times: usize) -> Vec<String> {
        for _ in 0..times {
            self.host.reconcile(crate::reconcile, Config::default(), &key("db")).unwrap();
        }
        self.host.take_writes()
    }

    fn all(&self, plural: &str) -> Vec<Value> {
        self.host.objects(&Kind::new("v1", plural))
    }

    fn get(&self, plural: &str, name: &str) -> Value {
        self.host.object(&Kind::new("v1", plural), &key(name)).unwrap_or_default()
    }

    fn status(&self) -> Value {
        self.host.object(&Kind::of::<EtcdCluster>(), &key("db")).unwrap()["status"].take()
    }

    fn condition(&self, kind: &str) -> Value {
        self.status()["conditions"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["type"] == kind)
            .cloned()
            .unwrap_or_default()
    }

    /// Has every pod answer as a healthy voter, and refuses any change in words that name it.
    fn serve(&self, names: &[&str], version: &'static str) {
        let member = |name: &&str| Member {
            id: format!("id-{name}"),
            name: name.to_string(),
            peer_urls: vec![format!("http://{name}.db.team.svc:2380")],
            ..Member::default()
        };
        let members = Vec::from_iter(names.iter().map(member));
        self.host.on_etcd(move |_, request| {
            let leader_id = Some(members[0].id.clone());
            let status = Status { cluster_id: "c1".into(), leader_id, version: version.into(), ..Status::default() };
            match request {
                EtcdRequest::Status { .. } | EtcdRequest::Get { .. } | EtcdRequest::MemberList { .. } => {
                    Ok(EtcdReply { members: members.clone(), status: Some(status), ..EtcdReply::default() })
                }
                change => Err(Failure::invalid(format!("{change:?}"))),
            }
        });
    }
}
