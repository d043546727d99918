//! Faults in a spec, found before anything is made from it.

use crate::authority::LONGEST_OVERLAP;
use crate::blocker::truncate;
use crate::config::Config;
use crate::pod::{
    BUMP, GENERATION, Joining, PodBuilder, REPLACED, STATE, TEMPLATE, TRUST, VERSION,
};
use crate::resource::{EtcdCluster, SUFFIX_LENGTH};
use crate::spec::{self, Restore, Spec, StaticTls, TlsPolicy};
use crate::step::PodSettings;
use crate::version::{self, InvalidVersion};
use oarlock_sdk::names::{is_dns_label, is_dns_subdomain, is_label_key, is_label_value};
use oarlock_sdk::prelude::*;

const LONGEST_NAME: usize = 63 - 1 - SUFFIX_LENGTH;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

/// Names the first fault. What only a new cluster uses is not checked once it has held data.
pub fn check(cluster: &EtcdCluster, has_held_data: bool) -> Result<(), String> {
    let name = cluster.name();
    let spec = &cluster.spec;
    require!(
        name.len() <= LONGEST_NAME && suits_a_service(name),
        "the name must suit a Service and its pods: up to {LONGEST_NAME} letters, digits and `-`, \
         with a letter first"
    );
    require!(
        (1..=7).contains(&spec.size),
        "spec.size is {}, but must be from 1 to 7",
        spec.size
    );
    require!(
        spec.version.is_empty()
            || version::parse(&spec.version).is_some_and(|version| version.suits_an_image()),
        "spec.version {InvalidVersion}"
    );
    let service = &spec.service.name;
    require!(
        service.is_empty() || (suits_a_service(service) && service != name),
        "spec.service.name must be up to 63 letters, digits and `-` with a letter first, and not \
         the cluster's own name"
    );
    check_pod(cluster)?;
    check_tls(&spec.tls)?;
    if has_held_data {
        return Ok(());
    }
    check_spelling(spec)?;
    if let Some(restore) = &spec.restore {
        check_restore(restore, spec)?;
    }
    Ok(())
}

/// Puts the last valid spec in the place of a faulty one, so that a typo stops no repair of a
/// cluster that has data.
pub fn fall_back(cluster: &mut EtcdCluster) {
    let status = &cluster.status;
    if !status.has_held_data() {
        return;
    }
    let (Some(last_valid), Err(fault)) = (&status.last_valid_spec, check(cluster, true)) else {
        return;
    };
    let Ok(mut other) = spec::read(last_valid) else {
        return;
    };
    cluster.spec.swap_shape(&mut other);
    match check(cluster, true) {
        Ok(()) => {
            let fault = format!("{fault}; the cluster keeps to its last valid spec");
            cluster.bypassed_fault = Some(fault);
        }
        Err(_) => cluster.spec.swap_shape(&mut other),
    }
}

fn suits_a_service(name: &str) -> bool {
    is_dns_label(name) && name.starts_with(|first: char| first.is_ascii_lowercase())
}

/// Other unknown fields are only reported. But a cluster cannot get its TLS or its snapshot later.
fn check_spelling(spec: &Spec) -> Result<(), String> {
    for field in &spec.unknown_fields {
        let lowercase = field.to_lowercase();
        require!(
            !lowercase.starts_with("spec.tls") && !lowercase.starts_with("spec.restore"),
            "{} is not supported, and spec.TLS and spec.restore cannot be mended once the cluster \
             has run: correct it, or remove it",
            truncate(field)
        );
    }
    Ok(())
}

fn check_pod(cluster: &EtcdCluster) -> Result<(), String> {
    let policy = &cluster.spec.pod;
    for (key, value) in &policy.labels {
        require!(
            key != "app" && !key.starts_with("etcd_"),
            "spec.pod.labels has {key:?}, but `app` and `etcd_*` are reserved"
        );

        require!(
            is_label_key(key) && is_label_value(value),
            "spec.pod.labels has {key:?}: a label's name and value are up to 63 letters, digits, \
             `-`, `_` and `.`"
        );
    }
    for key in [VERSION, GENERATION, STATE, REPLACED, TEMPLATE, TRUST, BUMP] {
        require!(
            !policy.annotations.contains_key(key),
            "spec.pod.annotations has {key}, which is reserved"
        );
    }
    require!(
        policy.ephemeral != Some(true) || policy.persistent_volume_claim_spec.is_none(),
        "spec.pod has both `ephemeral: true` and a persistentVolumeClaimSpec: choose one"
    );
    require!(
        policy.cluster_domain.is_empty()
            || policy
                .cluster_domain
                .strip_prefix('.')
                .is_some_and(is_dns_subdomain),
        "spec.pod.ClusterDomain must be a DNS name with a leading dot, such as .cluster.local"
    );

    check_env(cluster)
}

/// No variable may repeat a flag that the controller sets.
fn check_env(cluster: &EtcdCluster) -> Result<(), String> {
    let config = &Config::default();
    let sample = PodBuilder {
        cluster,
        config,
        name: "",
        version: &config.version,
        settings: &PodSettings::default(),
        joining: Joining::Seed,
        has_claim: false,
        has_default_requests: true,
    };
    let mut reserved = Vec::from_iter(sample.flags().into_iter().map(|flag| flag.name));
    // A configuration file would override every flag.
    reserved.push("config-file".into());
    reserved.push("initial-cluster-state".into());
    // It would make a cluster of its own of each member that restarts.
    reserved.push("force-new-cluster".into());
    let env = &cluster.spec.pod.etcd_env;
    for flag in reserved {
        let variable = format!("ETCD_{}", flag.to_uppercase().replace('-', "_"));
        require!(
            env.iter().all(|entry| entry["name"] != variable),
            "spec.pod.etcdEnv has {variable}, which conflicts with the flags that the controller \
             sets: remove it"
        );
    }
    Ok(())
}

fn check_tls(tls: &TlsPolicy) -> Result<(), String> {
    let given = &tls.r#static;
    require!(
        !tls.generated || *given == StaticTls::default(),
        "spec.TLS has both `static` and `generated`: choose one"
    );
    require!(
        tls.generated || (tls.ca_generation == 0 && tls.ca_overlap_seconds.is_none()),
        "spec.TLS.caGeneration and caOverlapSeconds are only for `generated: true`"
    );
    require!(
        tls.ca_generation >= 0
            && (0..=LONGEST_OVERLAP).contains(&tls.ca_overlap_seconds.unwrap_or(0)),
        "spec.TLS.caGeneration must not be negative, and caOverlapSeconds is from 0 to \
         {LONGEST_OVERLAP}"
    );
    require!(
        given.operator_secret.is_empty() == given.member.server_secret.is_empty(),
        "spec.TLS.static needs both operatorSecret and member.serverSecret, or neither"
    );
    for name in [
        &given.operator_secret,
        &given.member.server_secret,
        &given.member.peer_secret,
    ] {
        require!(
            name.is_empty() || is_dns_subdomain(name),
            "spec.TLS.static has {name:?}, which cannot be a Secret's name"
        );
    }
    Ok(())
}

/// The URL may hold a token, so it is never quoted.
fn check_restore(restore: &Restore, spec: &Spec) -> Result<(), String> {
    let rest = ["http://", "https://"]
        .into_iter()
        .find_map(|scheme| restore.url.strip_prefix(scheme));
    require!(
        rest.is_some_and(|rest| !rest.is_empty()
            && !rest.contains(|letter: char| letter.is_whitespace() || letter.is_control())),
        "spec.restore.url must start with http:// or https://, and have its spaces written as %20"
    );
    require!(
        restore.bump_revision >= 0,
        "spec.restore.bumpRevision must not be negative"
    );
    // A version without learners is replaced by one that can.
    let cannot_bump = version::parse(&spec.version)
        .is_some_and(|version| version.has_learners() && !version.can_bump());
    require!(
        restore.bump_revision == 0 || !cannot_bump,
        "spec.restore.bumpRevision needs etcd 3.5.10 or later, or 3.4.27: raise spec.version"
    );
    Ok(())
}
