//! The part of a schedule in which the EtcdCluster is deleted, and the next one has only the claims' records.

use super::Schedule;
use crate::leftovers::Leftovers;
use crate::plan::Step;
use crate::record::Record;
use crate::state::{Memory, Seen};

impl Schedule {
    /// The EtcdCluster is deleted with its pods and its status, and made again.
    pub(super) fn recreate(&mut self) {
        let world = &mut self.world;
        world.pods.clear();
        world
            .claims
            .iter_mut()
            .for_each(|claim| claim.is_held = false);
        self.must_return = self.has_fresh_records
            && world
                .members
                .iter()
                .all(|member| world.has_data(&member.name));
        self.status = Memory::default();
        self.note(|it| format!("deleted and made again, must return: {}", it.must_return));
    }

    /// As `Inventory::sort` and `crate::adopt` do.
    pub(super) fn look(&mut self, memory: &mut Memory) -> Seen {
        let mut seen = self.world.seen(self.generation);
        let is_held = |name: &str| self.world.claim(name).is_some_and(|claim| claim.is_held);
        let (own, others) = seen
            .claims
            .into_iter()
            .partition(|claim| is_held(&claim.name) || memory.knows(claim));
        seen.claims = own;
        memory.note_objects(&seen);
        self.is_held_up_by_leftovers = false;
        if !self.spec.paused && !memory.has_held_data {
            let leftovers = Leftovers {
                pods: vec![],
                claims: others,
            };
            self.is_held_up_by_leftovers = leftovers
                .adopt(&self.spec, false, &mut seen, memory)
                .is_err();
            if memory.has_held_data {
                self.reached.insert("returns on its claims");
            }
        }
        seen
    }

    /// As `retention::ensure` does. Each write may fail.
    pub(super) fn write_records(&mut self, seen: &Seen, record: &Record) {
        self.has_fresh_records = seen.membership.is_some();
        for claim in self
            .world
            .claims
            .iter_mut()
            .filter(|claim| seen.has_volume(&claim.name))
        {
            if self.rng.u8(..100) < self.unreliability {
                self.has_fresh_records = false;
                continue;
            }
            claim.is_held = true;
            if record.members.contains_key(&claim.name) {
                claim.record = Some(record.clone());
            }
        }
    }

    pub(super) fn mark_new_claim(&mut self, step: &Step, record: Option<Record>) {
        let Some(claim) = self
            .world
            .claims
            .iter_mut()
            .find(|claim| claim.record.is_none())
        else {
            return;
        };
        let is_seed = matches!(step, Step::StartSeed(_));
        claim.record = if is_seed {
            Some(Record::of_seed(&claim.name, &self.spec))
        } else {
            record
        };
    }
}
