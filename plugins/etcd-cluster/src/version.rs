//! Which release the members should run.

use crate::config::Config;
use crate::resource::Spec;
use crate::state::Memory;
use crate::status::Hindrance;
use semver::Version;

/// The oldest releases from which etcd supports an upgrade to the next minor one.
const STEPPING_STONES: [Version; 2] = [Version::new(3, 5, 32), Version::new(3, 6, 11)];
/// Before 3.4 a member can only be upgraded inside its inherited pod, whose probes need a shell.
const LAST_3_4_WITH_SHELL: Version = Version::new(3, 4, 23);

pub fn parse(text: &str) -> Option<Version> {
    text.strip_prefix('v').unwrap_or(text).parse().ok()
}

pub fn has_learners(version: &Version) -> bool {
    (version.major, version.minor) >= (3, 4)
}

/// The version to aim for, and a remark if it is not the one that the spec names.
pub fn choose(spec: &Spec, memory: &Memory, config: &Config) -> (Version, Option<Hindrance>) {
    let running = memory.versions().min().zip(memory.versions().max());
    let Some(wanted) = parse(&spec.version) else {
        return (running.map_or(&config.version, |(_, newest)| newest).clone(), None);
    };
    let instead = |version: &Version, why: String| {
        (version.clone(), Some(Hindrance::new("VersionRefused", format!("{why}; the members run {version} instead"))))
    };
    let too_old = || format!("spec.version {wanted} is before 3.4, so it cannot add members safely");
    match running {
        None if !has_learners(&wanted) => instead(&config.oldest_version, too_old()),
        Some((_, newest)) if wanted < *newest && !has_learners(&wanted) => instead(newest, too_old()),
        Some((_, newest)) if wanted < *newest => instead(newest, format!("spec.version {wanted} would be a downgrade")),
        Some((oldest, newest)) if wanted.major != oldest.major || wanted.minor - oldest.minor > 1 => {
            let next = format!("{}.{}", oldest.major, oldest.minor.saturating_add(1));
            instead(newest, format!("spec.version {wanted} skips a minor release: go to {next} first"))
        }
        Some((oldest, newest)) if !has_learners(oldest) && wanted > LAST_3_4_WITH_SHELL => instead(
            newest,
            format!("spec.version {wanted} has no shell for the probes: go to {LAST_3_4_WITH_SHELL} first"),
        ),
        // Once one member runs the new minor release, the others must be free to follow.
        Some((oldest, newest)) if wanted.minor > newest.minor => {
            match STEPPING_STONES.iter().find(|stone| stone.minor == oldest.minor && oldest < *stone) {
                Some(stone) => instead(newest, format!("spec.version {wanted} needs {stone} or later first")),
                None => (wanted, None),
            }
        }
        _ => (wanted, None),
    }
}
