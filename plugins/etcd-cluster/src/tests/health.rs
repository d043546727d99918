//! The gauges. The fake host keeps no labels, so `node::etcd::alarms` has those of alarms.

use super::*;

const FLAGS: [&str; 5] = ["available", "creating", "paused", "stalled", "unreachable"];

impl Fixture {
    fn gauge(&self, name: &str) -> f64 {
        self.host.metric(&format!("etcd_cluster_{name}")).unwrap()
    }

    fn flags_after_reconcile(&self) -> Vec<&'static str> {
        self.reconcile(2);
        let is_set = |flag: &&str| self.gauge(flag) == 1.0;
        FLAGS.into_iter().filter(is_set).collect()
    }

    pub(super) fn set_ready(&self, pod: &str, status: &str) {
        let conditions = json!([{"type": "Ready", "status": status}]);
        self.change("pods", pod, |pod| pod["status"]["conditions"] = conditions);
    }
}

#[test]
fn a_new_cluster_is_being_created_and_a_faulty_one_is_stalled_too() {
    let fixture = Fixture::new(json!({}), json!({}));
    assert_eq!(fixture.flags_after_reconcile(), ["creating"]);
    let fixture = Fixture::new(json!({"size": 9}), json!({}));
    assert_eq!(fixture.flags_after_reconcile(), ["creating", "stalled"]);
}

#[test]
fn the_gauges_follow_a_cluster_into_an_outage() {
    let fixture = Fixture::running(json!({}), "3.6.17", None);
    fixture.set_ready("db-c", "False");
    assert_eq!(fixture.flags_after_reconcile(), ["available"]);
    assert_eq!(fixture.gauge("members_ready"), 2.0);
    assert_eq!(fixture.gauge("members_wanted"), 3.0);

    let refuse = || Failure::invalid("no route");
    fixture.host.on_etcd(move |_, _| Err(refuse()));
    assert_eq!(fixture.flags_after_reconcile(), ["unreachable"]);

    fixture.set_ready("db-b", "False");
    assert_eq!(fixture.flags_after_reconcile(), [""; 0]);

    fixture.edit(|cluster| cluster["spec"]["paused"] = json!(true));
    assert_eq!(fixture.flags_after_reconcile(), ["paused"]);
}
