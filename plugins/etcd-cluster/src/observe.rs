//! Asks a cluster's members for their health, their version and the member list.

use crate::blocker::truncate;
use crate::resource::{CLIENT_PORT, EtcdCluster};
use crate::spec::Role;
use crate::state::{Database, Member, Membership, Memory, Observed, Phase, Pod};
use crate::{tls, version};
use oarlock_sdk::etcd;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::secrets::Tls;
use std::collections::BTreeSet;
use std::time::Duration;

/// Eight members that hang must fit into the default time limit of one reconcile.
const TIMEOUT: Duration = Duration::from_secs(3);
/// Reading it shows that a member has quorum. It need not exist.
pub const HEALTH_KEY: &str = "health";

/// Reaches one cluster's members.
pub struct Etcd<'a> {
    cluster: &'a EtcdCluster,
    tls: Tls,
    has_full_names: bool,
}

impl<'a> Etcd<'a> {
    pub fn of(cluster: &'a EtcdCluster) -> Result<Self> {
        Ok(Self {
            cluster,
            tls: tls::client(cluster)?,
            has_full_names: tls::has_full_names(cluster)?,
        })
    }

    pub fn member(&self, name: &str) -> etcd::Client {
        let host = self.cluster.host(name);
        let scheme = self.cluster.scheme(Role::Server);
        let domain = &self.cluster.spec.pod.cluster_domain;
        let tls = Tls {
            server_name: self.has_full_names.then(|| format!("{host}{domain}")),
            ..self.tls.clone()
        };
        etcd::Client::new(format!("{scheme}://{host}:{CLIENT_PORT}"))
            .tls(tls)
            .timeout(TIMEOUT)
    }

    /// Adds what each pod's member says.
    pub fn observe(&self, observed: &mut Observed, memory: &Memory) {
        let Observed {
            pods,
            membership,
            alarms,
            ..
        } = observed;
        for pod in pods {
            if !matches!(pod.phase, Phase::Running | Phase::Terminating) {
                continue;
            }
            let reported = membership
                .as_ref()
                .map(|membership| membership.cluster_id.clone());
            let expected = memory.cluster_id.clone().or(reported);
            if let Err(error) = ask(&self.member(&pod.name), expected, pod, membership, alarms) {
                pod.problem.get_or_insert_with(|| truncate(&advise(&error)));
            }
        }
    }
}

fn advise(error: &Error) -> String {
    let text = error.to_string();
    if text.contains("user name is empty") {
        return String::from(
            "etcd's authentication is on: turn it off, or give the client certificate's common \
             name the role root",
        );
    }
    text
}

/// Fills in what one member says. The first that serves also gives the member list.
fn ask(
    client: &etcd::Client,
    cluster_id: Option<String>,
    pod: &mut Pod,
    membership: &mut Option<Membership>,
    alarms: &mut BTreeSet<String>,
) -> Result<()> {
    let status = client.status()?;
    if cluster_id.is_some_and(|id| id != status.cluster_id) {
        return Err(Error::new(format!(
            "it belongs to another cluster, with the ID {}",
            status.cluster_id
        )));
    }
    alarms.extend(status.errors.iter().filter_map(|error| alarm(error)));
    let reported = version::parse(&status.version).map(|version| version.release());
    pod.running_version = match &pod.container {
        // Only the image's tag has the suffix.
        Some(container) if Some(container.version.release()) == reported => {
            Some(container.version.clone())
        }
        _ => reported,
    };
    pod.database = Some(Database {
        revision: status.revision,
        size: status.db_size,
        size_in_use: status.db_size_in_use,
    });
    pod.problem = None;
    let leader_id = status
        .leader_id
        .ok_or_else(|| Error::new("it knows no leader"))?;
    if status.is_learner {
        return Ok(());
    }
    match client.get(HEALTH_KEY) {
        // With authentication on, etcd checks the key only after it has reached the quorum.
        Err(error) if !error.is(reason::FORBIDDEN) => return Err(error),
        _ => pod.serves = true,
    }
    if membership.is_none() {
        let members = Vec::from_iter(client.members()?.into_iter().map(member));
        // Whatever is not on the list gets deleted, so it must be a list that this pod is on.
        if members.iter().all(|member| member.name != pod.name) {
            return Err(Error::new("it serves, but no member has its name"));
        }
        *membership = Some(Membership {
            cluster_id: status.cluster_id,
            leader_id,
            members,
        });
    }
    Ok(())
}

/// Reads the kind from a text such as `memberID:1 alarm:NOSPACE`.
fn alarm(error: &str) -> Option<String> {
    let (_, rest) = error.split_once("alarm:")?;
    rest.split_whitespace().next().map(str::to_owned)
}

/// etcd has no name for a member that has not started, so that one's name comes from its address.
fn member(member: etcd::Member) -> Member {
    let peer_url = member.peer_urls.into_iter().next().unwrap_or_default();
    let host = peer_url
        .split_once("://")
        .map_or(&*peer_url, |(_, host)| host);
    let has_started = !member.name.is_empty();
    let name = if has_started {
        member.name
    } else {
        host.split(['.', ':']).next().unwrap_or_default().to_owned()
    };
    Member {
        id: member.id,
        name,
        peer_url,
        is_learner: member.is_learner,
        has_started,
    }
}
