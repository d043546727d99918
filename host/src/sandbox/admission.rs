//! Admits calls against the host's memory budget and the pool's slots.

use super::World;
use tokio::sync::{Semaphore, SemaphorePermit};

const CONTROLLER_SLOTS: u32 = 64;
/// A renderer runs while its caller holds a slot, so renderers have slots and memory of their own.
const RENDERER_SLOTS: u32 = 4;
pub const SLOTS: u32 = CONTROLLER_SLOTS + RENDERER_SLOTS;

pub struct Admission {
    controllers: Budget,
    renderers: Budget,
}

/// Counted in MiB. A call takes at least one slot's part, so the slots cannot run out first.
struct Budget {
    free: Semaphore,
    total: u32,
    least: u32,
}

fn mebibytes(bytes: u64) -> u32 {
    bytes.div_ceil(1 << 20).min(1 << 24) as u32
}

impl Budget {
    fn new(total: u32, slots: u32) -> Self {
        let total = total.max(1);
        Self { free: Semaphore::new(total as usize), total, least: total.div_ceil(slots) }
    }

    fn cost(&self, memory: u64) -> u32 {
        mebibytes(memory).max(self.least)
    }
}

impl Admission {
    pub fn new(memory: u64) -> Self {
        let total = mebibytes(memory);
        Self {
            controllers: Budget::new(total - total / 8, CONTROLLER_SLOTS),
            renderers: Budget::new(total / 8, RENDERER_SLOTS),
        }
    }

    /// Waits, in order of arrival. A call that is larger than the budget runs alone.
    pub async fn admit(&self, world: World, memory: u64) -> Option<SemaphorePermit<'_>> {
        let budget = if world == World::Renderer { &self.renderers } else { &self.controllers };
        budget.free.acquire_many(budget.cost(memory).min(budget.total)).await.ok()
    }

    /// No plugin gets more than half, so that one whose calls hang cannot stop the rest.
    pub fn share(&self, memory: u64) -> usize {
        (self.controllers.total / 2 / self.controllers.cost(memory)) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::FutureExt;

    #[test]
    fn full_controllers_leave_room_for_renderers() {
        let admission = Admission::new(2 << 30);
        let admit = |world, memory| admission.admit(world, memory).now_or_never().flatten();
        let held: Vec<_> = std::iter::from_fn(|| admit(World::Controller, 1)).collect();
        assert_eq!(held.len(), CONTROLLER_SLOTS as usize);
        assert!(admit(World::Renderer, 64 << 20).is_some());
        assert_eq!([1, 64 << 20, 1 << 30].map(|memory| admission.share(memory)), [32, 14, 0]);
    }
}
