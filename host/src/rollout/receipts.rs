//! Proof that a TenantPlugin has itself fetched a module, from a source that it may use.
//!
//! A pinned module is looked up by its digest, among those of all plugins. For a Plugin that is
//! safe, since only the host writes its status. But whoever owns a namespace may be able to write a
//! status there, with the digest of another tenant's module or of one that nobody signed. So a
//! tenant's module is taken from the host's cache only with a *receipt*, which the host notes when
//! it has fetched and verified the module. A receipt outlasts the host as a *seal* on the module's
//! copy: a MAC of it under the host's key.

use oarlock_api::Module;
use oarlock_policy::Ceiling;
use parking_lot::Mutex;
use serde_json::json;
use std::collections::VecDeque;

/// More than a status can name. To forget one costs only a fetch.
const MOST_RECEIPTS: usize = 32;

/// The digest of all that a fetch depended on.
#[derive(Clone, PartialEq)]
pub struct Receipt(String);

/// Those of one TenantPlugin on this host.
pub struct Receipts {
    uid: String,
    latest: Mutex<VecDeque<Receipt>>,
}

impl Receipt {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Receipts {
    pub fn new(uid: &str) -> Self {
        Self {
            uid: uid.to_owned(),
            latest: Mutex::default(),
        }
    }

    /// The one that a pinned module needs under this ceiling.
    pub fn needed_for(&self, module: &Module, ceiling: &Ceiling) -> Receipt {
        let facts = json!([self.uid, module, ceiling.spec.modules.signers]);
        Receipt(oarlock_sandbox::digest(facts.to_string().as_bytes()))
    }

    pub fn has(&self, receipt: &Receipt) -> bool {
        self.latest.lock().contains(receipt)
    }

    pub fn note(&self, receipt: Receipt) {
        let mut latest = self.latest.lock();
        latest.retain(|other| *other != receipt);
        latest.push_front(receipt);
        latest.truncate(MOST_RECEIPTS);
    }
}
