//! What a plugin's loop tells those who judge it.

use oarlock_contract::reconcile::Key;
use std::sync::Arc;

/// How a reconcile ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Success,
    /// The plugin returned an error.
    Error(String),
    /// It returned an error that is not retried.
    PermanentError(String),
    /// It trapped or broke a limit.
    Fault(String),
    /// It failed in either way while a server was unavailable.
    Outage(String),
}

pub struct Report<'a> {
    pub revision: &'a str,
    pub key: &'a Key,
    pub ending: Ending,
    /// The last call that was denied.
    pub denial: Option<String>,
}

pub trait Observer: Send + Sync {
    /// These objects, or objects that they depend on, were changed by someone else.
    fn changed(&self, keys: &[Arc<Key>]);

    fn finished(&self, report: Report);

    fn map_faulted(&self, revision: &str, cause: String);
}
