//! How large etcd lets its database grow: pure functions.

use crate::quantity::{self, GIB, MIB};
use crate::spec::Spec;
use crate::state::{Memory, Observed, Pod};
use serde_json::Value;

pub const VARIABLE: &str = "ETCD_QUOTA_BACKEND_BYTES";
const ETCD_DEFAULT: i64 = 2 * GIB;
const SMALLEST: i64 = 64 * MIB;
/// The most that etcd recommends.
const LARGEST: i64 = 8 * GIB;
/// A volume also holds a second copy during a defragmentation, a third from a leader, and the log.
const SHARE: i64 = 4;

/// What etcd makes of its environment's entry. Unset if that has no plain number.
pub fn of_entry(entry: Option<&Value>) -> Option<i64> {
    let Some(entry) = entry else {
        return Some(ETCD_DEFAULT);
    };
    match entry["value"].as_str()?.parse().ok()? {
        0 => Some(ETCD_DEFAULT),
        ..0 => None,
        bytes => Some(bytes),
    }
}

/// The quota for the claims' size. It never falls once the cluster has held data, which may be
/// more than a smaller one allows.
pub fn choose(spec: &Spec, observed: &Observed, memory: &Memory) -> i64 {
    let volume = match observed.smallest_claim() {
        None if !memory.has_held_data => spec.pod.claim_size().and_then(quantity::bytes),
        known => known,
    };
    let by_volume = volume.map(|bytes| (bytes / SHARE).clamp(SMALLEST, LARGEST));
    if !memory.has_held_data {
        let least = if spec.restore.is_some() {
            ETCD_DEFAULT
        } else {
            0
        };
        return by_volume.unwrap_or(ETCD_DEFAULT).max(least);
    }
    let earlier = memory.marks.quota_bytes.unwrap_or(ETCD_DEFAULT);
    let in_use = observed.pods.iter().filter_map(used_part);
    in_use.chain(by_volume).fold(earlier, i64::max)
}

/// As much of a pod's quota as its database may need. More can only have come from `etcdEnv`, and
/// goes with that entry. It rises in steps, so that status does not follow every write.
fn used_part(pod: &Pod) -> Option<i64> {
    let steps = pod.database?.size / SMALLEST + 1;
    Some(pod.quota?.min(steps.saturating_mul(2 * SMALLEST)))
}
