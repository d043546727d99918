//! The input of a rollout.

use super::error::Error;
use super::fetch::Folder;
use super::machine::{Origin, Spec};
use crate::capability::CAPABILITIES;
use crate::plugin::{PluginState, RecordingState};
use oarlock_api::documents::check_account;
use oarlock_api::{Controls, PROMOTE_ANNOTATION, Plugin, RECONCILE_ANNOTATION, ServiceAccount};
use oarlock_policy::{Ceiling, Refusal};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A Plugin as its source gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Desired {
    /// The API server's schema lets some mistakes through.
    pub plugin: Result<Plugin, String>,
    /// Unset if the mistake is in one of these.
    pub controls: Option<Controls>,
    /// Those that an installation selects by. For a TenantPlugin they are its policy's.
    pub labels: BTreeMap<String, String>,
    /// Set for a TenantPlugin, unless that comes from a file. `controls` are within it.
    pub ceiling: Option<Arc<Ceiling>>,
    /// Why the ceiling does not allow `plugin`.
    pub refusal: Option<Refusal>,
    pub folder: Folder,
    /// Unset for a Plugin from a file.
    pub uid: Option<String>,
    pub generation: i64,
}

/// Sets what is logged and recorded of a plugin's invocations.
pub(super) fn observe(plugin: &PluginState, controls: &Controls) {
    plugin.set_log_level(controls.log_level);
    *plugin.recording.write() = RecordingState {
        is_on: controls.record,
        keeps_secrets: controls.record_secrets,
        refusal: None,
    };
}

/// Gives a plugin its account, grants and namespaces, and tells whether any is new. Only a Plugin
/// with a status can say which of its namespaces are missing.
pub(super) fn grant(
    plugin: &PluginState,
    controls: &Controls,
    has_status: bool,
) -> Result<bool, Error> {
    let rules = CAPABILITIES.rules(controls.grants.clone(), Vec::new())?;
    let selector = controls.selector()?;
    let account = controls.service_account.as_ref();
    account.into_iter().try_for_each(check_account)?;
    let has_new_account = plugin.client.act_as(account.map(ServiceAccount::user));
    if has_new_account {
        plugin.applies.distrust();
    }
    let has_new_grants = plugin.set_grants(&rules, &controls.namespaces, selector, has_status);
    Ok(has_new_account || has_new_grants)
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
