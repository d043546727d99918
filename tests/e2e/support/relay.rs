//! A TCP relay to the API server. Unlike the proxy, it leaves TLS and HTTP/2 to the two ends.

use super::{Cluster, Value, read_yaml, text};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

pub struct Relay {
    /// The administrator's, but through the relay.
    pub kubeconfig: Value,
    connections: Arc<AtomicUsize>,
    freeze: Arc<Notify>,
}

impl Relay {
    pub async fn to(cluster: &Cluster) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut kubeconfig = read_yaml(cluster.kubeconfig());
        let server = &mut kubeconfig["clusters"][0]["cluster"]["server"];
        let upstream = text(server).trim_start_matches("https://").to_owned();
        *server = format!("https://{}", listener.local_addr().unwrap()).into();
        let relay = Self {
            kubeconfig,
            connections: Arc::default(),
            freeze: Arc::default(),
        };
        let connections = relay.connections.clone();
        let freeze = relay.freeze.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                connections.fetch_add(1, Relaxed);
                tokio::spawn(carry(client, upstream.clone(), freeze.clone()));
            }
        });
        relay
    }

    /// How many connections have been made.
    pub fn connections(&self) -> usize {
        self.connections.load(Relaxed)
    }

    /// The connections that are open stay open, and carry nothing more. New ones work.
    pub fn freeze(&self) {
        self.freeze.notify_waiters();
    }
}

async fn carry(mut client: TcpStream, upstream: String, freeze: Arc<Notify>) {
    let frozen = freeze.notified();
    let mut server = TcpStream::connect(upstream).await.unwrap();
    for stream in [&client, &server] {
        stream.set_nodelay(true).unwrap();
    }
    tokio::select! {
        biased;
        () = frozen => std::future::pending().await,
        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
    }
}
