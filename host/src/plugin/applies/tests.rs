use super::*;
use crate::cluster::fixture;
use crate::plugin::QueueId;
use oarlock_policy::body::Mode;
use serde_json::json;

const SECOND: Duration = Duration::from_secs(1);
const BODY: &str = r#"{"spec": {"a": 1, "b": 2}}"#;

/// The applies to one Pod, on a clock of its own.
struct Scene {
    applies: Applies,
    pods: Arc<Resource>,
    now: Instant,
}

fn pod(version: u64) -> Arc<Object> {
    fixture("web", version, json!({"a": 1, "b": 2, "defaulted": true}))
}

fn asker() -> QueueKey {
    QueueId::default().key(Key::new(None, "owner").into())
}

impl Scene {
    /// The applier `a` has sent `BODY`, and got version 7.
    fn new() -> Self {
        let mut scene = Self {
            applies: Applies::default(),
            pods: Resource::namespaced("v1", "pods", "Pod").into(),
            now: Instant::now(),
        };
        scene.send("a", BODY, &pod(7));
        scene
    }

    fn with<T>(&self, applier: &str, body: &str, act: impl FnOnce(&Apply) -> T) -> T {
        let body = Body::parse(Mode::Apply, body).unwrap();
        act(&Apply::new(&self.pods, &pod(0).key, &body, applier, ()))
    }

    fn send(&mut self, applier: &str, body: &str, result: &Object) {
        self.with(applier, body, |apply| {
            self.applies.remember(apply, result, self.now)
        });
        self.now += SECOND;
    }

    fn cached(&self, object: Arc<Object>) -> Cached {
        Cached {
            object,
            heard_at: self.now,
        }
    }

    fn answers(&self, applier: &str, body: &str, cached: &Cached) -> bool {
        self.with(applier, body, |apply| {
            self.applies.is_repeat(apply, self.now)
                && self.applies.answer(apply, cached, &asker(), self.now)
        })
    }

    fn answers_the_first(&self) -> bool {
        self.answers("a", BODY, &self.cached(pod(7)))
    }

    fn prune(&self, version: u64) -> Vec<QueueKey> {
        self.applies
            .prune(|_, _| Some(self.cached(pod(version))), self.now)
    }
}

#[test]
fn only_the_same_apply_on_the_same_state_is_answered() {
    let scene = Scene::new();
    let answers = |applier, body, object| scene.answers(applier, body, &scene.cached(object));
    assert!(answers("a", r#"{"spec":{"b":2,"a":1}}"#, pod(7)));
    assert!(!answers("a", r#"{"spec": {"a": 1}}"#, pod(7)));
    assert!(!answers("other", BODY, pod(7)));
    assert!(!answers("a", BODY, pod(8)));
    let after_a_restore = fixture("web", 7, json!({"a": 1, "b": 2}));
    assert!(!answers("a", BODY, after_a_restore));
}

#[test]
fn an_apply_whose_result_lacks_a_part_of_it_is_sent_until_that_result_stays() {
    let mut scene = Scene::new();
    let body = r#"{"spec": {"a": "overridden"}}"#;
    for (version, is_answered) in [(8, false), (9, false), (9, true)] {
        scene.send("a", body, &pod(version));
        assert_eq!(
            scene.answers("a", body, &scene.cached(pod(version))),
            is_answered
        );
    }
}

#[test]
fn a_live_read_of_another_version_ends_the_answers() {
    let scene = Scene::new();
    scene.applies.observe(&scene.pods, &pod(7).key, Some(7));
    assert!(scene.answers_the_first());
    scene.applies.observe(&scene.pods, &pod(7).key, Some(8));
    assert!(!scene.answers_the_first());
    assert_eq!(scene.prune(7), [asker()]);
}

#[test]
fn a_silent_watch_gives_no_answer_and_leaves_the_earlier_ones_in_doubt() {
    let mut scene = Scene::new();
    assert!(scene.answers_the_first());
    let heard_at = scene.now;
    scene.now += LONGEST_LAG * 2;
    let stuck = || Cached {
        object: pod(7),
        heard_at,
    };
    assert!(!scene.answers("a", BODY, &stuck()));
    assert_eq!(scene.applies.prune(|_, _| Some(stuck()), scene.now), []);
    assert_eq!(scene.prune(8), [asker()]);
}

#[test]
fn a_change_repeats_a_reconcile_only_soon_after_its_answer() {
    for (is_answered, wait, repeated) in [
        (true, LONGEST_LAG / 2, vec![asker()]),
        (true, LONGEST_LAG * 2, vec![]),
        (false, Duration::ZERO, vec![]),
    ] {
        let mut scene = Scene::new();
        assert!(!is_answered || scene.answers_the_first());
        scene.now += wait;
        assert_eq!(scene.prune(7), []);
        assert_eq!(scene.prune(8), repeated);
        scene.now += SWEEP_PERIOD;
        assert_eq!(scene.prune(8), []);
        assert!(scene.applies.is_empty());
    }
}

#[test]
fn only_the_same_applier_makes_up_for_a_doubtful_answer() {
    for (applier, repeated) in [("a", vec![]), ("other", vec![asker()])] {
        let mut scene = Scene::new();
        assert!(scene.answers_the_first());
        scene.send(applier, BODY, &pod(9));
        assert_eq!(scene.prune(9), repeated);
    }
}

#[test]
fn an_apply_is_sent_again_within_its_own_reconcile_after_a_day_and_on_request() {
    let mut scene = Scene::new();
    scene.now -= SECOND;
    assert!(!scene.answers_the_first());

    scene.now += LONGEST_MEMORY;
    assert!(!scene.answers_the_first());
    scene.prune(7);
    assert!(scene.applies.is_empty());

    let scene = Scene::new();
    scene.applies.distrust();
    assert!(!scene.answers_the_first());
}
