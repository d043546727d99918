//! The node Secret: what it holds, and which pods may share it.

use super::*;

fn shop_with_secret() -> Shop {
    let shop = Shop::new();
    shop.pod("a", "till-1", json!({NODE_SECRET: "node"}));
    assert_eq!(shop.reconcile("a"), poll());
    shop.host.take_writes();
    shop
}

fn owners(shop: &Shop) -> Vec<String> {
    shop.secret("node")
        .metadata
        .owner_references
        .into_iter()
        .map(|owner| owner.name)
        .collect()
}

#[test]
fn the_secret_describes_the_node() {
    let shop = Shop::new();
    let labels = json!({
        "kubernetes.io/hostname": "till-1.example",
        "node.oarlock.dev/class": "kiosk",
        "node.oarlock.dev/lane": "00123",
        "custom.node.oarlock.dev/cash-drawer.v2": "left",
        "custom.node.oarlock.dev/flag": "",
        "unrelated": "x",
    });
    shop.node("till-1", labels);
    shop.pod("a", "till-1", json!({NODE_SECRET: "node"}));
    assert_eq!(shop.reconcile("a"), poll());
    let expected = json!({
        "NODE_NAME": "till-1",
        "NODE_HOSTNAME": "till-1.example",
        "NODE_ROLE": "touchpoint",
        "NODE_CLASS": "kiosk",
        "NODE_LANE": "00123",
        "NODE_LABEL_CASH_DRAWER_V2": "left",
        "NODE_LABEL_FLAG": "",
    });
    assert_eq!(shop.data("node"), expected);
    let Secret {
        metadata,
        secret_type,
        ..
    } = shop.secret("node");
    assert_eq!(secret_type.as_deref(), Some("Opaque"));
    assert_eq!(metadata.label(MANAGED), Some("true"));
    let uid = &shop.host.object(&Kind::of::<Pod>(), &key("a")).unwrap()["metadata"]["uid"];
    assert_eq!(
        json!(metadata.owner_references),
        json!([{"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": uid}])
    );
}

#[test]
fn a_bare_control_plane_node_gives_the_required_keys() {
    let shop = Shop::new();
    shop.pod("a", "main", json!({NODE_SECRET: "node"}));
    assert_eq!(shop.reconcile("a"), poll());
    assert_eq!(
        shop.data("node"),
        json!({"NODE_NAME": "main", "NODE_HOSTNAME": "main", "NODE_ROLE": "controlplane"})
    );
}

#[test]
fn changed_labels_rewrite_the_secret_and_remove_old_keys() {
    let shop = shop_with_secret();
    shop.node(
        "till-1",
        json!({"node.oarlock.dev/lane": "1", "node.oarlock.dev/class": "kiosk"}),
    );
    assert_eq!(shop.reconcile("a"), poll());
    assert_eq!(shop.data("node")["NODE_CLASS"], "kiosk");
    shop.node("till-1", json!({"node.oarlock.dev/lane": "2"}));
    assert_eq!(shop.reconcile("a"), poll());
    let expected = json!({
        "NODE_NAME": "till-1",
        "NODE_HOSTNAME": "till-1",
        "NODE_ROLE": "touchpoint",
        "NODE_LANE": "2",
    });
    assert_eq!(shop.data("node"), expected);
}

#[test]
fn a_damaged_secret_is_rewritten_and_keeps_its_other_owners() {
    let shop = shop_with_secret();
    let before = shop.data("node");
    shop.edit(&Kind::of::<Secret>(), "node", |secret| {
        secret["data"] = json!({"NODE_NAME": "eA==", "STRAY": "eA=="});
        secret["metadata"]["ownerReferences"] = controller("Deployment", "web");
    });
    assert_eq!(shop.reconcile("a"), poll());
    assert_eq!(shop.data("node"), before);
    assert_eq!(owners(&shop), ["web", "a"]);
}

#[test]
fn a_failed_read_or_update_is_an_error() {
    let shop = shop_with_secret();
    shop.node("till-1", json!({"node.oarlock.dev/lane": "1"}));
    for (verb, cause) in [
        ("get", "cannot read Secret node"),
        ("patch", "cannot write Secret node"),
    ] {
        shop.fail_next(verb, "secrets");
        shop.assert_retried("a", cause);
        shop.warning("SecretFailed");
    }
}

#[test]
fn two_labels_for_one_key_give_a_warning_without_values_and_a_retry() {
    let shop = shop_with_secret();
    shop.node(
        "till-1",
        json!({"custom.node.oarlock.dev/a-b": "hunter2", "custom.node.oarlock.dev/a.b": "hunter3"}),
    );
    assert_eq!(shop.reconcile("a"), retry());
    let message = shop.warning("InvalidNodeData");
    assert!(
        ["NODE_LABEL_A_B", "/a-b", "/a.b"]
            .iter()
            .all(|part| message.contains(part)),
        "{message}"
    );
    assert!(!message.contains("hunter"), "{message}");
    shop.assert_no_writes();
}

#[test]
fn a_missing_required_value_gives_a_warning_and_a_retry() {
    let shop = Shop::with(json!({
        "nodeSecret": {
            "keys": [{"key": "LANE", "from": [{"label": "lane"}], "required": true}],
        },
    }));
    shop.pod("a", "till-1", json!({NODE_SECRET: "node"}));
    assert_eq!(shop.reconcile("a"), retry());
    assert_eq!(
        shop.warning("InvalidNodeData"),
        "Node till-1 needs the label lane for the key LANE"
    );
    shop.assert_no_writes();
}

#[test]
fn an_unmanaged_secret_is_left_alone_whether_or_not_the_host_hides_it() {
    let shop = Shop::new();
    shop.host.insert::<Secret>(
        json!({"metadata": {"name": "tls", "namespace": "shop"}, "data": {"key": "eA=="}}),
    );
    shop.pod("a", "till-1", json!({NODE_SECRET: "tls"}));
    shop.host
        .fail_next("get", "secrets", Failure::denied("outside the selector"));
    for _ in ["hidden", "visible"] {
        assert_eq!(shop.reconcile("a"), poll());
        shop.warning("SecretNotManaged");
        shop.assert_no_writes();
    }
}

#[test]
fn live_pods_on_one_node_share_the_secret() {
    let shop = shop_with_secret();
    shop.pod("b", "till-1", json!({NODE_SECRET: "node"}));
    shop.pod("c", "till-1", json!({NODE_SECRET: "another"}));
    assert_eq!(shop.reconcile("b"), poll());
    assert_eq!(shop.reconcile("a"), poll());
    assert_eq!(shop.host.take_writes(), ["patch secrets shop/node"]);
    assert_eq!(owners(&shop), ["a", "b"]);
    shop.edit_pod("a", |pod| pod["status"]["phase"] = json!("Failed"));
    assert_eq!(shop.reconcile("b"), poll());
    assert_eq!(owners(&shop), ["b"]);
}

#[test]
fn a_pod_on_another_node_waits_until_the_first_claim_ends() {
    let endings: [fn(&Shop); 4] = [
        |shop| shop.host.remove(&Kind::of::<Pod>(), &key("a")),
        |shop| {
            shop.edit_pod("a", |pod| {
                pod["metadata"]["deletionTimestamp"] = json!("2030-01-01T00:00:00Z")
            })
        },
        |shop| {
            shop.edit_pod("a", |pod| {
                pod["metadata"]["labels"][NODE_SECRET] = json!("another")
            })
        },
        |shop| shop.edit_pod("a", |pod| pod["metadata"]["uid"] = json!("a-successor")),
    ];
    for end in endings {
        let shop = shop_with_secret();
        shop.pod("b", "till-2", json!({NODE_SECRET: "node"}));
        assert_eq!(shop.reconcile("b"), retry());
        assert_eq!(shop.reconcile("a"), poll());
        assert!(shop.warning("SecretConflict").contains("pod a"));
        shop.assert_no_writes();

        end(&shop);
        assert_eq!(shop.reconcile("b"), poll());
        assert_eq!(shop.data("node")["NODE_NAME"], "till-2");
        assert_eq!(owners(&shop), ["b"]);
    }
}

#[test]
fn the_secret_follows_a_pod_that_moves() {
    let shop = shop_with_secret();
    shop.pod("a", "till-2", json!({NODE_SECRET: "node"}));
    assert_eq!(shop.reconcile("a"), poll());
    assert_eq!(shop.data("node")["NODE_NAME"], "till-2");
}

#[test]
fn an_unreadable_pod_is_retried_and_not_taken_for_gone() {
    let shop = shop_with_secret();
    shop.pod("b", "till-2", json!({NODE_SECRET: "node"}));
    shop.fail_next("get", "pods");
    shop.assert_retried("b", "cannot read Pod a");
    shop.assert_no_writes();
}

#[test]
fn a_holder_that_the_cache_lacks_keeps_its_secret() {
    let shop = shop_with_secret();
    shop.pod("b", "till-2", json!({NODE_SECRET: "node"}));
    shop.host.fail_next(
        "get",
        "pods",
        Failure::new(oarlock_sdk::reason::NOT_FOUND, "not in the cache"),
    );
    assert_eq!(shop.reconcile("b"), retry());
    shop.assert_no_writes();
}

#[test]
fn a_labelled_secret_of_another_type_is_left_alone() {
    let shop = shop_with_secret();
    shop.edit(&Kind::of::<Secret>(), "node", |secret| {
        secret["type"] = json!("kubernetes.io/tls");
        secret["data"] = json!({"tls.key": "eA=="});
    });
    assert_eq!(shop.reconcile("a"), poll());
    assert!(
        shop.warning("SecretNotManaged")
            .contains("kubernetes.io/tls")
    );
    shop.assert_no_writes();
}
