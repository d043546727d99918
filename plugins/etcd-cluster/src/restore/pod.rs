//! The staged pod of a restore's seed.
//!
//! Its init containers fetch and check the snapshot, wait to be told what to add to its revision,
//! and make a data directory of it. Then etcd runs on that, under labels that no Service selects.

use crate::agent::{self, Task};
use crate::pod::{self, BUMP, FETCH_CONTAINER, PodBuilder, TEMPLATE};
use oarlock_sdk::prelude::*;
use serde_json::{Value, json};

const AWAIT_BUMP: &str = "until [ -s /etc/bump/amount ]; do sleep 1; done";

/// Turns a member's pod into a staged one.
pub fn staged(builder: &PodBuilder, mut metadata: ObjectMeta, task: &Task, image: &str) -> Value {
    agent::label(&mut metadata);
    let mut pod = builder.pod(metadata);
    // Should it become a member, it is made again without all this.
    pod["metadata"]["annotations"][TEMPLATE] = "restored".into();

    let spec = &mut pod["spec"];
    spec["initContainers"] = json!([
        fetch(builder, task, image),
        await_bump(builder),
        unpack(builder)
    ]);
    let items = json!([{"path": "amount", "fieldRef": pod::annotation_field(BUMP)}]);
    if let Value::Array(volumes) = &mut spec["volumes"] {
        volumes.extend(task.volumes.clone());
        volumes.push(json!({"name": "bump", "downwardAPI": {"items": items}}));
    }
    // Every node that suits it may have one of the old members.
    spec["affinity"]["podAntiAffinity"] = Value::Null;
    pod
}

/// A user's Service, or the old members' anti-affinity, may select the labels in the spec.
pub fn without_given_labels(staged: &Value) -> Value {
    let mut pod = staged.clone();
    if let Value::Object(labels) = &mut pod["metadata"]["labels"] {
        labels.retain(|key, _| key == "app" || key == "etcd_node");
    }
    pod
}

fn fetch(builder: &PodBuilder, task: &Task, image: &str) -> Value {
    let mut container = builder.container(
        FETCH_CONTAINER,
        image,
        task.command.clone(),
        task.mounts.clone(),
    );
    // Only etcd's user can read a member's data, and in etcd's images that is root.
    let policy = &builder.cluster.spec.pod;
    let chooses_user =
        |context: &Value| !context["runAsUser"].is_null() || context["runAsNonRoot"] == true;
    if task.reads_member_data
        && !chooses_user(&policy.security_context)
        && !chooses_user(&policy.container_security_context)
    {
        let mut context = policy
            .container_security_context
            .as_object()
            .cloned()
            .unwrap_or_default();
        context.insert("runAsUser".into(), 0.into());
        container["securityContext"] = context.into();
    }
    container
}

fn await_bump(builder: &PodBuilder) -> Value {
    let command = ["sh", "-c", AWAIT_BUMP].map(String::from);
    let mounts = vec![json!({"name": "bump", "mountPath": "/etc/bump"})];
    builder.container("await-bump", builder.busybox_image(), command, mounts)
}

/// The kubelet reads the annotation only as it starts this container.
fn unpack(builder: &PodBuilder) -> Value {
    let mut container = builder.unpack(0);
    container["env"] =
        json!([{"name": "BUMP", "valueFrom": {"fieldRef": pod::annotation_field(BUMP)}}]);
    container["args"] = json!(["--bump-revision=$(BUMP)", "--mark-compacted"]);
    container
}
