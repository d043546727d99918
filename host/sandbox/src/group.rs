//! What the invocations of one plugin share, so that their cost falls on that plugin.

use crate::memory::Demand;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use tokio::sync::Semaphore;

/// What a group's invocations are for. A reconcile may wait for either of the other two, so each
/// has slots of its own.
#[derive(Clone, Copy)]
pub(crate) enum Duty {
    Controlling,
    Rendering,
    Answering,
}

/// The right to one core in the slow lane. Its clones are the same one.
#[derive(Clone)]
pub struct Core(pub(crate) Arc<Semaphore>);

impl Default for Core {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(1)))
    }
}

/// Its clones are one group. The default is a controller's.
#[derive(Clone)]
pub struct SchedulingGroup {
    pub(crate) duty: Duty,
    /// The plugin gets at most one core in the slow lane.
    pub(crate) core: Core,
    /// The processor time that its invocations have lately needed, in nanoseconds.
    pub(crate) recent_cpu: Arc<AtomicU64>,
    pub(crate) ordinary_slots: Arc<Semaphore>,
    pub(crate) demand: Arc<Demand>,
}

impl SchedulingGroup {
    pub fn for_renderer() -> Self {
        Self::of(Duty::Rendering)
    }

    pub fn for_webhook() -> Self {
        Self::of(Duty::Answering)
    }

    /// Gives up its own core for one that other groups have too, if one is given.
    pub fn sharing(self, core: Option<Core>) -> Self {
        Self {
            core: core.unwrap_or(self.core),
            ..self
        }
    }

    pub(crate) fn of(duty: Duty) -> Self {
        Self {
            duty,
            core: Core::default(),
            recent_cpu: Arc::default(),
            ordinary_slots: Arc::new(Semaphore::new(duty.ordinary_slots() as usize)),
            demand: Arc::default(),
        }
    }
}

impl Default for SchedulingGroup {
    fn default() -> Self {
        Self::of(Duty::Controlling)
    }
}
