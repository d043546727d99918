//! A Lease that only shows that a host is alive, for one that takes part in no election.

use super::error::Error;
use super::host_name::host_name;
use super::lease::leases;
use super::request::Request;
use super::server::Server;
use http::Method;
use oarlock_contract::reconcile::Key;
use serde_json::json;
use std::time::Duration;

const DURATION: Duration = Duration::from_secs(15);
const PERIOD: Duration = Duration::from_secs(4);
/// For a host that lacks the permission, which it does not need for its work.
const PERIOD_WHEN_REFUSED: Duration = Duration::from_secs(300);
const STOP_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Heartbeat {
    pub server: Server,
    pub lease: Key,
}

impl Heartbeat {
    /// Never returns.
    pub async fn run(self) {
        let mut was_refused = false;
        loop {
            let pause = match self.write(&host_name()).await {
                Err(error) if !error.is_unanswered() => {
                    if !std::mem::replace(&mut was_refused, true) {
                        tracing::info!(%error, "`oarlock status` cannot tell that this host is alive");
                    }
                    PERIOD_WHEN_REFUSED
                }
                _ => PERIOD,
            };
            tokio::time::sleep(pause).await;
        }
    }

    pub async fn stop(&self) {
        let _or_it_expires = tokio::time::timeout(STOP_PATIENCE, self.write("")).await;
    }

    async fn write(&self, holder: &str) -> Result<(), Error> {
        let resource = leases();
        let lease = json!({
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "metadata": {"name": self.lease.name},
            "spec": {
                "holderIdentity": holder,
                "renewTime": format!("{:.6}", jiff::Timestamp::now()),
                "leaseDurationSeconds": DURATION.as_secs(),
            },
        });
        let request = Request::new(Method::PATCH, resource.object_path(&self.lease, None)?)
            .query("fieldManager", "oarlock")
            .query("force", true)
            .body("application/apply-patch+yaml", lease.to_string());
        self.server.send(&request).await.map(drop)
    }
}
