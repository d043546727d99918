//! Which lists of signers still lack a signature, as signatures are found.

use super::formats::{Signature, Subject};
use super::refusal::{Mismatch, Mismatches, Place, Refusal, SignatureError};
use super::trust::Trust;
use std::sync::Arc;

pub struct Tally {
    subject: Subject,
    /// Each with the reasons why no signature has counted for it.
    lacking: Vec<(Arc<Trust>, Mismatches)>,
}

impl Tally {
    pub fn new(lists: &[Arc<Trust>], subject: Subject) -> Self {
        let lacking = lists
            .iter()
            .map(|trust| (trust.clone(), Mismatches::default()));
        Self {
            subject,
            lacking: lacking.collect(),
        }
    }

    pub fn is_complete(&self) -> bool {
        self.lacking.is_empty()
    }

    pub async fn offer(&mut self, signature: Signature) {
        for (trust, mut mismatches) in std::mem::take(&mut self.lacking) {
            let checked = check(trust.clone(), signature.clone(), self.subject.clone()).await;
            if let Err(mismatch) = checked {
                mismatches.add(mismatch);
                self.lacking.push((trust, mismatches));
            }
        }
    }

    /// Notes a signature that cannot be offered.
    pub fn pass_over(&mut self, mismatch: &Mismatch) {
        for (_, mismatches) in &mut self.lacking {
            mismatches.add(mismatch.clone());
        }
    }

    pub fn verdict(self, place: Place) -> Result<(), SignatureError> {
        let Some((trust, mismatches)) = self.lacking.into_iter().next() else {
            return Ok(());
        };
        Err(SignatureError::Refused(Box::new(Refusal {
            place,
            wanted: trust.wanted.clone(),
            mismatches,
        })))
    }
}

/// On a thread for blocking work, since a large module is hashed. That also contains a panic in a
/// parser.
async fn check(trust: Arc<Trust>, signature: Signature, subject: Subject) -> Result<(), Mismatch> {
    let checking = tokio::task::spawn_blocking(move || trust.check(&signature, &subject));
    checking.await.map_err(Mismatch::malformed)?
}

#[cfg(test)]
mod tests {
    use super::*;
    use base64::prelude::{BASE64_STANDARD, Engine};
    use oarlock_api::Signers;
    use rcgen::{KeyPair, SigningKey};

    const WASM: &[u8] = b"a module";

    fn list(keys: &[&KeyPair], by: Option<&str>) -> Arc<Trust> {
        let signers = Signers {
            public_keys: keys.iter().map(|key| key.public_key_pem()).collect(),
            ..Signers::default()
        };
        Trust::of_keys(&signers, by).unwrap().into()
    }

    async fn verdict(lists: &[Arc<Trust>], signers: &[&KeyPair]) -> Result<(), String> {
        let mut tally = Tally::new(lists, Subject::Module(WASM.into()));
        for key in signers {
            let signature = BASE64_STANDARD.encode(key.sign(WASM).unwrap());
            tally.offer(Signature::Bare(signature)).await;
        }
        let verdict = tally.verdict(Place::Spec);
        verdict.map_err(|error| error.to_string())
    }

    #[tokio::test]
    async fn each_list_needs_a_signature_and_a_refusal_names_what_requires_it() {
        let [admin, tenant, both] = [(); 3].map(|()| KeyPair::generate().unwrap());
        let lists = [
            list(&[&admin, &both], Some("TenantPolicy teams")),
            list(&[&tenant, &both], None),
        ];
        assert_eq!(verdict(&lists, &[&tenant, &admin]).await, Ok(()));
        assert_eq!(verdict(&lists, &[&both]).await, Ok(()));

        for signers in [&[][..], &[&tenant]] {
            let refusal = verdict(&lists, signers).await.unwrap_err();
            assert!(refusal.contains("TenantPolicy teams requires"), "{refusal}");
        }
        let refusal = verdict(&lists, &[&admin]).await.unwrap_err();
        assert!(refusal.contains("spec.module requires"), "{refusal}");
    }

    #[test]
    fn a_requirement_with_no_signers_is_invalid() {
        assert!(Trust::of_keys(&Signers::default(), Some("TenantPolicy teams")).is_err());
    }
}
