//! Leader election on one Lease.
//!
//! Hosts' clocks are never compared: a Lease has expired when it has not changed for its duration,
//! as seen from here.

use super::error::Error;
use super::handover::{self, Note, Notes};
use super::lease_guard::LeaseGuard;
use super::request::Request;
use super::resource::Resource;
use super::server::Server;
use http::Method;
use oarlock_contract::reconcile::Key;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// How often the Lease is read while something is waited for, at least.
const LONGEST_LOOK_PERIOD: Duration = Duration::from_secs(2);

/// For the requests that are on their way when calls are cut off.
const TIME_TO_LAND: Duration = Duration::from_secs(5);

/// Tells whether a Lease is held, by watching it over time.
pub struct LeaseObserver {
    server: Server,
    key: Key,
    unchanged_since: Option<(Value, Instant)>,
    notes: Notes,
}

pub fn leases() -> Resource {
    Resource::namespaced("coordination.k8s.io/v1", "leases", "Lease")
}

impl LeaseObserver {
    pub fn new(server: Server, key: Key) -> Self {
        Self {
            server,
            key,
            unchanged_since: None,
            notes: Notes::default(),
        }
    }

    /// The plugins whose calls an earlier holder may still be running, as of the last look.
    pub fn draining(&self) -> &BTreeSet<String> {
        &self.notes.draining
    }

    /// The Lease, or null if there is none, and whether it is free.
    pub async fn look(&mut self) -> Result<(Value, bool), Error> {
        let mut lease = match self.server.get(&leases(), &self.key).await {
            Err(Error::NotFound(_)) => Value::Null,
            lease => lease?,
        };
        self.notes.review(&mut lease, Instant::now());
        // A Lease that was deleted under its holder is still held, until that one's time is up.
        let spec = &lease["spec"];
        let (spec, since) = match self.unchanged_since.take() {
            Some((known, since)) if known == *spec || lease.is_null() => (known, since),
            _ => (spec.clone(), Instant::now()),
        };
        let duration =
            Duration::from_secs(spec["leaseDurationSeconds"].as_u64().unwrap_or_default());
        let is_free =
            spec["holderIdentity"].as_str().is_none_or(str::is_empty) || since.elapsed() > duration;
        self.unchanged_since = Some((spec, since));
        Ok((lease, is_free))
    }
}

/// This host's part in an election. It keeps the guard open for as long as it is sure to hold the
/// Lease.
pub struct Election {
    observer: LeaseObserver,
    lease_guard: LeaseGuard,
    /// The part of its identity that no other host has.
    unique: String,
    identity: String,
    duration: Duration,
}

impl Election {
    /// Closes the guard until the Lease is won.
    pub fn new(server: Server, lease_guard: LeaseGuard, key: Key, duration: Duration) -> Self {
        lease_guard.open_until(Instant::now());
        let unique =
            std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id());
        let unique = format!("{unique:016x}");
        Self {
            observer: LeaseObserver::new(server, key),
            lease_guard,
            identity: format!("{}_{unique}", super::host_name::host_name()),
            unique,
            duration,
        }
    }

    /// Returns once this host holds the Lease.
    pub async fn win(&mut self) {
        let mut reported = None;
        loop {
            match self.try_to_hold().await {
                Ok(true) => return,
                Ok(false) => {}
                Err(error) => {
                    if reported.as_ref() != Some(&error) {
                        tracing::warn!(%error, "cannot take the Lease");
                    }
                    reported = Some(error);
                }
            }
            tokio::time::sleep(self.look_period()).await;
        }
    }

    fn look_period(&self) -> Duration {
        (self.duration / 15).min(LONGEST_LOOK_PERIOD)
    }

    /// Renews the Lease, and returns when it is lost. Before each pause, `report` hears of the
    /// plugins that an earlier leader has kept back.
    pub async fn hold(&mut self, report: impl Fn(&BTreeSet<String>)) {
        while self.lease_guard.check().is_ok() {
            let draining = self.observer.draining();
            report(draining);
            let pause = if draining.is_empty() {
                self.duration / 8
            } else {
                self.look_period()
            };
            tokio::time::sleep(pause).await;
            if self.lease_guard.check().is_err() {
                break;
            }
            match self.try_to_hold().await {
                Ok(true) => {}
                Ok(false) => self.lease_guard.open_until(Instant::now()),
                Err(error) => tracing::warn!(%error, "cannot renew the Lease"),
            }
        }
    }

    /// Lets a standby take over all but these plugins, whose calls may go on here until `until`.
    /// Tells whether that is so now.
    pub async fn hand_over(&mut self, plugins: BTreeSet<String>, until: Instant) -> bool {
        let kept_for = until.saturating_duration_since(Instant::now()) + TIME_TO_LAND;
        let seconds = kept_for.as_secs() + 1;
        let is_released = self.release(Some(Note { plugins, seconds })).await == Ok(true);
        if is_released {
            self.lease_guard.open_until(until);
        }
        is_released
    }

    /// Lets a standby take over everything at once.
    pub async fn resign(&mut self) {
        self.lease_guard.open_until(Instant::now());
        if let Err(error) = self.release(None).await {
            tracing::warn!(%error, "cannot release the Lease, so a standby will wait for it to expire");
        }
    }

    /// Gives up the Lease, and leaves this host's note on it, or none. Tells whether it was held.
    async fn release(&mut self, note: Option<Note>) -> Result<bool, Error> {
        let patience = self.duration / 3;
        let attempts = async {
            loop {
                match self.try_to_release(note.as_ref()).await {
                    // The next leader has renewed it meanwhile.
                    Err(Error::Conflict(_)) => {}
                    result => return result,
                }
            }
        };
        let released = tokio::time::timeout(patience, attempts).await;
        released.map_err(|_| Error::Timeout(patience))?
    }

    async fn try_to_release(&mut self, note: Option<&Note>) -> Result<bool, Error> {
        let (before, _) = self.observer.look().await?;
        let is_held = before["spec"]["holderIdentity"] == self.identity;
        let mut lease = before.clone();
        if is_held {
            lease["spec"]["holderIdentity"] = "".into();
        }
        handover::set(&mut lease, &self.unique, note.filter(|_| is_held));
        if lease != before {
            self.write(&lease).await?;
        }
        Ok(is_held)
    }

    async fn try_to_hold(&mut self) -> Result<bool, Error> {
        let began = Instant::now();
        let patience = self.duration / 3;
        let attempt = async {
            let (mut lease, is_free) = self.observer.look().await?;
            let now = format!("{:.6}", jiff::Timestamp::now());
            let spec = &mut lease["spec"];
            if spec["holderIdentity"] != self.identity {
                if !is_free {
                    return Ok(false);
                }
                let transitions = spec["leaseTransitions"]
                    .as_u64()
                    .map_or(0, |count| count + 1);
                *spec = json!({
                    "holderIdentity": self.identity,
                    "acquireTime": now,
                    "leaseTransitions": transitions,
                });
            }
            spec["renewTime"] = now.into();
            spec["leaseDurationSeconds"] = self.duration.as_secs().into();
            self.write(&lease).await?;
            // The last third is left for requests that are already on their way.
            self.lease_guard.open_until(began + self.duration * 2 / 3);
            Ok(true)
        };
        tokio::time::timeout(patience, attempt)
            .await
            .map_err(|_| Error::Timeout(patience))?
    }

    /// The resource version in `lease` makes this a compare-and-swap.
    async fn write(&self, lease: &Value) -> Result<(), Error> {
        let LeaseObserver { server, key, .. } = &self.observer;
        let (request, lease) = match lease.get("metadata") {
            Some(_) => (
                Request::new(Method::PUT, leases().object_path(key, None)?),
                lease.clone(),
            ),
            None => (
                Request::new(Method::POST, leases().parent_path(key)?),
                json!({"metadata": {"name": key.name}, "spec": lease["spec"]}),
            ),
        };
        server
            .send(&request.body("application/json", lease.to_string()))
            .await
            .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn nothing_is_sent_past_the_deadline() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let lease_guard = LeaseGuard::default();
        let server = Server::new(
            crate::cluster::config::Config::anonymous(&url),
            lease_guard.clone(),
            Default::default(),
        );
        let request = Request::get("/version".into());
        for (time_left, is_sent) in [(Duration::ZERO, false), (Duration::from_secs(3600), true)] {
            lease_guard.open_until(Instant::now() + time_left);
            let has_connected = tokio::select! {
                _ = server.send(&request) => false,
                _ = listener.accept() => true,
            };
            assert_eq!(has_connected, is_sent);
        }
    }
}
