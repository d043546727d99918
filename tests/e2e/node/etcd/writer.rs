//! A client that never stops writing through the client Service, and remembers what was
//! acknowledged.

use super::fixture::{Fixture, etcdctl};
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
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
    acknowledged: Arc<Mutex<Vec<String>>>,
}

impl Writer {
    pub async fn start(fixture: &Fixture) -> Self {
        let address = fixture.address().to_socket_addrs().unwrap().next().unwrap();
        let writer = Self {
            acknowledged: Arc::default(),
        };
        let acknowledged = Arc::downgrade(&writer.acknowledged);
        // On a thread, so that it goes on while the test waits for a program.
        std::thread::spawn(move || {
            for key in (0_u64..).map(|number| format!("{PREFIX}{number}")) {
                let Some(acknowledged) = acknowledged.upgrade() else {
                    return;
                };
                if put(address, &key).unwrap_or(false) {
                    acknowledged.lock().unwrap().push(key);
                }
                std::thread::sleep(INTERVAL);
            }
        });
        patiently(async || ensure(writer.count() > 0, "no write succeeds")).await;
        writer
    }

    fn count(&self) -> usize {
        self.acknowledged.lock().unwrap().len()
    }

    /// Fails unless writes were acknowledged while the phase lasted.
    pub async fn during<T>(&self, name: &str, phase: impl Future<Output = T>) -> T {
        let before = self.count();
        let outcome = phase.await;
        assert!(
            self.count() > before,
            "no write was acknowledged during {name}"
        );
        outcome
    }

    pub async fn assert_nothing_lost(self, fixture: &Fixture, members: &[&str]) {
        let acknowledged = self.acknowledged.lock().unwrap().clone();
        assert!(!members.is_empty());
        for member in members {
            let address = fixture.member_address(member);
            let keys = patiently(async || {
                etcdctl(&address, &["get", "--prefix", "--keys-only", PREFIX]).await
            })
            .await;
            let keys = BTreeSet::from_iter(keys.lines());
            let lost = Vec::from_iter(
                acknowledged
                    .iter()
                    .filter(|key| !keys.contains(key.as_str())),
            );
            assert!(
                lost.is_empty(),
                "of {} acknowledged writes, {member} lacks {lost:?}",
                acknowledged.len()
            );
        }
    }
}

/// Uses etcd's JSON gateway. Each write has its own connection, so the Service spreads them over
/// the members.
fn put(address: SocketAddr, key: &str) -> io::Result<bool> {
    let body = json!({"key": BASE64_STANDARD.encode(key)}).to_string();
    let mut stream = TcpStream::connect_timeout(&address, TIMEOUT)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.write_all(
        format!(
            "POST /v3/kv/put HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .as_bytes(),
    )?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    Ok(reply.starts_with("HTTP/1.0 200") && reply.contains("revision"))
}
