//! The search of a registry for the signatures of one manifest, in both of cosign's formats.

use super::formats::{SIGNATURE_PREDICATE, Signature};
use super::refusal::{Mismatch, Place, SignatureError};
use super::tally::Tally;
use crate::rollout::fetch::Error;
use crate::rollout::fetch::oci::{Descriptor, Repository};
use bytes::Bytes;
use std::collections::HashSet;

const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
/// Some clients list a bundle under the type of its empty configuration.
const EMPTY_TYPE: &str = "application/vnd.oci.empty.v1+json";
const PREDICATE_ANNOTATION: &str = "dev.sigstore.bundle.predicateType";
const MOST_PAGES: usize = 100;
/// In each format. Referrers that say that they are something else do not count.
const MOST_SIGNATURES: usize = 500;
const LARGEST_SIGNATURE: usize = 1 << 20;

/// Succeeds as soon as the tally is complete.
pub async fn run(repository: &Repository, digest: &str, tally: Tally) -> Result<(), Error> {
    let mut search = Search {
        repository,
        digest,
        tally,
        opened: HashSet::new(),
        gap: None,
    };
    search.among_legacy_signatures().await?;
    if !search.tally.is_complete() {
        search.among_referrers().await?;
    }
    let artifact = repository.pinned(digest);
    let verdict = search.tally.verdict(Place::Registry(artifact));
    verdict.map_err(|refusal| search.gap.unwrap_or(refusal.into()))
}

struct Search<'a> {
    repository: &'a Repository,
    digest: &'a str,
    tally: Tally,
    /// The digests of the referrers that have been read.
    opened: HashSet<String>,
    /// Why a signature may have been missed.
    gap: Option<Error>,
}

/// What a list of referrers says of one. It is not signed, so it only saves requests.
enum Label {
    Signature,
    /// Some of cosign's indexes lack the annotations.
    Unknown,
    Other,
}

impl Search<'_> {
    /// Looks under the tag `sha256-HEX.sig`.
    async fn among_legacy_signatures(&mut self) -> Result<(), Error> {
        let repository = self.repository;
        let layers = repository.layers_attached_to(self.digest, ".sig").await?;
        if layers.len() > MOST_SIGNATURES {
            self.note_too_many(MOST_SIGNATURES, "signatures");
        }
        for layer in layers.into_iter().take(MOST_SIGNATURES) {
            if self.tally.is_complete() {
                break;
            }
            if let Some(payload) = self.read(&layer).await? {
                let signature = Signature::Legacy {
                    payload,
                    annotations: layer.annotations.unwrap_or_default(),
                };
                self.tally.offer(signature).await;
            }
        }
        Ok(())
    }

    /// Referrers with no label come last, so that they cannot crowd out a signature that has one.
    async fn among_referrers(&mut self) -> Result<(), Error> {
        let mut unlabelled = Vec::new();
        let mut page = self.repository.referrers(self.digest).await?;
        for number in 1.. {
            for referrer in page.referrers {
                match label(&referrer) {
                    Label::Signature => self.open(referrer.digest).await?,
                    // One more than can be opened, so that the excess is noted.
                    Label::Unknown if unlabelled.len() <= MOST_SIGNATURES => {
                        unlabelled.push(referrer.digest);
                    }
                    Label::Unknown | Label::Other => {}
                }
            }
            let Some(link) = page.next.filter(|_| !self.tally.is_complete()) else {
                break;
            };
            if number == MOST_PAGES {
                self.note_too_many(MOST_PAGES, "pages of referrers");
                break;
            }
            match self.repository.more_referrers(link).await {
                Ok(next) => page = next,
                Err(error) => {
                    self.note_outage(error)?;
                    break;
                }
            }
        }
        for digest in unlabelled {
            self.open(digest).await?;
        }
        Ok(())
    }

    /// Offers a referrer's bundle, if it has one and one is still needed.
    async fn open(&mut self, referrer: String) -> Result<(), Error> {
        if self.tally.is_complete() || self.opened.contains(&referrer) {
            return Ok(());
        }
        if self.opened.len() == MOST_SIGNATURES {
            self.note_too_many(MOST_SIGNATURES, "signatures");
            return Ok(());
        }
        let layers = self.repository.layers_of(&referrer).await?;
        self.opened.insert(referrer);
        let layer = layers
            .iter()
            .find(|layer| layer.media_type.starts_with(BUNDLE_TYPE));
        if let Some(layer) = layer
            && let Some(bundle) = self.read(layer).await?
        {
            self.tally.offer(Signature::Bundle(bundle)).await;
        }
        Ok(())
    }

    /// A signature that cannot be read does not hide the others.
    async fn read(&mut self, layer: &Descriptor) -> Result<Option<Bytes>, Error> {
        match self.repository.blob(layer, LARGEST_SIGNATURE).await {
            Ok(blob) => return Ok(Some(blob)),
            Err(Error::Spec(_) | Error::TooLarge(_) | Error::Digest { .. }) => {
                let mismatch = Mismatch::malformed("it is too large, or differs from its digest");
                self.tally.pass_over(&mismatch);
            }
            Err(error) => self.note_outage(error)?,
        }
        Ok(None)
    }

    /// Fails if the registry wants no more requests.
    fn note_outage(&mut self, error: Error) -> Result<(), Error> {
        if matches!(error, Error::RateLimited(_)) {
            return Err(error);
        }
        self.gap = Some(error);
        Ok(())
    }

    fn note_too_many(&mut self, limit: usize, things: &'static str) {
        let error = SignatureError::TooMany {
            artifact: self.repository.pinned(self.digest),
            limit,
            things,
        };
        self.gap = Some(error.into());
    }
}

fn label(referrer: &Descriptor) -> Label {
    let annotations = referrer.annotations.as_ref();
    let predicate = annotations.and_then(|all| all.get(PREDICATE_ANNOTATION));
    let artifact_type = referrer.artifact_type.as_deref().unwrap_or_default();
    let may_be_bundle =
        matches!(artifact_type, "" | EMPTY_TYPE) || artifact_type.starts_with(BUNDLE_TYPE);
    match predicate {
        Some(predicate) if predicate == SIGNATURE_PREDICATE => Label::Signature,
        None if may_be_bundle => Label::Unknown,
        _ => Label::Other,
    }
}
