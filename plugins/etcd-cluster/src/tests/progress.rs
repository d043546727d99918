//! The conditions by which Helm, Flux and others wait for a cluster.

use super::Fixture;
use serde_json::{Value, json};

/// The reasons of `Reconciling` and of `Stalled`, after a reconcile.
fn reasons(fixture: &Fixture) -> Value {
    fixture.reconcile(1);
    json!(["Reconciling", "Stalled"].map(|kind| fixture.condition(kind)["reason"].take()))
}

fn running() -> Fixture {
    let fixture = Fixture::running(json!({"size": 3, "version": "3.6.5"}), "3.6.5", None);
    fixture.reconcile(2);
    fixture
}

#[test]
fn a_cluster_is_reconciling_until_it_is_as_its_spec_asks() {
    let new = Fixture::new(json!({}), json!({}));
    assert_eq!(reasons(&new), json!(["Creating", null]));

    let fixture = running();
    assert_eq!(reasons(&fixture), json!([null, null]));
    fixture.edit(|cluster| cluster["spec"]["size"] = json!(5));
    assert_eq!(reasons(&fixture), json!(["Scaling up", null]));
}

#[test]
fn a_spec_that_cannot_be_followed_is_stalled() {
    let fixture = running();
    fixture.edit(|cluster| cluster["spec"]["version"] = json!("3.4.0"));
    assert_eq!(reasons(&fixture), json!([null, "VersionRefused"]));
}

#[test]
fn a_paused_cluster_holds_up_no_release() {
    let paused = Fixture::new(json!({"paused": true}), json!({}));
    assert_eq!(reasons(&paused), json!([null, null]));
}
