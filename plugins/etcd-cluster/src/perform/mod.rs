//! Carries out one step.

mod restore;
mod upkeep;

use crate::authority::Authority;
use crate::blocker::Blocker;
use crate::config::Config;
use crate::objects::{Claim, Pod};
use crate::observe::Etcd;
use crate::pod::{self, Joining, Peer, PodBuilder};
use crate::record::Record;
use crate::resource::{EtcdCluster, SUFFIX_LENGTH};
use crate::restore::resource::EtcdRestore;
use crate::state::{self, Member, Memory, Observed};
use crate::step::{Goal, Step};
use crate::version::Version;
use crate::{kube, retention, storage};
use oarlock_sdk::DeleteOptions;
use oarlock_sdk::etcd;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use serde_json::{Value, json};

/// All that a step needs.
pub struct Performer<'a> {
    pub cluster: &'a EtcdCluster,
    pub goal: &'a Goal,
    pub observed: &'a Observed,
    /// For a new member's claim.
    pub record: Option<&'a Record>,
    pub etcd: &'a Result<Etcd<'a>>,
    pub authority: Option<&'a Authority<'a>>,
    pub restores: &'a [EtcdRestore],
    pub cx: &'a Context<Config>,
}

impl Performer<'_> {
    pub fn perform(&self, step: &Step, memory: &mut Memory) -> Result<(), Blocker> {
        if matches!(step, Step::Wait(_)) {
            oarlock_sdk::debug!("{step}");
        } else {
            oarlock_sdk::info!("{step}");
        }
        let result = self.carry_out(step, memory);
        memory.note_step(
            step,
            result.is_ok(),
            self.observed,
            || self.new_name(),
            self.cx.now(),
        );
        result
    }

    fn carry_out(&self, step: &Step, memory: &mut Memory) -> Result<(), Blocker> {
        match step {
            Step::NameSeed => {
                let leftover = self.observed.claims.iter().find(|claim| claim.is_leftover);
                let name = match leftover {
                    Some(claim) => claim.name.clone(),
                    None => self.new_name(),
                };
                memory.seed = Some(name);
            }
            Step::StartSeed(name) => {
                let record = Record::of_seed(name, &self.cluster.spec);
                let has_claim = self.provide_storage(name, Some(&record), memory)?;
                self.start(name, &self.goal.version, Joining::Seed, has_claim)?;
                self.announce_member(name);
            }
            Step::Start { name, version } => {
                let has_claim = self.provide_storage(name, self.record, memory)?;
                self.start(name, version, Joining::Existing(self.peers()), has_claim)?;
            }
            Step::DeletePod(name) => self.delete_pod(self.observed.pod(name))?,
            Step::DeleteClaim(name) => self.delete_claim(self.observed.claim(name))?,
            Step::AddLearner => self.add_learner()?,
            Step::Promote(member) => self.promote(member)?,
            Step::Remove { member, is_dead } => {
                if *is_dead {
                    self.confirm_dead(member)?;
                }
                self.remove(member)?;
            }
            Step::MoveLeader { from, to } => {
                let leader = self.client(&from.name)?;
                accepted(leader.move_leader(&to.id))?;
            }
            Step::SetVersion { name, version } => self.set_version(name, version)?,
            Step::Restart(name) => self.restart(name)?,
            Step::GrowClaim(name) => self.grow_claim(name)?,
            Step::RotateCa => self.rotate_ca()?,
            Step::Reclaim {
                revision,
                drops_history: true,
            } => self.compact(*revision)?,
            Step::Defragment(name) => self.defragment(name)?,
            Step::Disarm => self.disarm()?,
            Step::Restore(step) => self.restore(step, memory)?,
            Step::Reclaim { .. } | Step::Wait(_) => {}
        }
        Ok(())
    }

    /// Otherwise a seed whose volume is wiped would come back as an empty cluster with the same ID.
    pub fn forbid_seeding(&self) -> Result<()> {
        for pod in self.observed.pods.iter().filter(|pod| pod.may_seed) {
            self.patch_pod(pod, json!({"annotations": {pod::STATE: "existing"}}))?;
        }
        Ok(())
    }

    fn new_name(&self) -> String {
        // With no vowels, it spells no word.
        const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz0123456789";
        let suffix = self
            .cx
            .random::<SUFFIX_LENGTH>()
            .map(|byte| char::from(LETTERS[usize::from(byte) % LETTERS.len()]));
        format!("{}-{}", self.cluster.name(), String::from_iter(suffix))
    }

    /// Without quorum the claims stand in for the members. etcd ignores this list once it has data.
    fn peers(&self) -> Vec<Peer> {
        match self.observed.members() {
            [] => self
                .observed
                .claims
                .iter()
                .map(|claim| Peer {
                    name: claim.name.clone(),
                    url: self.cluster.peer_url(&claim.name),
                })
                .collect(),
            members => members
                .iter()
                .map(|member| Peer {
                    name: member.name.clone(),
                    url: member.peer_url.clone(),
                })
                .collect(),
        }
    }

    /// Creates a member's claim if it needs one, and says whether it has one.
    fn provide_storage(
        &self,
        name: &str,
        record: Option<&Record>,
        memory: &Memory,
    ) -> Result<bool, Blocker> {
        if self.observed.claim(name).is_some() {
            return Ok(true);
        }
        let Some(spec) = storage::claim_spec(&self.cluster.spec, self.observed, memory, self.cx)?
        else {
            return Ok(false);
        };
        let mut metadata = self.metadata(name);
        retention::mark(self.cluster, &mut metadata, record)?;
        let api = self.cx.api::<Claim>(self.cluster.namespace());
        retention::create(self.cluster, metadata, |metadata| {
            api.create(&json!({"metadata": metadata, "spec": spec}))
        })
        .context(format_args!("cannot create the claim {name}"))?;
        Ok(true)
    }

    fn start(
        &self,
        name: &str,
        version: &Version,
        joining: Joining,
        has_claim: bool,
    ) -> Result<()> {
        let pods = self.cx.api::<Pod>(self.cluster.namespace());
        let builder = self.builder(name, version, joining, has_claim);
        self.create_pod(builder, |builder| {
            pods.create(&builder.pod(self.metadata(name))).map(drop)
        })
    }

    fn builder<'b>(
        &'b self,
        name: &'b str,
        version: &'b Version,
        joining: Joining,
        has_claim: bool,
    ) -> PodBuilder<'b> {
        PodBuilder {
            cluster: self.cluster,
            config: self.cx.config(),
            name,
            version,
            settings: &self.goal.pods,
            joining,
            has_claim,
            has_default_requests: true,
        }
    }

    fn create_pod(
        &self,
        mut builder: PodBuilder,
        send: impl Fn(&PodBuilder) -> Result<()>,
    ) -> Result<()> {
        let Err(first) = send(&builder) else {
            return Ok(());
        };
        let failed = format!("cannot create the pod {}", builder.name);
        if !is_refusal(&first) || self.cluster.spec.pod.has_resources() {
            return Err(first).context(failed);
        }

        // A LimitRange may refuse the default requests. It then has defaults of its own.
        builder.has_default_requests = false;
        match send(&builder) {
            Ok(()) => Ok(()),
            Err(second) if second == first => Err(second).context(failed),
            Err(second) => {
                Err(second).context(format_args!("{failed}: {first}; nor without requests"))
            }
        }
    }

    fn metadata(&self, name: &str) -> ObjectMeta {
        let mut metadata = self.cluster.child_metadata(name, self.cx);
        metadata.annotations.insert(
            pod::GENERATION.into(),
            self.cluster.metadata.generation.unwrap_or(0).to_string(),
        );
        metadata
    }

    /// An object that has lost its labels or its owner is out of sight, but its member may be well.
    fn confirm_gone<T: Resource>(&self, name: &str) -> Result<()> {
        let api = self
            .cx
            .api_of::<Value>(&Kind::of::<T>(), Some(self.cluster.namespace()));
        match api.live().get(name) {
            Err(error) if error.is(reason::NOT_FOUND) => Ok(()),
            Err(error) if !error.is(reason::DENIED) => {
                Err(error).context(format_args!("cannot look for {name}"))
            }
            _ => Err(Error::new(format!(
                "the {} {name} lacks this cluster's labels or has another owner, so its member is \
                 not replaced: mend that, or delete it",
                T::KIND
            ))),
        }
    }

    fn delete_pod(&self, pod: Option<&state::Pod>) -> Result<()> {
        let Some(pod) = pod else {
            return Ok(());
        };
        let options = kube::termination(&pod.uid, pod.is_stuck_terminating);
        kube::delete::<Pod>(self.cluster.namespace(), &pod.name, &options, self.cx)
    }

    fn delete_claim(&self, claim: Option<&state::Claim>) -> Result<()> {
        let Some(claim) = claim else {
            return Ok(());
        };
        let options = DeleteOptions {
            uid: claim.metadata.uid.clone(),
            ..DeleteOptions::default()
        };
        kube::delete::<Claim>(self.cluster.namespace(), &claim.name, &options, self.cx)
    }

    /// A merge patch that no later pod of the same name takes.
    fn patch_pod(&self, pod: &state::Pod, mut metadata: Value) -> Result<()> {
        metadata["uid"] = pod.uid.as_str().into();
        let patch = Patch::Merge(json!({"metadata": metadata}));
        let patched = self
            .cx
            .api::<Pod>(self.cluster.namespace())
            .patch(&pod.name, &patch);
        patched
            .found()
            .map(drop)
            .context(format_args!("cannot change the pod {}", pod.name))
    }

    fn add_learner(&self) -> Result<()> {
        let name = self.new_name();
        let voter = self.voter(None)?;
        if accepted(voter.add_learner([self.cluster.peer_url(&name)]))? {
            self.announce_member(&name);
        }
        Ok(())
    }

    fn announce_member(&self, name: &str) {
        let message = format!("New member {name} added to cluster");
        self.cx.event("New Member Added", message);
    }

    fn promote(&self, member: &Member) -> Result<()> {
        let voter = self.voter(None)?;
        if accepted(voter.promote(&member.id))? {
            let message = format!("Member {} now votes", member.name);
            self.cx.event("Member Promoted", message);
        }
        Ok(())
    }

    /// Checks that what the member seems to have lost is really gone, and announces its
    /// replacement.
    fn confirm_dead(&self, member: &Member) -> Result<()> {
        if self.observed.pod(&member.name).is_none() {
            self.confirm_gone::<Pod>(&member.name)?;
        }
        if self.observed.claim(&member.name).is_none() {
            self.confirm_gone::<Claim>(&member.name)?;
        }
        let message = format!("The dead member {} is being replaced", member.name);
        self.cx.event("Replacing Dead Member", message);
        Ok(())
    }

    fn remove(&self, member: &Member) -> Result<()> {
        let voter = self.voter(Some(member))?;
        if accepted(voter.remove(&member.id).found())? {
            self.cx.event(
                "Member Removed",
                format!("Existing member {} removed from the cluster", member.name),
            );
        }
        Ok(())
    }

    fn set_version(&self, name: &str, to: &Version) -> Result<()> {
        let pod = self
            .observed
            .pod(name)
            .ok_or_else(|| Error::new(format!("{name} has no pod")))?;
        let mut annotations = json!({pod::VERSION: to});
        if let Some(container) = &pod.container
            && !container.id.is_empty()
        {
            annotations[pod::REPLACED] = serde_json::to_string(container)?.into();
        }
        let image = pod::image(self.cluster, self.cx.config(), to);
        let patch = Patch::Strategic(json!({
            "metadata": {"uid": pod.uid, "annotations": annotations},
            "spec": {"containers": [{"name": "etcd", "image": image}]},
        }));
        let patched = self
            .cx
            .api::<Pod>(self.cluster.namespace())
            .patch(name, &patch);
        patched.context(format_args!("cannot change the image of {name}"))?;
        match &pod.version {
            Some(from) if from.release() > to.release() => {
                self.cx.event(
                    "Member Rolled Back",
                    format!("Member {name} goes back from {from} to {to}"),
                );
            }
            Some(from) => self.cx.event(
                "Member Upgraded",
                format!("Member {name} upgraded from {from} to {to}"),
            ),
            None => self
                .cx
                .event("Member Upgraded", format!("Member {name} upgraded to {to}")),
        }
        Ok(())
    }

    fn client(&self, member: &str) -> Result<etcd::Client> {
        match self.etcd {
            Ok(etcd) => Ok(etcd.member(member)),
            Err(error) => Err(error.clone()),
        }
    }

    /// A member that is being removed may stop before it has replied, so it is never the one asked.
    /// The leader is preferred, since a follower passes a promotion on without the caller's
    /// identity.
    fn voter(&self, except: Option<&Member>) -> Result<etcd::Client> {
        let suits = |member: &&Member| {
            !member.is_learner && self.observed.is_healthy(member) && Some(*member) != except
        };
        let is_leader = |member: &&Member| {
            self.observed
                .membership
                .as_ref()
                .is_some_and(|membership| membership.leader_id == member.id)
        };
        let voter = self
            .observed
            .members()
            .iter()
            .filter(suits)
            .max_by_key(is_leader);
        let voter = voter.ok_or_else(|| Error::new("no voter is healthy"))?;
        self.client(&voter.name)
    }
}

/// Whether the API server may take the object in another form.
fn is_refusal(error: &Error) -> bool {
    error.is(reason::FORBIDDEN) || error.is(reason::INVALID)
}

/// etcd puts off a change while a learner lags, and for seconds after a member has connected. A
/// request that timed out may also have worked. The next reconcile looks again in every case.
fn accepted<T>(result: Result<T>) -> Result<bool> {
    match result {
        Err(error) if error.is(reason::FAILED_PRECONDITION) || error.is(reason::UNAVAILABLE) => {
            oarlock_sdk::debug!("etcd put a change off: {error}");
            Ok(false)
        }
        Err(error) => Err(error).context("etcd refused a change of its members"),
        Ok(_) => Ok(true),
    }
}
