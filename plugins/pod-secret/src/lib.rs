//! Gives labelled pods a Secret that describes their node, and a CouchDB user. See `docs/controllers/pod-secret.md`.

mod config;
mod couchdb;
mod names;
mod node_data;
mod node_secret;
mod objects;
mod setback;
#[cfg(test)]
mod tests;
mod workload;

use config::Config;
use oarlock_sdk::Change;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use objects::{CouchDbUser, NODE_NAME, Node, Pod, ReplicaSet, USER_SECRET, label_path};
use setback::{Setback, settle};

fn describe(config: &Config) -> Controller {
    // A selector cannot say "either label", so every pod is watched.
    let pods = Watch::of::<Pod>().on_change_of([
        "/metadata/uid",
        "/metadata/labels",
        "/metadata/ownerReferences",
        "/metadata/deletionTimestamp",
        NODE_NAME,
        "/status/phase",
    ]);
    let pods = if config.couchdb.enabled {
        pods.index(label_path(&config.couchdb.secret_label))
    } else {
        pods
    };
    let nodes = Watch::of::<Node>()
        .metadata_only()
        .on_change_of(["/metadata/labels"])
        .by_index(NODE_NAME);
    let secrets = Watch::of::<Secret>()
        .labels(format!("{}=true", config.node_secret.managed_label))
        .metadata_only();
    let mut controller = Controller::new(pods)
        .watches(nodes)
        .watches(
            secrets
                .clone()
                .ignore_own_writes()
                .by_index(label_path(&config.node_secret.label)),
        )
        .needs(secrets.rule([Verb::Get]).same_namespace().reveal_all())
        .needs(secrets.rule([Verb::Create, Verb::Patch]).same_namespace())
        .records_events();
    if !config.couchdb.enabled {
        return controller;
    }
    for name in workload::KINDS {
        controller = controller.needs(
            Rule::of_kind(&workload::kind(name), [Verb::Get])
                .same_namespace()
                .optional(),
        );
    }
    let users = Watch::of_kind(&config.couchdb.kind());
    controller
        .watches(
            users
                .clone()
                .index(USER_SECRET)
                .on_change_of(["/spec", "/metadata/ownerReferences"])
                .by_map(),
        )
        .needs(users.rule([Verb::Create, Verb::Patch]).same_namespace())
        .needs(Rule::of::<ReplicaSet>([Verb::Get]).same_namespace())
}

fn reconcile(pod: Pod, cx: &Context<Config>) -> Result<Action> {
    let config = cx.config();
    let for_couchdb = pod
        .request(&config.couchdb.secret_label)
        .filter(|_| config.couchdb.enabled);
    let for_node = pod.request(&config.node_secret.label);
    if for_couchdb.is_none() && for_node.is_none() {
        return Ok(Action::await_change());
    }
    let node = match pod.node(cx) {
        Ok(node) => node,
        Err(error) => return settle(Err(Setback::Failed(error)), "NodeUnreadable", cx),
    };

    // Both run before either's error returns, so that one cannot hold up the other.
    let user = for_couchdb
        .map(|secret| settle(couchdb::ensure(&pod, &node, secret, cx), "UserFailed", cx));
    let secret = for_node.map(|name| {
        settle(
            node_secret::ensure(&pod, &node, name, cx),
            "SecretFailed",
            cx,
        )
    });
    let idle = Ok(Action::await_change());
    match (user.unwrap_or(idle.clone()), secret.unwrap_or(idle)) {
        (Err(user), Err(secret)) => Err(Error::new(format!("{user}; {secret}"))),
        (user, secret) => Ok(user?.sooner(secret?)),
    }
}

/// A CouchDBUser concerns the pods that name its Secret.
fn pods_of_user(change: &Change, cx: &Context<Config>) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    for CouchDbUser { metadata, spec } in change.states()? {
        let namespace = metadata.namespace.unwrap_or_default();
        let pods = couchdb::pods_naming(&namespace, &spec.user.secret.name, cx)
            .metadata_only()
            .list()?;
        keys.extend(
            pods.iter()
                .map(|pod| Key::new(Some(&namespace), pod.name())),
        );
    }
    keys.sort();
    keys.dedup();
    Ok(keys)
}

oarlock_sdk::controller!(describe, reconcile, map = pods_of_user);
