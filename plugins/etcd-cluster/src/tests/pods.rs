//! A member's manifest.

use super::{Fixture, cluster, version};
use crate::config::Config;
use crate::pod::{Joining, PodBuilder};
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::testing::Failure;
use serde_json::{Value, json};

fn pod(spec: Value, release: &str, joining: Joining) -> Value {
    let builder = PodBuilder {
        cluster: &cluster(spec),
        config: &Config::default(),
        name: "db-a",
        version: &version(release),
        settings: &Default::default(),
        joining,
        has_claim: false,
        has_default_requests: true,
    };
    builder.pod(ObjectMeta::default())
}

fn has_word(container: &Value, word: &str) -> bool {
    container["command"]
        .as_array()
        .unwrap()
        .contains(&word.into())
}

#[test]
fn the_whole_pod_policy_is_applied_even_to_a_restored_seed() {
    let policy = json!({
        "labels": {"team": "a"},
        "annotations": {"note": "b"},
        "nodeSelector": {"disk": "ssd"},
        "affinity": {"nodeAffinity": {}, "podAntiAffinity": {}},
        "priorityClassName": "storage",
        "antiAffinity": true,
        "tolerations": [{"operator": "Exists"}],
        "securityContext": {"runAsUser": 9},
        "containerSecurityContext": {"readOnlyRootFilesystem": true},
        "resources": {"limits": {"cpu": "1"}},
        "etcdEnv": [{"name": "ETCD_QUOTA_BACKEND_BYTES", "value": "1"}],
        "persistentVolumeClaimSpec": {
            "storageClassName": "fast",
            "accessModes": ["ReadWriteOncePod"],
            "resources": {"requests": {"storage": "1Gi"}},
        },
        "busyboxImage": "mirror/busybox:1",
        "DNSTimeoutInSecond": 17,
        "ClusterDomain": ".example.test",
    });
    let spec = json!({
        "repository": "mirror/etcd",
        "version": "3.6.4",
        "pod": policy,
        "restore": {"url": "http://s/a"},
    });
    let fixture = Fixture::new(spec, json!({}));
    fixture.reconcile(2);
    let pod = fixture.all("pods").remove(0);
    let metadata = &pod["metadata"];
    let spec = &pod["spec"];
    let name = metadata["name"].as_str().unwrap();
    assert_eq!(
        metadata["labels"],
        json!({"app": "etcd", "etcd_cluster": "db", "etcd_node": name, "team": "a"})
    );
    assert_eq!(
        [
            &metadata["annotations"]["note"],
            &metadata["annotations"]["etcd.version"]
        ],
        ["b", "3.6.4"]
    );
    for field in [
        "nodeSelector",
        "affinity",
        "tolerations",
        "securityContext",
        "priorityClassName",
    ] {
        assert_eq!(spec[field], policy[field], "{field}");
    }
    let etcd = &spec["containers"][0];
    let init = spec["initContainers"].as_array().unwrap();
    assert_eq!(init.len(), 3);
    for container in init.iter().chain([etcd]) {
        assert_eq!(container["resources"], policy["resources"]);
        assert_eq!(
            container["securityContext"],
            policy["containerSecurityContext"]
        );
    }
    assert!(
        etcd["env"]
            .as_array()
            .unwrap()
            .starts_with(policy["etcdEnv"].as_array().unwrap())
    );
    assert_eq!(
        [&etcd["image"], &init[0]["image"]],
        ["mirror/etcd:v3.6.4", "mirror/busybox:1"]
    );
    assert!(has_word(&init[0], "17"));
    assert!(has_word(
        etcd,
        &format!("--advertise-client-urls=http://{name}.db.team.svc.example.test:2379")
    ));
    assert_eq!(
        [
            &spec["restartPolicy"],
            &spec["volumes"][0]["persistentVolumeClaim"]["claimName"]
        ],
        ["Always", name]
    );
    assert_eq!(
        fixture.get("persistentvolumeclaims", name)["spec"],
        policy["persistentVolumeClaimSpec"]
    );
}

#[test]
fn anti_affinity_keeps_members_on_separate_nodes() {
    let pod = pod(
        json!({"pod": {"antiAffinity": true}}),
        "3.6.4",
        Joining::Seed,
    );
    let anti_affinity = &pod["spec"]["affinity"]["podAntiAffinity"];
    assert_eq!(
        anti_affinity["requiredDuringSchedulingIgnoredDuringExecution"],
        json!([
            {
                "labelSelector": {"matchLabels": {"etcd_cluster": "db"}},
                "topologyKey": "kubernetes.io/hostname",
            },
        ])
    );
}

#[test]
fn a_snapshots_url_is_one_argument_that_the_kubelet_does_not_expand() {
    let pod = pod(
        json!({"restore": {"url": "https://s/a?b&c=$(HOME);$$"}}),
        "3.6.4",
        Joining::Seed,
    );
    let fetch = &pod["spec"]["initContainers"][1];
    assert_eq!(fetch["command"][0], "curl");
    assert!(
        has_word(fetch, "https://s/a?b&c=$$(HOME);$$$$") && has_word(fetch, "--fail"),
        "{fetch}"
    );
}

#[test]
fn only_the_seed_restores_with_the_tool_that_its_release_has() {
    let spec = json!({"restore": {"url": "http://s/a", "bumpRevision": 5}});
    for (release, tool) in [
        ("3.4.37", "/usr/local/bin/etcdctl"),
        ("3.5.0", "/usr/local/bin/etcdutl"),
    ] {
        let pod = pod(spec.clone(), release, Joining::Seed);
        for word in [tool, "--bump-revision=5", "--mark-compacted"] {
            assert!(
                has_word(&pod["spec"]["initContainers"][2], word),
                "{release} {word}"
            );
        }
    }
    assert_eq!(
        pod(spec, "3.6.4", Joining::Existing(vec![]))["spec"]["initContainers"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn probes_suit_the_release_and_liveness_needs_no_quorum() {
    for (release, live, ready) in [
        ("3.4.37", None, "/health?exclude=NOSPACE"),
        ("3.5.10", None, "/health?exclude=NOSPACE"),
        ("3.5.11", Some("/livez"), "/readyz"),
    ] {
        let pod = pod(json!({}), release, Joining::Seed);
        let etcd = &pod["spec"]["containers"][0];
        assert_eq!(
            etcd["livenessProbe"]["httpGet"]["path"].as_str(),
            live,
            "{release}"
        );
        assert_eq!(
            etcd["livenessProbe"]["tcpSocket"].is_object(),
            live.is_none(),
            "{release}"
        );
        assert_eq!(
            etcd["readinessProbe"]["httpGet"],
            json!({"path": ready, "port": 2381}),
            "{release}"
        );
        assert!(has_word(etcd, "--listen-metrics-urls=http://0.0.0.0:2381"));
    }
}

#[test]
fn a_pod_for_an_inherited_3_2_member_does_without_the_metrics_port() {
    let pod = pod(json!({}), "3.2.13", Joining::Existing(vec![]));
    let etcd = &pod["spec"]["containers"][0];
    assert!(
        !etcd["command"].to_string().contains("metrics")
            && etcd["readinessProbe"]["tcpSocket"].is_object()
    );
}

#[test]
fn members_prefer_separate_nodes_beside_any_other_affinity() {
    for given in [Value::Null, json!({"nodeAffinity": {"any": "thing"}})] {
        let pod = pod(json!({"pod": {"affinity": given}}), "3.6.4", Joining::Seed);
        let affinity = &pod["spec"]["affinity"];
        let term = json!({
            "labelSelector": {"matchLabels": {"etcd_cluster": "db"}},
            "topologyKey": "kubernetes.io/hostname",
        });
        let preferred = json!([{"weight": 100, "podAffinityTerm": term}]);
        assert_eq!(
            affinity["podAntiAffinity"],
            json!({"preferredDuringSchedulingIgnoredDuringExecution": preferred})
        );
        assert_eq!(affinity["nodeAffinity"], given["nodeAffinity"]);
    }
}

#[test]
fn every_container_has_requests_unless_the_spec_has_resources() {
    for given in [Value::Null, json!({})] {
        let pod = pod(json!({"pod": {"resources": given}}), "3.6.4", Joining::Seed);
        for list in ["initContainers", "containers"] {
            assert_eq!(
                pod["spec"][list][0]["resources"],
                json!({"requests": {"cpu": "50m", "memory": "128Mi"}})
            );
        }
    }
}

#[test]
fn history_is_compacted_unless_the_environment_says_how_much_to_keep() {
    const RETENTION: &str = "ETCD_AUTO_COMPACTION_RETENTION";
    let mode = |value| json!([{"name": "ETCD_AUTO_COMPACTION_MODE", "value": value}]);
    for (given, release, expected) in [
        (json!([]), "3.6.4", "30m"),
        (json!([]), "3.2.13", "1"),
        (mode("periodic"), "3.6.4", "30m"),
        (mode("revision"), "3.6.4", "10000"),
        (json!([{"name": RETENTION, "value": "0"}]), "3.6.4", "0"),
    ] {
        let pod = pod(json!({"pod": {"etcdEnv": given}}), release, Joining::Seed);
        let env = pod["spec"]["containers"][0]["env"].as_array().unwrap();
        let values = Vec::from_iter(
            env.iter()
                .filter(|entry| entry["name"] == RETENTION)
                .map(|entry| &entry["value"]),
        );
        assert_eq!(values, [expected], "{given}");
    }
}

/// Reconciles a cluster that has lost the pod `db-c`, while the next creates are refused.
fn repair(spec: Value, refusals: &[(&str, &str)]) -> Fixture {
    let fixture = Fixture::running(spec, "3.6.4", Some(json!({"volumeName": "disk"})));
    fixture.remove("pods", "db-c");
    for (reason, message) in refusals {
        fixture
            .host
            .fail_next("create", "pods", Failure::new(reason, *message));
    }
    fixture.reconcile(1);
    fixture
}

#[test]
fn default_requests_that_are_refused_are_left_out() {
    for reason in [reason::FORBIDDEN, reason::INVALID] {
        let fixture = repair(json!({}), &[(reason, "outside the LimitRange")]);
        let pod = fixture.get("pods", "db-c");
        for list in ["initContainers", "containers"] {
            assert_eq!(pod["spec"][list][0]["resources"], json!({}), "{reason}");
        }
        assert_eq!(fixture.condition("Blocked"), Value::Null);
    }
}

#[test]
fn requests_are_not_left_out_if_the_spec_gives_them_or_the_api_server_is_down() {
    let given = json!({"pod": {"resources": {"requests": {"cpu": "1m"}}}});
    for (spec, reason) in [(given, reason::FORBIDDEN), (json!({}), reason::UNAVAILABLE)] {
        let fixture = repair(spec, &[(reason, "not now")]);
        assert_eq!(fixture.get("pods", "db-c"), Value::Null);
        fixture.assert_blocked("StepFailed", "not now");
    }
}

#[test]
fn a_pod_that_is_refused_with_and_without_requests_has_both_causes_reported() {
    let refusals = [
        (reason::FORBIDDEN, "exceeded quota"),
        (reason::FORBIDDEN, "must specify requests"),
    ];
    let fixture = repair(json!({}), &refusals);
    for (_, message) in refusals {
        fixture.assert_blocked("StepFailed", message);
    }
}
