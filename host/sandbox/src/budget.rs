//! Makes an invocation wait until the host's memory budget and wasmtime's pool have room for it.

use crate::schedule::SchedulingGroup;
use crate::world::World;
use tokio::sync::{Semaphore, SemaphorePermit};

const CONTROLLER_SLOTS: u32 = 64;
/// A renderer runs while its caller holds a slot, so renderers have slots and memory of their own.
const RENDERER_SLOTS: u32 = 4;
pub const SLOTS: u32 = CONTROLLER_SLOTS + RENDERER_SLOTS;

pub struct MemoryBudget {
    controllers: Pool,
    renderers: Pool,
}

/// Counted in MiB. An invocation takes at least one slot's part, so the slots cannot run out first.
struct Pool {
    free: Semaphore,
    /// The half that invocations beyond each plugin's first may take. So a few plugins that hang
    /// cannot stop the rest.
    further: Semaphore,
    total: u32,
    least: u32,
}

fn mebibytes(bytes: u64) -> u32 {
    bytes.div_ceil(1 << 20).min(1 << 24) as u32
}

impl Pool {
    fn new(total: u32, slots: u32) -> Self {
        let total = total.max(1);
        let [free, further] =
            [total, total.div_ceil(2)].map(|permits| Semaphore::new(permits as usize));
        Self {
            free,
            further,
            total,
            least: total.div_ceil(slots),
        }
    }

    fn cost(&self, memory: u64) -> u32 {
        mebibytes(memory).max(self.least)
    }
}

impl MemoryBudget {
    pub fn new(memory: u64) -> Self {
        let total = mebibytes(memory);
        Self {
            controllers: Pool::new(total - total / 8, CONTROLLER_SLOTS),
            renderers: Pool::new(total / 8, RENDERER_SLOTS),
        }
    }

    /// Waits, in order of arrival. An invocation that is larger than the budget runs alone.
    pub async fn reserve<'a>(
        &'a self,
        world: World,
        memory: u64,
        group: &'a SchedulingGroup,
    ) -> Option<[SemaphorePermit<'a>; 2]> {
        let pool = if world == World::Renderer {
            &self.renderers
        } else {
            &self.controllers
        };
        let cost = pool.cost(memory).min(pool.total);
        let place = tokio::select! {
            biased;
            first = group.first_invocation.acquire() => first,
            further = pool.further.acquire_many(cost), if cost <= pool.total / 2 => further,
        };
        Some([place.ok()?, pool.free.acquire_many(cost).await.ok()?])
    }

    /// No plugin gets more than half, so that one whose invocations hang cannot stop the rest.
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
        let budget = MemoryBudget::new(2 << 30);
        let groups: Vec<SchedulingGroup> = (0..100).map(|_| SchedulingGroup::default()).collect();
        let reserve = |world, memory, group| {
            budget
                .reserve(world, memory, group)
                .now_or_never()
                .flatten()
        };
        let held: Vec<_> = groups
            .iter()
            .map_while(|group| reserve(World::Controller, 1, group))
            .collect();
        assert_eq!(held.len(), CONTROLLER_SLOTS as usize);
        let rendering: Vec<_> = groups[90..]
            .iter()
            .map_while(|group| reserve(World::Renderer, 1, group))
            .collect();
        assert_eq!(rendering.len(), RENDERER_SLOTS as usize);
        assert_eq!(
            [1, 64 << 20, 1 << 30].map(|memory| budget.share(memory)),
            [32, 14, 0]
        );
    }

    #[test]
    fn plugins_that_take_all_they_can_leave_room_for_others() {
        let budget = MemoryBudget::new(2 << 30);
        for (world, expected) in [
            (World::Controller, [15, 1, 1, 1]),
            (World::Renderer, [3, 1, 0, 0]),
        ] {
            let groups = [(); 4].map(|()| SchedulingGroup::default());
            let take_all = |group| {
                Vec::from_iter(std::iter::from_fn(|| {
                    budget.reserve(world, 64 << 20, group).now_or_never()
                }))
            };
            assert_eq!(
                groups.each_ref().map(take_all).map(|held| held.len()),
                expected
            );
        }
    }
}
