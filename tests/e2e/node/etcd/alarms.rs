//! A database that fills up.

use super::CURRENT;
use super::fixture::{Fixture, NAME, etcdctl, members};
use crate::support::*;

async fn wait_for_gauges(fixture: &Fixture, is_full: bool) {
    let object = format!(
        r#"object_name="{NAME}",object_namespace="{}""#,
        fixture.namespace
    );
    let series = |start: &str, is_set: bool| {
        let labels = format!(r#"controller="etcd-cluster",{object}"#);
        format!(
            "oarlock_plugin_etcd_cluster_{start}{labels}}} {}",
            u8::from(is_set)
        )
    };
    let wanted = [
        series(r#"alarm{alarm="NOSPACE","#, is_full),
        series(r#"alarm{alarm="CORRUPT","#, false),
        series("available{", !is_full),
    ];
    eventually(async || {
        let metrics = fixture.release.metrics().await;
        ensure(wanted.iter().all(|line| metrics.contains(line)), metrics)
    })
    .await;
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn history_is_compacted_and_a_full_database_shows_in_status_until_its_advice_is_followed() {
    let fixture = Fixture::new().await;
    let quota = json!({"name": "ETCD_QUOTA_BACKEND_BYTES", "value": "500000"});
    fixture
        .create(json!({"size": 1, "pod": {"etcdEnv": [quota]}}))
        .await;
    let status = fixture.settled(1, CURRENT).await;
    let log = stdout_of(fixture.kubectl().args(["logs", members(&status)[0]]));
    assert_contains(
        &log,
        &[
            r#""auto-compaction-mode":"periodic""#,
            r#""auto-compaction-retention":"30m0s""#,
        ],
    );

    let value = "x".repeat(100_000);
    patiently(
        async || match etcdctl(&fixture.address(), &["put", "large", &value]).await {
            Err(error) if error.contains("database space exceeded") => Ok(()),
            _ => Err("the database is not full".into()),
        },
    )
    .await;
    let full = fixture
        .status(|status| condition(status, "Alarm")["reason"] == "NOSPACE")
        .await;
    assert_eq!(condition(&full, "Available")["status"], "False");
    fixture.wait_for_events(&["NOSPACE"]).await;
    wait_for_gauges(&fixture, true).await;

    let deleted: Value =
        serde_json::from_str(&fixture.ctl(&["del", "large", "--write-out=json"]).await).unwrap();
    fixture
        .ctl(&[
            "compact",
            "--physical",
            &deleted["header"]["revision"].to_string(),
        ])
        .await;
    fixture.ctl(&["defrag"]).await;
    fixture.ctl(&["alarm", "disarm"]).await;
    fixture.settled(1, CURRENT).await;
    fixture.ctl(&["put", "small", "fits"]).await;
    wait_for_gauges(&fixture, false).await;
}
