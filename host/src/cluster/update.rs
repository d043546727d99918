//! A change in a watch, and what is worked out about it once for all who share that watch.

use super::object::{Object, Part};
use ahash::AHashMap;
use oarlock_contract::kube::values_at;
use serde_json::Value;
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

/// An object entered a watch, changed, or left it.
#[derive(Clone, Debug)]
pub struct Change {
    pub old: Option<Arc<Object>>,
    pub new: Option<Arc<Object>>,
}

impl Change {
    pub fn states(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.old.iter().chain(&self.new)
    }

    /// Both states, if they are of one object and not of two with the same name.
    pub fn edit(&self) -> Option<(&Arc<Object>, &Arc<Object>)> {
        let old = self.old.as_ref()?;
        let new = self.new.as_ref()?;
        (old.uid == new.uid).then_some((old, new))
    }
}

/// Each answer is worked out when it is first asked for.
pub struct Update {
    pub change: Change,
    /// It was found by a list, and so may stand for several writes.
    pub is_listed: bool,
    values: OnceCell<[Value; 2]>,
    differs_by_path: RefCell<AHashMap<String, bool>>,
    keeps_meta: OnceCell<bool>,
    sole_difference: OnceCell<Option<Part>>,
}

impl From<Change> for Update {
    fn from(change: Change) -> Self {
        Self {
            change,
            is_listed: false,
            values: OnceCell::new(),
            differs_by_path: RefCell::default(),
            keeps_meta: OnceCell::new(),
            sole_difference: OnceCell::new(),
        }
    }
}

impl Update {
    /// The old state and the new one. One that is absent is null.
    pub(super) fn values(&self) -> &[Value; 2] {
        let parse = |state: &Option<Arc<Object>>| state.as_deref().map(Object::value);
        let states = [&self.change.old, &self.change.new];
        self.values
            .get_or_init(|| states.map(|state| parse(state).unwrap_or_default()))
    }

    /// Frees the parsed states, which are several times as large as the objects.
    pub(super) fn forget_values(&mut self) {
        self.values.take();
    }

    /// Whether it is an edit that leaves the labels, owners and finalizers as they were.
    pub fn keeps_meta(&self) -> bool {
        let compare = || {
            self.change
                .edit()
                .is_some_and(|(old, new)| old.meta == new.meta)
        };
        *self.keeps_meta.get_or_init(compare)
    }

    /// What is all that differs, if that is one part.
    pub fn sole_difference(&self) -> Option<Part> {
        *self.sole_difference.get_or_init(|| {
            let (old, new) = self.change.edit()?;
            new.sole_difference(old)
        })
    }

    /// Whether the states differ at a JSON pointer, in which `*` stands for each item of an array.
    pub fn differs_at(&self, path: &str) -> bool {
        if let Some(known) = self.differs_by_path.borrow().get(path) {
            return *known;
        }
        let differs = self.compare_at(path);
        self.differs_by_path
            .borrow_mut()
            .insert(path.to_owned(), differs);
        differs
    }

    fn compare_at(&self, path: &str) -> bool {
        let Some((old, new)) = self.change.edit() else {
            return true;
        };
        if let (Some(old), Some(new)) = (&old.hidden, &new.hidden)
            && let Some(differs) = old.data_differs(new, path)
        {
            return differs;
        }
        let [old, new] = self.values();
        // One that cannot be parsed may differ anywhere.
        old.is_null() || new.is_null() || values_at(old, path) != values_at(new, path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Resource;
    use crate::cluster::object::fixture;
    use serde_json::json;

    fn update(old: Arc<Object>, new: Arc<Object>) -> Update {
        Update::from(Change {
            old: Some(old),
            new: Some(new),
        })
    }

    #[test]
    fn a_star_compares_each_item_in_its_place() {
        let before = json!([{"image": "a", "name": "x"}, {"name": "y"}]);
        for (after, differs) in [
            (json!([{"image": "a", "name": "other"}, {}]), false),
            (json!([{"image": "b"}, {}]), true),
            (json!([{}, {"image": "a"}]), true),
            (json!([{"image": "a"}, {}, {"image": "c"}]), true),
            (json!(null), true),
        ] {
            let update = update(
                fixture("a", 1, before.clone()),
                fixture("a", 2, after.clone()),
            );
            assert_eq!(update.differs_at("/spec/*/image"), differs, "{after}");
        }
    }

    #[test]
    fn a_secret_s_values_are_compared_though_none_is_kept() {
        let secret = |data: Value| {
            let json = json!({"metadata": {"name": "a"}, "data": data}).to_string();
            let secrets = Resource::namespaced("v1", "secrets", "Secret");
            Arc::new(Object::parse(json.as_bytes(), &secrets).unwrap())
        };
        let before = secret(json!({"tls.crt": "b25l", "tls.key": "dHdv"}));
        assert!(!format!("{before:?}").contains("b25l"));
        let paths = ["/data", "/data/tls.crt", "/data/tls.key", "/data/absent"];
        for (after, expected) in [
            (json!({"tls.crt": "b25l", "tls.key": "dHdv"}), [false; 4]),
            (
                json!({"tls.crt": "bmV3", "tls.key": "dHdv"}),
                [true, true, false, false],
            ),
            (json!({"tls.crt": "b25l"}), [true, false, true, false]),
            (Value::Null, [true, true, true, false]),
        ] {
            let update = update(before.clone(), secret(after));
            assert_eq!(paths.map(|path| update.differs_at(path)), expected);
        }
    }
}
