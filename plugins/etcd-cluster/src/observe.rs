//! Reads a cluster's pods and claims, and asks its members.

use crate::config::Config;
use crate::pod::{FETCH_CONTAINER, GENERATION, RESTORE_CONTAINER, STATE, VERSION};
use crate::resource::{CLIENT_PORT, EtcdCluster, Role};
use crate::state::{self, Member, Membership, Memory, Phase, Seen};
use crate::{tls, version};
use oarlock_sdk::etcd;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::secrets::Tls;
use oarlock_sdk::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;
use std::time::Duration;

/// Eight members that hang must fit into the default time limit of one reconcile.
const PATIENCE: Duration = Duration::from_secs(3);
const SLOW_START: SignedDuration = SignedDuration::from_secs(30);
pub const HEALTH_KEY: &str = "health";
const LONGEST_PROBLEM: usize = 512;

#[derive(Deserialize)]
pub struct Pod {
    metadata: ObjectMeta,
    #[serde(default)]
    status: Value,
}
oarlock_sdk::resource!(Pod, "v1", "Pod", "pods");

#[derive(Deserialize)]
pub struct Claim {
    metadata: ObjectMeta,
}
oarlock_sdk::resource!(Claim, "v1", "PersistentVolumeClaim", "persistentvolumeclaims");

/// Reaches one cluster's members.
pub struct Etcd<'a> {
    cluster: &'a EtcdCluster,
    tls: Tls,
}

impl Etcd<'_> {
    pub fn member(&self, name: &str) -> etcd::Client {
        let endpoint = format!("{}://{}:{CLIENT_PORT}", self.cluster.scheme(Role::Server), self.cluster.host(name));
        etcd::Client::new(endpoint).tls(self.tls.clone()).timeout(PATIENCE)
    }
}

pub struct Observer<'a> {
    cluster: &'a EtcdCluster,
    seen: Seen,
}

impl<'a> Observer<'a> {
    pub fn new(cluster: &'a EtcdCluster, cx: &Context<Config>) -> Result<Self> {
        let mut seen = Seen::default();
        // The name is not put into a selector, since it may be too long for one.
        let is_labelled = |object: &ObjectMeta| object.label("etcd_cluster") == Some(cluster.name());
        let pods = cx.api::<Pod>(cluster.namespace()).labels(crate::resource::SELECTOR).list()?;
        let claims = cx.api::<Claim>(cluster.namespace()).labels(crate::resource::SELECTOR).list()?;
        let all = pods.iter().map(|pod| &pod.metadata).chain(claims.iter().map(|claim| &claim.metadata));
        seen.leftover = all.filter(|it| is_labelled(it) && !cluster.owns(it)).map(|it| it.name.clone()).next();
        seen.pods =
            pods.iter().filter(|pod| cluster.owns(&pod.metadata)).map(|pod| pod.summary(cluster, cx.now())).collect();
        seen.claims =
            claims.iter().filter(|claim| cluster.owns(&claim.metadata)).map(|claim| claim.summary(cluster)).collect();
        Ok(Self { cluster, seen })
    }

    pub fn names(&self) -> Vec<&str> {
        self.seen.pods.iter().map(|pod| &*pod.name).chain(self.seen.claims.iter().map(|claim| &*claim.name)).collect()
    }

    pub fn ask_etcd(mut self, memory: &Memory) -> (Seen, Result<Etcd<'a>>) {
        let etcd = tls::client(self.cluster).map(|tls| Etcd { cluster: self.cluster, tls });
        let Seen { pods, membership, .. } = &mut self.seen;
        for pod in pods.iter_mut().filter(|pod| matches!(pod.phase, Phase::Running | Phase::Terminating)) {
            let Ok(etcd) = &etcd else { break };
            let expected = memory.cluster_id.clone().or_else(|| Some(membership.as_ref()?.cluster_id.clone()));
            if let Err(error) = ask(&etcd.member(&pod.name), expected, pod, membership) {
                pod.problem.get_or_insert_with(|| clip(&advise(&error)));
            }
        }
        (self.seen, etcd)
    }
}

fn advise(error: &Error) -> String {
    match error.to_string() {
        text if text.contains("user name is empty") => {
            "etcd's authentication is on: turn it off, or give the client certificate's common name the role root"
                .into()
        }
        text => text,
    }
}

fn ask(
    client: &etcd::Client,
    cluster_id: Option<String>,
    pod: &mut state::Pod,
    membership: &mut Option<Membership>,
) -> Result<()> {
    let status = client.status()?;
    if cluster_id.is_some_and(|id| id != status.cluster_id) {
        return Err(Error::new(format!("it belongs to another cluster, with the ID {}", status.cluster_id)));
    }
    pod.running_version = version::parse(&status.version);
    pod.problem = None;
    let leader_id = status.leader_id.ok_or_else(|| Error::new("it knows no leader"))?;
    if status.is_learner {
        return Ok(());
    }
    match client.get(HEALTH_KEY) {
        // With authentication on, etcd checks the key only after it has reached the quorum.
        Err(error) if !error.is(reason::FORBIDDEN) => return Err(error),
        _ => pod.serves = true,
    }
    if membership.is_none() {
        let members = client.members()?.into_iter().map(member).collect();
        *membership = Some(Membership { cluster_id: status.cluster_id, leader_id, members });
    }
    Ok(())
}

/// etcd has no name for a member that has not started, so the name comes from its address.
fn member(member: etcd::Member) -> Member {
    let peer_url = member.peer_urls.into_iter().next().unwrap_or_default();
    let host = peer_url.split_once("://").map_or(&*peer_url, |(_, host)| host);
    let name = host.split(['.', ':']).next().unwrap_or_default().to_owned();
    Member { id: member.id, name, peer_url, is_learner: member.is_learner, has_started: !member.name.is_empty() }
}

impl Claim {
    fn summary(&self, cluster: &EtcdCluster) -> state::Claim {
        state::Claim {
            name: self.name().into(),
            uid: self.uid().into(),
            is_terminating: self.metadata.is_terminating(),
            is_outdated: generation_of(&self.metadata) != cluster.metadata.generation,
        }
    }
}

fn generation_of(object: &ObjectMeta) -> Option<i64> {
    object.annotation(GENERATION)?.parse().ok()
}

impl Pod {
    fn summary(&self, cluster: &EtcdCluster, now: Timestamp) -> state::Pod {
        let phase = match self.status["phase"].as_str() {
            _ if self.metadata.is_terminating() => Phase::Terminating,
            Some("Running") => Phase::Running,
            Some("Succeeded" | "Failed") => Phase::Finished,
            _ => Phase::Pending,
        };
        let generation = generation_of(&self.metadata);
        let restores =
            |container: &&Value| [FETCH_CONTAINER, RESTORE_CONTAINER].iter().any(|it| container["name"] == *it);
        state::Pod {
            name: self.name().into(),
            uid: self.uid().into(),
            phase,
            is_ready: self.condition("Ready").is_some_and(|ready| ready["status"] == "True"),
            version: self.metadata.annotation(VERSION).and_then(version::parse),
            running_version: None,
            serves: false,
            is_outdated: generation != cluster.metadata.generation,
            is_inherited: generation.is_none(),
            may_seed: self.metadata.annotation(STATE) == Some("new"),
            fails_to_restore: self.items("initContainerStatuses").filter(restores).any(|it| failure(it).is_some()),
            problem: self.problem().or_else(|| self.delay(now)).as_deref().map(clip),
        }
    }

    fn items(&self, list: &str) -> impl Iterator<Item = &Value> {
        self.status[list].as_array().into_iter().flatten()
    }

    fn condition(&self, kind: &str) -> Option<&Value> {
        self.items("conditions").find(|condition| condition["type"] == kind)
    }

    /// Waiting for a name or a volume is no failure to the kubelet, however long it takes.
    fn delay(&self, now: Timestamp) -> Option<String> {
        if self.status["phase"] != "Pending" || now.duration_since(self.metadata.creation_timestamp?) < SLOW_START {
            return None;
        }
        let running = self.items("initContainerStatuses").find(|it| it["state"]["running"].is_object());
        Some(match running.and_then(|container| container["name"].as_str()) {
            Some(name) => format!("{name} is still running: see its log"),
            None => "it is still pending: see its Events".into(),
        })
    }

    fn problem(&self) -> Option<String> {
        let unscheduled = self.condition("PodScheduled").filter(|condition| condition["status"] == "False");
        let mut containers = self.items("initContainerStatuses").chain(self.items("containerStatuses"));
        unscheduled
            .map(explain)
            .or_else(|| containers.find_map(failure))
            .or_else(|| (self.status["phase"] == "Failed").then(|| explain(&self.status)))
    }
}

/// Why a container is failing. Between two tries, its last exit says more than its wait does.
fn failure(container: &Value) -> Option<String> {
    let (state, last) = (&container["state"], &container["lastState"]["terminated"]);
    let failed = |exit: &&Value| exit["exitCode"].as_i64().is_some_and(|code| code != 0);
    let cause = match state["waiting"]["reason"].as_str() {
        Some("CrashLoopBackOff") => Some(last),
        Some("PodInitializing" | "ContainerCreating") => None,
        Some(_) => Some(&state["waiting"]),
        None => Some(&state["terminated"]).filter(failed),
    };
    Some(format!("{}: {}", container["name"].as_str()?, explain(cause?)))
}

/// The end of a log is where its error is.
fn explain(state: &Value) -> String {
    let message = state["message"].as_str().and_then(|text| text.trim().lines().last());
    message.or(state["reason"].as_str()).unwrap_or("it failed").to_owned()
}

fn clip(text: &str) -> String {
    text[..text.floor_char_boundary(LONGEST_PROBLEM)].to_owned()
}
