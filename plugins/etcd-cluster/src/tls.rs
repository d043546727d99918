//! Certificates: the ones that the controller connects with, and those that it has the host make.

use crate::authority::{Authority, DAY, STAMP};
use crate::config::Config;
use crate::expiry::{self, Expiry};
use crate::resource::{CLIENT_PORT, EtcdCluster, ca_secret};
use crate::spec::Role;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::pki::{self, Algorithm, CertificateRequest, Usage};
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::secrets::{self, Tls};

const VALIDITY: u64 = 365 * DAY.unsigned_abs();
/// How long before its end a certificate is renewed.
const RENEWAL: i64 = 120 * DAY;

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

/// Members' client URLs, under names that their certificate has.
pub fn member_urls<'a>(
    cluster: &EtcdCluster,
    members: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<String>> {
    let scheme = cluster.scheme(Role::Server);
    let has_full_names = has_full_names(cluster)?;
    let url = |member: &String| {
        if has_full_names {
            cluster.client_url(member)
        } else {
            format!("{scheme}://{}:{CLIENT_PORT}", cluster.host(member))
        }
    };
    Ok(members.into_iter().map(url).collect())
}

/// How a cluster's certificates stand.
#[derive(Default)]
pub struct Certificates<'a> {
    /// Of generated ones. The three Secrets are in its stage.
    pub authority: Option<Authority<'a>>,
    pub is_ca_due: bool,
    pub expiry: Option<Expiry>,
}

/// Makes and renews generated certificates. Of given ones, checks that they are whole before a new
/// cluster needs them.
pub fn ensure<'a>(
    cluster: &'a EtcdCluster,
    has_held_data: bool,
    cx: &Context<Config>,
) -> Result<Certificates<'a>> {
    if cluster.spec.tls.generated {
        return ensure_generated(cluster, has_held_data, cx);
    }
    if !has_held_data {
        for role in Role::ALL {
            if let Some(name) = cluster.secret(role) {
                require_keys(cluster.namespace(), &name, &role.keys(), cx)?;
            }
        }
    }
    Ok(given(cluster, cx))
}

/// What can be said without changing anything.
pub fn given<'a>(cluster: &EtcdCluster, cx: &Context<Config>) -> Certificates<'a> {
    Certificates {
        expiry: expiry::of_given(cluster, cx.now()),
        ..Certificates::default()
    }
}

/// A pod that mounts a missing Secret would only wait.
pub fn require_keys(
    namespace: &str,
    name: &str,
    keys: &[String],
    cx: &Context<Config>,
) -> Result<()> {
    let secret = cx.api::<Secret>(namespace).get(name).found()?;
    let has_key = |key: &&String| secret.as_ref().is_some_and(|secret| secret.has_key(key));
    match keys.iter().find(|key| !has_key(key)) {
        Some(key) => Err(Error::new(format!(
            "the Secret {name} must exist and have the key {key}"
        ))),
        None => Ok(()),
    }
}

fn ensure_generated<'a>(
    cluster: &'a EtcdCluster,
    has_held_data: bool,
    cx: &Context<Config>,
) -> Result<Certificates<'a>> {
    let ca_name = ca_secret(cluster.name());
    let authority = match Authority::find(cluster, cx)? {
        Some(authority) => authority,
        None if !has_held_data => Authority::create(cluster, cx)?,
        None => {
            return Err(Error::new(format!(
                "the Secret {ca_name} is gone, and the members would not trust a new CA: put it back"
            )));
        }
    };
    for role in Role::ALL {
        let name = role.generated_secret(cluster.name());
        let secret = cx.api::<Secret>(cluster.namespace()).get(&name).found()?;
        let is_current = secret.is_some_and(|secret| {
            let stamp = secret.metadata.label(STAMP);
            cluster.owns(&secret.metadata)
                && role.keys().iter().all(|key| secret.has_key(key))
                && authority.stamp().is_none_or(|wanted| stamp == Some(wanted))
        });
        if !is_current || is_due(cluster, role, &name, cx)? {
            issue(cluster, role, &authority, cx).context(format_args!(
                "cannot issue the certificate in the Secret {name}"
            ))?;
        }
    }
    let signer = authority.certificate()?;
    Ok(Certificates {
        is_ca_due: authority.is_due(&signer, cx.now()),
        expiry: Some(Expiry::of(&signer, &ca_name, "tls.crt")),
        authority: Some(authority),
    })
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
    Ok(lacks_service || certificate.not_after <= cx.now().as_second().saturating_add(RENEWAL))
}

/// etcd reads its certificate anew for each handshake, so a renewal needs no restart.
fn issue(
    cluster: &EtcdCluster,
    role: Role,
    authority: &Authority,
    cx: &Context<Config>,
) -> Result<()> {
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
    let leaf = pki::issue(authority.signer()?, Algorithm::EcdsaP256, &request)?;
    let mut metadata = cluster.child_metadata(&role.generated_secret(cluster.name()), cx);
    if let Some(stamp) = authority.stamp() {
        metadata.labels.insert(STAMP.into(), stamp.into());
    }
    let secret = Secret {
        metadata,
        ..Secret::default()
    };
    let [certificate_file, key_file, ca_file] = role.keys();
    cx.api::<Secret>(cluster.namespace())
        .force()
        .fill(&certificate_file, leaf.certificate)
        .fill(&key_file, leaf.key)
        .fill(&ca_file, authority.bundle()?)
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
