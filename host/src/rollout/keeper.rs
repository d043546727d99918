//! Sees to it that the cluster has a copy of each module that a plugin may need again, and of no
//! other.

use super::copies::{self, Copies};
use super::desired::Desired;
use super::environment::Environment;
use super::fetch;
use super::finder::Finder;
use backon::{BackoffBuilder, ExponentialBuilder};
use oarlock_api::Pinned;
use std::collections::HashMap;
use std::time::Duration;

/// How often a copy is checked, in case someone has deleted it.
const CHECK_PERIOD: Duration = Duration::from_secs(600);

/// By digest, the versions of the parts that were found to be a whole copy.
type Checked = HashMap<String, Vec<Box<str>>>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Copy(#[from] copies::Error),
    #[error("this host no longer has its bytes: {0}")]
    Fetch(#[from] fetch::Error),
}

impl Error {
    pub fn is_too_large(&self) -> bool {
        matches!(self, Self::Copy(copies::Error::TooLarge { .. }))
    }
}

/// Never returns. It reports by digest whether each module is kept.
pub async fn keep(
    finder: Finder,
    copies: Copies,
    mut revisions: Vec<Pinned>,
    report: impl Fn(String, Result<(), Error>),
) {
    let backoff = ExponentialBuilder::new()
        .with_max_delay(CHECK_PERIOD)
        .with_jitter()
        .without_max_times();
    let mut delays = backoff.build();
    let mut checked = Checked::new();
    loop {
        let mut has_failed = false;
        for pinned in std::mem::take(&mut revisions) {
            let result = ensure_copy(&finder, &copies, &pinned, &mut checked).await;
            let digest = pinned.digest().to_owned();
            if !result.as_ref().is_err_and(Error::is_too_large) {
                has_failed |= result.is_err();
                revisions.push(pinned);
            }
            report(digest, result);
        }
        let digests = Vec::from_iter(revisions.iter().map(Pinned::digest));
        if let Err(error) = copies.retain(&digests).await {
            tracing::debug!(%error, "cannot remove old copies of modules");
            has_failed = true;
        }
        let retry_delay = if has_failed {
            delays.next()
        } else {
            delays = backoff.build();
            None
        };
        tokio::time::sleep(retry_delay.unwrap_or(CHECK_PERIOD)).await;
    }
}

async fn ensure_copy(
    finder: &Finder,
    copies: &Copies,
    pinned: &Pinned,
    checked: &mut Checked,
) -> Result<(), Error> {
    let digest = pinned.digest();
    let versions = copies.versions(digest).await?;
    if checked.get(digest) == Some(&versions) {
        return Ok(());
    }
    let seal = finder.seal(pinned).await?;
    if copies.read_sealed(digest, seal.as_deref()).await?.is_some() {
        checked.insert(digest.to_owned(), versions);
        return Ok(());
    }
    let wasm = match finder.on_disk(pinned).await {
        Some(wasm) => wasm,
        None => finder.fetch(pinned).await?,
    };
    Ok(copies.write(digest, wasm, seal.as_deref()).await?)
}

/// For a Plugin that was deleted. If this fails, the garbage collector removes them.
pub async fn remove_copies(environment: &Environment, name: &str, desired: &Desired) {
    if let Some(copies) = Copies::of(environment, name, desired)
        && let Err(error) = copies.retain(&[]).await
    {
        tracing::debug!(%error, "cannot remove the copies of modules");
    }
}
