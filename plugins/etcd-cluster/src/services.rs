//! The two Services and the disruption budget.

use crate::config::Config;
use crate::resource::{CLIENT_PORT, EtcdCluster, PEER_PORT, SELECTOR};
use crate::state::{Memory, quorum};
use oarlock_sdk::prelude::*;
use serde_json::{Value, json};

pub fn service_kind() -> Kind {
    Kind::new("v1", "services")
}

pub fn budget_kind() -> Kind {
    Kind::new("policy/v1", "poddisruptionbudgets")
}

pub fn ensure(cluster: &EtcdCluster, memory: &Memory, cx: &Context<Config>) -> Result<()> {
    let api = |kind: &Kind| {
        cx.api_of::<Value>(kind, Some(cluster.namespace()))
            .labels(SELECTOR)
            .force()
    };
    let put = |kind: Kind, present: &[Value], metadata: ObjectMeta, spec: Value| {
        let name = &metadata.name;
        let wanted = json!({"metadata": metadata, "spec": spec});
        if present.iter().any(|object| holds(object, &wanted)) {
            return Ok(());
        }
        api(&kind)
            .apply_to(name, &wanted)
            .map(drop)
            .context(format_args!("cannot write {}/{name}", kind.plural))
    };
    // A get that misses in a filtered watch would go to the API server.
    let services = api(&service_kind()).list()?;
    let port =
        |name, port| json!({"name": name, "port": port, "targetPort": port, "protocol": "TCP"});
    let (client, labels) = (port("client", CLIENT_PORT), cluster.labels());

    let ports = [&client, &port("peer", PEER_PORT)];
    let peers = json!({"clusterIP": "None", "publishNotReadyAddresses": true, "selector": labels, "ports": ports});
    put(
        service_kind(),
        &services,
        cluster.part(cluster.name(), cx),
        peers,
    )?;

    // Until status says that the cluster holds data, a lost seed would be made anew. So no client gets to it.
    let mut served = labels.clone();
    if !memory.is_recorded {
        served.insert("app".into(), "etcd-starting".into());
    }
    let mut metadata = cluster.part(&cluster.client_service(), cx);
    metadata.annotations = cluster.spec.service.annotations.clone();
    put(
        service_kind(),
        &services,
        metadata,
        json!({"selector": served, "ports": [client]}),
    )?;

    let budget =
        json!({"minAvailable": quorum(memory.voters()), "selector": {"matchLabels": labels}});
    put(
        budget_kind(),
        &api(&budget_kind()).list()?,
        cluster.part(cluster.name(), cx),
        budget,
    )
}

/// Whether an object has all that is wanted. Others may add to its maps and lists.
fn holds(object: &Value, wanted: &Value) -> bool {
    match (object, wanted) {
        (Value::Object(_), Value::Object(wanted)) => {
            wanted.iter().all(|(key, value)| holds(&object[key], value))
        }
        (Value::Array(items), Value::Array(wanted)) => wanted
            .iter()
            .all(|it| items.iter().any(|item| holds(item, it))),
        _ => object == wanted,
    }
}
