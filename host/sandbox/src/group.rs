//! What the invocations of one plugin share, so that their cost falls on that plugin.

use crate::memory::Demand;
use crate::slots::{ORDINARY_PER_CONTROLLER, ORDINARY_PER_RENDERER};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use tokio::sync::Semaphore;

/// Its clones are one group. The default is a controller's.
#[derive(Clone)]
pub struct SchedulingGroup {
    /// The plugin gets at most one core in the slow lane.
    pub(crate) core: Arc<Semaphore>,
    /// The processor time that its invocations have lately needed, in nanoseconds.
    pub(crate) recent_cpu: Arc<AtomicU64>,
    pub(crate) ordinary_slots: Arc<Semaphore>,
    pub(crate) demand: Arc<Demand>,
}

impl SchedulingGroup {
    pub fn for_renderer() -> Self {
        Self::with_slots(ORDINARY_PER_RENDERER)
    }

    fn with_slots(ordinary: u32) -> Self {
        Self {
            core: Arc::new(Semaphore::new(1)),
            recent_cpu: Arc::default(),
            ordinary_slots: Arc::new(Semaphore::new(ordinary as usize)),
            demand: Arc::default(),
        }
    }
}

impl Default for SchedulingGroup {
    fn default() -> Self {
        Self::with_slots(ORDINARY_PER_CONTROLLER)
    }
}
