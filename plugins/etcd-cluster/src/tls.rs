//! Certificates: the ones that the controller connects with, and those that it has the host make.

use crate::config::Config;
use crate::resource::{EtcdCluster, ca_secret};
use crate::retention;
use crate::spec::Role;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::pki::{self, Algorithm, CertificateRequest, Usage};
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::secrets::{self, Identity, Tls};

const DAY: u64 = 24 * 3600;
pub const CA_VALIDITY: u64 = 3650 * DAY;
const VALIDITY: u64 = 365 * DAY;
/// How long before its end a certificate is renewed.
const RENEWAL: u64 = 120 * DAY;

/// What the controller connects to the members with.
pub fn client(cluster: &EtcdCluster) -> Result<Tls> {
    let Some(secret) = cluster.secret(Role::Client) else {
        return Ok(Tls::default());
    };
    let [certificate, key, roots] = Role::Client.keys();
    let identity = secrets::read_identity(cluster.namespace(), &secret, &certificate, &key)?;
    let roots = secrets::read(cluster.namespace(), &secret, &roots)?;
    Ok(Tls {
        roots: Some(roots),
        identity: Some(identity),
        ..Tls::default()
    })
}

/// Whether the members' given certificate is for their names with `ClusterDomain`. That is what
/// they advertise, so it need not be for the short names too, at which the controller dials them.
pub fn has_full_names(cluster: &EtcdCluster) -> Result<bool> {
    let domain = &cluster.spec.pod.cluster_domain;
    if domain.is_empty() || cluster.spec.tls.generated {
        return Ok(false);
    }
    let Some(secret) = cluster.secret(Role::Server) else {
        return Ok(false);
    };
    let [key, ..] = Role::Server.keys();
    let file = match secrets::read(cluster.namespace(), &secret, &key) {
        Ok(file) => file,
        // The grants of a running cluster need not cover this Secret.
        Err(error) if error.is(reason::NOT_FOUND) || error.is(reason::DENIED) => return Ok(false),
        Err(error) => return Err(error),
    };
    let wildcard = format!("{}{domain}", cluster.host("*"));
    let certificates = file.certificates().unwrap_or_default();
    let mut names = certificates
        .iter()
        .take(1)
        .flat_map(|leaf| &leaf.alternative_names);
    Ok(names.any(|name| name.eq_ignore_ascii_case(&wildcard)))
}

/// Whether a cluster with generated certificates finds a CA.
pub fn has_ca(cluster: &EtcdCluster, cx: &Context<Config>) -> Result<bool> {
    let api = cx.api::<Secret>(cluster.namespace());
    Ok(cluster.spec.tls.generated && api.get(&ca_secret(cluster.name())).found()?.is_some())
}

/// Makes and renews generated certificates. Of given ones, checks that they are whole before a new
/// cluster needs them.
pub fn ensure(cluster: &EtcdCluster, has_held_data: bool, cx: &Context<Config>) -> Result<()> {
    let is_generated = cluster.spec.tls.generated;
    if has_held_data && !is_generated {
        return Ok(());
    }
    for role in Role::ALL {
        let Some(name) = cluster.secret(role) else {
            continue;
        };
        let secret = cx.api::<Secret>(cluster.namespace()).get(&name).found()?;
        let has_key = |key: &String| secret.as_ref().is_some_and(|secret| secret.has_key(key));
        let missing = role.keys().into_iter().find(|key| !has_key(key));
        if is_generated {
            let is_ours = secret.is_some_and(|secret| cluster.owns(&secret.metadata));
            if missing.is_some() || !is_ours || is_due(cluster, role, &name, cx)? {
                let ca = ensure_ca(cluster, has_held_data, cx)?;
                issue(cluster, role, ca, cx).context(format_args!(
                    "cannot issue the certificate in the Secret {name}"
                ))?;
            }
        } else if let Some(key) = missing {
            return Err(Error::new(format!(
                "the Secret {name} must exist and have the key {key}"
            )));
        }
    }
    Ok(())
}

/// Whether a generated certificate is broken, is near its end, or lacks the name of the clients'
/// Service.
fn is_due(cluster: &EtcdCluster, role: Role, secret: &str, cx: &Context<Config>) -> Result<bool> {
    let [key, ..] = role.keys();
    let certificates = secrets::read(cluster.namespace(), secret, &key)?
        .certificates()
        .unwrap_or_default();
    let Some(certificate) = certificates.first() else {
        return Ok(true);
    };
    let service = format!("{}.{}.svc", cluster.client_service(), cluster.namespace());
    let lacks_service = role == Role::Server && !certificate.alternative_names.contains(&service);
    Ok(lacks_service
        || certificate.not_after <= cx.now().as_second().saturating_add_unsigned(RENEWAL))
}

/// Reads the CA. A cluster that has never held data gets a new one if there is none.
fn ensure_ca(cluster: &EtcdCluster, has_held_data: bool, cx: &Context<Config>) -> Result<Identity> {
    let api = cx.api::<Secret>(cluster.namespace());
    let name = ca_secret(cluster.name());
    match api.get(&name).found()? {
        // The garbage collector may be about to take an earlier cluster's.
        Some(secret)
            if secret.metadata.controller().is_some() && !cluster.owns(&secret.metadata) =>
        {
            return Err(Error::new(format!(
                "the Secret {name} belongs to something else: delete it, or wait until it is gone"
            )));
        }
        Some(_) => {}
        None if has_held_data => {
            return Err(Error::new(format!(
                "the Secret {name} is gone, and the members would not trust a new CA: put it back"
            )));
        }
        None => {
            let request = CertificateRequest {
                common_name: name.clone(),
                validity_seconds: CA_VALIDITY,
                ..Default::default()
            };
            let Identity { certificate, key } = pki::new_ca(Algorithm::EcdsaP256, &request)?;
            let api = api.fill("tls.crt", certificate).fill("tls.key", key);
            let create = |metadata| {
                api.create(&Secret {
                    metadata,
                    ..Secret::default()
                })
            };
            retention::create(cluster, cluster.child_metadata(&name, cx), create)?;
        }
    }
    secrets::read_identity(cluster.namespace(), &name, "tls.crt", "tls.key")
}

/// etcd reads its certificate anew for each handshake, so a renewal needs no restart.
fn issue(cluster: &EtcdCluster, role: Role, ca: Identity, cx: &Context<Config>) -> Result<()> {
    let usages = match role {
        Role::Client => vec![Usage::Client],
        // A server is also the client of its own HTTP gateway.
        Role::Peer | Role::Server => vec![Usage::Server, Usage::Client],
    };
    let request = CertificateRequest {
        common_name: cluster.common_name(role),
        alternative_names: alternative_names(cluster, role, cx.config()),
        usages,
        validity_seconds: VALIDITY,
        ..CertificateRequest::default()
    };
    let leaf = pki::issue(ca, Algorithm::EcdsaP256, &request)?;
    let secret = Secret {
        metadata: cluster.child_metadata(&role.generated_secret(cluster.name()), cx),
        ..Secret::default()
    };
    let [certificate_file, key_file, ca_file] = role.keys();
    cx.api::<Secret>(cluster.namespace())
        .force()
        .fill(&certificate_file, leaf.certificate)
        .fill(&key_file, leaf.key)
        .fill(&ca_file, ca.certificate)
        .apply(&secret)?;
    Ok(())
}

fn alternative_names(cluster: &EtcdCluster, role: Role, config: &Config) -> Vec<String> {
    let service = |name: &str| format!("{name}.{}.svc", cluster.namespace());
    let mut hosts = match role {
        Role::Client => vec![],
        Role::Peer => vec![cluster.host("*")],
        Role::Server => vec![
            cluster.host("*"),
            service(cluster.name()),
            // This Service stays when `spec.service.name` is set.
            service(&cluster.default_client_service()),
            service(&cluster.client_service()),
        ],
    };
    hosts.dedup();

    let domain = cluster.domain(config);
    let mut names = Vec::new();
    for host in hosts {
        names.push(format!("{host}{domain}"));
        names.push(host);
    }
    if role == Role::Server {
        names.push(cluster.default_client_service());
        names.push("localhost".into());
        names.push("127.0.0.1".into());
    }
    names
}
