//! Seeding a cluster from a snapshot.

use super::fixture::{Fixture, etcdctl, kill_sandbox, members};
use super::{CURRENT, NODE, OLDEST};
use crate::support::https::respond;
use crate::support::*;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use std::convert::Infallible;
use tokio::net::TcpListener;

/// A shell, the kubelet and curl would each change a part of it.
const PATH: &str = "/db?a=1&b=$(id)&c=$(KUBERNETES_SERVICE_HOST);d=$$&e=[1-2]";

/// Serves a snapshot of a real cluster at [`PATH`] alone, and gives the server's URL.
async fn serve_snapshot(version: &str) -> String {
    let source = Fixture::new().await;
    source.create(json!({"size": 1, "version": version})).await;
    source.settled(1, version).await;
    source.ctl(&["put", "saved", "in the snapshot"]).await;
    let file = source.release.folder.path().join("snapshot");
    source
        .ctl(&["snapshot", "save", file.to_str().unwrap()])
        .await;
    let snapshot = Bytes::from(std::fs::read(file).unwrap());

    let listener = TcpListener::bind((NODE, 0)).await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let answer = |request: http::Request<Incoming>| {
            let reply = if request.uri() == PATH {
                respond(200, snapshot.clone())
            } else {
                respond(404, "")
            };
            std::future::ready(Ok::<_, Infallible>(reply))
        };
        while let Ok((stream, _)) = listener.accept().await {
            let _client_left = http1::Builder::new()
                .serve_connection(TokioIo::new(stream), service_fn(answer))
                .await;
        }
    });
    url
}

async fn assert_everywhere(fixture: &Fixture, size: usize, version: &str, key: &str, wanted: &str) {
    for member in members(&fixture.settled(size, version).await) {
        let address = fixture.member_address(member);
        let value =
            patiently(async || etcdctl(&address, &["get", key, "--print-value-only"]).await).await;
        assert_eq!(value.trim_end(), wanted);
    }
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_404_shows_in_status_and_a_mended_url_restores_the_snapshot_just_once() {
    let server = serve_snapshot(CURRENT).await;
    let fixture = Fixture::new().await;
    let restore = json!({"url": format!("{server}/missing?token=hunter2"), "bumpRevision": 1000});
    // Each try of the seed uses one up, also a try that another test cuts short by killing the
    // host.
    fixture
        .create(json!({"size": 2, "restore": restore, "pod": fixture.volumes(5).await}))
        .await;
    let failed = fixture
        .status(|status| condition(status, "Available")["reason"] == "RestoreFailed")
        .await;
    assert_contains(
        text(&condition(&failed, "Available")["message"]),
        &["fetch-backup", "error: 404"],
    );
    assert!(!failed.to_string().contains("hunter2"), "{failed}");

    fixture
        .edit(json!({"restore": {"url": format!("{server}{PATH}")}}))
        .await;
    assert_everywhere(&fixture, 2, CURRENT, "saved", "in the snapshot").await;
    let reply: Value =
        serde_json::from_str(&fixture.ctl(&["get", "saved", "--write-out=json"]).await).unwrap();
    assert!(
        reply["header"]["revision"].as_u64().unwrap() > 1000,
        "{reply}"
    );

    // A second restore must neither keep the seed down nor undo later writes.
    fixture.ctl(&["put", "later", "kept"]).await;
    let seed = fixture.pods.get(text(&failed["seed"])).await.unwrap();
    kill_sandbox(&seed);
    fixture
        .pods
        .wait_for(name_of(&seed), |pod| {
            pod["metadata"]["uid"] != seed["metadata"]["uid"]
        })
        .await;
    assert_everywhere(&fixture, 2, CURRENT, "later", "kept").await;
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn etcd_3_4_is_restored_and_grows() {
    let server = serve_snapshot(OLDEST).await;
    let fixture = Fixture::new().await;
    fixture
        .create(
            json!({"size": 3, "version": OLDEST, "restore": {"url": format!("{server}{PATH}")}}),
        )
        .await;
    assert_everywhere(&fixture, 3, OLDEST, "saved", "in the snapshot").await;
}
