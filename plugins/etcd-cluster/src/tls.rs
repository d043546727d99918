//! Certificates: the ones that the controller connects with, and those that it has the host make.

use crate::config::Config;
use crate::resource::{EtcdCluster, Role};
use crate::retention;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::pki::{self, Algorithm, CertificateRequest, Usage};
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets::{self, Identity, Tls};

const DAY: u64 = 24 * 3600;
pub const CA_VALIDITY: u64 = 3650 * DAY;
const VALIDITY: u64 = 365 * DAY;
/// How long before its end a certificate is renewed.
const RENEWAL: u64 = 120 * DAY;

pub fn ca_secret(cluster: &str) -> String {
    format!("{cluster}-etcd-ca")
}

pub fn common_name(cluster: &str, role: Role) -> String {
    format!("{cluster}-{}", role.word())
}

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

/// Whether a cluster with generated certificates finds a CA.
pub fn has_ca(cluster: &EtcdCluster, cx: &Context<Config>) -> Result<bool> {
    let api = cx.api::<Secret>(cluster.namespace());
    Ok(cluster.spec.tls.generated && api.get(&ca_secret(cluster.name())).found()?.is_some())
}

/// Makes and renews generated certificates. Of given ones, checks that they are whole before a new cluster needs them.
pub fn ensure(cluster: &EtcdCluster, has_held_data: bool, cx: &Context<Config>) -> Result<()> {
    let api = cx.api::<Secret>(cluster.namespace());
    for role in Role::ALL
        .into_iter()
        .filter(|_| cluster.spec.tls.generated || !has_held_data)
    {
        let Some(name) = cluster.secret(role) else {
            continue;
        };
        let secret = api.get(&name).found()?;
        let missing = role
            .keys()
            .into_iter()
            .find(|key| !secret.as_ref().is_some_and(|secret| secret.has_key(key)));
        if cluster.spec.tls.generated {
            let is_whole =
                missing.is_none() && secret.is_some_and(|secret| cluster.owns(&secret.metadata));
            if !is_whole || is_due(cluster, role, &name, cx)? {
                issue(cluster, role, authority(cluster, has_held_data, cx)?, cx).context(
                    format_args!("cannot issue the certificate in the Secret {name}"),
                )?;
            }
        } else if let Some(key) = missing {
            return Err(Error::new(format!(
                "the Secret {name} must exist and have the key {key}"
            )));
        }
    }
    Ok(())
}

/// Whether a generated certificate is broken, is near its end, or lacks the name of the clients' Service.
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

fn authority(cluster: &EtcdCluster, has_held_data: bool, cx: &Context<Config>) -> Result<Identity> {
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
            retention::create(cluster, cluster.part(&name, cx), create)?;
        }
    }
    secrets::read_identity(cluster.namespace(), &name, "tls.crt", "tls.key")
}

/// etcd reads its certificate anew for each handshake, so a renewal needs no restart.
fn issue(cluster: &EtcdCluster, role: Role, ca: Identity, cx: &Context<Config>) -> Result<()> {
    let service = |name: &str| format!("{name}.{}.svc", cluster.namespace());
    let (hosts, local) = match role {
        Role::Peer => (vec![cluster.host("*")], vec![]),
        Role::Server => {
            // The Service of the default name stays when `spec.service.name` is set.
            let mut hosts = vec![
                cluster.host("*"),
                service(cluster.name()),
                service(&cluster.default_client_service()),
                service(&cluster.client_service()),
            ];
            hosts.dedup();
            let local = vec![
                cluster.default_client_service(),
                "localhost".into(),
                "127.0.0.1".into(),
            ];
            (hosts, local)
        }
        Role::Client => (vec![], vec![]),
    };
    let domain = cluster.domain(cx.config());
    let request = CertificateRequest {
        common_name: common_name(cluster.name(), role),
        alternative_names: hosts
            .into_iter()
            .flat_map(|host| [format!("{host}{domain}"), host])
            .chain(local)
            .collect(),
        // A server is also the client of its own HTTP gateway.
        usages: if role == Role::Client {
            vec![Usage::Client]
        } else {
            vec![Usage::Server, Usage::Client]
        },
        validity_seconds: VALIDITY,
        ..CertificateRequest::default()
    };
    let leaf = pki::issue(ca, Algorithm::EcdsaP256, &request)?;
    let metadata = cluster.part(&role.generated_secret(cluster.name()), cx);
    let values = role
        .keys()
        .into_iter()
        .zip([leaf.certificate, leaf.key, ca.certificate]);
    let api = values.fold(
        cx.api::<Secret>(cluster.namespace()).force(),
        |api, (key, value)| api.fill(&key, value),
    );
    api.apply(&Secret {
        metadata,
        ..Secret::default()
    })
    .map(drop)
}
