//! A database that fills up.

use super::CURRENT;
use super::site::{Site, etcdctl, members};
use crate::support::*;

#[tokio::test]
#[ignore = "needs make test-node"]
async fn history_is_compacted_and_a_full_database_shows_in_status_until_its_advice_is_followed() {
    let site = Site::new().await;
    let quota = json!({"name": "ETCD_QUOTA_BACKEND_BYTES", "value": "500000"});
    site.create(json!({"size": 1, "pod": {"etcdEnv": [quota]}}))
        .await;
    let status = site.settled(1, CURRENT).await;
    let log = stdout_of(site.kubectl().args(["logs", members(&status)[0]]));
    assert_contains(
        &log,
        &[
            r#""auto-compaction-mode":"periodic""#,
            r#""auto-compaction-retention":"30m0s""#,
        ],
    );

    let value = "x".repeat(100_000);
    patiently(
        async || match etcdctl(&site.address(), &["put", "large", &value]).await {
            Err(error) if error.contains("database space exceeded") => Ok(()),
            _ => Err("the database is not full".into()),
        },
    )
    .await;
    let full = site
        .status(|status| condition(status, "Alarm")["reason"] == "NOSPACE")
        .await;
    assert_eq!(condition(&full, "Available")["status"], "False");
    site.wait_for_events(&["NOSPACE"]).await;

    let deleted: Value =
        serde_json::from_str(&site.ctl(&["del", "large", "--write-out=json"]).await).unwrap();
    site.ctl(&[
        "compact",
        "--physical",
        &deleted["header"]["revision"].to_string(),
    ])
    .await;
    site.ctl(&["defrag"]).await;
    site.ctl(&["alarm", "disarm"]).await;
    site.settled(1, CURRENT).await;
    site.ctl(&["put", "small", "fits"]).await;
}
