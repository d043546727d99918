//! Which version the members should run.
//!
//! etcd moves its data to a new minor release once every member runs that release, and no older one
//! starts afterwards. So an upgrade can be undone for as long as one member is still on the old
//! release.

use crate::blocker::Blocker;
use crate::config::Config;
use crate::spec::Spec;
use crate::state::{Memory, Observed};
use crate::version::{self, Version};

/// The oldest releases from which etcd supports an upgrade to the next minor one.
const OLDEST_TO_UPGRADE_FROM: [Version; 2] = [Version::new(3, 5, 32), Version::new(3, 6, 11)];
/// Before 3.4 a member can only be upgraded inside its inherited pod, whose probes need a shell.
const LAST_3_4_WITH_SHELL: Version = Version::new(3, 4, 23);

/// The version to aim for, and a remark if it is not the one that the spec names.
pub fn choose(spec: &Spec, memory: &Memory, config: &Config) -> (Version, Option<Blocker>) {
    let wanted = version::parse(&spec.version);
    let instead = |version: &Version, why: String| {
        let remark = Blocker::new(
            "VersionRefused",
            format!("{why}; the members run {version} instead"),
        );
        (version.clone(), Some(remark))
    };
    let Some((oldest, newest)) = memory.versions().min().zip(memory.versions().max()) else {
        return match wanted {
            Some(wanted) if !wanted.has_learners() => {
                instead(&config.oldest_version, too_old(&wanted))
            }
            Some(wanted) => (wanted, None),
            None => (config.version.clone(), None),
        };
    };
    // Only a spec that names the new minor release takes the cluster past the point of no return.
    let kept = if oldest.series() < newest.series() {
        oldest
    } else {
        newest
    };
    let Some(wanted) = wanted else {
        return (kept.clone(), None);
    };
    match objection(&wanted, oldest, newest) {
        Some(why) => instead(kept, why),
        None => (wanted, None),
    }
}

/// The version that the members keep until a backup is taken. Unset unless an upgrade to `wanted`
/// is about to begin.
pub fn before_backup<'a>(
    wanted: &Version,
    observed: &Observed,
    memory: &'a Memory,
) -> Option<&'a Version> {
    let newest = memory.versions().max()?;
    let has_begun = observed
        .pods
        .iter()
        .any(|pod| pod.version.as_ref() == Some(wanted));
    (wanted > newest && !has_begun).then_some(newest)
}

fn too_old(wanted: &Version) -> String {
    format!("spec.version {wanted} is before 3.4, so it cannot add members safely")
}

/// Why members that run from `oldest` to `newest` cannot reach a version.
fn objection(wanted: &Version, oldest: &Version, newest: &Version) -> Option<String> {
    let (major, minor) = oldest.series();
    if wanted.series() < oldest.series() && !wanted.has_learners() {
        return Some(too_old(wanted));
    }
    if wanted.series() < oldest.series() {
        return Some(format!(
            "spec.version {wanted} would be a downgrade, and it is too late to go back, since \
             every member has run {major}.{minor}: set it to {oldest}, or restore a backup from \
             before the upgrade"
        ));
    }
    let next = minor.saturating_add(1);
    if wanted.series() > (major, next) {
        return Some(format!(
            "spec.version {wanted} skips a minor release: go to {major}.{next} first"
        ));
    }
    if !oldest.has_learners() && wanted.release() > LAST_3_4_WITH_SHELL {
        return Some(format!(
            "spec.version {wanted} has no shell for the probes: go to {LAST_3_4_WITH_SHELL} first"
        ));
    }
    // Once one member runs the new minor release, the others must be free to follow.
    if wanted.series() <= newest.series() {
        return None;
    }
    let required = OLDEST_TO_UPGRADE_FROM
        .into_iter()
        .find(|required| required.series() == oldest.series() && oldest < required)?;
    Some(format!(
        "spec.version {wanted} needs {required} or later first"
    ))
}
