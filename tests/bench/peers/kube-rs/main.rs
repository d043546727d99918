//! The benchmark's controllers, as a native kube-rs program.

mod auditor;
mod publisher;

use clap::Parser;
use futures::{Stream, StreamExt};
use kube::runtime::controller::{self, Action};
use kube::runtime::reflector::{self, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

static RECONCILES: AtomicU64 = AtomicU64::new(0);

#[derive(Parser)]
struct Args {
    /// Keeps a ConfigMap of this name in every namespace.
    #[arg(long, required_unless_present = "audit")]
    publish: Option<String>,
    /// Applies it in every reconcile, and makes a resync this often.
    #[arg(long)]
    resync_ms: Option<u64>,
    /// Marks the Pods of this namespace that run an unpinned image.
    #[arg(long)]
    audit: Option<String>,
    /// Where the count of reconciles is served.
    #[arg(long)]
    metrics_bind_address: String,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let _already_installed = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let client = Client::try_default().await?;
    let listener = TcpListener::bind(args.metrics_bind_address).await?;
    tokio::spawn(serve_metrics(listener));
    match args.publish {
        Some(name) => publisher::run(client, name, args.resync_ms.map(Duration::from_millis)).await,
        None => auditor::run(client, &args.audit.unwrap_or_default()).await,
    }
    Ok(())
}

/// A cache without `managedFields`, and the objects that change in it.
fn cached<K>(
    api: Api<K>,
    config: watcher::Config,
) -> (Store<K>, impl Stream<Item = watcher::Result<K>>)
where
    K: Resource<DynamicType = ()>
        + Clone
        + DeserializeOwned
        + std::fmt::Debug
        + Send
        + Sync
        + 'static,
{
    let (store, writer) = reflector::store();
    let events = watcher(api, config)
        .default_backoff()
        .modify(|object| object.managed_fields_mut().clear());
    (store, events.reflect(writer).touched_objects())
}

fn config() -> controller::Config {
    controller::Config::default().concurrency(4)
}

fn retry<K, C>(_: Arc<K>, error: &kube::Error, _: Arc<C>) -> Action {
    eprintln!("{error}");
    Action::requeue(Duration::from_secs(1))
}

async fn count<T, E>(results: impl Stream<Item = Result<T, E>>) {
    let mut results = std::pin::pin!(results);
    while let Some(result) = results.next().await {
        if result.is_ok() {
            RECONCILES.fetch_add(1, Relaxed);
        }
    }
}

async fn serve_metrics(listener: TcpListener) {
    while let Ok((mut stream, _)) = listener.accept().await {
        let _ = stream.read(&mut [0; 1024]).await;
        let count = RECONCILES.load(Relaxed);
        let series = r#"controller_runtime_reconcile_total{result="success"}"#;
        let reply = format!("HTTP/1.0 200 OK\r\n\r\n{series} {count}\n");
        let _ = stream.write_all(reply.as_bytes()).await;
    }
}
