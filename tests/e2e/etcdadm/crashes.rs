//! The host is killed after each write.

use super::bootstrap::file_in;
use super::*;
use crate::support::crash::{assert_every_crash_ends_alike, comparable};

#[tokio::test]
async fn one_member_inits_and_one_joins_with_the_same_ca_wherever_the_host_is_killed() {
    let renderer = shipped("cloud-config", json!({}));
    assert_every_crash_ends_alike(8, async |run| {
        let fixture = Fixture::open(V1BETA1).await;
        let flow = async {
            fixture.member("a", builtin()).await;
            fixture.data("a").await;
            fixture.member("b", builtin()).await;
            fixture
                .has_no_data("b", "WaitingForInitLock", "a-machine")
                .await;
            fixture.initialize().await;
            fixture.data("b").await;
        };
        run.during(
            &fixture.cluster,
            &[&renderer, &fixture.controller(json!({}))],
            &[],
            flow,
        )
        .await;

        let mut state = Vec::new();
        for name in ["a", "b"] {
            let data = fixture.data(name).await;
            assert_eq!(
                file_in(&data, "/etc/etcd/pki/ca.crt"),
                fixture.value(CA, "tls.crt").await
            );
            assert_eq!(
                file_in(&data, "/etc/etcd/pki/ca.key"),
                fixture.value(CA, "tls.key").await
            );
            state.push(serde_saphyr::from_str::<Value>(&data).unwrap());
        }
        for kind in [CONFIGS, SECRETS, CONFIG_MAPS] {
            state.extend(fixture.api(kind).list().await);
        }
        comparable(
            json!(state),
            &[&fixture.namespace],
            &["tls.crt", "tls.key", "value", "content"],
        )
    })
    .await;
}
