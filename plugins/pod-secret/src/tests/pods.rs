//! Which pods are served, and what happens when a request fails.

use super::*;

fn both() -> Value {
    json!({NODE_SECRET: "node", COUCHDB_SECRET: "db"})
}

#[test]
fn a_pod_that_is_already_served_causes_no_write_and_no_event() {
    let shop = Shop::new();
    shop.pod("a", "till-1", both());
    for writes in [2, 0] {
        assert_eq!(shop.reconcile("a"), poll());
        assert_eq!(shop.host.take_writes().len(), writes);
        assert_eq!(shop.host.take_events(), []);
    }
}

#[test]
fn polling_stops_for_a_pod_that_is_not_live_or_asks_for_nothing() {
    let changes: [fn(&mut Value); 6] = [
        |pod| pod["metadata"]["deletionTimestamp"] = json!("2030-01-01T00:00:00Z"),
        |pod| pod["status"]["phase"] = json!("Succeeded"),
        |pod| pod["status"]["phase"] = json!("Failed"),
        |pod| pod["spec"] = json!({}),
        |pod| pod["metadata"]["labels"] = json!({}),
        |pod| pod["metadata"]["labels"] = json!({NODE_SECRET: "", COUCHDB_SECRET: ""}),
    ];
    for change in changes {
        let shop = Shop::new();
        shop.pod("a", "till-1", both());
        shop.edit_pod("a", change);
        assert_eq!(shop.reconcile("a"), stop());
        shop.assert_no_writes();
    }
}

#[test]
fn an_unreadable_or_missing_node_is_retried() {
    let shop = Shop::new();
    shop.pod("a", "till-1", both());
    shop.fail_next("get", "nodes");
    shop.assert_retried("a", "cannot read Node till-1");
    shop.warning("NodeUnreadable");
    shop.pod("b", "till-9", both());
    shop.assert_retried("b", "cannot read Node till-9");
    shop.assert_no_writes();
}

#[test]
fn a_node_that_the_cache_lacks_is_asked_for_again() {
    let shop = Shop::new();
    shop.pod("a", "till-1", both());
    shop.host.fail_next(
        "get",
        "nodes",
        Failure::new(oarlock_sdk::reason::NOT_FOUND, "not in the cache"),
    );
    assert_eq!(shop.reconcile("a"), poll());
    assert_eq!(shop.host.take_writes().len(), 2);
}

#[test]
fn a_failed_user_does_not_hold_up_the_node_secret() {
    let shop = Shop::new();
    shop.pod("a", "till-1", both());
    shop.fail_next("create", "couchdbusers");
    shop.assert_retried("a", "cannot write CouchDBUser");
    shop.warning("UserFailed");
    assert_eq!(shop.host.take_writes(), ["create secrets shop/node"]);
}

#[test]
fn a_failed_node_secret_is_an_error_and_does_not_hold_up_the_user() {
    let shop = Shop::new();
    shop.pod("a", "till-1", both());
    shop.fail_next("create", "secrets");
    shop.assert_retried("a", "cannot write Secret node");
    assert_eq!(shop.users().len(), 1);
}

#[test]
fn two_failures_are_both_reported() {
    let shop = Shop::new();
    shop.pod("a", "till-1", both());
    shop.fail_next("create", "secrets");
    shop.fail_next("create", "couchdbusers");
    let error = shop.reconcile("a").unwrap_err().to_string();
    assert!(
        error.contains("cannot write Secret") && error.contains("cannot write CouchDBUser"),
        "{error}"
    );
}

#[test]
fn an_invalid_secret_name_gets_a_warning_and_no_retry() {
    for label in [NODE_SECRET, COUCHDB_SECRET] {
        for name in ["Upper", "under_score", "two..dots", "dot.-dash"] {
            let shop = Shop::new();
            shop.pod("a", "till-1", json!({label: name}));
            assert_eq!(shop.reconcile("a"), stop());
            assert!(shop.warning("InvalidSecretName").contains(name));
            shop.assert_no_writes();
        }
    }
}

#[test]
fn one_name_for_both_secrets_gets_only_the_node_secret() {
    let shop = Shop::new();
    shop.pod(
        "a",
        "till-1",
        json!({NODE_SECRET: "same", COUCHDB_SECRET: "same"}),
    );
    assert_eq!(shop.reconcile("a"), poll());
    shop.warning("InvalidSecretName");
    assert_eq!(shop.host.take_writes(), ["create secrets shop/same"]);
}

#[test]
fn an_event_does_not_repeat_the_servers_text() {
    let shop = Shop::new();
    shop.pod("a", "till-1", json!({NODE_SECRET: "node"}));
    shop.host
        .fail_next("create", "secrets", Failure::invalid("NODE_LANE: hunter2"));
    shop.assert_retried("a", "cannot write Secret node");
    let message = shop.warning("SecretFailed");
    assert!(
        message.contains("Invalid") && !message.contains("hunter2"),
        "{message}"
    );
}

#[test]
fn a_lost_race_is_tried_again_quietly() {
    let shop = Shop::new();
    shop.pod("a", "till-1", json!({NODE_SECRET: "node"}));
    shop.host
        .fail_next("create", "secrets", Failure::new("AlreadyExists", "taken"));
    assert_eq!(
        shop.reconcile("a"),
        Ok(Action::requeue(Duration::from_secs(1)))
    );
    assert_eq!(shop.host.take_events(), []);
}

#[test]
fn changes_of_nodes_secrets_and_users_lead_to_pods() {
    let shop = Shop::new();
    let watches = describe(&shop.config).into_description().watches;
    let triggers: BTreeMap<_, _> = watches
        .iter()
        .map(|watch| (&watch.plural, &watch.trigger))
        .collect();
    let expected = json!({
        "nodes": {"by": "index", "path": "/spec/nodeName"},
        "secrets": {"by": "index", "path": "/metadata/labels/injector.oarlock.dev~1node-secret"},
        "couchdbusers": {"by": "map"},
    });
    assert_eq!(json!(triggers), expected);

    for (pod, secret) in [("a", "old"), ("b", "new"), ("c", "other")] {
        shop.pod(pod, "till-1", json!({COUCHDB_SECRET: secret}));
    }
    let states = ["old", "new"].map(|secret| {
        json!({
            "metadata": {"namespace": "shop"},
            "spec": {"user": {"secret": {"name": secret}}},
        })
    });
    let keys = shop.host.map(
        pods_of_user,
        shop.config.clone(),
        &shop.config.couchdb.kind(),
        &states,
    );
    assert_eq!(keys.unwrap(), [key("a"), key("b")]);
}
