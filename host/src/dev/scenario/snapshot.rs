//! Puts a control plane's data back as it was, in far less time than a new one takes to start.
//!
//! It writes to etcd, since through the API server a finalizer would hold an object, and a
//! namespace would never go. The API server hears of it as it does of its own writes.

use etcd_client::{Client, Error, GetOptions, KvClient};
use std::collections::{BTreeMap, BTreeSet};

const OBJECTS: &str = "/registry/";
/// The API server's own, which it renews.
const IDENTITY_LEASES: &str = "/registry/leases/kube-system/apiserver-";
/// Objects that change what the API server serves or admits. It follows them with a delay, which
/// the next scenario might notice.
const CONFIGURATION: [&str; 4] = ["apiextensions", "apiregistration", "validating", "mutating"];

type Entries = BTreeMap<Vec<u8>, Vec<u8>>;

pub struct Snapshot {
    etcd: KvClient,
    entries: Entries,
}

impl Snapshot {
    pub async fn take(etcd_url: &str) -> Result<Self, Error> {
        let client = Client::connect([etcd_url], None).await?;
        let mut etcd = client.kv_client().max_decoding_message_size(usize::MAX);
        let entries = read(&mut etcd).await?;
        Ok(Self { etcd, entries })
    }

    /// Does nothing, and says so, if only a new control plane would be as good as new.
    pub async fn restore(&mut self) -> Result<bool, Error> {
        let now = read(&mut self.etcd).await?;
        let mut changed = BTreeSet::from_iter(now.keys().chain(self.entries.keys()));
        changed.retain(|key| now.get(*key) != self.entries.get(*key));
        if changed.iter().any(|key| is_configuration(key)) {
            return Ok(false);
        }
        for key in changed {
            if let Some(value) = self.entries.get(key) {
                self.etcd.put(key.clone(), value.clone(), None).await?;
            } else {
                self.etcd.delete(key.clone(), None).await?;
            }
        }
        Ok(true)
    }
}

async fn read(etcd: &mut KvClient) -> Result<Entries, Error> {
    let options = GetOptions::new().with_prefix();
    let reply = etcd.get(OBJECTS, Some(options)).await?;
    let entries = reply.kvs().iter();
    let entries = entries.filter(|entry| !entry.key().starts_with(IDENTITY_LEASES.as_bytes()));
    Ok(entries
        .map(|entry| (entry.key().to_vec(), entry.value().to_vec()))
        .collect())
}

fn is_configuration(key: &[u8]) -> bool {
    let kind = key.strip_prefix(OBJECTS.as_bytes()).unwrap_or(key);
    let mut starts = CONFIGURATION.iter();
    starts.any(|start| kind.starts_with(start.as_bytes()))
}
