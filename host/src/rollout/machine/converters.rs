//! The revisions that go on converting although they are not good. Objects may be stored in a
//! version that only one of them knows, so they outlast a rollback.

use oarlock_api::Converter;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Converters {
    /// The newest first. Each converts something that no newer one does.
    pub reserves: Vec<Converter>,
    /// What the revisions that are loaded convert, by revision.
    loaded: BTreeMap<String, Converter>,
}

impl Converters {
    pub fn resume(reserves: Vec<Converter>) -> Self {
        Self {
            reserves,
            loaded: BTreeMap::new(),
        }
    }

    /// A revision's conversions have been registered.
    pub fn note(&mut self, converter: Converter, good: Option<&str>) {
        let revision = converter.pinned.revision.clone();
        if good != Some(&revision) {
            self.reserves.retain(|earlier| !converter.covers(earlier));
            self.reserves.insert(0, converter.clone());
        }
        self.loaded.insert(revision, converter);
    }

    /// Forgets those that add nothing to the last good revision.
    pub fn align(&mut self, good: Option<&str>, is_loaded: impl Fn(&str) -> bool) {
        self.loaded.retain(|revision, _| is_loaded(revision));
        let Some(good) = good else { return };
        let known = self.loaded.get(good);
        self.reserves.retain(|reserve| {
            let is_covered = known.is_some_and(|known| known.covers(reserve));
            reserve.pinned.revision != good && !is_covered
        });
    }

    pub fn keep_granted(&mut self, crds: &[String]) {
        let is_granted = |crd: &str| crds.iter().any(|granted| granted == crd);
        self.reserves
            .retain(|reserve| reserve.crds().any(is_granted));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn converter(revision: &str, versions: &[&str]) -> Converter {
        let converts = Vec::from_iter(versions.iter().map(|each| format!("boats.test/{each}")));
        let converter = json!({
            "revision": revision, "version": "1", "module": {"file": "a.wasm"}, "converts": converts,
        });
        serde_json::from_value(converter).unwrap()
    }

    fn names(converters: &Converters) -> Vec<&str> {
        let reserves = converters.reserves.iter();
        reserves.map(|each| &*each.pinned.revision).collect()
    }

    /// The revision `good` converts v1 and v2, and the others are tried after it.
    fn after(tried: &[(&str, &[&str])]) -> Converters {
        let mut converters = Converters::default();
        converters.note(converter("good", &["v1", "v2"]), Some("good"));
        for (revision, versions) in tried {
            converters.note(converter(revision, versions), Some("good"));
            converters.align(Some("good"), |name| ["good", revision].contains(&name));
        }
        converters
    }

    #[test]
    fn a_revision_is_kept_only_for_a_version_that_no_other_has() {
        assert!(after(&[("same", &["v1", "v2"])]).reserves.is_empty());
        let apart = after(&[("third", &["v1", "v3"]), ("fourth", &["v1", "v4"])]);
        assert_eq!(names(&apart), ["fourth", "third"]);
        let joined = after(&[("third", &["v1", "v3"]), ("both", &["v1", "v3", "v4"])]);
        assert_eq!(names(&joined), ["both"]);
    }

    #[test]
    fn a_revision_that_becomes_good_is_no_reserve_and_leaves_the_others() {
        let mut converters = after(&[("third", &["v1", "v3"]), ("fourth", &["v1", "v4"])]);
        converters.align(Some("fourth"), |name| name == "fourth");
        assert_eq!(names(&converters), ["third"]);
    }

    #[test]
    fn a_stored_reserve_stays_until_the_good_revision_is_known_to_cover_it() {
        let mut converters = Converters::resume(vec![converter("third", &["v1", "v3"])]);
        converters.align(Some("good"), |_| true);
        assert_eq!(names(&converters), ["third"]);
        converters.note(converter("good", &["v1", "v2", "v3"]), Some("good"));
        converters.align(Some("good"), |_| true);
        assert!(converters.reserves.is_empty());
    }

    #[test]
    fn a_reserve_goes_with_its_grant() {
        let mut converters = after(&[("third", &["v1", "v3"])]);
        converters.keep_granted(&["boats.test".into()]);
        assert_eq!(names(&converters), ["third"]);
        converters.keep_granted(&["oars.test".into()]);
        assert!(converters.reserves.is_empty());
    }
}
