//! What the TenantPlugins of one namespace have only once between them, so that having many takes
//! no more from other tenants than having one.

use oarlock_sandbox::Core;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

#[derive(Default)]
pub struct Share {
    /// Held while a module is compiled.
    pub compiler: tokio::sync::Mutex<()>,
    /// For calls that run long.
    pub core: Core,
}

/// By namespace.
#[derive(Default)]
pub struct Shares(Mutex<HashMap<String, Weak<Share>>>);

impl Shares {
    pub fn of(&self, namespace: &str) -> Arc<Share> {
        let mut shares = self.0.lock();
        shares.retain(|_, share| share.strong_count() > 0);
        let known = shares.get(namespace).and_then(Weak::upgrade);
        let share = known.unwrap_or_default();
        shares.insert(namespace.to_owned(), Arc::downgrade(&share));
        share
    }
}
