//! Whole reconciles: the start, status, and taking over from the original operator.

use super::{CLAIMS, EtcdReply, Fixture, MEMBERS, key, owned, touches_pods, voter};
use crate::config::Config;
use crate::services::budget_kind;
use oarlock_sdk::etcd::Status;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::testing::Failure;
use serde_json::{Value, json};
use std::time::Duration;

/// As the original operator left it.
fn inherited(spec: Value, running: &'static str, phase: &str) -> Fixture {
    let has_claims = spec["pod"]["persistentVolumeClaimSpec"].is_object();
    let fixture = Fixture::new(
        spec,
        json!({"phase": "Running", "size": 3, "currentVersion": running}),
    );
    for name in MEMBERS {
        let mut metadata = owned(name);
        metadata["annotations"] = json!({"etcd.version": running});
        let pod = json!({
            "metadata": metadata,
            "spec": {"restartPolicy": "Never"},
            "status": {"phase": phase},
        });
        fixture.host.insert_of(&Kind::new("v1", "pods"), pod);
        if has_claims {
            fixture.host.insert_of(
                &Kind::new("v1", "persistentvolumeclaims"),
                json!({"metadata": metadata}),
            );
        }
    }
    fixture.serve(&MEMBERS, running);
    fixture
}

#[test]
fn the_seed_is_named_first_and_clients_are_let_in_once_it_is_on_record() {
    let fixture = Fixture::new(json!({}), json!({}));
    assert!(!touches_pods(&fixture.reconcile(1)));
    assert_eq!(
        fixture.get("services", "db")["spec"]["publishNotReadyAddresses"],
        true
    );
    let seed = fixture.status()["seed"].as_str().unwrap().to_owned();
    fixture.reconcile(1);
    let mut pod = fixture.get("pods", &seed);
    pod["status"] = json!({"phase": "Running"});
    fixture.host.insert_of(&Kind::new("v1", "pods"), pod);
    fixture.change(CLAIMS, &seed, |claim| {
        claim["spec"]["volumeName"] = "disk".into()
    });
    fixture.serve(&[&seed], "3.6.4");

    let is_open = || fixture.get("services", "db-client")["spec"]["selector"]["app"] == "etcd";
    fixture.reconcile(1);
    assert_eq!(fixture.status()["clusterID"], "c1");
    assert_eq!(
        fixture.status()["reason"],
        "",
        "no member is added before that is saved"
    );
    assert!(!is_open() && fixture.condition("Available")["status"] == "False");
    fixture.reconcile(1);
    assert!(is_open() && fixture.condition("Available")["status"] == "True");
    assert!(fixture.get("services", "db-client")["spec"]["publishNotReadyAddresses"].is_null());
}

#[test]
fn a_faulty_or_paused_cluster_gets_only_a_status() {
    for (spec, field, value) in [
        (json!({"size": 9}), "phase", json!("Failed")),
        (json!({"paused": true}), "controlPaused", json!(true)),
    ] {
        let fixture = Fixture::new(spec, json!({}));
        let writes = fixture.reconcile(3);
        assert!(
            writes.iter().all(|write| write.contains("etcdclusters")),
            "{writes:?}"
        );
        assert_eq!(fixture.status()[field], value);
    }
}

#[test]
fn a_typo_in_a_running_clusters_spec_stops_no_repair_and_changes_no_member() {
    let valid = json!({"size": 3, "pod": {"labels": {"a": "b"}}});
    for (field, typo) in [
        ("size", json!(9)),
        ("version", json!("3.6")),
        ("pod", json!({"labels": {"a": "not a value"}})),
        ("TLS", json!({"caGeneration": 1})),
    ] {
        let fixture = Fixture::running(valid.clone(), "3.5.26", Some(json!({})));
        assert!(!touches_pods(&fixture.reconcile(3)));
        let last_valid = fixture.status()["lastValidSpec"].take();
        fixture.edit(|cluster| cluster["spec"][field] = typo);
        assert!(!touches_pods(&fixture.reconcile(3)), "{field}");
        fixture.assert_blocked("InvalidSpec", "keeps to its last valid spec");
        assert_eq!(fixture.condition("Stalled")["reason"], "InvalidSpec");

        fixture.remove("pods", "db-b");
        fixture.reconcile(1);
        assert_eq!(fixture.get("pods", "db-b")["metadata"]["labels"]["a"], "b");
        assert_eq!(fixture.status()["lastValidSpec"], last_valid);
    }
}

#[test]
fn a_missing_status_subresource_is_named_as_the_cause() {
    for reason in [reason::UNKNOWN_KIND, reason::NOT_FOUND] {
        let fixture = Fixture::new(json!({}), json!({}));
        fixture
            .host
            .fail_next("patch", "etcdclusters", Failure::new(reason, "no"));
        let error = fixture
            .host
            .reconcile(crate::cluster::reconcile, Config::default(), &key("db"))
            .unwrap_err();
        assert!(
            error.to_string().contains("apply etcd-cluster.crds.yaml"),
            "{reason}: {error}"
        );
    }
}

#[test]
fn an_inherited_cluster_keeps_its_pods_and_version_and_gets_a_budget() {
    for spec in [json!({}), json!({"version": "3.2.13"})] {
        let fixture = inherited(spec, "3.2.13", "Running");
        assert!(!touches_pods(&fixture.reconcile(2)));
        assert_eq!(
            [&fixture.status()["clusterID"], &fixture.status()["reason"]],
            ["c1", ""]
        );
        assert_eq!(
            fixture.host.object(&budget_kind(), &key("db")).unwrap()["spec"]["minAvailable"],
            2
        );
        assert_eq!(fixture.reconcile(1), [""; 0]);
    }
}

#[test]
fn inherited_pods_that_have_all_failed_return_on_their_claims_and_their_version() {
    for wanted in ["", "3.2.13", "3.5.26"] {
        let fixture = inherited(
            json!({"version": wanted, "pod": {"persistentVolumeClaimSpec": {}}}),
            "3.2.13",
            "Failed",
        );
        fixture.reconcile(6);
        for name in MEMBERS {
            let spec = &fixture.get("pods", name)["spec"];
            assert_eq!(
                spec["containers"][0]["image"], "quay.io/coreos/etcd:v3.2.13",
                "{wanted}"
            );
            assert_eq!(
                spec["volumes"][0]["persistentVolumeClaim"]["claimName"],
                name
            );
        }
    }
}

#[test]
fn an_inherited_cluster_without_data_reports_lost_quorum_and_is_not_seeded() {
    let fixture = inherited(json!({}), "3.4.13", "Failed");
    assert!(!touches_pods(&fixture.reconcile(2)));
    fixture.host.advance(Duration::from_secs(20));
    assert!(!touches_pods(&fixture.reconcile(2)));
    let available = fixture.condition("Available");
    assert_eq!(
        [&available["status"], &available["reason"]],
        ["False", "QuorumLost"]
    );
}

#[test]
fn quorum_counts_as_lost_only_once_an_outage_has_outlasted_an_election() {
    let fixture = inherited(json!({}), "3.4.13", "Running");
    let after = |seconds| {
        fixture.host.advance(Duration::from_secs(seconds));
        fixture.reconcile(1);
        (
            fixture.condition("Available")["reason"].take(),
            fixture.host.take_events().len(),
        )
    };
    for _ in 0..2 {
        fixture.serve(&MEMBERS, "3.4.13");
        assert_eq!(after(0), (json!("Cluster available"), 0));
        fixture
            .host
            .on_etcd(|_, _| Err(Failure::new(reason::UNAVAILABLE, "no leader")));
        assert_eq!(after(60), (json!("NotServing"), 0));
        assert_eq!(after(19), (json!("NotServing"), 0));
    }
    assert_eq!(after(1), (json!("QuorumLost"), 1));
    assert_eq!(after(8), (json!("QuorumLost"), 0));
}

#[test]
fn inherited_pods_are_upgraded_by_replacement_since_their_probes_need_a_shell() {
    let fixture = inherited(json!({"version": "3.5.26"}), "3.4.13", "Running");
    assert!(!touches_pods(&fixture.reconcile(1)));
    assert!(
        fixture.status()["reason"]
            .as_str()
            .unwrap()
            .contains("MemberAdd"),
        "{}",
        fixture.status()
    );
}

#[test]
fn before_learners_a_cluster_is_upgraded_in_place_and_does_not_grow() {
    let fixture = inherited(json!({"version": "3.3.27"}), "3.2.13", "Running");
    fixture.reconcile(3);
    let versions = MEMBERS
        .map(|name| fixture.get("pods", name)["metadata"]["annotations"]["etcd.version"].take());
    assert_eq!(versions, ["3.2.13", "3.3.27", "3.2.13"]);
    drop(fixture);

    let fixture = inherited(json!({"size": 5}), "3.2.13", "Running");
    fixture.reconcile(1);
    assert_eq!(fixture.condition("Blocked")["reason"], "VersionTooOld");
}

#[test]
fn a_pod_of_an_earlier_cluster_holds_up_the_seed() {
    let fixture = Fixture::new(json!({}), json!({}));
    let metadata = json!({
        "name": "db-old",
        "namespace": "team",
        "labels": {"app": "etcd", "etcd_cluster": "db"},
    });
    fixture
        .host
        .insert_of(&Kind::new("v1", "pods"), json!({"metadata": metadata}));
    assert!(!touches_pods(&fixture.reconcile(3)));
    assert_eq!(fixture.condition("Blocked")["reason"], "LeftoverObjects");
}

#[test]
fn an_alarm_ends_availability_until_it_is_disarmed() {
    let fixture = Fixture::running(json!({}), "3.6.4", None);
    let errors = vec![
        "memberID:1 alarm:NOSPACE ".into(),
        "memberID:2  alarm:NOSPACE".into(),
    ];
    fixture.serve_as(
        MEMBERS.map(voter).into(),
        Status {
            version: "3.6.4".into(),
            errors,
            ..Status::default()
        },
    );
    fixture.reconcile(3);
    let available = fixture.condition("Available");
    assert_eq!(
        [&available["status"], &available["reason"]],
        ["False", "Alarm"]
    );
    assert_eq!(fixture.condition("Alarm")["reason"], "NOSPACE");
    assert_eq!(
        Vec::from_iter(
            fixture
                .host
                .take_events()
                .iter()
                .map(|event| &*event.reason)
        ),
        // The fixture refuses to defragment.
        ["NOSPACE", "StepFailed"]
    );

    fixture.host.advance(Duration::from_secs(60));
    fixture
        .host
        .on_etcd(|_, _| Err(Failure::new(reason::UNAVAILABLE, "no leader")));
    for name in MEMBERS {
        fixture.set_ready(name, "False");
    }
    fixture.reconcile(2);
    assert_eq!(
        fixture.condition("Available")["reason"],
        "NotServing",
        "an alarm's time is no outage"
    );

    fixture.serve(&MEMBERS, "3.6.4");
    fixture.reconcile(1);
    assert_eq!(fixture.condition("Available")["status"], "True");
    assert_eq!(fixture.condition("Alarm"), Value::Null);
}

#[test]
fn a_full_database_does_not_hide_the_loss_of_quorum() {
    let fixture = Fixture::running(json!({}), "3.6.4", None);
    let without_leader = Status {
        version: "3.6.4".into(),
        cluster_id: "c1".into(),
        errors: vec!["memberID:1 alarm:NOSPACE".into()],
        ..Status::default()
    };
    fixture.host.on_etcd(move |_, _| {
        Ok(EtcdReply {
            status: Some(without_leader.clone()),
            ..EtcdReply::default()
        })
    });
    for name in MEMBERS {
        fixture.set_ready(name, "False");
    }
    fixture.reconcile(1);
    fixture.host.advance(Duration::from_secs(60));
    fixture.reconcile(1);
    assert_eq!(fixture.condition("Available")["reason"], "QuorumLost");
    assert_eq!(fixture.condition("Alarm")["reason"], "NOSPACE");
}

#[test]
fn a_member_list_that_is_empty_or_has_other_addresses_costs_no_pod_or_claim() {
    let mut moved = MEMBERS.map(voter);
    moved[1].peer_urls = vec!["http://10.0.0.7:2380".into()];
    moved[2].peer_urls = vec![];
    for members in [vec![], moved.into()] {
        let fixture = Fixture::running(json!({}), "3.6.4", Some(json!({"volumeName": "disk"})));
        fixture.serve_as(
            members,
            Status {
                version: "3.6.4".into(),
                ..Status::default()
            },
        );
        fixture.reconcile(4);
        assert_eq!([fixture.names("pods"), fixture.names(CLAIMS)], [MEMBERS; 2]);
        assert_eq!(
            fixture.condition("Blocked"),
            Value::Null,
            "no member's removal is tried"
        );
    }
}

#[test]
fn a_member_whose_pod_has_lost_its_labels_or_owner_is_not_taken_for_dead() {
    for field in ["labels", "ownerReferences"] {
        let fixture = Fixture::running(json!({}), "3.6.4", None);
        fixture.change("pods", "db-c", |pod| {
            pod["metadata"].as_object_mut().unwrap().remove(field);
        });
        fixture.reconcile(1);
        fixture.assert_blocked("StepFailed", "db-c lacks this cluster's labels");

        fixture.remove("pods", "db-c");
        fixture.reconcile(1);
        fixture.assert_blocked("StepFailed", "MemberRemove");
    }
}

#[test]
fn a_seeds_claim_that_does_not_say_which_spec_it_is_from_is_not_deleted() {
    let fixture = Fixture::new(json!({}), json!({"seed": "db-a"}));
    let claim = fixture
        .host
        .insert_of(&Kind::new("v1", CLAIMS), json!({"metadata": owned("db-a")}));
    fixture.reconcile(2);
    assert_eq!(
        fixture.get(CLAIMS, "db-a")["metadata"]["uid"],
        claim["metadata"]["uid"]
    );
    assert_eq!(fixture.names("pods"), ["db-a"]);
}
