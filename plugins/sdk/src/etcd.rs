//! etcd's v3 API, over connections that the host owns.
//!
//! An unknown member is `NotFound`. A change that etcd will not make now, such as promoting a
//! learner that lags, is `FailedPrecondition`. A member that is unreachable, has no leader or calls
//! the cluster unhealthy is `Unavailable`.

use crate::secrets::Tls;
use crate::{Error, Result, host};
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::etcd::{self, Connection, Reply, Request};
use std::time::Duration;

pub use oarlock_contract::etcd::{Alarm, Member, Status};
pub use oarlock_contract::grants::{EtcdOperation, EtcdRule};

/// One endpoint of a cluster.
#[derive(Clone, Debug)]
#[must_use]
pub struct Client(Connection);

/// A key with its value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// The key.
    pub key: String,
    /// The value.
    pub value: Vec<u8>,
    /// The revision at which it last changed.
    pub mod_revision: i64,
}

/// The first keys under a prefix.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Page {
    /// The keys with their values, in order.
    pub entries: Vec<Entry>,
    /// Whether the limit left keys out.
    pub more: bool,
}

impl Client {
    /// The member at a client URL.
    pub fn new(endpoint: impl Into<String>) -> Self {
        Self(Connection {
            endpoint: endpoint.into(),
            ..Connection::default()
        })
    }

    /// Roots, identity and server name for an `https` endpoint.
    pub fn tls(mut self, tls: Tls) -> Self {
        self.0.tls = tls;
        self
    }

    /// The deadline of each call.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout_ms = Some(crate::time::millis(timeout));
        self
    }

    /// The members. It needs quorum.
    pub fn members(&self) -> Result<Vec<Member>> {
        let reply = self.call(Request::MemberList {})?;
        Ok(reply.members)
    }

    /// Adds a member that has no vote yet.
    pub fn add_learner(
        &self,
        peer_urls: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Member> {
        let peer_urls = peer_urls.into_iter().map(Into::into).collect();
        let reply = self.call(Request::MemberAdd { peer_urls })?;
        reply
            .member
            .ok_or_else(|| Error::new("etcd did not name the new member"))
    }

    /// Gives a learner a vote.
    pub fn promote(&self, id: &str) -> Result<()> {
        self.call(Request::MemberPromote { id: id.into() })?;
        Ok(())
    }

    /// Removes a member.
    pub fn remove(&self, id: &str) -> Result<()> {
        self.call(Request::MemberRemove { id: id.into() })?;
        Ok(())
    }

    /// What this endpoint says about itself.
    pub fn status(&self) -> Result<Status> {
        let reply = self.call(Request::Status {})?;
        reply
            .status
            .ok_or_else(|| Error::new("etcd gave no status"))
    }

    /// Hands leadership over. This endpoint must be the leader.
    pub fn move_leader(&self, id: &str) -> Result<()> {
        self.call(Request::MoveLeader { id: id.into() })?;
        Ok(())
    }

    /// One key. It needs quorum.
    pub fn get(&self, key: &str) -> Result<Option<Entry>> {
        let mut reply = self.call(Request::Get { key: key.into() })?;
        reply.entries.pop().map(decode).transpose()
    }

    /// Up to `limit` keys under a prefix, or all if that is 0.
    pub fn range(&self, prefix: &str, limit: u32) -> Result<Page> {
        let reply = self.call(Request::Range {
            prefix: prefix.into(),
            limit,
        })?;
        let entries = reply.entries.into_iter().map(decode);
        Ok(Page {
            entries: entries.collect::<Result<_>>()?,
            more: reply.more,
        })
    }

    /// Writes one key.
    pub fn put(&self, key: &str, value: impl AsRef<[u8]>) -> Result<()> {
        self.call(Request::Put {
            key: key.into(),
            value: BASE64_STANDARD.encode(value),
        })?;
        Ok(())
    }

    /// Deletes one key, and says whether it was there.
    pub fn delete(&self, key: &str) -> Result<bool> {
        let reply = self.call(Request::Delete { key: key.into() })?;
        Ok(reply.changed)
    }

    /// Writes one key if it last changed at this revision (0: if it is absent), and says whether it
    /// did.
    pub fn compare_and_swap(
        &self,
        key: &str,
        mod_revision: i64,
        value: impl AsRef<[u8]>,
    ) -> Result<bool> {
        let reply = self.call(Request::CompareAndSwap {
            key: key.into(),
            mod_revision,
            value: BASE64_STANDARD.encode(value),
        })?;
        Ok(reply.changed)
    }

    /// Drops the history of all keys before a revision, and says whether there was any.
    pub fn compact(&self, revision: i64) -> Result<bool> {
        let reply = self.call(Request::Compact { revision })?;
        Ok(reply.changed)
    }

    /// Gives this member's free space back to its disk. It serves nothing meanwhile, and goes on
    /// past the deadline.
    pub fn defragment(&self) -> Result<()> {
        self.call(Request::Defragment {})?;
        Ok(())
    }

    /// Ends every member's alarm of one kind, and says whether there was one.
    pub fn disarm(&self, alarm: Alarm) -> Result<bool> {
        let reply = self.call(Request::AlarmDisarm { alarm })?;
        Ok(reply.changed)
    }

    fn call(&self, request: Request) -> Result<Reply> {
        Ok(host::etcd_call(&self.0, &request)?)
    }
}

fn decode(entry: etcd::Entry) -> Result<Entry> {
    Ok(Entry {
        key: entry.key,
        value: BASE64_STANDARD.decode(entry.value)?,
        mod_revision: entry.mod_revision,
    })
}
