//! One list of signers, ready to judge signatures.

use super::formats::{Signature, Subject};
use super::keyless::Identities;
use super::keys::Keys;
use super::refusal::{Mismatch, SignatureError, Wanted};
use super::root;
use crate::cluster::Cluster;
use crate::rollout::fetch::Error;
use oarlock_api::Signers;
use sigstore_verify::types::Artifact;

pub struct Trust {
    keys: Keys,
    identities: Option<Identities>,
    pub wanted: Wanted,
}

impl Trust {
    /// `by` is what requires these signers, unless the module's own spec does.
    pub async fn load(
        cluster: &Cluster,
        signers: &Signers,
        namespace: &str,
        by: Option<&str>,
    ) -> Result<Self, Error> {
        let mut trust = Self::of_keys(signers, by).map_err(|problem| match by {
            None => Error::Spec(problem),
            Some(by) => Error::Signature(SignatureError::InvalidRequirement {
                by: by.into(),
                problem,
            }),
        })?;
        if !signers.identities.is_empty() {
            let sigstore = match &signers.trusted_root {
                Some(source) => root::read(cluster, namespace, source).await?,
                None => root::public()?,
            };
            let wanted = signers.identities.clone();
            trust.identities = Some(Identities { wanted, sigstore });
        }
        Ok(trust)
    }

    /// Checks all of the signers, and trusts only their keys.
    pub fn of_keys(signers: &Signers, by: Option<&str>) -> Result<Self, String> {
        signers.validate()?;
        if signers.is_empty() {
            return Err("list publicKeys or identities".into());
        }
        Ok(Self {
            keys: Keys::parse(&signers.public_keys)?,
            identities: None,
            wanted: Wanted::new(signers, by),
        })
    }

    /// Succeeds if one of the signers has approved of the subject with this signature.
    pub fn check(&self, signature: &Signature, subject: &Subject) -> Result<(), Mismatch> {
        let claim = signature.claim(subject)?;
        if self.keys.signed(&claim.message, &claim.signature) {
            return Ok(());
        }
        if !claim.is_keyless {
            return Err(Mismatch::OtherKey);
        }
        let Some(identities) = &self.identities else {
            return Err(Mismatch::Keyless);
        };
        let artifact = match (signature, subject) {
            (Signature::Legacy { payload, .. }, _) => Artifact::from_blob(payload),
            (_, Subject::Module(wasm)) => Artifact::from_blob(wasm),
            (_, Subject::Manifest(digest)) => Artifact::from(*digest),
        };
        identities.check(&signature.to_bundle()?, artifact)
    }
}

#[cfg(test)]
mod tests {
    use super::super::formats::SIGNATURE_PREDICATE;
    use super::*;
    use base64::prelude::{BASE64_STANDARD, Engine};
    use rcgen::{KeyPair, SigningKey};
    use serde_json::json;

    #[test]
    fn a_signature_counts_only_for_its_own_artifact_and_purpose() {
        let key = KeyPair::generate().unwrap();
        let signers = Signers {
            public_keys: vec![key.public_key_pem()],
            ..Signers::default()
        };
        let trust = Trust::of_keys(&signers, None).unwrap();
        let sign = |message: &str| BASE64_STANDARD.encode(key.sign(message.as_bytes()).unwrap());
        let hex = "a".repeat(64);
        let digest = format!("sha256:{hex}");
        let signed = Subject::manifest(&digest).unwrap();
        let other = Subject::manifest(&format!("sha256:{}", "b".repeat(64))).unwrap();

        let payload = json!({"critical": {"image": {"docker-manifest-digest": digest}}});
        let payload = payload.to_string();
        let legacy = Signature::Legacy {
            annotations: [("dev.cosignproject.cosign/signature".into(), sign(&payload))].into(),
            payload: payload.into(),
        };
        assert_eq!(trust.check(&legacy, &signed), Ok(()));
        assert_eq!(trust.check(&legacy, &other), Err(Mismatch::OtherSubject));

        let bundle = |predicate: &str| {
            let statement = json!({
                "_type": "https://in-toto.io/Statement/v1",
                "predicateType": predicate,
                "subject": [{"digest": {"sha256": hex}}],
            });
            let statement = statement.to_string();
            let kind = "application/vnd.in-toto+json";
            let sig = sign(&format!("DSSEv1 28 {kind} {} {statement}", statement.len()));
            let envelope = json!({
                "payloadType": kind,
                "payload": BASE64_STANDARD.encode(statement),
                "signatures": [{"sig": sig}],
            });
            Signature::Bundle(json!({"dsseEnvelope": envelope}).to_string().into())
        };
        let approval = bundle(SIGNATURE_PREDICATE);
        assert_eq!(trust.check(&approval, &signed), Ok(()));
        assert_eq!(trust.check(&approval, &other), Err(Mismatch::OtherSubject));
        let report = bundle("https://spdx.dev/Document");
        assert_eq!(trust.check(&report, &signed), Err(Mismatch::Attestation));
    }
}
