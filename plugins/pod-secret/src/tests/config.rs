//! The Plugin's settings, and the needs that follow from them.

use super::*;

#[test]
fn the_domain_moves_every_default_name() {
    let shop = Shop::with(json!({"domain": "example.com", "pollSeconds": 7}));
    shop.node(
        "till-1",
        json!({"node.example.com/lane": "4", "custom.node.example.com/x": "y"}),
    );
    let labels = json!({
        "injector.example.com/node-secret": "node", "injector.example.com/couchdb-secret": "db",
        "injector.example.com/couchdb-role": "writer",
    });
    shop.pod("a", "till-1", labels);
    assert_eq!(
        shop.reconcile("a"),
        Ok(Action::requeue(Duration::from_secs(7)))
    );
    assert_eq!(shop.data("node")["NODE_LANE"], "4");
    assert_eq!(shop.data("node")["NODE_LABEL_X"], "y");
    assert_eq!(
        shop.secret("node")
            .metadata
            .label("injector.example.com/managed"),
        Some("true")
    );
    let user = shop.users().remove(0);
    assert_eq!(user["apiVersion"], "datasync.example.com/v1alpha1");
    assert_eq!(user["spec"]["user"]["roles"], json!(["writer"]));
}

#[test]
fn another_installations_names_can_be_configured() {
    let shop = Shop::with(json!({
        "controlPlaneLabel": "boss",
        "nodeSecret": {
            "label": "wants-node",
            "managedLabel": "ours",
            "keys": [{"key": "kind", "from": ["role"]}],
            "prefixes": [{"label": "site-", "key": "S_"}],
        },
        "couchdb": {
            "secretLabel": "wants-db",
            "roles": ["sync"],
            "defaultRole": "sync",
            "controlPlaneServer": "store",
            "apiVersion": "example.com/v2",
            "plural": "accounts",
        },
    }));
    shop.node("till-1", json!({"boss": "", "site-id": "9"}));
    shop.pod(
        "a",
        "till-1",
        json!({"wants-node": "node", "wants-db": "db"}),
    );
    assert_eq!(shop.reconcile("a"), poll());
    assert_eq!(
        shop.data("node"),
        json!({"kind": "controlplane", "S_ID": "9"})
    );
    assert_eq!(shop.secret("node").metadata.label("ours"), Some("true"));
    let spec = &shop.host.objects(&Kind::new("example.com/v2", "accounts"))[0]["spec"];
    assert_eq!(&spec["serverRef"]["name"], &json!("store"));
    assert_eq!(&spec["user"]["roles"], &json!(["sync"]));
}

#[test]
fn without_couchdb_it_neither_needs_nor_makes_users() {
    let shop = Shop::with(json!({"couchdb": {"enabled": false}}));
    let needs = describe(&shop.config).into_description().needs.kube;
    let resources: Vec<_> = needs.iter().flat_map(|rule| &rule.resources).collect();
    assert_eq!(
        resources,
        ["pods", "nodes", "secrets", "secrets", "secrets", "events"]
    );
    shop.pod("a", "till-1", json!({COUCHDB_SECRET: "db"}));
    assert_eq!(shop.reconcile("a"), stop());
    shop.assert_no_writes();
}

#[test]
fn it_needs_only_managed_secrets() {
    let needs = describe(&Shop::new().config).into_description().needs.kube;
    let selectors = needs
        .iter()
        .filter(|rule| rule.resources == ["secrets"])
        .map(|rule| rule.selector.as_deref());
    assert_eq!(
        selectors.collect::<Vec<_>>(),
        [Some("injector.oarlock.dev/managed=true"); 3]
    );
}

#[test]
fn a_bad_setting_is_refused_by_name() {
    let keys = |keys| json!({"nodeSecret": {"keys": keys}});
    for (config, cause) in [
        (json!({"domian": "example.com"}), "unknown field `domian`"),
        (
            json!({"couchdb": {"role": "reader"}}),
            "unknown field `role`",
        ),
        (
            json!({"nodeSecret": {"lable": "x"}}),
            "unknown field `lable`",
        ),
        (json!({"domain": "Example.com"}), "domain: \"Example.com\""),
        (json!({"retrySeconds": 0}), "nonzero"),
        (
            json!({"nodeSecret": {"managedLabel": "a,b"}}),
            "nodeSecret.managedLabel",
        ),
        (
            json!({"nodeSecret": {"prefixes": [{"label": "a/b/", "key": "K"}]}}),
            "nodeSecret.prefixes",
        ),
        (
            json!({"couchdb": {"defaultRole": "admin"}}),
            "one of couchdb.roles",
        ),
        (json!({"couchdb": {"apiVersion": "v1"}}), "GROUP/VERSION"),
        (
            json!({"couchdb": {"touchpointServerPrefix": "DB_"}}),
            "couchdb.touchpointServerPrefix",
        ),
        (
            keys(json!([{"key": "A B", "from": ["name"]}])),
            "\"A B\" must be made of",
        ),
        (keys(json!([{"key": "A", "from": []}])), "given a source"),
        (
            keys(json!([{"key": "A", "from": ["name"]}, {"key": "A", "from": ["role"]}])),
            "only once",
        ),
    ] {
        let error = serde_json::from_value::<Config>(config)
            .unwrap_err()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}
