//! Which version the members get, forwards and back.

use super::{Fixture, MEMBERS, version};
use crate::config::Config;
use crate::plan;
use crate::record::History;
use crate::spec::Spec;
use crate::state::{Claim, Memory, Observed};
use crate::step::Step;
use serde_json::{Value, json};

#[test]
fn a_version_is_chosen_only_if_the_members_can_reach_it() {
    let config = Config {
        version: version("3.6.1"),
        oldest_version: version("3.4.30"),
        ..Config::default()
    };
    for (wanted, running, chosen, remark) in [
        ("", "", "3.6.1", ""),
        ("", "3.5.9", "3.5.9", ""),
        ("", "3.5.9 3.5.10", "3.5.10", ""),
        ("v3.5.9", "", "3.5.9", ""),
        ("3.2.13", "", "3.4.30", "before 3.4"),
        ("3.2.13", "3.4.37", "3.4.37", "before 3.4"),
        ("3.2.13", "3.2.13", "3.2.13", ""),
        ("3.3.27", "3.2.13", "3.3.27", ""),
        ("3.4.23", "3.3.27", "3.4.23", ""),
        ("3.4.24", "3.3.27 3.4.23", "3.3.27", "go to 3.4.23 first"),
        ("3.5.10", "3.5.9", "3.5.10", ""),
        ("3.5.9", "3.5.9 3.5.10", "3.5.9", ""),
        ("3.5.9", "3.5.10", "3.5.9", ""),
        ("3.6.11", "3.6.11 3.7.4", "3.6.11", ""),
        ("", "3.6.11 3.7.4", "3.6.11", ""),
        ("3.5.32", "3.6.11 3.7.4", "3.6.11", "downgrade"),
        ("3.6.11", "3.7.4", "3.7.4", "too late"),
        ("3.4.0-arm64", "", "3.4.0-arm64", ""),
        ("3.4.23-arm64", "3.3.27", "3.4.23-arm64", ""),
        ("3.6.4-1", "3.5.32-1", "3.6.4-1", ""),
        ("3.6.4", "3.4.37", "3.4.37", "go to 3.5 first"),
        ("3.7.0", "3.5.26 3.6.4", "3.5.26", "go to 3.6 first"),
        ("4.0.0", "3.6.4", "3.6.4", "skips"),
        ("3.6.4", "3.5.31 3.5.32", "3.5.32", "needs 3.5.32"),
        ("3.6.4", "3.5.32", "3.6.4", ""),
        ("3.6.4", "3.5.31 3.6.4", "3.6.4", ""),
        ("3.6.10", "3.6.4", "3.6.10", ""),
        ("3.7.4", "3.6.10 3.6.11", "3.6.11", "needs 3.6.11"),
        ("3.7.4", "3.6.11", "3.7.4", ""),
        ("3.7.4", "3.6.4 3.7.4", "3.7.4", ""),
    ] {
        let member = |text: &str| {
            (
                text.to_owned(),
                History {
                    version: Some(version(text)),
                    ..History::default()
                },
            )
        };
        let memory = Memory {
            members: running.split_whitespace().map(member).collect(),
            ..Memory::default()
        };
        let (got, said) = crate::upgrade::choose(
            &Spec {
                version: wanted.into(),
                ..Spec::default()
            },
            &memory,
            &config,
        );
        let said = said.map(|blocker| blocker.message).unwrap_or_default();
        assert_eq!(got, version(chosen), "{wanted} on {running}");
        assert!(
            said.contains(remark) && said.is_empty() == remark.is_empty(),
            "{wanted} on {running}: {said}"
        );
    }
}

#[test]
fn a_lost_pod_returns_on_the_newest_version_that_has_run_unless_the_cluster_goes_back() {
    let history = |text| History {
        version: Some(version(text)),
        ..History::default()
    };
    let members = [
        ("a".into(), history("3.4.37")),
        ("b".into(), history("3.5.26")),
    ]
    .into();
    let memory = Memory {
        has_held_data: true,
        is_recorded: true,
        members,
        ..Memory::default()
    };
    for (wanted, lost, returning) in [
        ("3.5.99", "a", "3.5.26"),
        ("3.4.37", "a", "3.4.37"),
        ("3.4.37", "b", "3.5.26"),
    ] {
        let claims = vec![Claim {
            name: lost.into(),
            ..Claim::default()
        }];
        let goal = super::goal(wanted);
        let step = plan::next(
            &goal,
            &Observed {
                claims,
                ..Observed::default()
            },
            &memory,
            Default::default(),
        );
        assert_eq!(
            step,
            Step::Start {
                name: lost.into(),
                version: version(returning)
            }
        );
    }
}

#[test]
fn a_suffix_reaches_the_image() {
    for tag in [
        "3.4.16-arm64",
        "3.5.15-eks-1-31-7",
        "3.5.9_vendor.01",
        "3.6.0-rc.1",
        "3.6.4@sha256:0a",
    ] {
        let fixture = Fixture::new(json!({"version": tag}), json!({}));
        fixture.reconcile(2);
        assert_eq!(
            fixture.all("pods")[0]["spec"]["containers"][0]["image"],
            format!("quay.io/coreos/etcd:v{tag}")
        );
    }
}

fn tags(fixture: &Fixture) -> [Value; 3] {
    MEMBERS.map(|name| fixture.get("pods", name)["metadata"]["annotations"]["etcd.version"].take())
}

#[test]
fn a_change_of_suffix_waits_for_each_restart_though_etcd_reports_none() {
    let fixture = Fixture::running(json!({"version": "3.6.4-1"}), "3.6.4-1", None);
    fixture.serve(&MEMBERS, "3.6.4");
    fixture.reconcile(2);
    assert_eq!(fixture.status()["currentVersion"], "3.6.4-1");
    assert_eq!(fixture.condition("Upgrading"), Value::Null);

    fixture.edit(|cluster| cluster["spec"]["version"] = "3.6.4-2".into());
    fixture.reconcile(3);
    assert_eq!(tags(&fixture), ["3.6.4-1", "3.6.4-2", "3.6.4-1"]);
    fixture.change("pods", "db-b", |pod| {
        pod["status"]["containerStatuses"][0]["containerID"] = "second".into()
    });
    fixture.reconcile(3);
    assert_eq!(tags(&fixture), ["3.6.4-1", "3.6.4-2", "3.6.4-2"]);

    // The kubelet has not got to the last change, so undoing that one restarts nothing.
    fixture.edit(|cluster| cluster["spec"]["version"] = "3.6.4-1".into());
    fixture.reconcile(3);
    assert_eq!(tags(&fixture), ["3.6.4-1"; 3]);
}

#[test]
fn a_pod_whose_probes_the_older_version_lacks_goes_back_by_replacement() {
    let fixture = Fixture::running(json!({"version": "3.5.10"}), "3.5.21", None);
    let containers = json!([{"name": "etcd", "readinessProbe": {"httpGet": {"path": "/readyz"}}}]);
    fixture.change("pods", "db-b", |pod| pod["spec"]["containers"] = containers);
    fixture.reconcile(1);
    assert_eq!(tags(&fixture), ["3.5.21"; 3]);
    fixture.assert_blocked("StepFailed", "MemberAdd");
}
