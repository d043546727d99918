//! Updates, dry runs, discovery, subresources and reviews. Each host has only the roles that
//! `oarlock rbac` prints.

mod any_finalizer;
mod discovery;
mod dry_run;
mod escalation;
mod events;
mod role_needs;
mod subresources;
mod tokens;
mod update;

use crate::support::kind::{BUDGETS, CONFIG_MAPS, DEPLOYMENTS, PODS, SECRETS};
use crate::support::probe::{Calls, DENIED, OK, Probe, Rig, WithOptions};
use crate::support::*;

const CONFLICT: &str = "Conflict";
const INVALID: &str = "Invalid";
const NOT_FOUND: &str = "NotFound";

async fn start(flags: &[String], configure: impl FnOnce(Probe) -> Probe) -> Rig {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let probe = configure(Probe::new("probe", &namespace));
    let host = Host::start_with_roles_and_flags(&cluster, &[&probe], flags).await;
    Rig::new(cluster, namespace, probe, host)
}

/// For what the API server checks against the caller beyond its verb, such as signers.
fn with_account(probe: Probe) -> Probe {
    let account = json!({"namespace": "default", "name": probe["spec"]["namespaces"][0]});
    probe.spec(json!({"serviceAccount": account}))
}

/// A rule for a resource of the core group, with further fields.
fn core_rule(resource: &str, verbs: &[&str], fields: Value) -> Value {
    let rule = json!({"apiGroups": [""], "resources": [resource], "verbs": verbs});
    merge(rule, fields)
}

fn through(subresource: &str) -> Value {
    json!({"subresource": subresource})
}

/// Creates a pod, and reports it ready as a kubelet would. Only such a pod counts for a budget.
pub async fn running_pod(pods: &Api, name: &str, fields: Value) -> Value {
    pods.create(name, merge(json!({"spec": pod_spec()}), fields))
        .await;
    let ready = json!({"type": "Ready", "status": "True"});
    let status = json!({"status": {"phase": "Running", "conditions": [ready]}});
    pods.patch(&format!("{name}/status"), status).await
}

/// What the API server has answered to the host's requests whose path holds a text.
fn answers(rig: &Rig, part: &str) -> Vec<Value> {
    let mut events = rig.host.audit_log().events();
    events.retain(|event| text(&event["requestURI"]).contains(part));
    let code = |event: &Value| event["responseStatus"]["code"].clone();
    events.iter().map(code).collect()
}
