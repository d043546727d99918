//! Makes an invocation wait until wasmtime's pool has a slot for it.
//!
//! A slot is address space, so there can be many. A plugin's first few invocations take *ordinary*
//! slots, of which there are enough for 192 plugins whose every invocation hangs. Its further ones
//! take *extra* slots, so a plugin with a high concurrency costs the others none of theirs.

use crate::group::{Duty, SchedulingGroup};
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How many plugins can have all of their ordinary slots for one duty at once.
const PLUGINS: u32 = 192;
pub const SLOTS: u32 =
    Duty::Controlling.all_slots() + Duty::Rendering.all_slots() + Duty::Answering.all_slots();

/// Renderers and webhooks wait for no network, so they gain little from many slots.
impl Duty {
    /// For each plugin.
    pub(crate) const fn ordinary_slots(self) -> u32 {
        match self {
            Self::Controlling => 4,
            Self::Rendering | Self::Answering => 1,
        }
    }

    const fn extra_slots(self) -> u32 {
        match self {
            Self::Controlling => 256,
            Self::Rendering | Self::Answering => 32,
        }
    }

    const fn all_slots(self) -> u32 {
        PLUGINS * self.ordinary_slots() + self.extra_slots()
    }
}

pub struct Slots {
    controllers: Pool,
    renderers: Pool,
    webhooks: Pool,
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
    fn new(duty: Duty) -> Self {
        Self {
            ordinary: Semaphore::new((PLUGINS * duty.ordinary_slots()) as usize).into(),
            extra: Semaphore::new(duty.extra_slots() as usize).into(),
        }
    }
}

impl Slots {
    pub fn new() -> Self {
        Self {
            controllers: Pool::new(Duty::Controlling),
            renderers: Pool::new(Duty::Rendering),
            webhooks: Pool::new(Duty::Answering),
        }
    }

    pub async fn take(&self, group: &SchedulingGroup) -> Slot {
        let pool = match group.duty {
            Duty::Controlling => &self.controllers,
            Duty::Rendering => &self.renderers,
            Duty::Answering => &self.webhooks,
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

    fn take_all(slots: &Slots, duty: Duty) -> Vec<Slot> {
        let group = SchedulingGroup::of(duty);
        std::iter::from_fn(|| slots.take(&group).now_or_never()).collect()
    }

    #[test]
    fn plugins_that_take_all_they_can_leave_the_next_its_ordinary_slots() {
        let slots = Slots::new();
        let mut held = Vec::new();
        for (duty, ordinary) in [
            (Duty::Controlling, 4),
            (Duty::Rendering, 1),
            (Duty::Answering, 1),
        ] {
            held.extend(take_all(&slots, duty));
            for _ in 1..PLUGINS {
                let taken = take_all(&slots, duty);
                assert_eq!(taken.len(), ordinary);
                held.extend(taken);
            }
            assert!(take_all(&slots, duty).is_empty());
        }
        assert_eq!(held.len(), SLOTS as usize);
    }
}
