//! CouchDB users: their names, their owners, and pods that compete for one.

use super::*;

// The hashes in this file are from `printf couchdb-till-1/shop/deployment/web/till-1 | sha256sum`
// and the like.
const USER: &str = "couchdb-till-1-shop-deployment-web-till-1-fccce82e";

fn shop_with_user() -> Shop {
    let shop = Shop::new();
    shop.pod("a", "till-1", json!({COUCHDB_SECRET: "db"}));
    assert_eq!(shop.reconcile("a"), poll());
    shop.host.take_writes();
    shop
}

#[test]
fn a_deployments_pod_on_a_touchpoint_gets_a_user_on_that_nodes_server() {
    let user = shop_with_user().users().remove(0);
    let account =
        json!({"name": USER, "roles": ["reader"], "secret": {"name": "db", "namespace": "shop"}});
    assert_eq!(
        user["spec"],
        json!({"type": "UserCredentials", "serverRef": {"name": "couchdb-till-1"}, "user": account})
    );
    assert_eq!(user["metadata"]["name"], USER);
    let owner = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "name": "web",
        "uid": "web-uid",
        "controller": false,
    });
    assert_eq!(user["metadata"]["ownerReferences"], json!([owner]));
}

#[test]
fn names_on_the_control_plane_leave_out_the_node_and_stay_short_and_distinct() {
    let long = "x".repeat(30);
    for (kind, workload, expected) in [
        ("StatefulSet", "db", "couchdb-shop-statefulset-db-a833c669"),
        ("DaemonSet", "a.b", "couchdb-shop-daemonset-a-b-8fd7d90e"),
        ("DaemonSet", "a-b", "couchdb-shop-daemonset-a-b-3287423c"),
        (
            "DaemonSet",
            &format!("{long}-tail"),
            &format!("couchdb-shop-daemonset-{long}-38ba3a6d"),
        ),
    ] {
        let shop = Shop::new();
        shop.pod("a", "main", json!({COUCHDB_SECRET: "db", ROLE: "writer"}));
        shop.edit_pod("a", |pod| {
            pod["metadata"]["ownerReferences"] = controller(kind, workload)
        });
        assert_eq!(shop.reconcile("a"), poll());
        let user = shop.users().remove(0);
        assert_eq!(user["metadata"]["name"], expected);
        assert_eq!(user["spec"]["serverRef"]["name"], "couchdb");
        assert_eq!(user["spec"]["user"]["roles"], json!(["writer"]));
    }
}

#[test]
fn a_rollout_keeps_the_user() {
    let shop = shop_with_user();
    shop.replica_set("web-2", controller("Deployment", "web"));
    shop.pod("b", "till-1", json!({COUCHDB_SECRET: "db"}));
    shop.edit_pod("b", |pod| {
        pod["metadata"]["ownerReferences"] = controller("ReplicaSet", "web-2")
    });
    assert_eq!(shop.reconcile("b"), poll());
    assert_eq!(shop.host.take_events(), []);
    shop.assert_no_writes();
}

#[test]
fn a_deleted_or_outdated_user_is_repaired_though_the_secret_exists() {
    let shop = shop_with_user();
    shop.host
        .insert::<Secret>(json!({"metadata": {"name": "db", "namespace": "shop"}}));
    let kind = shop.config.couchdb.kind();
    let original = shop.users().remove(0);
    let changes: [fn(&mut Value); 4] = [
        |user| user["spec"]["user"]["roles"] = json!(["reader", "admin"]),
        |user| user["spec"]["user"]["secret"]["name"] = json!("elsewhere"),
        |user| user["spec"]["serverRef"]["name"] = json!("other"),
        |user| user["metadata"]["ownerReferences"] = controller("Deployment", "other"),
    ];
    for change in changes {
        shop.edit(&kind, USER, change);
        assert_eq!(shop.reconcile("a"), poll());
        let user = shop.users().remove(0);
        assert_eq!(user["spec"], original["spec"]);
        assert_eq!(
            user["metadata"]["ownerReferences"],
            original["metadata"]["ownerReferences"]
        );
    }
    shop.host.remove(&kind, &key(USER));
    assert_eq!(shop.reconcile("a"), poll());
    assert_eq!(shop.users()[0]["spec"], original["spec"]);
}

#[test]
fn an_unsupported_owner_gets_a_warning_and_no_user() {
    let mut replaced = controller("ReplicaSet", "web-1");
    replaced[0]["uid"] = json!("earlier");
    let mut namesake = controller("StatefulSet", "db");
    namesake[0]["apiVersion"] = json!("example.com/v1");
    for (owners, cause) in [
        (json!([]), "no controller"),
        (controller("Job", "once"), "Job once"),
        (controller("ReplicaSet", "lone"), "no Deployment"),
        (replaced, "replaced"),
        (namesake, "StatefulSet db"),
    ] {
        let shop = Shop::new();
        shop.replica_set("lone", json!([]));
        shop.pod("a", "till-1", json!({COUCHDB_SECRET: "db"}));
        shop.edit_pod("a", |pod| pod["metadata"]["ownerReferences"] = owners);
        assert_eq!(shop.reconcile("a"), poll());
        assert!(shop.warning("UnsupportedOwner").contains(cause), "{cause}");
        shop.assert_no_writes();
    }
}

#[test]
fn a_failed_owner_lookup_is_retried() {
    let shop = shop_with_user();
    shop.fail_next("get", "replicasets");
    shop.assert_retried("a", "cannot read ReplicaSet web-1");
}

#[test]
fn a_role_outside_the_list_gets_a_warning_and_no_user() {
    let shop = Shop::new();
    shop.pod("a", "till-1", json!({COUCHDB_SECRET: "db", ROLE: "admin"}));
    assert_eq!(shop.reconcile("a"), stop());
    assert!(shop.warning("InvalidRole").contains("reader, writer"));
    shop.assert_no_writes();
}

#[test]
fn pods_that_share_a_user_on_other_terms_wait_until_the_first_claim_ends() {
    for node in ["till-1", "main"] {
        for (secret, role) in [("other", "reader"), ("db", "writer")] {
            let shop = Shop::new();
            shop.pod("b", node, json!({COUCHDB_SECRET: secret, ROLE: role}));
            shop.pod("a", node, json!({COUCHDB_SECRET: "db"}));
            assert_eq!(shop.reconcile("a"), poll());
            assert_eq!(shop.reconcile("b"), retry());
            assert_eq!(shop.reconcile("a"), poll());
            assert!(shop.warning("UserConflict").contains("Pod a"));
            assert_eq!(shop.host.take_writes().len(), 1);

            shop.edit_pod("a", |pod| pod["status"]["phase"] = json!("Succeeded"));
            assert_eq!(shop.reconcile("b"), poll());
            let account = &shop.users()[0]["spec"]["user"];
            assert_eq!(&account["secret"]["name"], &json!(secret));
            assert_eq!(&account["roles"], &json!([role]));
        }
    }
}

#[test]
fn a_second_server_cannot_take_a_claimed_secret_even_for_an_older_pod() {
    let shop = shop_with_user();
    shop.pod("b", "till-2", json!({COUCHDB_SECRET: "db"}));
    shop.edit_pod("b", |pod| {
        pod["metadata"]["creationTimestamp"] = json!("2020-01-01T00:00:00Z")
    });
    assert_eq!(shop.reconcile("b"), retry());
    assert_eq!(shop.reconcile("a"), poll());
    assert!(shop.warning("SecretConflict").contains(USER));
    shop.assert_no_writes();
}

#[test]
fn of_replicas_that_start_together_the_oldest_eligible_one_gets_the_secret() {
    let shop = Shop::new();
    shop.pod(
        "refused",
        "main",
        json!({COUCHDB_SECRET: "db", ROLE: "admin"}),
    );
    shop.pod("older", "till-1", json!({COUCHDB_SECRET: "db"}));
    shop.pod("newer", "till-2", json!({COUCHDB_SECRET: "db"}));
    assert_eq!(shop.reconcile("newer"), retry());
    assert_eq!(shop.reconcile("older"), poll());
    assert_eq!(
        shop.host.take_writes(),
        [format!("create couchdbusers shop/{USER}")]
    );
}

#[test]
fn a_pod_that_moves_gets_a_new_user_and_a_warning_about_the_old_one() {
    let shop = shop_with_user();
    shop.pod("a", "till-2", json!({COUCHDB_SECRET: "db"}));
    assert_eq!(shop.reconcile("a"), poll());
    assert_eq!(
        shop.users()[1]["spec"]["serverRef"]["name"],
        "couchdb-till-2"
    );
    assert!(
        shop.warning("SecretShared")
            .contains(&format!("delete {USER}"))
    );
}

#[test]
fn a_live_pod_keeps_its_claim_while_its_node_or_replica_set_is_missing() {
    let losses: [fn(&Shop); 2] = [
        |shop| {
            shop.host
                .remove(&Kind::of::<Node>(), &Key::new(None, "till-1"))
        },
        |shop| {
            shop.edit_pod("a", |pod| {
                pod["metadata"]["ownerReferences"] = controller("ReplicaSet", "gone")
            })
        },
    ];
    for lose in losses {
        let shop = shop_with_user();
        shop.pod("b", "till-2", json!({COUCHDB_SECRET: "db"}));
        lose(&shop);
        assert_eq!(shop.reconcile("b"), retry());
        assert!(shop.warning("SecretConflict").contains("Pod a"));
        shop.assert_no_writes();
    }
}

#[test]
fn an_orphaned_user_gets_back_only_an_owner_that_is_known_to_be_live() {
    let shop = shop_with_user();
    shop.edit(&shop.config.couchdb.kind(), USER, |user| {
        user["metadata"]["ownerReferences"] = json!([])
    });
    let deployments = workload::kind("Deployment");
    let assert_stays_orphaned = || {
        assert_eq!(shop.reconcile("a"), poll());
        shop.assert_no_writes();
    };
    assert_stays_orphaned();

    let live = json!({"metadata": {"name": "web", "namespace": "shop", "uid": "web-uid"}});
    for (field, value) in [
        ("uid", "a-successor"),
        ("deletionTimestamp", "2030-01-01T00:00:00Z"),
    ] {
        shop.host.insert_of(&deployments, live.clone());
        shop.edit(&deployments, "web", |deployment| {
            deployment["metadata"][field] = json!(value)
        });
        assert_stays_orphaned();
    }

    shop.host.insert_of(&deployments, live);
    shop.host
        .fail_next("get", "deployments", Failure::denied("no grant"));
    assert_stays_orphaned();
    assert_eq!(shop.reconcile("a"), poll());
    assert_eq!(
        shop.users()[0]["metadata"]["ownerReferences"][0]["uid"],
        "web-uid"
    );
}
