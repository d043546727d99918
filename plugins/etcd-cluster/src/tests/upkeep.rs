//! What is rolled, the quota, defragmentation, a full database, and the CA's rotation.

use super::{CLAIMS, Fixture, MEMBERS, cluster, touches_pods, voter};
use crate::outdated;
use crate::quantity::{self, GIB, MIB};
use oarlock_sdk::etcd::{Member, Status};
use oarlock_sdk::objects::Secret;
use oarlock_sdk::pki::Certificate;
use oarlock_sdk::prelude::*;
use oarlock_sdk::testing::{Failure, certificate};
use oarlock_sdk::{reason, secrets};
use serde_json::{Value, json};
use std::time::Duration;

const RELEASE: &str = "3.6.4";
const DAY: Duration = Duration::from_hours(24);

fn claim_of(size: &str) -> Value {
    json!({"volumeName": "v", "storageClassName": "c", "resources": {"requests": {"storage": size}}})
}

fn running(spec: Value) -> Fixture {
    let fixture = Fixture::running(spec, RELEASE, Some(claim_of("8Gi")));
    fixture.reconcile(2);
    fixture
}

impl Fixture {
    /// What each member says of its database, in MiB.
    fn fill(&self, size: i64, in_use: i64, alarm: Option<&str>) {
        let status = Status {
            version: RELEASE.into(),
            revision: 77,
            db_size: size * MIB,
            db_size_in_use: in_use * MIB,
            errors: Vec::from_iter(alarm.map(|alarm| format!("memberID:1 alarm:{alarm} "))),
            ..Status::default()
        };
        self.serve_as(MEMBERS.map(voter).into(), status);
    }

    /// Reconciles once, and gives the step that it logs, if any.
    pub(super) fn step(&self) -> String {
        self.host.take_logs();
        self.reconcile(1);
        let mut lines = self.host.take_logs().into_iter().map(|(_, line)| line);
        lines
            .rfind(|line| !line.starts_with("waiting"))
            .unwrap_or_default()
    }

    /// As if each pod had been made again since the Secrets last changed.
    fn roll(&self) {
        let label = "etcd.database.coreos.com/ca-stage";
        let stamp = self.get("secrets", "db-peer-tls")["metadata"]["labels"][label].take();
        for name in MEMBERS {
            self.change("pods", name, |pod| {
                pod["metadata"]["annotations"][crate::pod::TRUST] = stamp.clone()
            });
        }
    }
}

#[test]
fn quantities_are_read_as_kubernetes_does() {
    for (text, bytes) in [
        ("8Gi", 8 * GIB),
        ("1.5Gi", 1536 * MIB),
        ("500M", 500_000_000),
        ("1e3", 1000),
        ("1E", 10_i64.pow(18)),
    ] {
        assert_eq!(quantity::bytes(&text.into()), Some(bytes), "{text}");
    }
    assert_eq!(quantity::bytes(&json!(4096)), Some(4096));
    for text in ["", "Gi", "8GB", "-1", "0", "inf"] {
        assert_eq!(quantity::bytes(&text.into()), None, "{text}");
    }
}

#[test]
fn the_template_of_a_spec_never_changes_and_ignores_what_needs_no_new_pod() {
    let template = |spec| outdated::template(&cluster(spec).spec);
    assert_eq!(template(json!({})), "4f53cda18c2baa0c");
    assert_eq!(
        template(json!({"size": 5, "version": "3.5.0", "pod": {"resources": {}}})),
        template(json!({}))
    );
    let sized = |size| json!({"pod": {"persistentVolumeClaimSpec": claim_of(size)}});
    assert_eq!(template(sized("1Gi")), template(sized("2Gi")));
}

#[test]
fn pods_from_before_are_left_alone_until_spec_pod_changes_and_a_refused_change_costs_no_member() {
    let spec = json!({"pod": {"labels": {"a": "b"}}});
    let fixture = Fixture::running(spec, RELEASE, Some(claim_of("100Gi")));
    assert!(!touches_pods(&fixture.reconcile(3)));

    fixture.edit(|cluster| cluster["spec"]["pod"]["labels"]["a"] = "c".into());
    for _with_and_without_requests in 0..2 {
        fixture
            .host
            .fail_next("create", "pods", Failure::new(reason::INVALID, "no"));
    }
    fixture.reconcile(1);
    fixture.assert_blocked("StepFailed", "cannot create the pod db-b");
    assert_eq!(fixture.names("pods"), MEMBERS);

    fixture.reconcile(1);
    assert_eq!(fixture.names("pods"), ["db-a", "db-c"]);
    assert_eq!(fixture.condition("Updating")["reason"], "PodsOutdated");
    fixture.reconcile(1);
    let pod = fixture.get("pods", "db-b");
    assert_eq!(pod["metadata"]["labels"]["a"], "c");
    assert!(
        pod["spec"].to_string().contains(&(8 * GIB).to_string()),
        "{pod}"
    );
}

#[test]
fn the_quota_is_a_quarter_of_the_claim_and_never_falls() {
    for (size, quota) in [
        ("1Mi", 64 * MIB),
        ("1Gi", 256 * MIB),
        ("8Gi", 2 * GIB),
        ("1Ti", 8 * GIB),
    ] {
        let fixture = Fixture::new(
            json!({"pod": {"persistentVolumeClaimSpec": claim_of(size)}}),
            json!({}),
        );
        fixture.reconcile(2);
        let env = fixture.all("pods")[0]["spec"]["containers"][0]["env"].take();
        let entry = json!({"name": "ETCD_QUOTA_BACKEND_BYTES", "value": quota.to_string()});
        assert!(env.as_array().unwrap().contains(&entry), "{size}: {env}");
    }

    // Many volumes hold more than they were asked for, so this one may have up to etcd's default.
    let fixture = Fixture::running(json!({}), RELEASE, Some(claim_of("1Gi")));
    fixture.reconcile(2);
    assert_eq!(fixture.status()["quotaBytes"], 2 * GIB);
    for (capacity, quota) in [("1Gi", 2 * GIB), ("16Gi", 4 * GIB)] {
        for name in MEMBERS {
            fixture.change(CLAIMS, name, |claim| {
                claim["spec"] = claim_of("16Gi");
                claim["status"] = json!({"capacity": {"storage": capacity}});
            });
        }
        fixture.reconcile(1);
        assert_eq!(fixture.status()["quotaBytes"], quota);
    }
    fixture.fill(1600, 1600, None);
    assert_eq!(fixture.step(), "");
    fixture.fill(1700, 1700, None);
    assert_eq!(
        fixture.step(),
        "making the pod db-b again, with new settings"
    );
}

#[test]
fn members_are_defragmented_when_it_is_worth_it_with_the_leader_last_and_at_most_hourly() {
    let fixture = running(json!({}));
    for (size, in_use) in [(150, 60), (1000, 600), (1000, 0)] {
        fixture.fill(size, in_use, None);
        assert_eq!(fixture.step(), "", "{in_use} of {size}");
    }
    fixture.fill(1000, 400, None);
    let steps = [(); 3].map(|()| fixture.step());
    assert_eq!(
        steps,
        [
            "defragmenting db-b",
            "defragmenting db-c",
            "moving the leader from db-a to db-b"
        ]
    );
    fixture.host.advance(Duration::from_hours(1));
    assert_eq!(fixture.step(), "defragmenting db-b");
}

#[test]
fn history_goes_only_if_a_full_database_needs_that_and_may_lose_it() {
    let first_step = |in_use, retention: &str, alarm| {
        let fixture = running(json!({}));
        let env = json!([{"name": "ETCD_AUTO_COMPACTION_RETENTION", "value": retention}]);
        fixture.change("pods", "db-c", |pod| {
            pod["spec"]["containers"] = json!([{"name": "etcd", "env": env}])
        });
        fixture.fill(2048, in_use, Some(alarm));
        fixture.step()
    };
    let kept = "freeing the full database, with its history kept";
    assert_eq!(
        first_step(2000, "30m", "NOSPACE"),
        "compacting the full database to revision 77"
    );
    assert_eq!(first_step(2000, "0", "NOSPACE"), kept);
    assert_eq!(first_step(500, "30m", "NOSPACE"), kept);
    assert_eq!(first_step(2000, "30m", "CORRUPT"), "");
}

#[test]
fn the_spec_alone_keeps_history_from_pods_that_were_made_before_it() {
    let env = json!([{"name": "ETCD_AUTO_COMPACTION_RETENTION", "value": "0"}]);
    let fixture = running(json!({"pod": {"etcdEnv": env}}));
    fixture.fill(2048, 2000, Some("NOSPACE"));
    assert_eq!(
        fixture.step(),
        "freeing the full database, with its history kept"
    );
}

#[test]
fn a_recovery_that_is_refused_backs_off_and_lets_the_user_s_remedy_through() {
    let fixture = running(json!({}));
    // The fixture refuses every change. With no leader among the voters, none hands over.
    let members = Vec::from(MEMBERS.map(|name| Member {
        id: name.into(),
        ..voter(name)
    }));
    let errors = vec!["alarm:NOSPACE".into()];
    let status = Status {
        version: RELEASE.into(),
        db_size: 2 * GIB,
        db_size_in_use: 2 * GIB,
        errors,
        ..Status::default()
    };
    fixture.serve_as(members, status);
    for pause in [30, 60] {
        assert_eq!(fixture.step(), "compacting the full database to revision 0");
        assert_eq!(fixture.condition("Stalled")["reason"], "Alarm");
        fixture.reconcile(3);
        fixture.host.advance(Duration::from_secs(pause - 1));
        assert_eq!(fixture.step(), "");
        fixture.host.advance(Duration::from_secs(1));
    }
    fixture.reconcile(4);
    let env = json!([{"name": "ETCD_QUOTA_BACKEND_BYTES", "value": "3000000000"}]);
    fixture.edit(|cluster| cluster["spec"]["pod"] = json!({"etcdEnv": env}));
    assert_eq!(
        fixture.step(),
        "making the pod db-a again, with new settings"
    );
}

#[test]
fn a_cluster_that_is_well_is_not_defragmented_on_a_tight_claim_or_an_unsafe_release() {
    for (release, claim) in [(RELEASE, "1Gi"), ("3.5.16", "8Gi")] {
        let fixture = Fixture::running(json!({}), release, Some(claim_of(claim)));
        let status = Status {
            version: release.into(),
            db_size: GIB,
            db_size_in_use: MIB,
            ..Status::default()
        };
        fixture.serve_as(MEMBERS.map(voter).into(), status);
        assert_eq!([(); 3].map(|()| fixture.step()), [""; 3]);
    }
}

#[test]
fn members_in_limited_memory_are_never_defragmented_but_their_alarm_ends_once_they_have_room() {
    let fixture = Fixture::running(json!({}), RELEASE, None);
    let pod_spec = json!({
        "volumes": [{"name": "etcd-data", "emptyDir": {"medium": "Memory"}}],
        "containers": [{"name": "etcd", "resources": {"limits": {"memory": "3Gi"}}}],
    });
    for name in MEMBERS {
        fixture.change("pods", name, |pod| pod["spec"] = pod_spec.clone());
    }
    fixture.reconcile(2);
    fixture.fill(2048, 2000, Some("NOSPACE"));
    assert_eq!(
        [(); 2].map(|()| fixture.step()),
        ["freeing the full database, with its history kept", ""]
    );
    fixture.fill(1000, 100, Some("NOSPACE"));
    assert_eq!(fixture.step(), "ending the alarm NOSPACE");
}

#[test]
fn a_namespace_s_quota_holds_up_only_a_roll_that_asks_for_more() {
    for (resources, pods_left) in [
        (json!({"requests": {"cpu": "0.5"}, "limits": {"cpu": 2}}), 2),
        (
            json!({"requests": {"cpu": "600m"}, "limits": {"cpu": 2}}),
            3,
        ),
        (json!({"limits": {"cpu": 2}}), 3),
    ] {
        let fixture = running(json!({}));
        let container = json!({"name": "etcd", "resources": {"requests": {"cpu": "500m"}, "limits": {"cpu": "2"}}});
        fixture.change("pods", "db-b", |pod| {
            pod["spec"]["containers"] = json!([container])
        });
        fixture.edit(|cluster| cluster["spec"]["pod"] = json!({"resources": resources}));
        fixture.host.fail_next(
            "create",
            "pods",
            Failure::new(reason::FORBIDDEN, "exceeded quota: team"),
        );
        fixture.reconcile(1);
        assert_eq!(fixture.names("pods").len(), pods_left, "{resources}");
    }
}

#[test]
fn a_member_that_new_settings_keep_down_keeps_its_claim_for_an_hour() {
    let fixture = running(json!({}));
    fixture.edit(|cluster| cluster["spec"]["pod"] = json!({"nodeSelector": {"disk": "none"}}));
    fixture.reconcile(3);
    fixture.host.advance(Duration::from_mins(59));
    assert_eq!(fixture.step(), "");
    fixture.host.advance(Duration::from_mins(1));
    assert_eq!(fixture.step(), "removing the dead member db-b");
}

#[test]
fn a_new_claim_is_no_smaller_than_those_that_were_grown_by_hand() {
    let spec = json!({"size": 4, "pod": {"persistentVolumeClaimSpec": claim_of("2Gi")}});
    let fixture = Fixture::running(spec, RELEASE, Some(claim_of("50Gi")));
    fixture.serve_with_learner(RELEASE);
    fixture.reconcile(1);
    let size = &fixture.get(CLAIMS, "db-d")["spec"]["resources"]["requests"]["storage"];
    assert_eq!(quantity::bytes(size), Some(50 * GIB));
}

#[test]
fn a_quota_from_the_environment_goes_with_its_entry_as_far_as_the_data_allows() {
    let env = json!([{"name": "ETCD_QUOTA_BACKEND_BYTES", "value": (80 * GIB).to_string()}]);
    let fixture = running(json!({"pod": {"etcdEnv": env}}));
    fixture.change("pods", "db-a", |pod| {
        pod["spec"]["containers"] = json!([{"name": "etcd", "env": env}])
    });
    for (size, quota) in [(100, 2 * GIB), (3071, 6 * GIB)] {
        fixture.fill(size, size, None);
        fixture.reconcile(1);
        assert_eq!(fixture.status()["quotaBytes"], quota);
    }
}

#[test]
fn an_ageing_ca_is_rotated_in_stages_that_each_wait_for_the_pods_and_the_overlap() {
    let spec = json!({"TLS": {"generated": true}});
    let new = Fixture::new(spec.clone(), json!({}));
    new.reconcile(1);
    let ca = new.get("secrets", "db-etcd-ca");
    let fixture = Fixture::running(spec, RELEASE, Some(claim_of("8Gi")));
    fixture.put("secrets", ca);
    // How many CAs a client trusts, and whether the first has signed its certificate.
    let client = || {
        let read = |key| {
            secrets::read("team", "db-client-tls", key)
                .unwrap()
                .certificates()
                .unwrap()
        };
        (
            read("etcd-client-ca.crt").len(),
            read("etcd-client.crt")[0].issuer == "CN=db-etcd-ca",
        )
    };
    fixture.host.advance(DAY * 365 * 7);
    fixture.reconcile(3);
    assert_eq!(client(), (1, true));

    fixture.host.advance(DAY * 366);
    for expected in [(2, true), (2, false), (1, false)] {
        assert_eq!(fixture.step(), "taking the CA's rotation to its next stage");
        // The pod is kept, so that it still answers.
        fixture
            .host
            .fail_next("delete", "pods", Failure::invalid("held"));
        assert_eq!(
            fixture.step(),
            "making the pod db-b again, with new settings"
        );
        assert_eq!(client(), expected);
        fixture.roll();
        fixture.host.advance(DAY * 29);
        assert_eq!(fixture.step(), "");
        fixture.host.advance(DAY);
    }
    assert_eq!(fixture.step(), "");
    assert_eq!(
        secrets::keys("team", "db-etcd-ca").unwrap(),
        ["tls.crt", "tls.key"]
    );
}

#[test]
fn a_given_certificate_is_reported_two_months_before_its_end() {
    let fixture = running(json!({"TLS": {"static": {"member": {"peerSecret": "peers"}}}}));
    let now = fixture.host.now().as_second();
    let lasting = |days: i64| {
        certificate(&Certificate {
            not_before: now,
            not_after: now + days * 86400,
            ..Certificate::default()
        })
    };
    let mut secret = Secret::default();
    secret.metadata.name = "peers".into();
    secret.metadata.namespace = Some("team".into());
    secret.set_value("peer.crt", lasting(365));
    secret.set_value("peer-ca.crt", lasting(1) + &lasting(3650));
    fixture.host.insert::<Secret>(secret);
    for (days, reason) in [
        (304, Value::Null),
        (2, json!("CertificateExpiring")),
        (60, json!("CertificateExpired")),
    ] {
        fixture.host.advance(DAY * days);
        fixture.reconcile(1);
        assert_eq!(fixture.condition("CertificateExpiring")["reason"], reason);
    }
    let message = fixture.condition("CertificateExpiring")["message"].to_string();
    assert!(
        message.contains("peer.crt in the Secret peers"),
        "{message}"
    );
    let warnings = fixture
        .host
        .take_events()
        .into_iter()
        .filter(|event| event.reason.starts_with("CertificateExpir"));
    assert_eq!(warnings.count(), 2);
}
