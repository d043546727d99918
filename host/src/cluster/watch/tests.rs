//! The real list-and-watch loop against a model server.

use super::model::{COLOURS, Model, Service};
use super::*;
use crate::cluster::{Object, Resource, Subscription, Update};
use follower::Backoff;
use oarlock_contract::kube::IndexMatch;
use serde_json::Value;
use std::collections::BTreeMap;

const INDEX: &str = "/spec/*";

type State = BTreeMap<String, Value>;

fn state_of(objects: Vec<Arc<Object>>) -> State {
    objects
        .iter()
        .map(|object| (object.key.name.clone(), object.value()))
        .collect()
}

/// Checks that the cache, its index and a listener's copy are the server's state at the version
/// that the cache claims.
fn check(store: &Store, heard: &State, model: &Model, seed: u64) {
    let expected = &model.history[store
        .progress()
        .map_or(0, |progress| progress.version.unwrap() as usize)];
    assert_eq!(
        &state_of(store.objects(None)),
        expected,
        "the cache, with seed {seed}"
    );
    assert_eq!(heard, expected, "the listener, with seed {seed}");
    for colour in COLOURS {
        let wanted = IndexMatch {
            path: INDEX.into(),
            value: colour.into(),
        };
        let Some(found) = store.lookup(&wanted, None) else {
            continue;
        };
        let mut holders = expected.clone();
        holders.retain(|_, object| object["spec"].as_array().unwrap().contains(&colour.into()));
        assert_eq!(state_of(found), holders, "the index, with seed {seed}");
    }
}

/// Each change must begin where the one before it ended, and must change something.
fn mirror(heard: Arc<Mutex<State>>, seed: u64) -> Subscription {
    Arc::new(move |Update { change, .. }: &Update| {
        let name = change.states().next().unwrap().key.name.clone();
        let [old, new] =
            [&change.old, &change.new].map(|state| state.as_deref().map(Object::value));
        assert_ne!(old, new, "seed {seed}");
        let before = match new {
            Some(new) => heard.lock().insert(name, new),
            None => heard.lock().remove(&name),
        };
        assert_eq!(before, old, "seed {seed}");
    })
}

#[tokio::test]
async fn the_cache_equals_the_server_after_any_events_bookmarks_dropped_connections_and_relists() {
    for seed in 0..200 {
        let model = Arc::new(Mutex::new(Model::new(seed)));
        let heard = Arc::<Mutex<State>>::default();
        let server = Server::over(Service(model.clone()));
        let follower = Follower {
            discovery: Discovery::new(server.clone()).into(),
            server,
            query: Query::all(Resource::namespaced("v1", "pods", "Pod").into()),
            starts: Arc::default(),
            store: Arc::default(),
            usage: Usage::within(Arc::default()).into(),
            report: watch::channel(Health::Starting).0,
        };
        follower.usage.add_user(&Account::of_host());
        let store = &follower.store;
        let listener = mirror(heard.clone(), seed);
        let mut version = None;
        store.subscribe(&listener);
        let indexed_from = model.lock().random.u8(..30);
        let mut indexes = Vec::new();
        for round in 0..30 {
            if round == indexed_from {
                indexes.push(store.index(INDEX));
            }
            follower.attempt(&mut version).await;
            check(store, &heard.lock(), &model.lock(), seed);
        }

        // The first attempt may only learn that its version has expired.
        model.lock().is_calm = true;
        for _ in 0..2 {
            follower.attempt(&mut version).await;
        }
        check(store, &heard.lock(), &model.lock(), seed);
        assert_eq!(
            Some(&state_of(store.objects(None))),
            model.lock().history.last(),
            "seed {seed}"
        );
        let health = follower.report.borrow();
        assert!(matches!(*health, Health::Reconnecting(_)), "seed {seed}");
    }
}

#[test]
fn pauses_grow_with_quick_failures_match_slow_ones_and_vary() {
    let seconds = Duration::from_secs;
    let mut backoff = Backoff::default();
    let quick = [(); 20].map(|()| backoff.after(Duration::ZERO, Duration::ZERO));
    assert!(quick[0] <= Duration::from_millis(200));
    assert!(
        quick[10..]
            .iter()
            .all(|pause| (seconds(5)..=seconds(10)).contains(pause))
    );
    assert!(quick[10..].iter().any(|pause| *pause != quick[10]));

    let slow = backoff.after(Duration::ZERO, seconds(30));
    assert!((seconds(15)..=seconds(30)).contains(&slow));
    let after_a_good_connection = backoff.after(seconds(600), seconds(601));
    assert!(after_a_good_connection <= Duration::from_millis(200));
}
