//! Stands in for a Service: one address on loopback, whose connections go to hosts in turn.

use super::webhook_address;
use crate::support::Host;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use tokio::net::{TcpListener, TcpStream};

/// It runs on the test's runtime, so a test that blocks holds it up.
pub struct Balancer {
    address: SocketAddr,
    backends: Arc<Mutex<Vec<SocketAddr>>>,
}

impl Balancer {
    /// Until it has a host, it closes every connection.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let balancer = Self {
            address: listener.local_addr().unwrap(),
            backends: Arc::default(),
        };
        tokio::spawn(accept(listener, balancer.backends.clone()));
        balancer
    }

    /// The flag that has a host register this address.
    pub fn flag(&self) -> String {
        format!("--webhook-url=https://{}", self.address)
    }

    /// As with a Service, open connections stay where they are.
    pub async fn route_to(&self, hosts: &[&Host]) {
        let mut addresses = Vec::new();
        for host in hosts {
            addresses.push(webhook_address(host).await);
        }
        *self.backends.lock().unwrap() = addresses;
    }
}

async fn accept(listener: TcpListener, backends: Arc<Mutex<Vec<SocketAddr>>>) {
    let mut turn = 0;
    while let Ok((client, _)) = listener.accept().await {
        let backends = backends.lock().unwrap().clone();
        if !backends.is_empty() {
            turn += 1;
            tokio::spawn(carry(client, backends[turn % backends.len()]));
        }
    }
}

async fn carry(mut client: TcpStream, backend: SocketAddr) -> std::io::Result<()> {
    let mut server = TcpStream::connect(backend).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}
