//! A database that fills up.

use super::OLDER;
use super::fixture::{Fixture, NAME, etcdctl, members};
use super::writer::Writer;
use crate::support::*;

async fn wait_for_gauges(fixture: &Fixture, is_full: bool) {
    let object = format!(
        r#"object_name="{NAME}",object_namespace="{}""#,
        fixture.namespace
    );
    let series = |start: &str, is_set: bool| {
        let labels = format!(r#"controller="etcd-cluster",object_controller="clusters",{object}"#);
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

/// Writes large values under the keys that it is given, until etcd refuses.
async fn fill(fixture: &Fixture, key: impl Fn(usize) -> String) {
    let value = "x".repeat(120_000);
    let mut count = 0;
    patiently(async || {
        count += 1;
        match etcdctl(&fixture.address(), &["put", &key(count), &value]).await {
            Err(error) if error.contains("database space exceeded") => Ok(()),
            _ => Err("the database is not full".into()),
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_database_that_is_full_of_history_recovers_and_one_full_of_keys_waits_for_their_deletion()
{
    let fixture = Fixture::new().await;
    let quota = json!({"name": "ETCD_QUOTA_BACKEND_BYTES", "value": "3000000"});
    fixture
        .create(json!({"size": 3, "version": OLDER, "pod": {"etcdEnv": [quota]}}))
        .await;
    let status = fixture.settled(3, OLDER).await;
    let log = stdout_of(fixture.kubectl().args(["logs", members(&status)[0]]));
    assert_contains(
        &log,
        &[
            r#""auto-compaction-mode":"periodic""#,
            r#""auto-compaction-retention":"30m0s""#,
        ],
    );
    let writer = Writer::start(&fixture).await;

    fill(&fixture, |_| "large".into()).await;
    fixture
        .wait_for_events(&[
            "NOSPACE",
            "History Compacted",
            "Member Defragmented",
            "Alarm Ended",
        ])
        .await;
    writer.wait_for_a_write().await;
    fixture.settled(3, OLDER).await;

    fill(&fixture, |count| format!("large/{count}")).await;
    // A recovery may free a little, and the keys that follow use that up.
    let full = patiently(async || {
        fill(&fixture, |_| {
            format!("large/{}", writer.acknowledged().len())
        })
        .await;
        let status = fixture.status(|_| true).await;
        ensure(
            condition(&status, "Stalled")["reason"] == "Alarm",
            format!("{status:#}"),
        )?;
        Ok(status)
    })
    .await;
    assert_eq!(condition(&full, "Available")["status"], "False");
    wait_for_gauges(&fixture, true).await;

    fixture.ctl(&["del", "--prefix", "large"]).await;
    fixture.settled(3, OLDER).await;
    writer.wait_for_a_write().await;
    wait_for_gauges(&fixture, false).await;
    writer
        .assert_nothing_lost(&fixture, &members(&status))
        .await;
}
