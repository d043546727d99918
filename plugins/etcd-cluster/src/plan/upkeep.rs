//! The steps that keep a cluster well: one member at a time, the leader last, and only while all
//! voters are healthy.

use super::Cluster;
use crate::progress::Recovery;
use crate::quantity::MIB;
use crate::revive;
use crate::state::{Claim, Database, Member, Pod};
use crate::step::{Step, Wait};
use crate::version::Version;
use oarlock_sdk::SignedDuration;

const DEFRAGMENTATION_GAP: SignedDuration = SignedDuration::from_hours(1);
/// It doubles with each attempt that does not end the alarm, up to 16 minutes.
const RECOVERY_GAP: SignedDuration = SignedDuration::from_secs(30);
const LEAST_WORTH_FREEING: i64 = 100 * MIB;

/// A voter's database, beside its quota.
struct Usage<'a> {
    member: &'a Member,
    database: Database,
    quota: i64,
    pod: &'a Pod,
    /// The size of its claim.
    volume: Option<i64>,
}

impl Usage<'_> {
    fn percent(&self, share: i64) -> i64 {
        self.quota / 100 * share
    }

    fn has_room(&self) -> bool {
        self.database.size <= self.percent(90)
    }

    fn could_have_room(&self) -> bool {
        self.database.size_in_use <= self.percent(90)
    }

    /// It takes a second copy, and a pod that is killed for that may take its data along.
    fn risks_data(&self) -> bool {
        self.pod.is_in_limited_memory || (self.pod.is_inherited && !self.pod.has_claim)
    }

    /// Whether a defragmentation is safe enough for a cluster that is well.
    fn is_safe(&self) -> bool {
        let both_copies = self.database.size.saturating_add(self.database.size_in_use);
        let version = self.pod.running_version.as_ref();
        !self.risks_data()
            && version.is_some_and(Version::defragments_safely)
            && self
                .volume
                .is_none_or(|volume| both_copies <= volume / 4 * 3)
    }

    /// Without two others to serve meanwhile, it is only worth averting an alarm.
    fn is_worth_defragmenting(&self, voters: usize) -> bool {
        let Database {
            size, size_in_use, ..
        } = self.database;
        let free = size.saturating_sub(size_in_use);
        let averts_alarm = size >= self.percent(80) && free >= self.percent(10);
        let is_mostly_free = free >= size / 2 && free >= LEAST_WORTH_FREEING.min(self.percent(25));
        size_in_use > 0 && (averts_alarm || (is_mostly_free && voters >= 3))
    }
}

impl Cluster<'_> {
    /// For a cluster that has its size and its version, and whose voters are healthy.
    pub(super) fn upkeep(&self) -> Option<Step> {
        let rotation = self.goal.is_ca_due.then_some(Step::RotateCa);
        let steps = [self.restart().or(rotation), self.grow_claim()];
        revive::any_of(steps.into_iter().flatten().collect(), self.now)
    }

    /// These keep etcd writing, so they wait for no other change. Each is limited in how often it
    /// is tried.
    pub(super) fn make_room(&self) -> Option<Step> {
        let is_well = |member| self.observed.is_healthy(member) && !self.awaits_restart(member);
        if !self.voters().all(is_well) {
            return None;
        }
        let usages = self.usages()?;
        if self.observed.alarms.is_empty() {
            self.defragment(&usages)
        } else if self.observed.alarms.iter().eq(["NOSPACE"]) {
            self.recover(&usages)
        } else {
            None
        }
    }

    /// Ends the alarm NOSPACE, if compaction and defragmentation free enough.
    ///
    /// Each attempt defragments every voter, since etcd's count of the bytes in use lags behind a
    /// compaction. Another follows only when there is new hope, such as after a deletion.
    fn recover(&self, usages: &[Usage]) -> Option<Step> {
        let Some(recovery) = &self.memory.upkeep.recovery else {
            return Some(self.reclaim(usages));
        };
        let is_left = |usage: &&Usage| {
            !usage.risks_data() && !recovery.defragmented.contains(&usage.member.name)
        };
        let left = usages.iter().filter(is_left).map(|usage| usage.member);
        if let Some(step) = self.in_turn(left, Step::Defragment) {
            return Some(step);
        }
        if usages.iter().all(Usage::has_room) && !recovery.has_failed_to_disarm {
            return Some(Step::Disarm);
        }
        self.has_new_hope(recovery, usages)
            .then(|| self.reclaim(usages))
    }

    fn has_new_hope(&self, recovery: &Recovery, usages: &[Usage]) -> bool {
        let has_changed = Some(self.observed.revision()) != recovery.revision
            || usages.iter().all(Usage::could_have_room);
        let gap = RECOVERY_GAP * (1 << recovery.earlier.min(5));
        has_changed && self.now.duration_since(recovery.last_step) >= gap
    }

    /// History is kept if the spec says so, if plenty is free without it, or if its space could not
    /// be given back.
    fn reclaim(&self, usages: &[Usage]) -> Step {
        let is_half_free = |usage: &Usage| usage.database.size_in_use <= usage.percent(50);
        let keeps_history =
            self.goal.keeps_history || usages.iter().any(|usage| usage.pod.keeps_history);
        Step::Reclaim {
            revision: self.observed.revision(),
            drops_history: !keeps_history
                && !usages.iter().any(Usage::risks_data)
                && !usages.iter().all(is_half_free),
        }
    }

    /// Unset unless every voter's is known, and status can remember what is done about it.
    fn usages(&self) -> Option<Vec<Usage<'_>>> {
        let mut usages = Vec::new();
        for member in self.voters() {
            let pod = self.observed.pod(&member.name)?;
            usages.push(Usage {
                member,
                database: pod.database?,
                quota: pod.quota?,
                pod,
                volume: self.observed.claim(&member.name).and_then(Claim::size),
            });
        }
        self.memory.has_current_crd.then_some(usages)
    }

    fn restart(&self) -> Option<Step> {
        let outdated = self.voters().filter(|member| self.is_outdated(member));
        let step = self.in_turn(outdated, Step::Restart)?;
        Some(self.awaiting_readiness().unwrap_or(step))
    }

    fn defragment(&self, usages: &[Usage]) -> Option<Step> {
        let has_rested = |usage: &&Usage| {
            let last = self.memory.upkeep.defragmented.get(&usage.member.name);
            last.is_none_or(|last| self.now.duration_since(*last) >= DEFRAGMENTATION_GAP)
        };
        let due = usages
            .iter()
            .filter(|usage| usage.is_worth_defragmenting(usages.len()) && usage.is_safe())
            .filter(has_rested)
            .map(|usage| usage.member);
        let step = self.in_turn(due, Step::Defragment)?;
        self.awaiting_readiness().is_none().then_some(step)
    }

    fn grow_claim(&self) -> Option<Step> {
        let wanted = self.goal.claim_size?;
        let claim_of = |member: &Member| {
            let claim = self.observed.claim(&member.name);
            claim.filter(|claim| claim.is_bound && !claim.is_terminating)
        };
        let is_small = |claim: &Claim| {
            let size = claim.requested.max(claim.capacity);
            size.is_some_and(|size| size < wanted)
        };
        let small = self
            .voters()
            .filter(|member| claim_of(member).is_some_and(is_small));
        let next = small.min_by_key(|member| self.is_leader(member))?;
        let mut claims = self.voters().filter_map(claim_of);
        Some(match claims.find(|claim| claim.is_growing(Some(wanted))) {
            Some(claim) => Step::Wait(Wait::Volume(claim.name.clone())),
            None => Step::GrowClaim(next.name.clone()),
        })
    }

    /// The step for the first of these members.
    fn in_turn<'m>(
        &self,
        members: impl Iterator<Item = &'m Member>,
        step: fn(String) -> Step,
    ) -> Option<Step> {
        let first = members.min_by_key(|member| self.is_leader(member))?;
        Some(self.sparing_the_leader(first, step(first.name.clone())))
    }

    /// A member that has just returned serves before the clients' Service knows of it.
    fn awaiting_readiness(&self) -> Option<Step> {
        let is_ready = |name: &str| self.observed.pod(name).is_some_and(|pod| pod.is_ready);
        let unready = self.voters().find(|member| !is_ready(&member.name))?;
        Some(Step::Wait(Wait::Member(unready.name.clone())))
    }
}
