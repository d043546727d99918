//! Cordons each node that has the label `oarlock.dev/drain=true`, and evicts its pods as fast as
//! their disruption budgets allow. To use the node again, remove the label and uncordon it.

use oarlock_sdk::prelude::*;
use oarlock_sdk::{DeleteOptions, reason, resource};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use std::time::Duration;

const TO_DRAIN: &str = "oarlock.dev/drain=true";
const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";
const RETRY_PERIOD: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Config {
    /// Also evicts pods with an `emptyDir` volume, whose data is then lost.
    #[serde(default)]
    delete_empty_dir_data: bool,
}

#[derive(Serialize, Deserialize)]
struct Node {
    metadata: ObjectMeta,
    #[serde(default)]
    spec: NodeSpec,
}
resource!(Node, "v1", "Node", "nodes");

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct NodeSpec {
    unschedulable: bool,
}

#[derive(Deserialize)]
struct Pod {
    metadata: ObjectMeta,
    spec: PodSpec,
}
resource!(Pod, "v1", "Pod", "pods");

#[derive(Deserialize)]
struct PodSpec {
    #[serde(default)]
    volumes: Vec<Volume>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Volume {
    empty_dir: Option<IgnoredAny>,
}

fn describe(_: &Config) -> Controller {
    let nodes = Watch::of::<Node>()
        .labels(TO_DRAIN)
        .on_change_of(["/spec/unschedulable"])
        .ignore_own_writes();
    let cordon = nodes.rule([Verb::Update]).names(["{name}"]);
    Controller::new(nodes)
        .needs(cordon)
        .needs(Rule::of::<Pod>([Verb::List]))
        .needs(Rule::of::<Pod>([Verb::Create]).eviction())
        .records_events()
}

fn reconcile(node: Node, cx: &Context<Config>) -> Result<Action> {
    let nodes = cx.cluster_api::<Node>();
    nodes.update(node.name(), |node| node.spec.unschedulable = true)?;

    let on_node = format!("spec.nodeName={},{UNFINISHED}", node.name());
    let mut pods = cx.cluster_api::<Pod>().fields(on_node).list()?;
    pods.retain(|pod| !belongs_to_its_node(pod));
    if pods.is_empty() {
        cx.event("Drained", "no pod is left to evict");
        return Ok(Action::await_change());
    }

    // One pod's failure does not hold up the others.
    let mut outcome = Ok(Action::requeue(RETRY_PERIOD));
    for pod in pods.iter().filter(|pod| !pod.metadata.is_terminating()) {
        let name = format!("{}/{}", pod.namespace(), pod.name());
        if pod.metadata.controller().is_none() {
            let message = format!("nothing would replace {name}: delete it yourself");
            cx.warning("UnmanagedPod", message);
            continue;
        }
        if has_local_data(pod) && !cx.config().delete_empty_dir_data {
            let message =
                format!("{name} would lose an emptyDir: delete it, or set deleteEmptyDirData");
            cx.warning("LocalData", message);
            continue;
        }
        match evict(pod, cx).found() {
            Ok(_) => {}
            Err(error) if error.is(reason::DISRUPTION_BUDGET) => {
                cx.event("WaitingForBudget", format!("{name}: {error}"));
            }
            Err(error) => outcome = Err(error).context(format_args!("cannot evict {name}")),
        }
    }
    outcome
}

/// A DaemonSet's pod and a static pod would come straight back.
fn belongs_to_its_node(pod: &Pod) -> bool {
    let controller = pod.metadata.controller();
    controller.is_some_and(|owner| owner.kind == "DaemonSet" || owner.is("", "Node"))
}

fn has_local_data(pod: &Pod) -> bool {
    let mut volumes = pod.spec.volumes.iter();
    volumes.any(|volume| volume.empty_dir.is_some())
}

fn evict(pod: &Pod, cx: &Context<Config>) -> Result<()> {
    // A StatefulSet may have made another pod of this name, on another node.
    let this_very_pod = DeleteOptions {
        uid: pod.metadata.uid.clone(),
        ..Default::default()
    };
    let pods = cx.api::<Pod>(pod.namespace());
    pods.evict_with(pod.name(), &this_very_pod)
}

oarlock_sdk::controller!(describe, reconcile);
