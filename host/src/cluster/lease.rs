//! Leader election on one Lease.
//!
//! Hosts' clocks are never compared: a Lease has expired when it has not changed for its duration,
//! as seen from here.

use super::error::Error;
use super::lease_guard::LeaseGuard;
use super::request::Request;
use super::resource::Resource;
use super::server::Server;
use http::Method;
use oarlock_contract::reconcile::Key;
use serde_json::{Value, json};
use std::time::{Duration, Instant};

/// Tells whether a Lease is held, by watching it over time.
pub struct LeaseObserver {
    server: Server,
    key: Key,
    unchanged_since: Option<(Value, Instant)>,
}

fn leases() -> Resource {
    Resource::namespaced("coordination.k8s.io/v1", "leases", "Lease")
}

impl LeaseObserver {
    pub fn new(server: Server, key: Key) -> Self {
        Self {
            server,
            key,
            unchanged_since: None,
        }
    }

    /// The Lease, or null if there is none, and whether it is free.
    pub async fn look(&mut self) -> Result<(Value, bool), Error> {
        let lease = match self.server.get(&leases(), &self.key).await {
            Err(Error::NotFound(_)) => Value::Null,
            lease => lease?,
        };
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
    identity: String,
    duration: Duration,
}

impl Election {
    /// Closes the guard until the Lease is won.
    pub fn new(server: Server, lease_guard: LeaseGuard, key: Key, duration: Duration) -> Self {
        lease_guard.open_until(Instant::now());
        let unique =
            std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id());
        Self {
            observer: LeaseObserver::new(server, key),
            lease_guard,
            identity: format!("{}_{unique:016x}", super::host_name::host_name()),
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
            tokio::time::sleep((self.duration / 15).min(Duration::from_secs(2))).await;
        }
    }

    /// Renews the Lease, and returns when it is lost.
    pub async fn hold(&mut self) {
        while self.lease_guard.check().is_ok() {
            tokio::time::sleep(self.duration / 8).await;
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

    /// Lets a standby take over at once.
    pub async fn resign(&mut self) {
        self.lease_guard.open_until(Instant::now());
        let patience = self.duration / 3;
        let release = async {
            let (mut lease, _) = self.observer.look().await?;
            if lease["spec"]["holderIdentity"] != self.identity {
                return Ok(());
            }
            lease["spec"]["holderIdentity"] = "".into();
            self.write(&lease).await
        };
        let released = tokio::time::timeout(patience, release).await;
        if !matches!(released, Ok(Ok(()))) {
            tracing::warn!("cannot release the Lease, so a standby will wait for it to expire");
        }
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
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let lease_guard = LeaseGuard::default();
        let server = Server::new(
            kube::Config::new(url.parse().unwrap()),
            lease_guard.clone(),
            Default::default(),
        )
        .unwrap();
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
