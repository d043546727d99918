//! The cluster's etcd CA. Its key stays in the host.

use crate::capi::{Cluster, SECRET_TYPE};
use crate::config::Config;
use crate::problem::{Problem, Reason};
use crate::spec::EtcdadmConfig;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::pki::{self, Algorithm, CertificateRequest, PkiOperation, PkiRule};
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::secrets::{self, Identity};
use serde_json::json;

pub const SUFFIX: &str = "-managed-etcd";
const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";
const COMMON_NAME: &str = "kubernetes";
const VALIDITY_SECONDS: u64 = 3650 * 24 * 3600;

pub fn need() -> PkiRule {
    PkiRule {
        operations: vec![PkiOperation::Generate, PkiOperation::SelfSign],
        subjects: vec![COMMON_NAME.into()],
        max_validity_seconds: Some(VALIDITY_SECONDS),
        ..PkiRule::default()
    }
}

/// The stored CA. Only what is stored may reach a machine, or the members would not trust each
/// other.
pub fn read(cluster: &Cluster) -> Result<Identity, Problem> {
    Ok(Identity {
        certificate: read_value(cluster, CERTIFICATE)?,
        key: read_value(cluster, KEY)?,
    })
}

fn read_value(cluster: &Cluster, key: &str) -> Result<Handle, Problem> {
    let name = secret_name(cluster);
    let value = secrets::read(cluster.namespace(), &name, key)
        .found()
        .context("cannot read the CA")?;
    if let Some(handle) = value {
        let is_empty = handle.length()? == 0;
        if !is_empty {
            return Ok(handle);
        }
    }
    Err(Reason::WaitingForCertificateAuthority.because(format!(
        "Secret {name} must exist and hold the etcd CA, but there is no {key}. Members would not \
         trust a new CA: restore it from a backup, or from ca.crt and ca.key on a member"
    )))
}

pub fn create_if_absent(cluster: &Cluster, cx: &Context<Config>) -> Result<()> {
    let api = cx.api::<Secret>(cluster.namespace());
    let name = secret_name(cluster);
    let existing = api.get(&name).found().context("cannot read the CA")?;
    if existing.is_some() {
        return Ok(());
    }
    let request = CertificateRequest {
        common_name: COMMON_NAME.into(),
        validity_seconds: VALIDITY_SECONDS,
        ..CertificateRequest::default()
    };
    // etcdadm-controller parses only RSA keys in PKCS#1.
    let Identity { certificate, key } =
        pki::new_ca(Algorithm::Rsa2048, &request).context("cannot make the CA")?;
    // The Cluster owns it, so that it outlives the first Machine.
    let metadata = cluster.part_metadata(&name, cluster.owner_reference());
    let secret = Secret {
        metadata,
        secret_type: Some(SECRET_TYPE.into()),
        ..Secret::default()
    };
    let api = api.fill(CERTIFICATE, certificate).fill(KEY, key);
    match api.create(&secret) {
        Ok(_) => Ok(()),
        Err(error) if error.is(reason::ALREADY_EXISTS) => Ok(()),
        Err(error) => Err(error).context("cannot store the CA"),
    }
}

/// The original made the first config the CA's owner, so the CA would go with the first Machine.
pub fn hand_to_cluster(cluster: &Cluster, cx: &Context<Config>) -> Result<()> {
    let api = cx.api::<Secret>(cluster.namespace());
    let name = secret_name(cluster);
    let Some(Secret { metadata, .. }) = api.get(&name).found()? else {
        return Ok(());
    };
    let mut owners = metadata.owner_references;
    let is_config = |owner: &OwnerReference| owner.kind == EtcdadmConfig::KIND;
    if !owners.iter().any(is_config) {
        return Ok(());
    }
    let heir = cluster.owner_reference();
    owners.retain(|owner| !is_config(owner) && owner.uid != heir.uid);
    owners.push(heir);
    let patch = json!({"metadata": {
        "resourceVersion": metadata.resource_version,
        "ownerReferences": owners,
    }});
    api.patch(&name, &Patch::Merge(patch))?;
    Ok(())
}

fn secret_name(cluster: &Cluster) -> String {
    format!("{}{SUFFIX}", cluster.name())
}
