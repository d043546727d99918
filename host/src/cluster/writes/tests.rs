use super::*;
use crate::cluster::object::fixture;
use crate::cluster::store::Store;
use std::sync::mpsc;

/// A cache that has version 5 of the object `a`.
struct Setup {
    writes: Writes,
    pods: Resource,
    store: Store,
    key: Key,
}

fn version(number: u64) -> Seen {
    Seen::Object(fixture("a", number, 0.into()))
}

fn gone(uid: &str) -> Seen {
    Seen::Gone {
        uid: Some(uid.into()),
    }
}

fn arrival(object: Arc<Object>) -> Change {
    Change {
        old: None,
        new: Some(object),
    }
}

impl Setup {
    fn new() -> Self {
        let store = Store::default();
        store.update(fixture("a", 5, 0.into()), true);
        Self {
            writes: Writes::default(),
            pods: Resource::namespaced("v1", "pods", "Pod"),
            store,
            key: Key::new(Some("team"), "a"),
        }
    }

    fn begin(&self) -> Write<'_> {
        self.writes.begin(&self.pods, &self.key)
    }

    /// What a get and a list of `a` go by, which must agree.
    fn read(&self) -> String {
        let progress = self.store.progress().unwrap();
        let cached = self.store.get(&self.key);
        let got = self
            .writes
            .over(&self.pods, progress, &self.key, cached.as_deref());
        let list = |namespace| {
            let listed = self.store.objects(namespace);
            self.writes
                .over_list(&self.pods, progress, namespace, &listed)
                .remove(&self.key)
        };
        assert!(list(Some("other")).is_none());
        let [got, in_team, in_all] = [got, list(Some("team")), list(None)].map(|own| match own {
            None => "cache".to_owned(),
            Some(Own::Present(object)) => object.version.to_string(),
            Some(other) => format!("{other:?}"),
        });
        assert_eq!([&got, &got], [&in_team, &in_all]);
        got
    }

    fn prune(&self) {
        let progress = self.store.progress().unwrap();
        self.writes
            .prune(|_, key| vec![(progress, self.store.get(key))]);
    }
}

#[test]
fn a_reply_stands_in_until_the_cache_reaches_it() {
    let setup = Setup::new();
    let write = setup.begin();
    assert_eq!(setup.read(), "cache");
    write.end(version(7));
    setup.prune();
    assert_eq!(setup.read(), "7");

    setup.store.advance("7");
    assert_eq!(setup.read(), "cache");
    setup.prune();
    assert_eq!(setup.writes.state.lock().reply_bytes, 0);
}

#[test]
fn of_writes_that_overlap_the_higher_version_counts() {
    let setup = Setup::new();
    let [first, second, third] = [(); 3].map(|()| setup.begin());
    first.end(version(9));
    second.end(version(8));
    assert_eq!(setup.read(), "9");
    third.end(gone(""));
    assert_eq!(setup.read(), "Unknown");
}

#[test]
fn a_deletion_hides_its_own_object_and_no_other_of_that_name() {
    let setup = Setup::new();
    setup.begin().end(gone("another"));
    assert_eq!(setup.read(), "Unknown");
    setup.begin().end(gone(""));
    assert_eq!(setup.read(), "Gone");
    setup.store.update(fixture("a", 6, 0.into()), false);
    assert_eq!(setup.read(), "cache");
}

#[test]
fn only_a_later_read_settles_an_unknown_outcome() {
    let setup = Setup::new();
    let before = Instant::now() - Duration::from_millis(1);
    drop(setup.begin());
    setup
        .writes
        .observe(&setup.pods, &setup.key, version(5), before);
    assert_eq!(setup.read(), "Unknown");
    setup
        .writes
        .observe(&setup.pods, &setup.key, version(6), Instant::now());
    assert_eq!(setup.read(), "6");
}

#[test]
fn a_live_list_settles_an_unknown_outcome_once_the_cache_has_come_as_far() {
    let setup = Setup::new();
    drop(setup.begin());
    let everywhere = Query::all(setup.pods.clone().into());
    setup.writes.observe_list(&everywhere, "8", Instant::now());
    assert_eq!(setup.read(), "Unknown");
    setup.store.advance("8");
    assert_eq!(setup.read(), "cache");
}

#[test]
fn after_a_restore_neither_a_lost_write_nor_its_version_counts() {
    let setup = Setup::new();
    setup.begin().end(version(90));
    let restored = fixture("a", 3, 0.into());
    let list = [(restored.key.clone(), restored)].into();
    setup.store.replace(list, "3", Instant::now());
    setup.begin().end_unchanged();
    assert_eq!(setup.read(), "cache");
    setup.begin().end(version(4));
    assert_eq!(setup.read(), "4");
}

#[test]
fn replies_are_bounded_by_bytes() {
    let setup = Setup::new();
    setup.begin().end(version(6));
    let other = Key::new(Some("team"), "b");
    for number in 7..27 {
        let large = fixture("b", number, "x".repeat(1 << 20).into());
        setup
            .writes
            .begin(&setup.pods, &other)
            .end(Seen::Object(large));
    }
    assert!(setup.writes.state.lock().reply_bytes <= MOST_REPLY_BYTES);
    assert_eq!(setup.read(), "Unknown");
}

#[test]
fn an_echo_is_dropped_even_if_it_outruns_the_reply() {
    let setup = Setup::new();
    let (sender, reactions) = mpsc::channel();
    let event = |number| {
        let sender = sender.clone();
        let change = arrival(fixture("a", number, 0.into()));
        setup
            .writes
            .unless_own(&setup.pods, &change, Proof::Certain, move || {
                sender.send(number).unwrap()
            });
    };
    let write = setup.begin();
    event(6);
    event(7);
    write.end(version(7));
    event(7);
    event(8);
    assert_eq!(Vec::from_iter(reactions.try_iter()), [6, 8]);

    // The watch may lag behind several writes.
    for number in [9, 11] {
        setup.begin().end(version(number));
    }
    (9..12).for_each(event);
    assert_eq!(Vec::from_iter(reactions.try_iter()), [10]);

    // A write that hangs holds only a few.
    let _hanging = setup.begin();
    (20..30).for_each(event);
    assert_eq!(Vec::from_iter(reactions.try_iter()), [20, 21]);
}

#[test]
fn a_write_is_the_plugin_s_own_and_its_writer_s_but_no_other_writer_s() {
    let pods = Resource::namespaced("v1", "pods", "Pod");
    let object = crate::cluster::object::fixture("a", 7, serde_json::Value::Null);
    let plugin = Writes::default();
    let [writer, other] = ["writer", "other"].map(|name| plugin.for_writer(name));
    let (sender, heard) = std::sync::mpsc::channel();
    let announce = || {
        for (name, writes) in [("plugin", &plugin), ("writer", &writer), ("other", &other)] {
            let sender = sender.clone();
            let change = arrival(object.clone());
            writes.unless_own(&pods, &change, Proof::Certain, move || {
                sender.send(name).unwrap()
            });
        }
    };

    // The event may come before the reply, or after it.
    let write = writer.begin(&pods, &object.key);
    announce();
    write.end(Seen::Version(7));
    announce();
    assert_eq!(Vec::from_iter(heard.try_iter()), ["other", "other"]);
}

#[test]
fn a_status_write_that_changes_nothing_does_not_claim_the_edit_that_it_found() {
    let setup = Setup::new();
    let (sender, reactions) = mpsc::channel();
    for (number, spec) in [(6, "old"), (7, "edited")] {
        let write = setup.begin().claiming(Claim::UnpinnedStatus);
        write.end(Seen::Version(number));
        let change = Change {
            old: Some(fixture("a", number - 1, "old".into())),
            new: Some(fixture("a", number, spec.into())),
        };
        let sender = sender.clone();
        let react = move || sender.send(spec).unwrap();
        setup
            .writes
            .unless_own(&setup.pods, &change, Proof::Presumed, react);
    }
    assert_eq!(Vec::from_iter(reactions.try_iter()), ["edited"]);
}

#[test]
fn a_write_claims_neither_the_version_that_it_is_pinned_to_nor_a_deletion_that_had_begun() {
    let state = |version, is_terminating| {
        let object = Object::clone(&fixture("a", version, 0.into()));
        Some(Arc::new(Object {
            is_terminating,
            ..object
        }))
    };
    for (claim, proof, was_terminating, is_echo) in [
        (Claim::AllBut(6), Proof::Certain, false, true),
        (Claim::AllBut(7), Proof::Presumed, false, false),
        (Claim::Deletion, Proof::Certain, false, true),
        (Claim::Deletion, Proof::Presumed, true, false),
        (Claim::Unpinned, Proof::Certain, false, false),
        (Claim::Unpinned, Proof::Presumed, false, true),
    ] {
        let setup = Setup::new();
        setup.begin().claiming(claim).end(Seen::Version(7));
        let change = Change {
            old: state(6, was_terminating),
            new: state(7, true),
        };
        let (sender, reactions) = mpsc::channel();
        let react = move || sender.send(()).unwrap();
        setup.writes.unless_own(&setup.pods, &change, proof, react);
        assert_eq!(reactions.try_recv().is_err(), is_echo);
    }
}
