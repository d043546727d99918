//! The part of a schedule in which the EtcdCluster is deleted, and the next one has only the
//! claims' records.

use super::Schedule;
use crate::leftovers::Leftovers;
use crate::record::Record;
use crate::state::{Memory, Observed};
use crate::step::Step;

impl Schedule {
    /// The EtcdCluster is deleted with its pods and its status, and made again.
    pub(super) fn recreate(&mut self) {
        let world = &mut self.world;
        world.pods.clear();
        for claim in &mut world.claims {
            claim.is_held = false;
        }
        self.must_return = self.has_fresh_records
            && world
                .members
                .iter()
                .all(|member| world.has_data(&member.name));
        self.must_return &= self.status.restore.is_none();
        self.restores.lose_cluster();
        self.status = Memory::default();
        self.note(|schedule| {
            format!(
                "deleted and made again, must return: {}",
                schedule.must_return
            )
        });
    }

    /// As `Inventory::partition` and `crate::cluster::adopt` do.
    pub(super) fn look(&mut self, memory: &mut Memory) -> Observed {
        let mut observed = self.world.observed(self.generation);
        self.restores.show(&mut observed);
        let is_held = |name: &str| self.world.claim(name).is_some_and(|claim| claim.is_held);
        let (own, others) = observed
            .claims
            .into_iter()
            .partition(|claim| is_held(&claim.name) || memory.knows(claim));
        observed.claims = own;
        memory.note_objects(&observed);
        self.is_held_up_by_leftovers = false;
        if !self.spec.paused && !memory.has_held_data {
            let leftovers = Leftovers {
                pods: vec![],
                claims: others,
            };
            self.is_held_up_by_leftovers = leftovers
                .adopt(&self.spec, false, &mut observed, memory)
                .is_err();
            if memory.has_held_data {
                self.reached.insert("returns on its claims");
            }
        }
        observed
    }

    /// As `retention::ensure` does. Each write may fail.
    pub(super) fn write_records(&mut self, observed: &Observed, record: &Record) {
        self.has_fresh_records = observed.membership.is_some();
        for claim in self
            .world
            .claims
            .iter_mut()
            .filter(|claim| observed.has_volume(&claim.name))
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
