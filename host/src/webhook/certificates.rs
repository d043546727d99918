//! Changes the server's certificate with no request lost.
//!
//! The API server must trust a CA before any replica presents a leaf of it. So the bundle that the
//! leader registers holds the stored CA and each one that a replica still uses. Once every
//! registration has had the stored one for a while, the leader reports it as *published*, and the
//! replicas change over. The old CA then leaves the bundle by itself.

use super::Webhooks;
use super::authority::{Credentials, Error, Reader, time_left};
use super::roster::Report;
use jiff::Timestamp;
use oarlock_sandbox::digest;
use parking_lot::Mutex;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;

const READ_PERIOD: Duration = Duration::from_secs(5);
/// While there is no certificate at all.
const RETRY_PERIOD: Duration = Duration::from_millis(500);
/// For each API server to hear of a new bundle.
const SETTLING_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Certificates {
    in_use: watch::Sender<Option<Credentials>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The latest that could be used.
    stored: Option<Credentials>,
    /// Why the latest read gave none.
    failure: Option<Error>,
    /// A CA, and since when every registration has had it.
    registered: Option<(String, Instant)>,
}

struct Resolver(watch::Receiver<Option<Credentials>>);

impl ResolvesServerCert for Resolver {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.0.borrow().as_ref()?.key.clone())
    }
}

impl std::fmt::Debug for Resolver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Resolver")
    }
}

impl Certificates {
    pub fn resolver(&self) -> Arc<dyn ResolvesServerCert> {
        Arc::new(Resolver(self.in_use.subscribe()))
    }

    pub async fn wait_for_any(&self) {
        let _cannot_be_closed = self
            .in_use
            .subscribe()
            .wait_for(Option::is_some)
            .await
            .is_ok();
    }

    pub fn authority_in_use(&self) -> Option<String> {
        Some(self.in_use.borrow().as_ref()?.authority.clone())
    }

    pub fn failure(&self) -> Option<Error> {
        self.state.lock().failure.clone()
    }

    pub fn published(&self) -> Option<String> {
        let state = self.state.lock();
        let (authority, since) = state.registered.as_ref()?;
        (since.elapsed() >= SETTLING_TIME).then(|| digest(authority.as_bytes()))
    }

    /// The CAs to register, once there is a certificate.
    pub fn bundle(&self, peers: &[Arc<Report>]) -> Option<String> {
        let stored = self.state.lock().stored.clone()?;
        let mut authorities = BTreeSet::from([stored.authority]);
        authorities.extend(self.authority_in_use());
        authorities.extend(peers.iter().filter_map(|peer| peer.authority.clone()));
        Some(authorities.into_iter().collect())
    }

    /// Whether the API server trusts this replica, if it trusts any of these.
    pub fn is_as_good_as(&self, peers: &[Arc<Report>]) -> bool {
        let are_all_without = peers.iter().all(|peer| peer.authority.is_none());
        match self.authority_in_use() {
            Some(own) => are_all_without || self.is_trusted(&own, peers),
            None => are_all_without && self.failure().is_some(),
        }
    }

    fn is_trusted(&self, authority: &str, ready_peers: &[Arc<Report>]) -> bool {
        let published = Some(digest(authority.as_bytes()));
        let vouches = |peer: &Arc<Report>| {
            peer.published == published || peer.authority.as_deref() == Some(authority)
        };
        self.published() == published || ready_peers.iter().any(vouches)
    }

    /// Tells whether that is news.
    fn note_read(&self, result: Result<Credentials, Error>) -> bool {
        let mut state = self.state.lock();
        let failure = result.as_ref().err().cloned();
        let mut is_news = std::mem::replace(&mut state.failure, failure) != state.failure;
        if let Ok(credentials) = result {
            is_news |=
                (state.stored.as_ref()).is_none_or(|old| !Arc::ptr_eq(&old.key, &credentials.key));
            state.stored = Some(credentials);
        }
        is_news
    }

    /// `is_everywhere` tells whether every registration has a CA.
    fn note_registrations(&self, is_everywhere: impl Fn(&str) -> bool) {
        let mut state = self.state.lock();
        let stored = state.stored.as_ref().map(|stored| stored.authority.clone());
        let stored = stored.filter(|authority| is_everywhere(authority));
        if state.registered.as_ref().map(|(authority, _)| authority) != stored.as_ref() {
            state.registered = stored.map(|authority| (authority, Instant::now()));
        }
    }

    /// Takes the stored certificate into use, if it is time. Tells whether it did.
    fn change_over(&self, ready_peers: &[Arc<Report>]) -> bool {
        let Some(stored) = self.state.lock().stored.clone() else {
            return false;
        };
        let in_use = self.in_use.borrow().clone();
        let is_time = match in_use {
            None => true,
            Some(old) if Arc::ptr_eq(&old.key, &stored.key) => false,
            Some(old) => {
                old.authority == stored.authority
                    || time_left(old.expires).is_zero()
                    || self.is_trusted(&stored.authority, ready_peers)
            }
        };
        if is_time {
            tracing::info!(expires = %stored.expires, "webhooks have a new certificate");
            self.in_use.send_replace(Some(stored));
        }
        is_time
    }
}

impl Webhooks {
    /// When the certificate in use expires.
    pub fn certificate_expiry(&self) -> Option<Timestamp> {
        let expires = self.certificates.in_use.borrow().as_ref()?.expires;
        self.are_in_use().then_some(expires)
    }
}

/// Reads the source for as long as there are webhooks. Never returns.
pub async fn keep(webhooks: &Webhooks) {
    let certificates = &webhooks.certificates;
    let mut news = webhooks.news.subscribe();
    let mut reader = Reader {
        source: &webhooks.settings.certificates,
        cluster: &webhooks.cluster,
        server_name: webhooks.settings.address.server_name(),
        latest: None,
    };
    let mut next_read = Instant::now();
    loop {
        // A configuration that was left behind must find a server too.
        let is_asked_for = certificates.in_use.receiver_count() > 1;
        if !webhooks.are_in_use() && !is_asked_for {
            let _or_is_due = tokio::time::timeout(RETRY_PERIOD, news.changed()).await;
            continue;
        }
        let mut has_news = false;
        if next_read <= Instant::now() {
            let result = reader.read().await;
            if let Err(error) = &result
                && certificates.failure().as_ref() != Some(error)
                && webhooks.cluster.is_leading()
            {
                tracing::warn!(%error, "cannot get the certificate for webhooks");
            }
            has_news = certificates.note_read(result);
            let has_any = certificates.state.lock().stored.is_some();
            next_read = Instant::now() + if has_any { READ_PERIOD } else { RETRY_PERIOD };
        }
        let endpoints = webhooks.endpoints();
        certificates.note_registrations(|authority| {
            let mut registrations = endpoints.iter().map(|each| each.registration.borrow());
            webhooks.cluster.is_leading() && registrations.all(|each| each.trusts(authority))
        });
        has_news |= certificates.change_over(&webhooks.roster.ready_peers());
        if has_news {
            webhooks.news.announce();
        }
        let _or_is_due = tokio::time::timeout(RETRY_PERIOD, news.changed()).await;
    }
}
