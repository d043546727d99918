//! The plugins that this host runs now, as opposed to those for which it stands by.

use crate::plugin::PluginState;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Its clones share one set.
#[derive(Clone, Default)]
pub struct RunningPlugins(Arc<Mutex<BTreeMap<String, Arc<PluginState>>>>);

impl RunningPlugins {
    pub fn insert(&self, plugin: Arc<PluginState>) {
        self.0.lock().insert(plugin.name.clone(), plugin);
    }

    pub fn remove(&self, name: &str) {
        self.0.lock().remove(name);
    }

    pub fn list(&self) -> Vec<Arc<PluginState>> {
        self.0.lock().values().cloned().collect()
    }
}
