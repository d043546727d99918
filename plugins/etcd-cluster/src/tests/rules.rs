//! Versions, validation and scope.

use super::{cluster, version};
use crate::config::Config;
use crate::plan::{self, Goal, Step, Wait};
use crate::resource::Spec;
use crate::state::{Claim, History, Member, Membership, Memory, Phase, Pod, Seen};
use crate::validate;
use serde_json::json;

#[test]
fn a_version_is_chosen_only_if_the_members_can_reach_it() {
    let config = Config { version: version("3.6.1"), oldest_version: version("3.4.30"), ..Config::default() };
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
        ("3.4.24", "3.3.27 3.4.23", "3.4.23", "go to 3.4.23 first"),
        ("3.5.10", "3.5.9", "3.5.10", ""),
        ("3.5.9", "3.5.9 3.5.10", "3.5.10", "downgrade"),
        ("3.6.4", "3.4.37", "3.4.37", "go to 3.5 first"),
        ("3.7.0", "3.5.26 3.6.4", "3.6.4", "go to 3.6 first"),
        ("4.0.0", "3.6.4", "3.6.4", "skips"),
        ("3.6.4", "3.5.31 3.5.32", "3.5.32", "needs 3.5.32"),
        ("3.6.4", "3.5.32", "3.6.4", ""),
        ("3.6.4", "3.5.31 3.6.4", "3.6.4", ""),
        ("3.6.10", "3.6.4", "3.6.10", ""),
        ("3.7.4", "3.6.10 3.6.11", "3.6.11", "needs 3.6.11"),
        ("3.7.4", "3.6.11", "3.7.4", ""),
        ("3.7.4", "3.6.4 3.7.4", "3.7.4", ""),
    ] {
        let member = |text: &str| (text.to_owned(), History { version: Some(version(text)), ..History::default() });
        let memory = Memory { members: running.split_whitespace().map(member).collect(), ..Memory::default() };
        let (got, said) = crate::version::choose(&Spec { version: wanted.into(), ..Spec::default() }, &memory, &config);
        let said = said.map(|it| it.message).unwrap_or_default();
        assert_eq!(got, version(chosen), "{wanted} on {running}");
        assert!(said.contains(remark) && said.is_empty() == remark.is_empty(), "{wanted} on {running}: {said}");
    }
}

#[test]
fn a_lost_pod_returns_on_the_newest_version_that_has_run() {
    let member =
        |(name, text): (&str, _)| (name.into(), History { version: Some(version(text)), ..History::default() });
    let members = [("a", "3.4.37"), ("b", "3.5.26")].map(member).into();
    let memory = Memory { has_held_data: true, is_recorded: true, members, ..Memory::default() };
    let claims = vec![Claim { name: "a".into(), ..Claim::default() }];
    let goal = Goal { size: 3, version: version("3.5.99"), grace: Default::default(), restores: false };
    let step = plan::next(&goal, &Seen { claims, ..Seen::default() }, &memory, Default::default());
    assert_eq!(step, Step::Start { name: "a".into(), version: version("3.5.26") });
}

#[test]
fn a_member_that_only_the_controller_cannot_reach_is_not_replaced() {
    let step = |is_ready, leader: &str| {
        let names = ["a", "b", "c"];
        let member = |name: &str| Member {
            id: name.into(),
            name: name.into(),
            peer_url: String::new(),
            is_learner: false,
            has_started: true,
        };
        let pod = |name: &str| Pod {
            name: name.into(),
            phase: Phase::Running,
            is_ready,
            serves: name != "c",
            ..Pod::default()
        };
        let membership =
            Membership { cluster_id: "id".into(), leader_id: leader.into(), members: names.map(member).into() };
        let seen = Seen { pods: names.map(pod).into(), membership: Some(membership), ..Seen::default() };
        let mut memory = Memory { is_recorded: true, ..Memory::default() };
        memory.note_health(&seen, true, Default::default());
        let goal = Goal { size: 3, version: version("3.6.4"), grace: Default::default(), restores: false };
        plan::next(&goal, &seen, &memory, Default::default())
    };
    assert!(matches!(step(false, "a"), Step::Remove { is_dead: true, .. }));
    assert_eq!([step(true, "a"), step(false, "c")], [(); 2].map(|()| Step::Wait(Wait::Member("c".into()))));
}

#[test]
fn a_pod_that_cannot_be_created_does_not_keep_the_others_waiting() {
    let memory = Memory { has_held_data: true, is_recorded: true, ..Memory::default() };
    let claims = ["a", "b"].map(|name| Claim { name: name.into(), ..Claim::default() }).into();
    let goal = Goal { size: 3, version: version("3.6.4"), grace: Default::default(), restores: false };
    let seen = Seen { claims, ..Seen::default() };
    let step = |time| plan::next(&goal, &seen, &memory, oarlock_sdk::Timestamp::from_microsecond(time).unwrap());
    assert_eq!([0, 1].map(step), ["a", "b"].map(|name| Step::Start { name: name.into(), version: version("3.6.4") }));
}

#[test]
fn a_restore_is_not_judged_once_the_cluster_has_run() {
    let fixture = super::Fixture::new(json!({"restore": {"url": ""}}), json!({"phase": "Running", "clusterID": "c1"}));
    fixture.reconcile(1);
    assert_eq!(fixture.condition("Blocked"), json!(null));
}

#[test]
fn a_fault_in_the_spec_is_named() {
    let env = |name| json!({"pod": {"etcdEnv": [{"name": name, "value": "x"}]}});
    let bumped = |version, by| json!({"version": version, "restore": {"url": "http://store/a", "bumpRevision": by}});
    let tls = |given| json!({"TLS": {"static": given}});
    for (spec, fault) in [
        (json!({"size": 1}), ""),
        (json!({"size": 7, "version": "v3.6.4"}), ""),
        (json!({"size": 0}), "from 1 to 7"),
        (json!({"size": 8}), "from 1 to 7"),
        (json!({"size": -1}), "from 1 to 7"),
        (json!({"version": "3.6"}), "three numbers"),
        (json!({"version": "3.6.0-rc.1"}), "three numbers"),
        (json!({"pod": {"labels": {"example.com/team": "a", "empty": ""}}}), ""),
        (json!({"pod": {"labels": {"app": "x"}}}), "reserved"),
        (json!({"pod": {"labels": {"etcd_node": "x"}}}), "reserved"),
        (json!({"pod": {"labels": {"team": "a b"}}}), "up to 63"),
        (json!({"pod": {"annotations": {"etcd.version": "1"}}}), "reserved"),
        (json!({"pod": {"ClusterDomain": ".cluster.local"}}), ""),
        (json!({"pod": {"ClusterDomain": "cluster.local"}}), "leading dot"),
        (env("ETCD_AUTO_COMPACTION_RETENTION"), ""),
        (env("ETCD_LISTEN_METRICS_URLS"), "conflicts"),
        (env("ETCD_CONFIG_FILE"), "conflicts"),
        (tls(json!({"member": {"peerSecret": "p"}})), ""),
        (tls(json!({"operatorSecret": "o"})), "or neither"),
        (tls(json!({"member": {"serverSecret": "s"}})), "or neither"),
        (tls(json!({"member": {"peerSecret": "../p"}})), "Secret's name"),
        (json!({"TLS": {"generated": true, "static": {"member": {"peerSecret": "p"}}}}), "choose one"),
        (json!({"restore": {"url": "https://store/a?b&c=$(d)"}}), ""),
        (json!({"restore": {"url": "file:///snapshot"}}), "must start with"),
        (json!({"restore": {"url": "http://store/a b"}}), "%20"),
        (json!({"restore": {"url": "http://store/a", "bumpRevision": -1}}), "negative"),
        (bumped("3.5.9", 1), "needs etcd 3.5.10"),
        (bumped("3.5.9", 0), ""),
        (bumped("3.5.10", 1), ""),
    ] {
        let said = validate::check(&cluster(spec.clone())).err().unwrap_or_default();
        assert!(said.contains(fault) && said.is_empty() == fault.is_empty(), "{spec}: {said}");
    }
}

#[test]
fn a_name_must_suit_a_service_and_its_pods() {
    for (name, suits) in [(&*"a".repeat(52), true), (&"a".repeat(53), false), ("a.b", false), ("1a", false)] {
        let mut cluster = cluster(json!({}));
        cluster.metadata.name = name.into();
        assert_eq!(validate::check(&cluster).is_ok(), suits, "{name}");
    }
}

#[test]
fn the_scope_annotation_picks_the_controller() {
    for (scope, takers) in
        [(None, [true, false]), (Some("clusterwide"), [false, true]), (Some("other"), [false, false])]
    {
        let mut cluster = cluster(json!({}));
        cluster.metadata.annotations.extend(scope.map(|it| ("etcd.database.coreos.com/scope".into(), it.into())));
        assert_eq!(
            [false, true].map(|cluster_wide| Config { cluster_wide, ..Config::default() }.takes(&cluster)),
            takers
        );
    }
}
