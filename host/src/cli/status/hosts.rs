//! Tells from their Leases whether the hosts that run some Plugins are alive.

use crate::cli::live::Snapshot;
use crate::cluster::{Cluster, Error, leases};
use futures::future::join_all;
use jiff::Timestamp;
use oarlock_contract::reconcile::Key;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::time::Duration;

/// A live host renews its Lease at least three times in the Lease's duration. This is enough for
/// the default one.
const LONGEST_SECOND_LOOK: Duration = Duration::from_secs(5);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Host {
    /// NAMESPACE/NAME.
    pub lease: String,
    /// Unset if the Lease cannot be read.
    pub alive: Option<bool>,
    /// How that is known.
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct LeaseSpec {
    holder_identity: String,
    renew_time: Timestamp,
    lease_duration_seconds: u64,
}

pub async fn look_for(cluster: &Cluster, plugins: &[Snapshot]) -> Vec<Host> {
    let leases = BTreeSet::from_iter(plugins.iter().filter_map(|plugin| plugin.status.lease()));
    let look = async |lease: &str| {
        let (alive, message) = match judge(cluster, lease).await {
            Ok((is_alive, message)) => (Some(is_alive), message),
            Err(Error::NotFound(_)) => (
                None,
                "there is no such Lease: see whether the host may create it".into(),
            ),
            Err(Error::Forbidden(_)) => (None, "you may not read its Lease".into()),
            Err(error) => (None, error.to_string()),
        };
        Host {
            lease: lease.to_owned(),
            alive,
            message,
        }
    };
    join_all(leases.into_iter().map(look)).await
}

async fn judge(cluster: &Cluster, lease: &str) -> Result<(bool, String), Error> {
    let first = read(cluster, lease).await?;
    if first.holder_identity.is_empty() {
        return Ok((false, "the last one has stopped".into()));
    }
    // An identity ends with a random part.
    let identity = first.holder_identity.as_str();
    let holder = identity.rsplit_once('_').map_or(identity, |(name, _)| name);
    let duration = Duration::from_secs(first.lease_duration_seconds);
    let age = Timestamp::now().duration_since(first.renew_time);
    if age.unsigned_abs() <= duration {
        let age = super::text::age(age.as_secs());
        return Ok((true, format!("{holder} renewed its Lease {age} ago")));
    }

    // It may be this machine's clock that is wrong.
    tokio::time::sleep((duration / 3).min(LONGEST_SECOND_LOOK)).await;
    if read(cluster, lease).await?.renew_time != first.renew_time {
        return Ok((true, "its Lease has just been renewed".into()));
    }
    let age = super::text::age(age.as_secs());
    Ok((false, format!("{holder} has been silent for {age}")))
}

async fn read(cluster: &Cluster, lease: &str) -> Result<LeaseSpec, Error> {
    let (namespace, name) = lease.split_once('/').unwrap_or_default();
    let key = Key::new(Some(namespace), name);
    let lease = cluster.server.get(&leases(), &key).await?;
    Ok(LeaseSpec::deserialize(&lease["spec"])?)
}
