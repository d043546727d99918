//! The plugins that this host runs now, as opposed to those for which it stands by.

use crate::plugin::PluginState;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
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

/// The Plugins that are this host's to run, and that it has not been able to claim yet.
#[derive(Clone, Default)]
pub struct UnclaimedPlugins(Arc<Mutex<BTreeSet<String>>>);

/// The Plugin is listed until this is dropped.
pub struct Unclaimed<'a> {
    all: &'a UnclaimedPlugins,
    name: &'a str,
}

impl UnclaimedPlugins {
    pub fn insert<'a>(&'a self, name: &'a str) -> Unclaimed<'a> {
        self.0.lock().insert(name.to_owned());
        Unclaimed { all: self, name }
    }

    pub fn list(&self) -> BTreeSet<String> {
        self.0.lock().clone()
    }
}

impl Drop for Unclaimed<'_> {
    fn drop(&mut self) {
        self.all.0.lock().remove(self.name);
    }
}
