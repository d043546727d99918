//! Signatures by identities: a certificate names the signer, and a log shows that it was valid when
//! it signed.

use super::refusal::{Mismatch, shown};
use oarlock_api::SignerIdentity;
use sigstore_verify::types::{Artifact, Bundle};
use sigstore_verify::{Error, SubjectAltName, VerificationPolicy, Verifier};

/// Identities, with the Sigstore that vouches for them.
pub struct Identities {
    pub wanted: Vec<SignerIdentity>,
    pub sigstore: Verifier,
}

impl Identities {
    pub fn check(&self, bundle: &Bundle, artifact: Artifact) -> Result<(), Mismatch> {
        if bundle.verification_material.tlog_entries.is_empty() {
            return Err(Mismatch::Unlogged);
        }
        // This checks the certificate's chain and its SCT, the log entry, the time and the
        // signature. The identity is left to us, since the crate has no patterns.
        let policy = VerificationPolicy::any_identity();
        let verified = self.sigstore.verify(artifact, bundle, &policy);
        let verified = verified.map_err(mismatch)?;

        let subject = verified.identity().map(SubjectAltName::as_str);
        let (Some(issuer), Some(subject)) = (verified.issuer(), subject) else {
            return Err(Mismatch::malformed(
                "its certificate lacks an issuer, or a URL or an email address",
            ));
        };
        let is_signer = |identity: &SignerIdentity| identity.matches(issuer, subject);
        if self.wanted.iter().any(is_signer) {
            return Ok(());
        }
        Err(Mismatch::OtherIdentity {
            subject: shown(subject),
            issuer: shown(issuer),
        })
    }
}

fn mismatch(error: Error) -> Mismatch {
    match error {
        Error::ArtifactMismatch { .. } => Mismatch::OtherSubject,
        Error::Certificate(_) | Error::TransparencyLog(_) | Error::Timestamp(_) => {
            Mismatch::Untrusted(shown(error))
        }
        _ => Mismatch::malformed(error),
    }
}

#[cfg(test)]
mod tests {
    use super::super::root;
    use super::*;
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde_json::{Value, json};
    use sigstore_verify::types::Sha256Hash;
    use std::path::PathBuf;
    use std::process::Command;
    use std::sync::LazyLock;

    /// A workflow on GitHub made it, with the public Sigstore. It comes with the crate's source.
    static BUNDLE: LazyLock<String> = LazyLock::new(|| {
        let file = crate_folder().join("test_data/bundles/bundle_v3_github.whl.sigstore");
        std::fs::read_to_string(file).unwrap()
    });
    const ISSUER: &str = "https://token.actions.githubusercontent.com";
    const RELEASES: &str =
        "https://github.com/trailofbits/rfc8785.py/.github/workflows/release.yml@refs/tags/v*";

    fn crate_folder() -> PathBuf {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "metadata",
            "--format-version=1",
            "--filter-platform=host-tuple",
        ]);
        let output = cargo.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
        let mut packages = metadata["packages"].as_array().unwrap().iter();
        let package = packages.find(|package| package["name"] == "sigstore-verify");
        PathBuf::from(package.unwrap()["manifest_path"].as_str().unwrap()).with_file_name("")
    }

    fn public(subject: &str) -> Identities {
        let identity = SignerIdentity {
            issuer: ISSUER.into(),
            subject: subject.into(),
        };
        Identities {
            wanted: vec![identity],
            sigstore: root::public().unwrap(),
        }
    }

    fn genuine() -> Value {
        serde_json::from_str(&BUNDLE).unwrap()
    }

    fn check(identities: &Identities, bundle: Value) -> Result<(), Mismatch> {
        let digest = &genuine()["messageSignature"]["messageDigest"]["digest"];
        let digest = Sha256Hash::from_base64(digest.as_str().unwrap()).unwrap();
        let bundle = serde_json::from_value(bundle).map_err(Mismatch::malformed)?;
        identities.check(&bundle, digest.into())
    }

    #[test]
    fn the_built_in_root_vouches_for_a_real_workflow_and_names_it_to_others() {
        assert_eq!(check(&public(RELEASES), genuine()), Ok(()));

        let refusal = check(&public("https://github.com/acme/*"), genuine());
        let refusal = refusal.unwrap_err().to_string();
        assert!(
            refusal.contains(RELEASES.trim_end_matches('*')),
            "{refusal}"
        );
        assert!(refusal.contains(ISSUER), "{refusal}");
    }

    #[test]
    fn a_bundle_counts_only_with_its_log_entry_and_for_its_own_file() {
        let identities = public(RELEASES);
        let mut unlogged = genuine();
        unlogged["verificationMaterial"]["tlogEntries"] = json!([]);
        assert_eq!(check(&identities, unlogged), Err(Mismatch::Unlogged));

        let bundle = Bundle::from_json(&BUNDLE).unwrap();
        let refusal = identities.check(&bundle, b"another file".into());
        assert_eq!(refusal, Err(Mismatch::OtherSubject));
    }

    #[test]
    fn a_damaged_bundle_is_refused_without_a_panic() {
        let identities = public(RELEASES);
        let entry = "/verificationMaterial/tlogEntries/0";
        let mut damaged = Vec::new();
        for place in [
            "/messageSignature/signature".to_owned(),
            "/verificationMaterial/x509CertificateChain/certificates/0/rawBytes".to_owned(),
            format!("{entry}/canonicalizedBody"),
            format!("{entry}/logId/keyId"),
            format!("{entry}/inclusionPromise/signedEntryTimestamp"),
            format!("{entry}/inclusionProof/hashes/0"),
        ] {
            let original = genuine().pointer(&place).expect(&place).clone();
            let bytes = BASE64_STANDARD.decode(original.as_str().unwrap()).unwrap();
            for index in (0..bytes.len()).step_by(bytes.len() / 20) {
                let mut flipped = bytes.clone();
                flipped[index] ^= 0x80;
                damaged.push((place.clone(), BASE64_STANDARD.encode(flipped)));
                damaged.push((place.clone(), BASE64_STANDARD.encode(&bytes[..index])));
            }
        }
        for field in ["integratedTime", "logIndex", "inclusionProof/logIndex"] {
            for number in [
                -1,
                0,
                i64::MIN.into(),
                i64::MAX.into(),
                i128::from(u64::MAX),
            ] {
                damaged.push((format!("{entry}/{field}"), number.to_string()));
            }
        }
        for (place, text) in damaged {
            let mut bundle = genuine();
            *bundle.pointer_mut(&place).unwrap() = json!(text);
            assert!(check(&identities, bundle).is_err(), "{place}: {text}");
        }
    }
}
