//! The input of a rollout.

use super::fetch::Folder;
use super::machine::{Origin, Spec};
use oarlock_api::{Controls, PROMOTE_ANNOTATION, Plugin, RECONCILE_ANNOTATION};
use std::collections::BTreeMap;

/// A Plugin as its source gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Desired {
    /// The API server's schema lets some mistakes through.
    pub plugin: Result<Plugin, String>,
    /// Unset if the mistake is in one of these.
    pub controls: Option<Controls>,
    pub labels: BTreeMap<String, String>,
    pub folder: Folder,
    /// Unset for a Plugin from a file.
    pub uid: Option<String>,
    pub generation: i64,
}

/// The parts of a Plugin that decide what runs.
pub(super) fn spec_of(plugin: &Plugin, folder: &Folder, generation: i64) -> Spec {
    let spec = &plugin.spec;
    Spec {
        generation,
        origin: Origin {
            module: spec.module.clone(),
            folder: folder.clone(),
        },
        config: spec.config.clone(),
        limits: spec.limits,
        policy: (&spec.rollout).into(),
        reconcile: plugin.annotations.get(RECONCILE_ANNOTATION).cloned(),
        promote: plugin.annotations.get(PROMOTE_ANNOTATION).cloned(),
    }
}
