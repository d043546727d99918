//! Holds the TenantPlugins of one namespace to its policy.

use super::head::Head;
use super::policy::Policy;
use crate::cluster::Object;
use crate::rollout::Desired;
use crate::rollout::fetch::{self, Folder, check_source};
use crate::supervisor::resources;
use oarlock_api::{Controls, PluginId, PluginSpec};
use oarlock_policy::{Ceiling, Refusal};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Of those beyond the policy's number, only so many are told. Each takes a task and some metrics.
const MOST_REFUSED: usize = 10;

/// Gives them by the text of their ids.
pub fn admit_all(
    namespace: &str,
    mut objects: Vec<Arc<Object>>,
    policy: Option<&Policy>,
    folder: &Folder,
) -> BTreeMap<String, Desired> {
    let spec = policy.and_then(|policy| policy.spec.as_ref().ok());
    let most = spec.map_or(0, |spec| spec.max_plugins as usize);
    let open = policy.zip(spec);
    let open = open.map(|(policy, spec)| Arc::new(Ceiling::new(namespace, &policy.name, spec)));
    let policy_name = policy.map(|policy| policy.name.as_str());
    let closed = Arc::new(Ceiling::closed(namespace, policy_name));
    let no_room = match policy.map(|policy| &policy.spec) {
        Some(Err(mistake)) => closed.refuse("anything until it is mended", mistake),
        _ => closed.refuse(
            format!("more TenantPlugins in {namespace}"),
            format!("its maxPlugins is {most}"),
        ),
    };

    objects.sort_by_cached_key(|object| Head::of(object).created);
    objects.truncate(most.saturating_add(MOST_REFUSED));
    let mut by_id = BTreeMap::new();
    for (rank, object) in objects.iter().enumerate() {
        let mut desired = resources::desired(object, folder);
        desired.labels = policy
            .map(|policy| policy.labels.clone())
            .unwrap_or_default();
        match open.as_ref().filter(|_| rank < most) {
            Some(ceiling) => hold_to(ceiling, namespace, &mut desired),
            None => shut_out(&closed, namespace, no_room.clone(), &mut desired),
        }
        let id = PluginId {
            name: &object.key.name,
            namespace: Some(namespace),
        };
        by_id.insert(id.to_string(), desired);
    }
    by_id
}

/// With no grants its hooks are unregistered, and with that ceiling no revision can be loaded.
fn shut_out(closed: &Arc<Ceiling>, namespace: &str, refusal: Refusal, desired: &mut Desired) {
    desired.ceiling = Some(closed.clone());
    desired.controls = Some(no_grants(namespace));
    desired.refusal = Some(refusal);
}

fn hold_to(ceiling: &Arc<Ceiling>, namespace: &str, desired: &mut Desired) {
    desired.ceiling = Some(ceiling.clone());
    let controls = desired.controls.take();
    let mut controls = controls.unwrap_or_else(|| no_grants(namespace));
    // The same fault is in `desired.plugin`, which reports it.
    if controls.confine_to(namespace).is_err() {
        controls = no_grants(namespace);
    }
    let trimmed = ceiling.trim(&mut controls);
    desired.controls = Some(controls);
    if let Ok(plugin) = &mut desired.plugin {
        desired.refusal = check_revision(ceiling, &plugin.spec).and(trimmed).err();
        plugin.spec.limits = ceiling.spec.limits.cap(plugin.spec.limits);
    }
}

fn check_revision(ceiling: &Ceiling, spec: &PluginSpec) -> Result<(), Refusal> {
    // The fetch reports any other fault, and gets no further than this does.
    if let Err(fetch::Error::Refused(refusal)) = check_source(ceiling, &spec.module) {
        return Err(refusal);
    }
    ceiling.permit_limits(&spec.limits)
}

fn no_grants(namespace: &str) -> Controls {
    Controls {
        namespaces: vec![namespace.to_owned()],
        ..Controls::default()
    }
}
