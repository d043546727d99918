//! What the tutorials do not reach. The scripts are in `scripts/`.

use super::shell::run_script;
use crate::support::Folder;
use http_body_util::Full;
use hyper::body::Bytes;
use hyper_util::rt::TokioIo;

#[test]
fn mistakes_and_missing_toolchains_are_explained() {
    run_script(include_str!("scripts/mistakes.sh"));
}

#[test]
fn every_subcommand_has_an_example_and_completes() {
    run_script(include_str!("scripts/help.sh"));
}

#[test]
fn dev_renders_again_on_every_save() {
    run_script(include_str!("scripts/renderer.sh"));
}

/// The archive stands in for the official one: its programs start the real ones that are installed.
#[tokio::test]
async fn dev_fetches_a_control_plane_applies_crds_and_outlives_a_broken_build() {
    let downloads = Folder::with(&[]);
    let archive = downloads.path().join("envtest.tar.gz");
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let variables = format!(
        "archive='{}' url=http://{}/\n",
        archive.display(),
        listener.local_addr().unwrap()
    );
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let answer = |_| {
                std::future::ready(
                    std::fs::read(&archive)
                        .map(Bytes::from)
                        .map(Full::new)
                        .map(http::Response::new),
                )
            };
            let server = hyper::server::conn::http1::Builder::new();
            let _client_left = server
                .serve_connection(TokioIo::new(stream), hyper::service::service_fn(answer))
                .await;
        }
    });
    tokio::task::spawn_blocking(move || {
        run_script(&(variables + include_str!("scripts/controller.sh")))
    })
    .await
    .unwrap();
}
