//! Answers an apply from the cache where it repeats one, and so would change nothing. The plugin's
//! [`applies`](crate::plugin::PluginState::applies) have the reasoning.

use super::objects::Objects;
use crate::cluster::Object;
use crate::plugin::Apply;
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{ReplyForm, Subresource, WriteOptions};
use oarlock_contract::reconcile::Key;
use oarlock_policy::body::{Body, Mode};
use std::sync::Arc;
use std::time::Instant;

/// Gives none for a write that the cache can never answer.
pub fn identify<'a>(
    objects: &'a Objects,
    key: &'a Key,
    body: &'a Body,
    options: &WriteOptions,
) -> Option<Apply<'a>> {
    let Objects {
        address,
        resource,
        policy,
        ..
    } = objects;
    // Only the reconcile of an object can be made again at once, should its answer prove wrong.
    let has_object = policy
        .subject()
        .is_some_and(|subject| subject.uid.is_some());
    // The server's reply would show values that the cache does not have.
    let reveals_values = || {
        let read = address.access(Verb::Get).on(key);
        resource.is_secret()
            && address.reply == ReplyForm::Object
            && policy.reveals(read, None, None)
    };
    let can_be_answered = body.mode == Mode::Apply
        && has_object
        && !address.is_dry_run
        && matches!(address.subresource, None | Some(Subresource::Status))
        // With one, its repeat is a conflict.
        && !body.has_version()
        && objects.views.watch_whole(resource)
        && !reveals_values();
    let applier = (&options.manager_suffix, address.subresource.is_some());
    let flags = (options.force, options.strict);
    can_be_answered.then(|| Apply::new(resource, key, body, applier, flags))
}

/// The object, if it is as the same apply has left it, and the rules still allow that apply.
pub fn answer(
    objects: &Objects,
    key: &Key,
    apply: &Apply,
    is_allowed: impl FnOnce(&Object) -> bool,
) -> Option<Arc<Object>> {
    let Objects {
        session, resource, ..
    } = objects;
    let plugin = &session.plugin;
    let reconcile = session.reconcile.as_ref()?;
    if !plugin.applies.is_repeat(apply, reconcile.began) {
        return None;
    }
    let cached = objects
        .views
        .cached(resource, key, objects.client.writes())?;
    let is_answered = is_allowed(&cached.object)
        && plugin
            .applies
            .answer(apply, &cached, &reconcile.key, Instant::now());
    if !is_answered {
        return None;
    }
    tracing::debug!(plural = resource.plural, %key, "apply not sent, since it would change nothing");
    plugin.meters.skipped_applies.inc();
    plugin.write_limiter.give_back();
    Some(cached.object)
}
