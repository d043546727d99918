//! Which pods have to be made again: pure functions.

use crate::record::short_digest;
use crate::spec::Spec;
use crate::state::{Memory, Observed, Pod};
use crate::step::Goal;
use oarlock_sdk::{SignedDuration, Timestamp};
use serde_json::{Value, json};

/// Most drivers grow a file system that is mounted, and well within this time.
const ONLINE_RESIZE: SignedDuration = SignedDuration::from_mins(5);

/// A digest of all in a spec that only a new pod takes on. The plugin's settings are left out, as
/// are unset fields, so that a new release of it restarts nothing.
pub fn template(spec: &Spec) -> String {
    let policy = &spec.pod;
    let wants_claims =
        policy.persistent_volume_claim_spec.is_some() || policy.ephemeral == Some(false);
    let fields = [
        ("repository", json!(spec.repository)),
        ("labels", json!(policy.labels)),
        ("annotations", json!(policy.annotations)),
        ("nodeSelector", policy.node_selector.clone()),
        ("affinity", policy.affinity.clone()),
        ("antiAffinity", json!(policy.anti_affinity)),
        ("tolerations", policy.tolerations.clone()),
        ("priorityClassName", json!(policy.priority_class_name)),
        ("securityContext", policy.security_context.clone()),
        (
            "containerSecurityContext",
            policy.container_security_context.clone(),
        ),
        ("resources", policy.resources.clone()),
        ("etcdEnv", json!(policy.etcd_env)),
        ("claims", json!(wants_claims)),
        ("tmpfs", json!(policy.tmpfs)),
        ("busyboxImage", json!(policy.busybox_image)),
        ("DNSTimeoutInSecond", json!(policy.dns_timeout)),
    ];
    let unset = [
        Value::Null,
        json!(""),
        json!(false),
        json!(0),
        json!([]),
        json!({}),
    ];
    let set = Vec::from_iter(fields.iter().filter(|(_, value)| !unset.contains(value)));
    short_digest(&json!(set).to_string())
}

pub fn has_old_template(pod: &Pod, goal: &Goal, memory: &Memory) -> bool {
    let template = pod.template.as_ref().or(memory.first_template.as_ref());
    template.is_some_and(|template| *template != goal.pods.template)
}

/// Why a pod has to be made again. Unset if it need not.
pub fn cause(
    pod: &Pod,
    goal: &Goal,
    observed: &Observed,
    memory: &Memory,
    now: Timestamp,
) -> Option<&'static str> {
    if has_old_template(pod, goal, memory) {
        Some("spec.pod")
    } else if goal.pods.trust.is_some() && pod.trust != goal.pods.trust {
        Some("the CA")
    } else if lacks_quota(pod, goal) {
        Some("the quota")
    } else if holds_up_resize(pod, observed, now) {
        Some("the size of its claim")
    } else {
        None
    }
}

/// A pod that was made without a quota is left alone until it is about to need one.
fn lacks_quota(pod: &Pod, goal: &Goal) -> bool {
    let Some((quota, wanted)) = pod.quota.zip(goal.pods.quota) else {
        return false;
    };
    let is_nearly_full = pod
        .database
        .is_some_and(|database| database.size > quota / 5 * 4);
    quota < wanted && (pod.template.is_some() || is_nearly_full)
}

fn holds_up_resize(pod: &Pod, observed: &Observed, now: Timestamp) -> bool {
    let claim = observed.claim(&pod.name);
    let since = claim.and_then(|claim| claim.resize_pending_since);
    since.is_some_and(|since| pod.created < since && now.duration_since(since) > ONLINE_RESIZE)
}
