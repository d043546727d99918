//! An installation: the hosts that share one Lease, and run the Plugins that their selector picks.

use oarlock_api::Host;
use oarlock_contract::reconcile::Key;
use oarlock_contract::selector::Selector;
use std::collections::BTreeMap;

pub struct Installation {
    pub selector: Selector,
    /// Unset without an election.
    pub lease: Option<Key>,
    /// This one, as status names it.
    pub host: Host,
}

impl Installation {
    /// Its name in a Plugin's `status.holder`. A host with no Lease has none.
    pub fn name(&self) -> Option<String> {
        self.lease.as_ref().map(Key::to_string)
    }

    /// Whether it runs a Plugin with these labels.
    pub fn selects(&self, labels: &BTreeMap<String, String>) -> bool {
        self.selector
            .matches(|key| labels.get(key).map(String::as_str))
    }
}
