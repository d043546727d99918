//! A Cluster's etcd. Its CA's key is only ever a handle.

use crate::address::{Address, Port};
use crate::config::{CaSource, Config};
use crate::k3s::K3s;
use crate::owner::VirtualCluster;
use oarlock_sdk::etcd::Client;
use oarlock_sdk::pki::{self, Algorithm, CertificateRequest, Usage};
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets::{self, Identity, Tls};
use std::time::Duration;

pub const CLIENT_NAME: &str = "etcd-client";
/// One reconcile uses the certificate. The rest is for clocks that differ.
pub const VALIDITY_SECONDS: u64 = 3600;
const TIMEOUT: Duration = Duration::from_secs(5);

/// A client with a new certificate, from the first source that has a usable CA.
pub fn client(cluster: &VirtualCluster, cx: &Context<Config>) -> Result<Client> {
    let address = Address::of(Port::Etcd, cluster, cx)?;
    let mut causes = Vec::new();
    for source in &cx.config().ca_sources {
        match ca(*source, cluster, cx).and_then(credentials) {
            Ok((root, identity)) => {
                let tls = Tls {
                    identity: Some(identity),
                    ..address.trusting(root)
                };
                return Ok(Client::new(address.url).tls(tls).timeout(TIMEOUT));
            }
            Err(cause) => causes.push(cause.to_string()),
        }
    }
    Err(Error::new(format!(
        "no usable etcd CA: {}",
        causes.join("; ")
    )))
}

fn ca(source: CaSource, cluster: &VirtualCluster, cx: &Context<Config>) -> Result<Identity> {
    match source {
        CaSource::Secret => Ok(Identity {
            certificate: cluster.stored_file("ETCDServerCA")?,
            key: cluster.stored_file("ETCDServerCAKey")?,
        }),
        CaSource::Endpoint => K3s::of(cluster, cx)?.etcd_ca(),
    }
}

/// The root to trust, and a new client certificate.
fn credentials(ca: Identity) -> Result<(Handle, Identity)> {
    // The rest of a chain has signed other things than etcd.
    let first = ca
        .certificate
        .certificates()
        .context("ETCDServerCA")?
        .swap_remove(0);
    let request = CertificateRequest {
        common_name: CLIENT_NAME.into(),
        usages: vec![Usage::Client],
        not_before: Some(first.not_before),
        validity_seconds: VALIDITY_SECONDS,
        ..CertificateRequest::default()
    };
    let identity = pki::issue(ca, Algorithm::EcdsaP256, &request)
        .context("cannot issue a client certificate")?;
    Ok((secrets::from_bytes(first.pem)?, identity))
}
