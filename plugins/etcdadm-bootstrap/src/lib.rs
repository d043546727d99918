//! Makes bootstrap data for Cluster API's etcd machines. See `docs/controllers/etcdadm-bootstrap.md`.

mod authority;
mod capi;
mod cluster_status;
mod config;
mod data_secret;
mod evidence;
mod input;
mod join;
mod lock;
mod renderer;
mod role;
mod setback;
mod spec;
mod status;
#[cfg(test)]
mod tests;
mod triggers;

use capi::{Cluster, Machine};
use config::Config;
use input::Draft;
use lock::Lock;
use oarlock_sdk::objects::{ConfigMap, Secret};
use oarlock_sdk::prelude::*;
use oarlock_sdk::render::RenderRule;
use role::Role;
use setback::Setback;
use spec::{EtcdadmConfig, Spec};

fn describe(config: &Config) -> Result<Controller> {
    use Verb::{Create, Delete, Get, Patch};
    config.check().map_err(Error::new)?;
    let ending = |suffix| [format!("*{suffix}")];
    let secrets = |verbs: &[Verb]| Rule::of::<Secret>(verbs.iter().copied()).same_namespace();
    let renderers = config.all_renderers().into_iter().map(Into::into).collect();
    Ok(triggers::watches(config)
        .needs(
            Rule::of::<EtcdadmConfig>([Patch])
                .status()
                .same_namespace()
                .names(["{name}"]),
        )
        .needs(
            Rule::of::<ConfigMap>([Get, Create, Delete])
                .same_namespace()
                .names(ending(lock::SUFFIX)),
        )
        .needs(secrets(&[Get, Create]).names(ending(authority::SUFFIX)))
        .needs(
            secrets(&[Get])
                .names(ending(join::SUFFIX))
                .reveal([join::CLIENT_URLS, join::ADDRESS]),
        )
        .needs(secrets(&[Get]).names([input::CREDENTIALS]))
        .needs(secrets(&[Get, Patch]).names(["{name}"]))
        .needs(secrets(&[Create]).names(["{name}"]).owned())
        // `contentFrom` and `passwdFrom` may name any Secret.
        .needs(secrets(&[Get]).optional())
        .needs(authority::need())
        .needs(RenderRule {
            renderers,
            ..Default::default()
        }))
}

fn reconcile(config: EtcdadmConfig, cx: &Context<Config>) -> Result<Action> {
    if config.status.ready || capi::is_annotated_paused(&config.metadata) {
        return Ok(Action::await_change());
    }
    let Some((machine, cluster)) = capi::owners(&config, cx)? else {
        return Ok(Action::await_change());
    };
    if !cluster.is_active() || machine.metadata.is_terminating() {
        return Ok(Action::await_change());
    }
    let lock = Lock::of(&cluster, cx);
    let setback = provide_data(&config, &machine, &cluster, &lock, cx).err();
    if setback == Some(Setback::Outdated) {
        return Setback::Outdated.outcome();
    }
    let has_failed = setback
        .as_ref()
        .is_some_and(|setback| !setback.is_about_the_lock());
    // Data from an earlier attempt may be on a machine already, though the status does not say so.
    if has_failed && !data_secret::may_exist(&config, cx) {
        lock.release(machine.name());
    }
    // If this write fails, the lock stays: the write may still have told Cluster API of the init data.
    let reported = status::report(&config, setback.as_ref(), cx);
    let action = setback.map_or(Ok(Action::await_change()), Setback::outcome)?;
    reported.map(|()| action)
}

fn provide_data(
    config: &EtcdadmConfig,
    machine: &Machine,
    cluster: &Cluster,
    lock: &Lock,
    cx: &Context<Config>,
) -> Result<(), Setback> {
    let spec = Spec::of(config)?;
    let renderer = renderer::choose(config, &spec, cx.config())?;
    let mut draft = Draft::new(&spec, config, machine, cluster);
    draft.add_sources(&spec, config.namespace())?;
    draft.add_credentials(config.namespace(), cx)?;
    match role::choose(config, machine, cluster, lock, cx)? {
        Role::Init => authority::create_if_absent(cluster, cx)?,
        Role::Join { address } => {
            lock.discard();
            draft.join(address);
        }
    }
    draft.add_authority(authority::read(cluster)?);
    let rendered = renderer::render(renderer, draft, cx.config().max_data_bytes)?;
    data_secret::store(&rendered, spec.format, config, cluster, cx)
}

oarlock_sdk::controller!(describe, reconcile, map = triggers::concerned);
