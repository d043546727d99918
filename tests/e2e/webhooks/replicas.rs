//! Every replica answers, and the leader acts on what all of them report.

use super::rig::*;
use crate::resources::installation::{message, reason};
use crate::support::kind::{CONFIG_MAPS, LEASES, SECRETS};
use crate::support::*;
use rustix::process::Signal;

#[tokio::test]
async fn a_standby_reads_its_cache_writes_nothing_and_has_a_bad_candidate_rolled_back() {
    let fixture = Fixture::shared().await;
    let maps = &fixture.maps;
    maps.create("lookup", data("tide", "ebb")).await;
    let pair = fixture.pair().await;
    pair.balancer.route_to(&[&pair.standby]).await;
    let reader = |tag| {
        let may_create = CONFIG_MAPS.rule(&["create"]);
        fixture
            .checker(tag)
            .caches(CONFIG_MAPS, None)
            .allow(may_create)
    };
    let good = fixture.establish(&reader("1")).await;
    wait_until_asked(maps, json!({})).await;

    assert_contains(denial(&maps.dry_run("knock", told("read")).await), &["ebb"]);
    maps.patch("lookup", data("tide", "flood")).await;
    eventually(async || {
        let read = maps.dry_run("knock", told("read")).await;
        ensure(denial(&read).contains("flood"), denial(&read))
    })
    .await;
    let write = maps.try_create("knock", told("write")).await;
    assert_contains(denial(&write), &["Denied"]);
    assert_eq!(names(&json!(maps.list().await)), ["lookup"]);

    // Both revisions answer this, so the candidate's trial on the latest request is no evidence.
    maps.create("plain", json!({})).await;
    fixture.apply(&reader("2").on_probation()).await;
    let stream = Stream::start(maps).await;
    stream.flows_through("2").await;
    let rescued = maps.try_create("rescued", told("fail-2")).await;
    assert_eq!((rescued.code, tag_of(&rescued)), (201, Some("1")));
    wait_for_metric(&pair.standby, "oarlock_webhook_fallbacks_total", &[], 1).await;
    let status = fixture.becomes("RolledBack").await;
    assert_eq!(status["running"], good["running"]);
    stream.flows_through("1").await;
    stream.finish(&["1", "2"]);
    assert_eq!(
        metric(&pair.leader, REQUESTS, &[]).await.unwrap_or(0.0),
        0.0
    );
}

#[tokio::test]
async fn no_write_fails_through_a_swap_and_the_departure_of_the_leader() {
    let fixture = Fixture::shared().await;
    let mut pair = fixture.pair().await;
    fixture.establish(&fixture.checker("1")).await;
    fixture.wait_for_replicas(&["leader", "standby"]).await;
    let stream = Stream::start(&fixture.maps).await;
    for host in [&pair.leader, &pair.standby] {
        eventually(async || {
            let requests = metric(host, REQUESTS, &[]).await;
            ensure(requests > Some(0.0), "a replica has had no request")
        })
        .await;
    }
    fixture.establish(&fixture.checker("2")).await;
    stream.flows_through("2").await;

    pair.leader.terminate();
    pair.balancer.route_to(&[&pair.standby]).await;
    assert!(pair.leader.exit_status().await.success());
    pair.standby.log.wait_for(&line("leading")).await;
    fixture.wait_for_replicas(&["standby"]).await;
    fixture.establish(&fixture.checker("3")).await;
    stream.flows_through("3").await;
    stream.finish(&["1", "2", "3"]);
}

#[tokio::test]
async fn registration_waits_for_ready_replicas_and_readiness_for_the_hooks() {
    let fixture = Fixture::shared().await;
    let pair = fixture.pair().await;
    fixture.establish(&fixture.checker("1")).await;
    fixture.wait_for_replicas(&["leader", "standby"]).await;

    pair.standby.signal(Signal::STOP);
    let late = fixture
        .another("late")
        .hook(validating("check", SECRETS, &["create"]));
    let waits_for_standby =
        |status: &Value| reason(status) == "Registering" && message(status).contains("standby");
    fixture.add_until(&late, waits_for_standby).await;
    let name = format!("{}.plugins.oarlock.dev", name_of(&late));
    assert_eq!(fixture.cluster.global(VALIDATING).get(&name).await, None);
    pair.standby.signal(Signal::CONT);
    wait_until_asked(&fixture.api(SECRETS), json!({})).await;

    let url = pair.balancer.flag();
    let replica = |name, flag| fixture.replica(name, fixture.cluster.kubeconfig(), &[&url, flag]);
    // It refuses the Plugins, which list no keys.
    let unable = replica("unable", "--require-signatures");
    let leases = fixture.cluster.api(LEASES, &fixture.name);
    let has_reported = |lease: &Value| {
        lease["metadata"]["annotations"]
            .to_string()
            .contains("unable")
    };
    leases
        .wait_for(&format!("{}-webhooks", fixture.name), has_reported)
        .await;
    let leaving = replica("leaving", "--webhook-drain-delay=1h");
    wait_for_ready(&leaving, true).await;
    fixture
        .wait_for_replicas(&["leader", "leaving", "standby"])
        .await;
    assert_ne!(unable.get("probes", "/readyz").await.0, 200);

    leaving.terminate();
    wait_for_ready(&leaving, false).await;
    let connection = Connection::open(&leaving, &fixture.bundle().await).await;
    let path = fixture.hook_path().await;
    let review = admission_review(&fixture.namespace, told("deny"));
    let response = connection.unwrap().review(&path, &review).await;
    assert_eq!(response["status"]["message"], "refused by 1");
}

#[tokio::test]
async fn a_new_replica_waits_while_the_others_serve_under_grants_that_it_never_saw() {
    let fixture = Fixture::shared().await;
    let pair = fixture.pair().await;
    let checker = fixture.checker("1");
    fixture.establish(&checker).await;
    fixture.wait_for_replicas(&["leader", "standby"]).await;
    let mut mistyped = Value::clone(&checker);
    mistyped["spec"]["grants"]["admission"][0]["resources"] = json!(["ConfigMaps"]);
    fixture.apply(&mistyped).await;
    fixture.becomes("InvalidSpec").await;
    assert_eq!(
        denial(&fixture.maps.dry_run("knock", told("deny")).await),
        "refused by 1"
    );

    let url = pair.balancer.flag();
    let new = fixture.replica("new", fixture.cluster.kubeconfig(), &[&url]);
    let leases = fixture.cluster.api(LEASES, &fixture.name);
    let has_reported_twice = |lease: &Value| {
        let mut reports = lease["metadata"]["annotations"]
            .as_object()
            .unwrap()
            .values();
        reports.any(|report| {
            let report: Value = serde_json::from_str(text(report)).unwrap();
            report["host"] == "new" && report["beat"].as_u64() >= Some(2)
        })
    };
    let roster = format!("{}-webhooks", fixture.name);
    leases.wait_for(&roster, has_reported_twice).await;
    assert_ne!(new.get("probes", "/readyz").await.0, 200);
    fixture.apply(&checker).await;
    wait_for_ready(&new, true).await;
}
