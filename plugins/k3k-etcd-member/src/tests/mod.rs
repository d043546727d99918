//! The controller on the SDK's fake host.

mod addresses;
mod datastore;
mod k3s;
mod members;
mod needs;
mod pods;

use crate::config::Config;
use crate::layout::current_name;
use crate::objects::{FINALIZER, Pod, Service, StatefulSet};
use oarlock_sdk::etcd::Member;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::pki::Certificate;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::testing::{
    EtcdConnection, EtcdReply, EtcdRequest, Failure, FakeHost, certificate,
};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

const NAMESPACE: &str = "team";
const SET: &str = "k3k-my-demo-server";

/// The Cluster `my-demo`, whose servers 0, 1 and 2 are Ready, held, and members of etcd.
struct World {
    host: FakeHost,
    config: Value,
    etcd: Rc<RefCell<FakeEtcd>>,
}

#[derive(Default)]
struct FakeEtcd {
    members: Vec<Member>,
    /// `list`, or `remove ID`.
    calls: Vec<String>,
    refusal: Option<Failure>,
    connection: EtcdConnection,
}

impl FakeEtcd {
    fn answer(
        &mut self,
        connection: &EtcdConnection,
        request: &EtcdRequest,
    ) -> Result<EtcdReply, Failure> {
        self.connection = connection.clone();
        match request {
            EtcdRequest::MemberList { .. } => self.calls.push("list".into()),
            EtcdRequest::MemberRemove { id, .. } => {
                self.calls.push(format!("remove {id}"));
                if let Some(refusal) = self.refusal.take() {
                    return Err(refusal);
                }
                self.members.retain(|member| member.id != *id);
            }
            other => panic!("unexpected {other:?}"),
        }
        Ok(EtcdReply {
            members: self.members.clone(),
            ..EtcdReply::default()
        })
    }
}

impl World {
    fn new() -> Self {
        let world = Self {
            host: FakeHost::new(),
            config: json!({}),
            etcd: Rc::default(),
        };
        let etcd = world.etcd.clone();
        world
            .host
            .on_etcd(move |connection, request| etcd.borrow_mut().answer(connection, request));
        world.host.insert_of(
            &clusters(),
            json!({"metadata": {"name": "my-demo", "namespace": NAMESPACE, "uid": "c"}}),
        );
        let owners = controller("k3k.io/v1beta1", "Cluster", "my-demo");
        world.host.insert::<StatefulSet>(json!({
            "metadata": {
                "name": SET,
                "namespace": NAMESPACE,
                "ownerReferences": owners,
                "finalizers": [FINALIZER],
            },
            "spec": {"selector": {"matchLabels": {"cluster": "my-demo", "role": "server"}}},
        }));
        world.service("k3k-my-demo-service", usual_ports());
        let data = json!({
            "serverCA": {"Content": "server CA"},
            "etcdServerCA": {"Content": ca("etcd") + &ca("root")},
            "etcdServerCAKey": {"Content": "key"},
        });
        world.secret("k3k-my-demo-bootstrap", "bootstrap", &data.to_string());
        for ordinal in 0..3 {
            world.add_server(ordinal);
        }
        world
    }

    fn add_server(&self, ordinal: u8) {
        let name = pod(ordinal);
        let ip = format!("10.0.0.{ordinal}");
        self.host.insert::<Pod>(json!({
            "metadata": {
                "name": name,
                "namespace": NAMESPACE,
                "labels": {"cluster": "my-demo", "role": "server"},
                "ownerReferences": controller("apps/v1", "StatefulSet", SET),
                "finalizers": [FINALIZER],
            },
            "status": {"podIP": ip, "conditions": [{"type": "Ready", "status": "True"}]},
        }));
        let member = Member {
            id: ordinal.to_string(),
            name: format!("{name}-773673f4"),
            peer_urls: vec![format!("https://{ip}:2380")],
            ..Member::default()
        };
        self.etcd.borrow_mut().members.insert(0, member);
    }

    fn service(&self, name: &str, ports: Value) {
        self.host.insert::<Service>(
            json!({"metadata": {"name": name, "namespace": NAMESPACE}, "spec": {"ports": ports}}),
        );
    }

    fn secret(&self, name: &str, key: &str, value: &str) {
        let metadata = ObjectMeta {
            namespace: Some(NAMESPACE.into()),
            ..ObjectMeta::named(name)
        };
        let mut secret = Secret {
            metadata,
            ..Secret::default()
        };
        secret.set_value(key, value);
        self.host.insert::<Secret>(secret);
    }

    /// Sets the field at a path such as `status.podIP`.
    fn set(&self, kind: &Kind, name: &str, path: &str, value: Value) {
        let mut object = self.host.object(kind, &key(name)).unwrap();
        let mut target = &mut object;
        for field in path.split('.') {
            target = &mut target[field];
        }
        *target = value;
        self.host.insert_of(kind, object);
    }

    fn set_pod(&self, ordinal: u8, path: &str, value: Value) {
        self.set(&Kind::of::<Pod>(), &pod(ordinal), path, value);
    }

    fn edit_member(&self, id: &str, edit: impl FnOnce(&mut Member)) {
        let mut etcd = self.etcd.borrow_mut();
        let member = etcd.members.iter_mut().find(|member| member.id == id);
        edit(member.unwrap());
    }

    fn terminate(&self, kind: &Kind, name: &str) {
        self.set(
            kind,
            name,
            "metadata.deletionTimestamp",
            json!(self.host.now()),
        );
    }

    fn delete_pod(&self, ordinal: u8) {
        self.terminate(&Kind::of::<Pod>(), &pod(ordinal));
    }

    fn reconcile(&self) -> Result<Action> {
        self.host
            .reconcile(crate::reconcile, config(self.config.clone()), &key(SET))
    }

    /// The ordinals of the pods that have the finalizer.
    fn held(&self) -> Vec<u8> {
        let is_held = |ordinal: &u8| {
            let pod = self.host.object(&Kind::of::<Pod>(), &key(&pod(*ordinal)));
            pod.is_some_and(|pod| pod["metadata"]["finalizers"][0] == FINALIZER)
        };
        (0..=10).filter(is_held).collect()
    }

    fn etcd_calls(&self) -> Vec<String> {
        std::mem::take(&mut self.etcd.borrow_mut().calls)
    }

    #[track_caller]
    fn assert_warning(&self, reason: &str, part: &str) {
        let events = self.host.take_events();
        let found = events
            .iter()
            .any(|event| event.warning && event.reason == reason && event.message.contains(part));
        assert!(found, "no {reason} with {part:?} in {events:?}");
    }
}

fn config(config: Value) -> Config {
    serde_json::from_value(config).unwrap()
}

fn usual_ports() -> Value {
    json!([
        {"name": "k3s-server-port", "port": 443, "targetPort": 6443},
        {"name": "k3s-etcd-port", "port": 2379},
    ])
}

fn clusters() -> Kind {
    Kind::new("k3k.io/v1beta1", "clusters")
}

fn key(name: &str) -> Key {
    Key::new(Some(NAMESPACE), name)
}

fn pod(ordinal: u8) -> String {
    format!("{SET}-{ordinal}")
}

fn controller(api_version: &str, kind: &str, name: &str) -> Value {
    json!([{"apiVersion": api_version, "kind": kind, "name": name, "uid": "c", "controller": true}])
}

fn ca(name: &str) -> String {
    let sha256 = crate::layout::sha256(name.as_bytes());
    let ca = Certificate {
        is_ca: true,
        not_after: i64::MAX,
        ..Certificate::default()
    };
    certificate(&Certificate {
        subject: name.into(),
        pem: format!("{name} PEM"),
        sha256,
        ..ca
    })
}

fn text(handle: Handle) -> String {
    String::from_utf8(handle.reveal().unwrap()).unwrap()
}

fn retry(seconds: u64) -> Result<Action> {
    Ok(Action::requeue(Duration::from_secs(seconds)))
}

fn done() -> Result<Action> {
    Ok(Action::await_change())
}
