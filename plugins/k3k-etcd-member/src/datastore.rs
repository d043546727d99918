//! Whether a Cluster keeps its data outside embedded etcd. An endpoint holds a password, so it is
//! never quoted, and one in a Secret is only measured.

use crate::cluster::{EnvVar, KeySelector};
use crate::config::{CaSource, Config};
use crate::config_files::{self, MountedFile};
use crate::k3s::K3s;
use crate::owner::VirtualCluster;
use oarlock_sdk::prelude::*;
use oarlock_sdk::{reason, warn};
use std::path::Path;

const SETTING: &str = "datastore-endpoint";
const VARIABLE: &str = "K3S_DATASTORE_ENDPOINT";

/// Without evidence, etcd is taken to be embedded: a needless finalizer is removed later, a missing
/// one is not made up for.
pub fn seems_external(cluster: &VirtualCluster, cx: &Context<Config>) -> bool {
    has_endpoint(cluster, cx) || k3k_found_no_etcd(cluster, cx) || k3s_reports_no_etcd(cluster, cx)
}

/// For k3s, a flag overrides the configuration files, and they override the environment. An empty
/// endpoint is none.
fn has_endpoint(cluster: &VirtualCluster, cx: &Context<Config>) -> bool {
    let spec = &cluster.spec;
    if let Some(is_set) = in_flags(&spec.server_args) {
        return is_set;
    }
    let in_environment = || {
        spec.server_env(VARIABLE)
            .is_some_and(|variable| has_value(variable, cluster))
    };
    config_files::main_files(spec)
        .into_iter()
        .any(|main| in_files(main, cluster, cx).unwrap_or_else(in_environment))
}

/// Whether the last flag gives an endpoint. `None` if there is no such flag.
fn in_flags(arguments: &[String]) -> Option<bool> {
    // k3k joins the arguments into a shell script, which drops the quotes and splits them again.
    let line = arguments.join(" ").replace(['"', '\''], "");
    let mut words = line.split_whitespace().peekable();
    let mut is_set = None;
    while let Some(word) = words.next() {
        let Some(flag) = word.strip_prefix("--").or(word.strip_prefix('-')) else {
            continue;
        };
        match flag.split_once('=') {
            Some((SETTING, value)) => is_set = Some(!value.is_empty()),
            None if flag == SETTING => {
                is_set = Some(words.peek().is_some_and(|next| !next.starts_with('-')))
            }
            _ => {}
        }
    }
    is_set
}

/// Whether the last file that has the setting gives an endpoint. `None` if none is known to have
/// it.
fn in_files(main: &Path, cluster: &VirtualCluster, cx: &Context<Config>) -> Option<bool> {
    for MountedFile { secret, key, .. } in config_files::mounted(main, cluster, cx).iter().rev() {
        let endpoint = cluster
            .secret(secret, key)
            .and_then(|file| file.yaml_field(&format!("/{SETTING}")));
        match endpoint.and_then(Handle::length).found() {
            Ok(Some(length)) => return Some(length > 0),
            Ok(None) => {}
            Err(error) => {
                warn!("cannot tell whether {key} in the Secret {secret} sets a datastore: {error}")
            }
        }
    }
    None
}

fn has_value(variable: &EnvVar, cluster: &VirtualCluster) -> bool {
    let Some(source) = &variable.value_from else {
        return !variable.value.is_empty();
    };
    // A server does not start without a key that is not optional.
    let is_required = |selector: &KeySelector| !selector.optional;
    let Some(selector) = &source.secret_key_ref else {
        return source.config_map_key_ref.as_ref().is_some_and(is_required);
    };
    let value = cluster.secret(&selector.name, &selector.key);
    match value.and_then(Handle::length) {
        Ok(length) => length > 0,
        Err(error) => {
            is_required(selector) && (error.is(reason::DENIED) || error.is(reason::NOT_FOUND))
        }
    }
}

/// When k3s tells k3k that it has no etcd, for whatever reason, k3k stores the other CAs and leaves
/// etcd's empty.
fn k3k_found_no_etcd(cluster: &VirtualCluster, cx: &Context<Config>) -> bool {
    if !cx.config().has_source(CaSource::Secret) {
        return false;
    }
    let Ok(data) = cluster.stored_files() else {
        return false;
    };
    let length = |file: &str| {
        data.json_field_ignoring_case(&format!("/{file}/Content"))
            .and_then(Handle::length)
    };
    length("ETCDServerCA") == Ok(0) && length("ServerCA").is_ok_and(|length| length > 0)
}

fn k3s_reports_no_etcd(cluster: &VirtualCluster, cx: &Context<Config>) -> bool {
    if !cx.config().k3s.ask_about_datastore {
        return false;
    }
    match K3s::of(cluster, cx).and_then(|k3s| k3s.embeds_etcd()) {
        Ok(embeds_etcd) => !embeds_etcd,
        Err(error) => {
            warn!("assuming embedded etcd: {error}");
            false
        }
    }
}
