//! The bound on all downloads together.

use super::fixture::{Fixture, oci};
use super::server::Registry;
use crate::support::probe::module;
use crate::support::*;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

/// Sends nearly as much as a module may have, and then just enough not to time out.
async fn trickle(mut stream: TcpStream) -> std::io::Result<()> {
    let _request = stream.read(&mut [0; 4096]).await?;
    stream.write_all(b"HTTP/1.0 200 OK\r\n\r\n").await?;
    stream.write_all(&vec![0; (192 << 20) - 1000]).await?;
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        stream.write_all(&[0]).await?;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn sources_that_fill_the_memory_and_then_trickle_hold_up_no_other() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let href = format!("http://{}/large.wasm", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(trickle(stream));
        }
    });
    let slow = |name| fixture.plugin(name, json!({"url": {"href": href}, "sha256": sha256("")}));
    let host = fixture.host_of(&[&slow("one"), &slow("two"), &slow("three")], &[]);
    let gave_way = line("cannot run the revision").containing("error", "gave way");
    host.log.wait_for(&gave_way).await;

    let registry = Registry::open().await;
    let reference = registry.push(&module('1'), "probe:1");
    host.folder.put(&fixture.plugin("quick", oci(&reference)));
    fixture.expect_build("quick", '1').await;
}
