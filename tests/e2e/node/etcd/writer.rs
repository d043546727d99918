//! A client that never stops writing through the client Service, and remembers what was
//! acknowledged.

use super::client::Credentials;
use super::fixture::{Fixture, NAME, etcdctl};
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::{ClientConnection, StreamOwned};
use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const PREFIX: &str = "written/";
const INTERVAL: Duration = Duration::from_millis(50);
const TIMEOUT: Duration = Duration::from_secs(2);

/// Dropping it ends the writing.
pub struct Writer {
    shared: Arc<Shared>,
}

struct Shared {
    acknowledged: Mutex<Vec<String>>,
    credentials: Mutex<Option<Arc<Credentials>>>,
}

impl Writer {
    pub async fn start(fixture: &Fixture) -> Self {
        Self::start_as(fixture, None).await
    }

    pub async fn start_as(fixture: &Fixture, credentials: Option<Arc<Credentials>>) -> Self {
        let address = fixture.address().to_socket_addrs().unwrap().next().unwrap();
        let shared = Arc::new(Shared {
            acknowledged: Mutex::default(),
            credentials: Mutex::new(credentials),
        });
        let weak = Arc::downgrade(&shared);
        // On a thread, so that it goes on while the test waits for a program.
        std::thread::spawn(move || {
            for key in (0_u64..).map(|number| format!("{PREFIX}{number}")) {
                let Some(shared) = weak.upgrade() else {
                    return;
                };
                let credentials = shared.credentials.lock().unwrap().clone();
                if put(address, credentials.as_deref(), &key).unwrap_or(false) {
                    shared.acknowledged.lock().unwrap().push(key);
                }
                std::thread::sleep(INTERVAL);
            }
        });
        let writer = Self { shared };
        writer.wait_for_a_write().await;
        writer
    }

    pub fn switch_to(&self, credentials: Credentials) {
        *self.shared.credentials.lock().unwrap() = Some(credentials.into());
    }

    /// The keys, in order.
    pub fn acknowledged(&self) -> Vec<String> {
        self.shared.acknowledged.lock().unwrap().clone()
    }

    pub async fn wait_for_a_write(&self) {
        let before = self.acknowledged().len();
        patiently(async || ensure(self.acknowledged().len() > before, "no write succeeds")).await;
    }

    /// Fails unless writes were acknowledged while the phase lasted.
    pub async fn during<T>(&self, name: &str, phase: impl Future<Output = T>) -> T {
        let before = self.acknowledged().len();
        let outcome = phase.await;
        assert!(
            self.acknowledged().len() > before,
            "no write was acknowledged during {name}"
        );
        outcome
    }

    pub async fn assert_nothing_lost(self, fixture: &Fixture, members: &[&str]) {
        self.assert_kept(fixture, members, &self.acknowledged())
            .await;
    }

    pub async fn assert_kept(&self, fixture: &Fixture, members: &[&str], wanted: &[String]) {
        assert!(!members.is_empty() && !wanted.is_empty());
        let credentials = self.shared.credentials.lock().unwrap().clone();
        for member in members {
            let address = fixture.member_address(member);
            let read = ["get", "--prefix", "--keys-only", PREFIX];
            let keys = patiently(async || match &credentials {
                Some(credentials) => credentials.etcdctl(&address, &read).await,
                None => etcdctl(&address, &read).await,
            })
            .await;
            let keys = BTreeSet::from_iter(keys.lines());
            let lost = Vec::from_iter(wanted.iter().filter(|key| !keys.contains(key.as_str())));
            assert!(
                lost.is_empty(),
                "of {} acknowledged writes, {member} lacks {lost:?}",
                wanted.len()
            );
        }
    }
}

/// Each write has its own connection, so the Service spreads them over the members.
fn put(address: SocketAddr, credentials: Option<&Credentials>, key: &str) -> io::Result<bool> {
    let stream = TcpStream::connect_timeout(&address, TIMEOUT)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    let Some(credentials) = credentials else {
        return post(stream, key);
    };
    let name = format!("{NAME}-client").try_into().unwrap();
    let session = ClientConnection::new(credentials.config(), name).unwrap();
    post(StreamOwned::new(session, stream), key)
}

/// Uses etcd's JSON gateway.
fn post(mut stream: impl Read + Write, key: &str) -> io::Result<bool> {
    let body = json!({"key": BASE64_STANDARD.encode(key)}).to_string();
    let length = body.len();
    let request = format!("POST /v3/kv/put HTTP/1.0\r\nContent-Length: {length}\r\n\r\n{body}");
    stream.write_all(request.as_bytes())?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    Ok(reply.starts_with("HTTP/1.0 200") && reply.contains("revision"))
}
