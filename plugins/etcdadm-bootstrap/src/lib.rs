//! Makes bootstrap data for Cluster API's etcd machines. See
//! `docs/controllers/etcdadm-bootstrap.md`.

mod authority;
mod capi;
mod cluster_status;
mod config;
mod data_secret;
mod evidence;
mod input;
mod join;
mod lock;
mod problem;
mod renderer;
mod report;
mod role;
mod spec;
mod status;
#[cfg(test)]
mod tests;
mod triggers;

use capi::{Cluster, Machine};
use config::Config;
use input::RenderInput;
use lock::Lock;
use oarlock_sdk::objects::{ConfigMap, Secret};
use oarlock_sdk::prelude::*;
use oarlock_sdk::render::RenderRule;
use problem::Problem;
use role::Role;
use spec::{EtcdadmConfig, Spec};
use std::time::Duration;

const CA_RETRY: Duration = Duration::from_secs(60);

fn describe(config: &Config) -> Result<Controller> {
    use Verb::{Create, Delete, Get, Patch};
    config.check().map_err(Error::new)?;
    let ending = |suffix| [format!("*{suffix}")];
    let secrets = |verbs: &[Verb]| Rule::of::<Secret>(verbs.iter().copied()).same_namespace();
    let renderers = config.all_renderers().into_iter().map(Into::into).collect();
    let own_status = Rule::of::<EtcdadmConfig>([Patch])
        .status()
        .same_namespace()
        .names(["{name}"]);
    let init_lock = Rule::of::<ConfigMap>([Get, Create, Delete])
        .same_namespace()
        .names(ending(lock::SUFFIX));
    let join_address = secrets(&[Get])
        .names(ending(join::SUFFIX))
        .reveal([join::CLIENT_URLS, join::ADDRESS]);
    let render = RenderRule {
        renderers,
        ..Default::default()
    };
    let controller = triggers::watches(config)
        .needs(own_status)
        .needs(init_lock)
        .needs(secrets(&[Get, Create]).names(ending(authority::SUFFIX)))
        .needs(
            secrets(&[Patch])
                .names(ending(authority::SUFFIX))
                .optional(),
        )
        .needs(join_address)
        .needs(secrets(&[Get]).names([input::CREDENTIALS]))
        .needs(secrets(&[Get, Patch]).names(["{name}"]))
        .needs(secrets(&[Create]).names(["{name}"]).owned())
        // `contentFrom` and `passwdFrom` may name any Secret.
        .needs(secrets(&[Get]).optional())
        .needs(authority::need())
        .needs(render);
    Ok(controller)
}

fn reconcile(config: EtcdadmConfig, cx: &Context<Config>) -> Result<Action> {
    if capi::is_annotated_paused(&config.metadata) {
        return Ok(Action::await_change());
    }
    let Some((machine, cluster)) = capi::owners(&config, cx)? else {
        return Ok(Action::await_change());
    };
    if !cluster.is_active() {
        return Ok(Action::await_change());
    }
    if config.status.ready {
        return Ok(secure_the_ca(&cluster, cx));
    }
    if machine.metadata.is_terminating() {
        return Ok(Action::await_change());
    }
    let lock = Lock::of(&cluster, cx);
    let problem = provide_data(&config, &machine, &cluster, &lock, cx).err();
    if problem == Some(Problem::Outdated) {
        return Problem::Outdated.outcome();
    }
    let has_failed = problem
        .as_ref()
        .is_some_and(|problem| !problem.is_about_the_lock());
    // Data from an earlier attempt may be on a machine already, though the status does not say so.
    if has_failed && !data_secret::may_exist(&config, cx) {
        lock.release(machine.name());
    }
    // If this write fails, the lock stays: the write may still have told Cluster API of the init
    // data.
    let reported = report::write_status(&config, problem.as_ref(), cx);
    let action = match problem {
        Some(problem) => problem.outcome()?,
        None => secure_the_ca(&cluster, cx),
    };
    reported?;
    Ok(action)
}

/// A failure is no fault of the config's, whose data is ready.
fn secure_the_ca(cluster: &Cluster, cx: &Context<Config>) -> Action {
    let Err(error) = authority::hand_to_cluster(cluster, cx) else {
        return Action::await_change();
    };
    oarlock_sdk::warn!("cannot see to it that the Cluster owns its etcd CA: {error}");
    Action::requeue(CA_RETRY)
}

fn provide_data(
    config: &EtcdadmConfig,
    machine: &Machine,
    cluster: &Cluster,
    lock: &Lock,
    cx: &Context<Config>,
) -> Result<(), Problem> {
    let spec = Spec::of(config)?;
    let renderer = renderer::choose(config, &spec, cx.config())?;
    let mut render_input = RenderInput::new(&spec, config, machine, cluster);
    render_input.add_sources(&spec, config.namespace())?;
    render_input.add_credentials(config.namespace(), cx)?;
    match role::choose(config, machine, cluster, lock, cx)? {
        Role::Init => authority::create_if_absent(cluster, cx)?,
        Role::Join { address } => {
            lock.discard();
            render_input.join(address);
        }
    }
    render_input.add_authority(authority::read(cluster)?);
    let rendered = renderer::render(renderer, render_input, cx.config().max_data_bytes)?;
    data_secret::store(&rendered, spec.format, config, cluster, cx)
}

oarlock_sdk::controller!(describe, reconcile, map = triggers::affected_configs);
