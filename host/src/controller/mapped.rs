//! Sorts the keys that `map` gives by whether they name a primary object.

use super::watched::Watched;
use oarlock_contract::reconcile::Key;
use std::sync::Arc;

/// Of a key's namespace and name together.
const LONGEST_KEY: usize = 768;

/// What a change leads to.
#[derive(Default)]
pub struct Mapped {
    pub present: Vec<Arc<Key>>,
    /// They name no cached object. Only a controller with `anyKey` has such.
    pub absent: Vec<Arc<Key>>,
}

impl Mapped {
    pub fn sort(keys: Vec<Key>, watched: &Watched) -> Self {
        let takes_any = watched.controller().any_key;
        let mut mapped = Self::default();
        let mut unfit = 0;
        for mut key in keys {
            if takes_any {
                key.namespace.take_if(|namespace| namespace.is_empty());
            }
            if watched.object(&key).is_some() {
                mapped.present.push(key.into());
            } else if !takes_any || watched.hides(&key) {
                continue;
            } else if is_fit(&key) {
                mapped.absent.push(key.into());
            } else {
                unfit += 1;
            }
        }
        if unfit > 0 {
            tracing::warn!(
                count = unfit,
                "map gave keys with more than {LONGEST_KEY} bytes or with control characters, so \
                 they are dropped"
            );
        }
        mapped
    }

    pub fn keys(&self) -> impl Iterator<Item = &Arc<Key>> {
        self.present.iter().chain(&self.absent)
    }
}

/// A key is kept in a queue, and shown in status.
fn is_fit(key: &Key) -> bool {
    let text = key.to_string();
    text.len() <= LONGEST_KEY && !text.contains(char::is_control)
}
