//! Makes an invocation wait until wasmtime's pool has a slot for it.
//!
//! A slot is address space, so there can be many. A plugin's first few invocations take *ordinary*
//! slots, of which there are enough for 192 plugins whose every invocation hangs. Its further ones
//! take *extra* slots, so a plugin with a high concurrency costs the others none of theirs.

use crate::group::SchedulingGroup;
use crate::world::World;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How many plugins of each world can have all of their ordinary slots at once.
const PLUGINS: u32 = 192;
pub const ORDINARY_PER_CONTROLLER: u32 = 4;
/// A renderer waits for no network, so it gains little from more.
pub const ORDINARY_PER_RENDERER: u32 = 1;
const EXTRA_FOR_CONTROLLERS: u32 = 256;
const EXTRA_FOR_RENDERERS: u32 = 32;
pub const SLOTS: u32 = PLUGINS * (ORDINARY_PER_CONTROLLER + ORDINARY_PER_RENDERER)
    + EXTRA_FOR_CONTROLLERS
    + EXTRA_FOR_RENDERERS;

/// A renderer runs while its caller holds a slot, so renderers have slots of their own.
pub struct Slots {
    controllers: Pool,
    renderers: Pool,
}

struct Pool {
    ordinary: Arc<Semaphore>,
    extra: Arc<Semaphore>,
}

/// It is free again when this is dropped.
pub struct Slot {
    _of_pool: OwnedSemaphorePermit,
    _of_plugin: Option<OwnedSemaphorePermit>,
}

impl Pool {
    fn new(ordinary_per_plugin: u32, extra: u32) -> Self {
        Self {
            ordinary: Semaphore::new((PLUGINS * ordinary_per_plugin) as usize).into(),
            extra: Semaphore::new(extra as usize).into(),
        }
    }
}

impl Slots {
    pub fn new() -> Self {
        Self {
            controllers: Pool::new(ORDINARY_PER_CONTROLLER, EXTRA_FOR_CONTROLLERS),
            renderers: Pool::new(ORDINARY_PER_RENDERER, EXTRA_FOR_RENDERERS),
        }
    }

    pub async fn take(&self, world: World, group: &SchedulingGroup) -> Slot {
        let pool = match world {
            World::Controller => &self.controllers,
            World::Renderer => &self.renderers,
        };
        let ordinary = async {
            let of_plugin = acquire(&group.ordinary_slots).await;
            Slot {
                _of_pool: acquire(&pool.ordinary).await,
                _of_plugin: Some(of_plugin),
            }
        };
        tokio::select! {
            biased;
            slot = ordinary => slot,
            extra = acquire(&pool.extra) => Slot { _of_pool: extra, _of_plugin: None },
        }
    }
}

async fn acquire(semaphore: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    let permit = semaphore.clone().acquire_owned().await;
    permit.expect("nothing closes these semaphores")
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::FutureExt;

    fn take_all(slots: &Slots, world: World) -> Vec<Slot> {
        let group = match world {
            World::Controller => SchedulingGroup::default(),
            World::Renderer => SchedulingGroup::for_renderer(),
        };
        std::iter::from_fn(|| slots.take(world, &group).now_or_never()).collect()
    }

    #[test]
    fn plugins_that_take_all_they_can_leave_the_next_its_ordinary_slots() {
        let slots = Slots::new();
        let mut held = Vec::new();
        for (world, ordinary) in [(World::Controller, 4), (World::Renderer, 1)] {
            held.extend(take_all(&slots, world));
            for _ in 1..PLUGINS {
                let taken = take_all(&slots, world);
                assert_eq!(taken.len(), ordinary);
                held.extend(taken);
            }
            assert!(take_all(&slots, world).is_empty());
        }
        assert_eq!(held.len(), SLOTS as usize);
    }
}
