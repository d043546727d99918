//! Carries out one step.

use crate::config::Config;
use crate::observe::{Claim, Etcd, Pod};
use crate::plan::{Goal, Step};
use crate::pod::{self, Joining, Recipe};
use crate::resource::EtcdCluster;
use crate::state::{Member, Memory, Seen};
use oarlock_sdk::DeleteOptions;
use oarlock_sdk::etcd;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use semver::Version;
use serde_json::json;

pub const SUFFIX_LENGTH: usize = 10;
const TERMINATION_SECONDS: u32 = 5;

pub struct Performer<'a> {
    pub cluster: &'a EtcdCluster,
    pub goal: &'a Goal,
    pub seen: &'a Seen,
    pub etcd: &'a Result<Etcd<'a>>,
    pub cx: &'a Context<Config>,
}

impl Performer<'_> {
    pub fn perform(&self, step: &Step, memory: &mut Memory) -> Result<()> {
        match step {
            Step::NameSeed => memory.seed = Some(self.new_name()),
            Step::StartSeed(name) => {
                self.start(name, &self.goal.version, Joining::Seed)?;
                self.cx.event("New Member Added", format!("New member {name} added to cluster"));
            }
            Step::Start { name, version } => self.start(name, version, Joining::Existing(self.peers()))?,
            Step::DeletePod(name) => {
                let uid = self.seen.pod(name).map(|pod| &pod.uid);
                self.delete::<Pod>(name, uid, Some(TERMINATION_SECONDS))?;
            }
            Step::DeleteClaim(name) => {
                self.delete::<Claim>(name, self.seen.claim(name).map(|claim| &claim.uid), None)?
            }
            Step::AddLearner => {
                let name = self.new_name();
                if accepted(self.voter(None)?.add_learner([self.cluster.peer_url(&name)]))? {
                    self.cx.event("New Member Added", format!("New member {name} added to cluster"));
                }
            }
            Step::Promote(member) => {
                if accepted(self.voter(None)?.promote(&member.id))? {
                    self.cx.event("Member Promoted", format!("Member {} now votes", member.name));
                }
            }
            Step::Remove { member, is_dead } => self.remove(member, *is_dead)?,
            Step::MoveLeader { from, to } => _ = accepted(self.client(&from.name)?.move_leader(&to.id))?,
            Step::SetVersion(name) => self.set_version(name)?,
            Step::Wait(_) => {}
        }
        Ok(())
    }

    /// Otherwise a seed whose volume is wiped would come back as an empty cluster with the same ID.
    pub fn forbid_seeding(&self) -> Result<()> {
        for pod in self.seen.pods.iter().filter(|pod| pod.may_seed) {
            let patch = Patch::Merge(json!({"metadata": {"uid": pod.uid, "annotations": {pod::STATE: "existing"}}}));
            let patched = self.cx.api::<Pod>(self.cluster.namespace()).patch(&pod.name, &patch).found();
            patched.context(format_args!("cannot annotate the pod {}", pod.name))?;
        }
        Ok(())
    }

    fn new_name(&self) -> String {
        // With no vowels, it spells no word.
        const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz0123456789";
        let suffix =
            self.cx.random::<SUFFIX_LENGTH>().map(|byte| char::from(LETTERS[usize::from(byte) % LETTERS.len()]));
        format!("{}-{}", self.cluster.name(), String::from_iter(suffix))
    }

    /// Without quorum the claims stand in for the members. etcd ignores this list once it has data.
    fn peers(&self) -> Vec<(String, String)> {
        match self.seen.members() {
            [] => {
                self.seen.claims.iter().map(|claim| (claim.name.clone(), self.cluster.peer_url(&claim.name))).collect()
            }
            members => members.iter().map(|member| (member.name.clone(), member.peer_url.clone())).collect(),
        }
    }

    fn start(&self, name: &str, version: &Version, joining: Joining) -> Result<()> {
        let namespace = self.cluster.namespace();
        let wanted = self.cluster.spec.pod.persistent_volume_claim_spec.as_ref();
        let recipe = Recipe {
            cluster: self.cluster,
            config: self.cx.config(),
            name,
            version,
            joining,
            has_claim: wanted.is_some() || self.seen.has_volume(name),
        };
        let mut metadata = self.cluster.part(name, self.cx);
        metadata.annotations.insert(pod::GENERATION.into(), self.cluster.metadata.generation.unwrap_or(0).to_string());
        if let Some(spec) = wanted.filter(|_| self.seen.claim(name).is_none()) {
            let claim = json!({"metadata": metadata, "spec": spec});
            self.cx.api::<Claim>(namespace).create(&claim).context(format_args!("cannot create the claim {name}"))?;
        }
        let pod = self.cx.api::<Pod>(namespace).create(&recipe.pod(metadata));
        pod.map(drop).context(format_args!("cannot create the pod {name}"))
    }

    fn delete<T: Resource>(&self, name: &str, uid: Option<&String>, grace_period_seconds: Option<u32>) -> Result<()> {
        let options = DeleteOptions { uid: uid.cloned(), grace_period_seconds, ..DeleteOptions::default() };
        let deleted = self.cx.api::<T>(self.cluster.namespace()).delete_with(name, &options).found();
        deleted.map(drop).context(format_args!("cannot delete the {} {name}", T::KIND))
    }

    fn remove(&self, member: &Member, is_dead: bool) -> Result<()> {
        if is_dead {
            self.cx.event("Replacing Dead Member", format!("The dead member {} is being replaced", member.name));
        }
        if accepted(self.voter(Some(member))?.remove(&member.id).found())? {
            self.cx.event("Member Removed", format!("Existing member {} removed from the cluster", member.name));
        }
        Ok(())
    }

    fn set_version(&self, name: &str) -> Result<()> {
        let (pod, to) = (self.seen.pod(name), &self.goal.version);
        let patch = Patch::Strategic(json!({
            "metadata": {"uid": pod.map(|pod| &pod.uid), "annotations": {pod::VERSION: to}},
            "spec": {"containers": [{"name": "etcd", "image": pod::image(self.cluster, self.cx.config(), to)}]},
        }));
        let patched = self.cx.api::<Pod>(self.cluster.namespace()).patch(name, &patch);
        patched.context(format_args!("cannot change the image of {name}"))?;
        let from = pod.and_then(|pod| pod.version.as_ref()).map_or("an unknown version".into(), Version::to_string);
        self.cx.event("Member Upgraded", format!("Member {name} upgraded from {from} to {to}"));
        Ok(())
    }

    fn client(&self, member: &str) -> Result<etcd::Client> {
        Ok(self.etcd.as_ref().map_err(Error::clone)?.member(member))
    }

    /// A member that is being removed may stop before it has replied, so it is never the one asked.
    /// The leader is preferred, since a follower passes a promotion on without the caller's identity.
    fn voter(&self, except: Option<&Member>) -> Result<etcd::Client> {
        let suits = |member: &&Member| !member.is_learner && self.seen.is_healthy(member) && Some(*member) != except;
        let is_leader = |member: &&Member| self.seen.membership.as_ref().is_some_and(|it| it.leader_id == member.id);
        let voter = self.seen.members().iter().filter(suits).max_by_key(is_leader);
        self.client(&voter.ok_or_else(|| Error::new("no voter is healthy"))?.name)
    }
}

/// etcd puts off a change while a learner lags, and for seconds after a member has connected. A call that timed out may
/// also have worked. The next reconcile looks again in every case.
fn accepted<T>(result: Result<T>) -> Result<bool> {
    match result {
        Err(error) if error.is(reason::FAILED_PRECONDITION) || error.is(reason::UNAVAILABLE) => {
            oarlock_sdk::debug!("etcd put a change off: {error}");
            Ok(false)
        }
        result => result.map(|_| true).context("etcd refused a change of its members"),
    }
}
