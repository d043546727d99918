use super::MetricKind::{Counter, Gauge, ObjectGauge};
use super::objects::{LONGEST_DOUBT, MOST_BYTES, MOST_PER_OBJECT};
use super::*;
use crate::plugin::QueueKey;
use prometheus::TextEncoder;

fn sample(name: &str, kind: MetricKind) -> Sample {
    Sample {
        name: name.into(),
        labels: vec![],
        kind,
        value: 2.0,
    }
}

fn owner(name: &str, uid: &str) -> Owner {
    Owner {
        key: QueueKey::parse(&format!("team/{name}")),
        uid: uid.into(),
    }
}

impl Scope for Mutex<HashSet<Owner>> {
    fn holds(&self, owner: &Owner) -> bool {
        self.lock().contains(owner)
    }
}

struct Fixture {
    metrics: Metrics,
    existing: Arc<Mutex<HashSet<Owner>>>,
}

impl Fixture {
    fn new() -> Self {
        let metrics = Metrics::default();
        let existing = Arc::<Mutex<HashSet<Owner>>>::default();
        let scope: Arc<dyn Scope> = existing.clone();
        metrics.follow(&scope);
        Self { metrics, existing }
    }

    fn reconcile(&self, owner: &Owner, names: &[&str], has_failed: bool) {
        self.existing.lock().insert(owner.clone());
        let mut pending = ObjectGauges::default();
        for name in names {
            let sample = sample(name, ObjectGauge);
            self.metrics.record(&sample, Some(&mut pending));
        }
        self.metrics.publish(|| owner.clone(), pending, has_failed);
    }

    fn scrape(&self) -> Vec<String> {
        let families = self.metrics.collect("p");
        let text = TextEncoder::new().encode_to_string(&families).unwrap();
        let lines = text.lines();
        let own = lines.filter(|line| line.starts_with("oarlock_plugin_"));
        own.map(str::to_owned).collect()
    }

    fn dropped(&self) -> usize {
        self.metrics.0.lock().dropped
    }
}

fn series(metric: &str, object: &str) -> String {
    let labels = format!(r#"controller="p",object_name="{object}",object_namespace="team""#);
    format!("oarlock_plugin_{metric}{{{labels}}} 2")
}

#[test]
fn counters_add_up_gauges_do_not_and_series_are_bounded() {
    let mut state = State::default();
    let mut record = |name: &str, kind| state.record(&sample(name, kind), None);
    assert_eq!(record("a", Counter), Ok(2.0));
    assert_eq!(record("a", Counter), Ok(4.0));
    assert_eq!(record("b", Gauge), Ok(2.0));
    assert_eq!(record("b", Gauge), Ok(2.0));
    assert_eq!(record("a", Gauge), Err(Error::KindChanged("a".into())));
    assert_eq!(record("no spaces", Gauge), Err(Error::Malformed));

    let mut kept = 0;
    for number in 0..1000 {
        if record(&format!("m{number}"), Gauge).is_ok() {
            kept += 1;
        }
    }
    assert_eq!(kept, MOST_SERIES - 2);
}

#[test]
fn an_objects_gauge_needs_a_reconcile_and_can_repeat_no_other_series() {
    let mut state = State::default();
    let outside = state.record(&sample("a", ObjectGauge), None);
    assert_eq!(outside, Err(Error::NoObject));

    let mut pending = ObjectGauges::default();
    let mut record = |sample: Sample| state.record(&sample, Some(&mut pending));
    assert_eq!(record(sample("a", ObjectGauge)), Ok(2.0));
    let same_name = record(sample("a", Gauge));
    assert_eq!(same_name, Err(Error::KindChanged("a".into())));
    let mut posing = sample("a", ObjectGauge);
    posing.labels.push(("object_name".into(), "other".into()));
    assert_eq!(record(posing), Err(Error::Malformed));

    for number in 1..MOST_PER_OBJECT {
        assert_eq!(record(sample(&format!("m{number}"), ObjectGauge)), Ok(2.0));
    }
    let one_more = record(sample("last", ObjectGauge));
    assert_eq!(one_more, Err(Error::TooManyForObject));
}

#[test]
fn a_reconcile_replaces_its_objects_gauges_unless_it_fails_before_it_sets_any() {
    let fixture = Fixture::new();
    let db = owner("db", "1");
    fixture.reconcile(&db, &["a", "b"], false);
    assert_eq!(fixture.scrape(), [series("a", "db"), series("b", "db")]);
    fixture.reconcile(&db, &["b"], true);
    assert_eq!(fixture.scrape(), [series("b", "db")]);
    fixture.reconcile(&db, &[], true);
    assert_eq!(fixture.scrape(), [series("b", "db")]);
    fixture.reconcile(&db, &[], false);
    assert_eq!(fixture.scrape(), [""; 0]);
}

#[test]
fn an_object_that_is_made_again_does_not_inherit_gauges() {
    let fixture = Fixture::new();
    fixture.reconcile(&owner("db", "1"), &["a"], false);
    fixture.existing.lock().clear();
    fixture.reconcile(&owner("db", "2"), &[], true);
    assert_eq!(fixture.scrape(), [""; 0]);
}

#[test]
fn objects_that_come_and_go_leave_nothing_behind_even_if_nobody_scrapes() {
    let fixture = Fixture::new();
    for number in 0..10 * SWEEP_SLACK {
        fixture.existing.lock().clear();
        fixture.reconcile(&owner(&format!("db-{number}"), "1"), &["a"], false);
        assert!(fixture.metrics.0.lock().objects.len() <= SWEEP_SLACK + 1);
    }
}

#[test]
fn beyond_the_bound_new_objects_are_counted_as_dropped_and_the_others_keep_their_gauges() {
    let fixture = Fixture::new();
    let names = Vec::from_iter((0..10).map(|n| format!("etcd_cluster_members_wanted_{n}")));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let cluster = |number: usize| owner(&format!("a-cluster-with-a-name-{number:05}"), "1");
    let mut count = 0;
    while fixture.dropped() == 0 {
        fixture.reconcile(&cluster(count), &names, false);
        count += 1;
    }
    assert!(count > 5000, "only {count} fit");
    fixture.reconcile(&cluster(0), &names, false);
    assert_eq!(fixture.dropped(), names.len());
    let lines = fixture.scrape();
    assert_eq!(lines.len(), (count - 1) * names.len());
    assert!(lines.concat().len() <= MOST_BYTES);

    fixture.existing.lock().remove(&cluster(0));
    fixture.scrape();
    fixture.reconcile(&cluster(count), &names, false);
    assert_eq!(fixture.dropped(), names.len());
}

#[tokio::test(start_paused = true)]
async fn gauges_that_failing_reconciles_do_not_renew_go_after_a_while() {
    let fixture = Fixture::new();
    let [failing, mended] = ["failing", "mended"].map(|name| owner(name, "1"));
    for object in [&failing, &mended] {
        fixture.reconcile(object, &["up"], false);
        fixture.reconcile(object, &[], true);
    }
    tokio::time::sleep(LONGEST_DOUBT).await;
    fixture.reconcile(&failing, &[], true);
    fixture.reconcile(&mended, &["up"], false);
    assert_eq!(fixture.scrape().len(), 2);

    tokio::time::sleep(LONGEST_DOUBT).await;
    assert_eq!(fixture.scrape(), [series("up", "mended")]);
}
