//! A model of etcd and of the kubelet, as far as the choice of a step depends on them.

use crate::record::Record;
use crate::state::{self, Member, Membership, Observed, Phase, quorum};
use crate::step::PodSettings;
use crate::version::Version;
use fastrand::Rng;
use std::collections::BTreeSet;

/// No image with this patch number ever starts.
pub const BROKEN_PATCH: u64 = 99;

/// No pod with this template ever starts.
pub const BROKEN_TEMPLATE: &str = "broken";
pub const QUOTA: i64 = 1000;

/// A data directory: the minor release that its cluster had reached when it was last written.
pub type Data = Option<u64>;

pub struct Pod {
    pub name: String,
    pub phase: Phase,
    pub image: Version,
    pub process: Option<Version>,
    pub generation: u32,
    pub is_seed: bool,
    pub restores: bool,
    pub has_claim: bool,
    pub empty_dir: Data,
    /// Hung if it runs, and otherwise unable to start.
    pub is_stuck: bool,
    pub has_problem: bool,
    pub fails_to_restore: bool,
    /// From a change of its image until it runs that.
    pub is_down_by_us: bool,
    pub settings: PodSettings,
    /// It answers nothing meanwhile.
    pub is_defragmenting: bool,
}

pub struct Claim {
    pub name: String,
    pub is_terminating: bool,
    pub data: Data,
    pub record: Option<Record>,
    /// Whether the present EtcdCluster has marked it as its own.
    pub is_held: bool,
    pub requested: i64,
    pub capacity: i64,
}

impl Claim {
    pub fn new(name: &str, size: i64) -> Self {
        Self {
            name: name.into(),
            is_terminating: false,
            data: None,
            record: None,
            is_held: true,
            requested: size,
            capacity: size,
        }
    }
}

#[derive(Default)]
pub struct World {
    pub pods: Vec<Pod>,
    pub claims: Vec<Claim>,
    pub members: Vec<Member>,
    pub leader: String,
    pub cluster_id: u32,
    /// The oldest minor release among the members. It never falls.
    pub minor: u64,
    pub learner_lags: bool,
    pub revision: i64,
    /// A restored seed that has yet to start as a member, with the revision that it would start at.
    pub successor: Option<(String, i64)>,
    /// Whether such a seed has started while an old member ran.
    pub has_split: bool,
    pub has_history: bool,
    /// The members whose file has reached the quota.
    pub bloated: BTreeSet<String>,
    pub has_alarm: bool,
}

impl Pod {
    pub fn new(name: &str, image: &Version, settings: &PodSettings, has_claim: bool) -> Self {
        Self {
            name: name.into(),
            phase: Phase::Pending,
            image: image.clone(),
            process: None,
            generation: 0,
            is_seed: false,
            restores: false,
            has_claim,
            empty_dir: None,
            is_stuck: false,
            has_problem: false,
            fails_to_restore: false,
            is_down_by_us: false,
            settings: settings.clone(),
            is_defragmenting: false,
        }
    }

    pub fn is_alive(&self) -> bool {
        matches!(self.phase, Phase::Pending | Phase::Running)
    }

    fn answers(&self) -> bool {
        self.process.is_some() && !self.is_stuck && !self.is_defragmenting
    }
}

impl World {
    pub fn pod(&self, name: &str) -> Option<&Pod> {
        self.pods.iter().find(|pod| pod.name == name)
    }

    pub fn claim(&self, name: &str) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.name == name)
    }

    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    pub fn voters(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| !member.is_learner)
    }

    pub fn is_up(&self, name: &str) -> bool {
        self.pod(name).is_some_and(Pod::answers)
    }

    /// Up, and not about to stop or restart.
    pub fn stays_up(&self, name: &str) -> bool {
        self.pod(name).is_some_and(|pod| {
            pod.answers() && pod.is_alive() && pod.process.as_ref() == Some(&pod.image)
        })
    }

    /// Whether its data is somewhere that etcd can still run on.
    pub fn has_data(&self, name: &str) -> bool {
        let runs_on = |pod: &Pod| pod.phase == Phase::Running && self.data(pod).is_some();
        self.claim(name)
            .is_some_and(|claim| !claim.is_terminating && claim.data.is_some())
            || self
                .pod(name)
                .is_some_and(|pod| runs_on(pod) || self.waits_on_empty_dir(pod))
    }

    fn waits_on_empty_dir(&self, pod: &Pod) -> bool {
        pod.phase == Phase::Pending && !pod.restores && pod.empty_dir.is_some()
    }

    pub fn majority(&self, holds: impl Fn(&str) -> bool) -> bool {
        self.voters().filter(|member| holds(&member.name)).count() >= quorum(self.voters().count())
    }

    pub fn has_quorum(&self) -> bool {
        self.majority(|name| self.is_up(name))
    }

    fn data(&self, pod: &Pod) -> Data {
        if pod.has_claim {
            self.claim(&pod.name)?.data
        } else {
            pod.empty_dir
        }
    }

    fn write_data(&mut self, index: usize) {
        let pod = &mut self.pods[index];
        match self
            .claims
            .iter_mut()
            .find(|claim| pod.has_claim && claim.name == pod.name)
        {
            Some(claim) => claim.data = Some(self.minor),
            None => pod.empty_dir = Some(self.minor),
        }
    }

    pub fn add_member(&mut self, name: &str, is_learner: bool) {
        self.members.push(Member {
            id: format!("id-{name}"),
            name: name.into(),
            peer_url: String::new(),
            is_learner,
            has_started: !is_learner,
        });
        self.learner_lags = true;
    }

    /// A removed member exits.
    pub fn remove_member(&mut self, name: &str) {
        self.members.retain(|member| member.name != name);
        for pod in &mut self.pods {
            if pod.name == name {
                pod.process = None;
            }
        }
    }

    /// Lets each thing that is due happen, with a `chance` in 100.
    pub fn advance(&mut self, rng: &mut Rng, chance: u8) {
        self.pods
            .retain(|pod| pod.phase != Phase::Terminating || rng.u8(..100) >= chance);
        let is_protected = |name: &str| self.pods.iter().any(|pod| pod.name == name);
        self.claims.retain(|claim| {
            !claim.is_terminating || is_protected(&claim.name) || rng.u8(..100) >= chance
        });
        for claim in &mut self.claims {
            if claim.capacity < claim.requested && rng.u8(..100) < chance {
                claim.capacity = claim.requested;
            }
        }
        for index in 0..self.pods.len() {
            let pod = &mut self.pods[index];
            if pod.is_defragmenting && rng.u8(..100) < chance {
                pod.is_defragmenting = false;
            }
            if pod.is_alive() && !pod.is_stuck && rng.u8(..100) < chance {
                match &pod.process {
                    None => self.start(index),
                    Some(version) if *version != pod.image => pod.process = None,
                    Some(_) => {}
                }
            }
        }
        if self.has_quorum() {
            self.replicate(rng);
            self.learner_lags &= rng.u8(..100) >= chance;
        }
    }

    fn start(&mut self, index: usize) {
        let pod = &self.pods[index];
        let data = self.data(pod);
        let is_first_start = pod.phase == Phase::Pending;
        let cannot_mount = pod.has_claim
            && self
                .claim(&pod.name)
                .is_none_or(|claim| claim.is_terminating);
        let fails_to_restore = is_first_start && pod.restores && data.is_some();
        let is_blocked = (is_first_start && cannot_mount)
            || fails_to_restore
            || pod.image.patch == BROKEN_PATCH
            || pod.settings.template == BROKEN_TEMPLATE;
        if !is_blocked && let Some(minor) = data {
            self.succeed(index, minor);
        }
        let pod = &self.pods[index];
        let suits = |minor: u64| (minor..=minor + 1).contains(&pod.image.minor);
        let starts = !is_blocked
            && match (data, self.member(&pod.name)) {
                (None, _) if pod.is_seed => true,
                (_, None) => false,
                (None, Some(member)) => {
                    !member.has_started && self.has_quorum() && suits(self.minor)
                }
                (Some(minor), _) => suits(minor) && (!self.has_quorum() || suits(self.minor)),
            };
        let name = pod.name.clone();
        let image = pod.image.clone();
        if starts && data.is_none() {
            if pod.is_seed {
                self.members = vec![];
                self.cluster_id += 1;
                self.minor = image.minor;
                self.add_member(&name, false);
            }
            for member in &mut self.members {
                if member.name == name {
                    member.has_started = true;
                }
            }
            self.write_data(index);
        }
        let pod = &mut self.pods[index];
        pod.has_problem = !starts;
        pod.fails_to_restore = fails_to_restore;
        pod.phase = if is_blocked {
            pod.phase
        } else {
            Phase::Running
        };
        pod.process = if starts { Some(image) } else { None };
        pod.is_down_by_us &= !starts;
    }

    /// If this pod has a restored seed's data, the cluster that it holds takes over.
    fn succeed(&mut self, index: usize, minor: u64) {
        let name = self.pods[index].name.clone();
        let Some((_, revision)) = self.successor.take_if(|(seed, _)| *seed == name) else {
            return;
        };
        self.has_split |= self.pods.iter().any(|pod| pod.process.is_some());
        self.members.clear();
        self.add_member(&name, false);
        self.cluster_id += 1;
        self.minor = minor;
        self.revision = revision;
    }

    fn replicate(&mut self, rng: &mut Rng) {
        if !self
            .voters()
            .any(|member| member.name == self.leader && self.is_up(&member.name))
        {
            let candidates =
                Vec::from_iter(self.voters().filter(|member| self.is_up(&member.name)));
            self.leader = candidates[rng.usize(..candidates.len())].name.clone();
        }
        let running_minor = |member: &Member| {
            let process = self
                .pod(&member.name)
                .filter(|pod| pod.answers())
                .and_then(|pod| pod.process.as_ref());
            process.map_or(0, |version| version.minor)
        };
        let oldest = self.members.iter().map(running_minor).min().unwrap_or(0);
        self.minor = self.minor.max(oldest);
        for index in 0..self.pods.len() {
            if self.pods[index].answers() {
                self.write_data(index);
            }
        }
    }

    /// What `observe` would make of it.
    pub fn observed(&self, generation: u32) -> Observed {
        let has_quorum = self.has_quorum();
        let pods = Vec::from_iter(self.pods.iter().map(|pod| {
            let is_voter = self
                .member(&pod.name)
                .is_some_and(|member| !member.is_learner);
            let serves = has_quorum && pod.answers() && is_voter;
            state::Pod {
                name: pod.name.clone(),
                phase: pod.phase,
                version: Some(pod.image.clone()),
                running_version: pod.process.clone().filter(|_| pod.answers()),
                serves,
                is_ready: serves,
                has_claim: pod.has_claim,
                database: pod.answers().then(|| self.database(&pod.name)),
                quota: Some(QUOTA),
                template: Some(pod.settings.template.clone()),
                trust: pod.settings.trust.clone(),
                is_outdated: pod.generation != generation,
                fails_to_restore: pod.fails_to_restore,
                is_failing: pod.has_problem,
                problem: (pod.has_problem || pod.is_stuck).then(String::new),
                ..state::Pod::default()
            }
        }));
        let claim = |claim: &Claim| state::Claim {
            name: claim.name.clone(),
            is_terminating: claim.is_terminating,
            record: claim.record.clone(),
            is_bound: true,
            requested: Some(claim.requested),
            capacity: Some(claim.capacity),
            ..Default::default()
        };
        let membership = has_quorum.then(|| Membership {
            cluster_id: self.cluster_id.to_string(),
            leader_id: format!("id-{}", self.leader),
            members: self.members.clone(),
        });
        Observed {
            pods,
            claims: self.claims.iter().map(claim).collect(),
            membership,
            alarms: self
                .has_alarm
                .then(|| "NOSPACE".into())
                .into_iter()
                .collect(),
            ..Observed::default()
        }
    }

    fn database(&self, member: &str) -> state::Database {
        let size = |is_full| if is_full { QUOTA } else { QUOTA / 10 };
        let is_bloated = self.bloated.contains(member);
        state::Database {
            revision: self.revision,
            size: size(is_bloated),
            size_in_use: size(is_bloated && self.has_history),
        }
    }
}
