//! The generated CA, and its rotation.
//!
//! etcd reads whom it trusts only when it starts, and clients may keep a copy of their Secret. So a
//! rotation has three stages. First the new CA is trusted beside the old, then it signs, and then
//! the old is dropped. Each stage writes the three Secrets and makes every pod again, and the next
//! waits for that and for the overlap. The stage is kept in the CA's Secret alone, so it changes in
//! one write and outlives the EtcdCluster.

use crate::config::Config;
use crate::resource::{EtcdCluster, ca_secret};
use crate::retention;
use oarlock_sdk::Timestamp;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::pki::{self, Algorithm, Certificate, CertificateRequest};
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets::{self, Handle, Identity};
use serde_json::json;

pub const DAY: i64 = 24 * 3600;
pub const VALIDITY: u64 = 3650 * DAY.unsigned_abs();
pub const LONGEST_OVERLAP: i64 = 180 * DAY;
const DEFAULT_OVERLAP: i64 = 30 * DAY;
/// Room for two of the longest overlaps, before a new leaf would outlast its CA.
const ROTATION_LEAD: i64 = 730 * DAY;
/// The label with the second at which the stage began. What is made in that stage repeats it.
pub const STAMP: &str = "etcd.database.coreos.com/ca-stage";
/// The label with the `caGeneration` that the newest CA was made for.
const GENERATION: &str = "etcd.database.coreos.com/ca-generation";

const SIGNER: [&str; 2] = ["tls.crt", "tls.key"];
const NEXT: [&str; 2] = ["next.crt", "next.key"];
const PREVIOUS: &str = "previous.crt";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Settled,
    /// The new CA is trusted, and the old one signs.
    Trusting,
    /// The new CA signs, and the old one is still trusted.
    Signing,
}

pub struct Authority<'a> {
    cluster: &'a EtcdCluster,
    secret: Secret,
}

impl<'a> Authority<'a> {
    /// Unset unless the cluster has generated certificates, and their CA exists.
    pub fn find(cluster: &'a EtcdCluster, cx: &Context<Config>) -> Result<Option<Self>> {
        if !cluster.spec.tls.generated {
            return Ok(None);
        }
        let secret = cx
            .api::<Secret>(cluster.namespace())
            .get(&ca_secret(cluster.name()));
        Ok(secret.found()?.map(|secret| Self { cluster, secret }))
    }

    pub fn create(cluster: &'a EtcdCluster, cx: &Context<Config>) -> Result<Self> {
        let name = ca_secret(cluster.name());
        let mut metadata = cluster.child_metadata(&name, cx);
        let generation = cluster.spec.tls.ca_generation.to_string();
        metadata.labels.insert(GENERATION.into(), generation);
        let api = fill(cx.api(cluster.namespace()), SIGNER, new_ca(name)?);
        let create = |metadata| {
            api.create(&Secret {
                metadata,
                ..Secret::default()
            })
        };
        let secret = retention::create(cluster, metadata, create)?;
        Ok(Self { cluster, secret })
    }

    pub fn stage(&self) -> Stage {
        if self.secret.has_key(NEXT[0]) {
            Stage::Trusting
        } else if self.secret.has_key(PREVIOUS) {
            Stage::Signing
        } else {
            Stage::Settled
        }
    }

    /// Unset if it was never rotated.
    pub fn stamp(&self) -> Option<&str> {
        self.secret.metadata.label(STAMP)
    }

    pub fn signer(&self) -> Result<Identity> {
        // The garbage collector may be about to take an earlier cluster's.
        let metadata = &self.secret.metadata;
        if metadata.controller().is_some() && !self.cluster.owns(metadata) {
            return Err(Error::new(format!(
                "the Secret {} belongs to something else: delete it, or wait until it is gone",
                metadata.name
            )));
        }
        self.identity(SIGNER)
    }

    /// Every CA that is to be trusted now.
    pub fn bundle(&self) -> Result<Handle> {
        let other = match self.stage() {
            Stage::Settled => return self.read(SIGNER[0]),
            Stage::Trusting => NEXT[0],
            Stage::Signing => PREVIOUS,
        };
        let mut certificates = self.read(SIGNER[0])?.certificates()?;
        certificates.extend(self.read(other)?.certificates()?);
        let blocks = certificates
            .iter()
            .map(|certificate| certificate.pem.trim_end());
        secrets::from_bytes(Vec::from_iter(blocks).join("\n") + "\n")
    }

    /// The signer's.
    pub fn certificate(&self) -> Result<Certificate> {
        let certificates = self.read(SIGNER[0])?.certificates()?;
        let first = certificates.into_iter().next();
        first.ok_or_else(|| Error::new("the CA's Secret holds no certificate"))
    }

    /// When the present stage's overlap is over.
    pub fn overlap_ends(&self) -> Timestamp {
        let overlap = self.cluster.spec.tls.ca_overlap_seconds;
        let end = self
            .number(STAMP)
            .saturating_add(overlap.unwrap_or(DEFAULT_OVERLAP));
        Timestamp::from_second(end).unwrap_or(Timestamp::MAX)
    }

    /// Whether the next stage may begin, once every pod is in this one.
    pub fn is_due(&self, signer: &Certificate, now: Timestamp) -> bool {
        // One that a user has brought is theirs to replace.
        let has_label =
            |(key, value): (String, String)| self.secret.metadata.label(&key) == Some(&value);
        let is_generated = self.cluster.labels().into_iter().all(has_label);
        // Two stages must not share a stamp.
        if !is_generated || now.as_second() <= self.number(STAMP) {
            return false;
        }
        if self.stage() != Stage::Settled {
            return now >= self.overlap_ends();
        }
        let is_near_its_end = signer.not_after.saturating_sub(now.as_second()) < ROTATION_LEAD;
        is_near_its_end || self.cluster.spec.tls.ca_generation > self.number(GENERATION)
    }

    /// Begins the next stage, and says what that means.
    pub fn rotate(&self, cx: &Context<Config>) -> Result<&'static str> {
        let api = cx.api::<Secret>(self.cluster.namespace());
        let mut labels = json!({STAMP: cx.now().as_second().to_string()});
        let (api, removed, news) = match self.stage() {
            Stage::Settled => {
                labels[GENERATION] = self.cluster.spec.tls.ca_generation.to_string().into();
                // With a name of its own, no client can take it for the old one.
                let name = format!(
                    "{}-ca-{}",
                    self.cluster.name(),
                    hex::encode(cx.random::<4>())
                );
                let api = fill(api, NEXT, new_ca(name)?);
                (api, json!({}), "A new CA is trusted beside the old one")
            }
            Stage::Trusting => {
                let api = fill(api, SIGNER, self.identity(NEXT)?);
                let api = api.fill(PREVIOUS, self.read(SIGNER[0])?);
                (
                    api,
                    json!({NEXT[0]: null, NEXT[1]: null}),
                    "The new CA now signs",
                )
            }
            Stage::Signing => (
                api,
                json!({PREVIOUS: null}),
                "The old CA is no longer trusted",
            ),
        };
        let metadata = &self.secret.metadata;
        let patch = Patch::Merge(json!({
            "metadata": {"resourceVersion": metadata.resource_version, "labels": labels},
            "data": removed,
        }));
        api.patch(&metadata.name, &patch)
            .context("cannot rotate the CA")?;
        Ok(news)
    }

    fn number(&self, label: &str) -> i64 {
        let text = self.secret.metadata.label(label);
        text.and_then(|text| text.parse().ok()).unwrap_or(0)
    }

    fn read(&self, key: &str) -> Result<Handle> {
        secrets::read(self.cluster.namespace(), self.secret.name(), key)
    }

    fn identity(&self, [certificate, key]: [&str; 2]) -> Result<Identity> {
        secrets::read_identity(
            self.cluster.namespace(),
            self.secret.name(),
            certificate,
            key,
        )
    }
}

fn new_ca(common_name: String) -> Result<Identity> {
    let request = CertificateRequest {
        common_name,
        validity_seconds: VALIDITY,
        ..CertificateRequest::default()
    };
    pki::new_ca(Algorithm::EcdsaP256, &request)
}

fn fill(api: Api<Secret>, [certificate, key]: [&str; 2], identity: Identity) -> Api<Secret> {
    api.fill(certificate, identity.certificate)
        .fill(key, identity.key)
}
