//! Gives labelled pods a Secret that describes their node, and a CouchDB user. See
//! `docs/controllers/pod-secret.md`.

mod config;
mod couchdb;
mod names;
mod node_data;
mod node_secret;
mod objects;
mod problem;
#[cfg(test)]
mod tests;
mod workload;

use config::Config;
use oarlock_sdk::Change;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use objects::{CouchDbUser, NODE_NAME, Node, Pod, ReplicaSet, USER_SECRET, label_path};
use problem::{Problem, report};

fn describe(config: &Config) -> Controller {
    // A selector cannot say "either label", so every pod is watched.
    let mut pods = Watch::of::<Pod>().on_change_of([
        "/metadata/uid",
        "/metadata/labels",
        "/metadata/ownerReferences",
        "/metadata/deletionTimestamp",
        NODE_NAME,
        "/status/phase",
    ]);
    if config.couchdb.enabled {
        pods = pods.index(label_path(&config.couchdb.secret_label));
    }
    let nodes = Watch::of::<Node>()
        .metadata_only()
        .on_change_of(["/metadata/labels"])
        .by_index(NODE_NAME);
    let secrets = Watch::of::<Secret>()
        .labels(format!("{}=true", config.node_secret.managed_label))
        .metadata_only();
    let secrets_to_pods = secrets
        .clone()
        .ignore_own_writes()
        .by_index(label_path(&config.node_secret.label));
    let mut controller = Controller::new(pods)
        .watches(nodes)
        .watches(secrets_to_pods)
        .needs(secrets.rule([Verb::Get]).same_namespace().reveal_all())
        .needs(secrets.rule([Verb::Create, Verb::Patch]).same_namespace())
        .records_events();
    if !config.couchdb.enabled {
        return controller;
    }
    for name in workload::KINDS {
        let read = Rule::of_kind(&workload::kind(name), [Verb::Get]);
        controller = controller.needs(read.same_namespace().optional());
    }
    let users = Watch::of_kind(&config.couchdb.kind());
    let users_to_pods = users
        .clone()
        .index(USER_SECRET)
        .on_change_of(["/spec", "/metadata/ownerReferences"])
        .by_map();
    controller
        .watches(users_to_pods)
        .needs(users.rule([Verb::Create, Verb::Patch]).same_namespace())
        .needs(Rule::of::<ReplicaSet>([Verb::Get]).same_namespace())
}

fn reconcile(pod: Pod, cx: &Context<Config>) -> Result<Action> {
    let config = cx.config();
    let for_couchdb = if config.couchdb.enabled {
        pod.requested_secret(&config.couchdb.secret_label)
    } else {
        None
    };
    let for_node = pod.requested_secret(&config.node_secret.label);
    if for_couchdb.is_none() && for_node.is_none() {
        return Ok(Action::await_change());
    }
    let node = match pod.node(cx) {
        Ok(node) => node,
        Err(error) => return report(Err(Problem::Failed(error)), "NodeUnreadable", cx),
    };

    // Both run before either's error returns, so that one cannot hold up the other.
    let user = match for_couchdb {
        Some(name) => {
            let result = couchdb::ensure(&pod, &node, name, cx);
            report(result, "UserFailed", cx)
        }
        None => Ok(Action::await_change()),
    };
    let secret = match for_node {
        Some(name) => {
            let result = node_secret::ensure(&pod, &node, name, cx);
            report(result, "SecretFailed", cx)
        }
        None => Ok(Action::await_change()),
    };
    match (user, secret) {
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
        for pod in pods {
            keys.push(Key::new(Some(&namespace), pod.name()));
        }
    }
    keys.sort();
    keys.dedup();
    Ok(keys)
}

oarlock_sdk::controller!(describe, reconcile, map = pods_of_user);
