//! Requests and replies of the `etcd` interface.
//!
//! Member and cluster IDs are hex text, as etcdctl prints them, since JSON numbers lose 64-bit
//! precision in some languages. Keys are text; values are base64.

use crate::grants::EtcdOperation;
use crate::is_default;
use crate::secrets::Tls;

string_enum! {
    /// A kind of alarm. While one is raised, the whole cluster refuses some requests.
    pub enum Alarm {
        /// A member's database has reached its quota.
        NoSpace = "NOSPACE",
        /// A member's data differs from the others'.
        Corrupt = "CORRUPT",
    }
}

sent_by_plugin! {
    /// Where a request goes.
    #[derive(Default)]
    pub struct Connection {
        /// One client URL.
        pub endpoint: String,
        /// For an `https` endpoint.
        #[serde(default, skip_serializing_if = "is_default")]
        pub tls: Tls,
        /// The deadline, connecting included. 10 s, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub timeout_ms: Option<u64>,
    }

    /// One operation.
    #[serde(tag = "operation", rename_all_fields = "camelCase")]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    pub enum Request {
        /// A linearizable read of the members, so it needs a quorum. Fills `members`.
        #[serde(rename = "member-list")]
        MemberList {},
        /// Adds a learner. Fills `member` and `members`.
        #[serde(rename = "member-add")]
        MemberAdd {
            /// Where its peers reach it.
            peer_urls: Vec<String>,
        },
        /// Makes a learner a voter.
        #[serde(rename = "member-promote")]
        MemberPromote {
            /// The learner.
            id: String,
        },
        /// Removes a member.
        #[serde(rename = "member-remove")]
        MemberRemove {
            /// The member.
            id: String,
        },
        /// Fills `status`.
        Status {},
        /// Hands leadership over. The endpoint must be the leader.
        #[serde(rename = "move-leader")]
        MoveLeader {
            /// The new leader.
            id: String,
        },
        /// A linearizable read of one key. Fills `entries`.
        Get {
            /// The key.
            key: String,
        },
        /// A linearizable read of the keys under a prefix. Fills `entries` and `more`.
        Range {
            /// What the keys start with.
            prefix: String,
            /// The most entries to return. All, if 0.
            #[serde(default, skip_serializing_if = "is_default")]
            limit: u32,
        },
        /// Writes one key.
        Put {
            /// The key.
            key: String,
            /// The value, in base64.
            value: String,
        },
        /// Deletes one key. Fills `changed`.
        Delete {
            /// The key.
            key: String,
        },
        /// Writes one key if it is unchanged. Fills `changed`.
        #[serde(rename = "compare-and-swap")]
        CompareAndSwap {
            /// The key.
            key: String,
            /// The revision at which it last changed, or 0 if it must not exist.
            mod_revision: i64,
            /// The value, in base64.
            value: String,
        },
        /// Drops the history before a revision, and waits until the endpoint has done so. Fills `changed`, which is false if it was gone already.
        Compact {
            /// The oldest revision to keep.
            revision: i64,
        },
        /// Rewrites the endpoint's database without its free space. That member serves nothing meanwhile, and goes on past the deadline.
        Defragment {},
        /// Ends every member's alarm of one kind. Fills `changed`.
        #[serde(rename = "alarm-disarm")]
        AlarmDisarm {
            /// The kind.
            alarm: Alarm,
        },
    }
}

sent_by_host! {
    /// The reply to any operation. Each operation says which fields it fills.
    #[derive(Default, PartialEq)]
    #[serde(default)]
    pub struct Reply {
        /// All members.
        pub members: Vec<Member>,
        /// The member that was added.
        pub member: Option<Member>,
        /// The endpoint's status.
        pub status: Option<Status>,
        /// The keys that were read, in order.
        pub entries: Vec<Entry>,
        /// Whether the limit left keys out.
        pub more: bool,
        /// Whether a key was deleted or swapped, history dropped, or an alarm ended.
        pub changed: bool,
    }

    /// A member of a cluster.
    #[derive(Default, PartialEq)]
    pub struct Member {
        /// Its ID.
        pub id: String,
        /// Empty until it has started.
        pub name: String,
        /// Where its peers reach it.
        pub peer_urls: Vec<String>,
        /// Where clients reach it. Empty until it has started.
        pub client_urls: Vec<String>,
        /// Whether it has no vote.
        pub is_learner: bool,
    }

    /// What one member says about itself.
    #[derive(Default, PartialEq)]
    pub struct Status {
        /// Its cluster's ID.
        pub cluster_id: String,
        /// Its ID.
        pub member_id: String,
        /// The leader's ID, if it knows one.
        pub leader_id: Option<String>,
        /// Such as `3.6.4`.
        pub version: String,
        /// The revision of its store.
        pub revision: i64,
        /// The last log entry that it has committed.
        pub raft_index: u64,
        /// The size of its database in bytes.
        pub db_size: i64,
        /// How many of those bytes are not free. 0 before etcd 3.4.
        #[serde(default)]
        pub db_size_in_use: i64,
        /// Whether it has no vote.
        pub is_learner: bool,
        /// Alarms and other faults.
        pub errors: Vec<String>,
    }

    /// A key with its value.
    #[derive(Default, PartialEq)]
    pub struct Entry {
        /// The key.
        pub key: String,
        /// The value, in base64.
        pub value: String,
        /// The revision at which it last changed.
        pub mod_revision: i64,
    }
}

impl Request {
    /// The operation that a rule must name to allow this request.
    pub fn operation(&self) -> EtcdOperation {
        match self {
            Self::MemberList {} => EtcdOperation::MemberList,
            Self::MemberAdd { .. } => EtcdOperation::MemberAdd,
            Self::MemberPromote { .. } => EtcdOperation::MemberPromote,
            Self::MemberRemove { .. } => EtcdOperation::MemberRemove,
            Self::Status {} => EtcdOperation::Status,
            Self::MoveLeader { .. } => EtcdOperation::MoveLeader,
            Self::Get { .. } => EtcdOperation::Get,
            Self::Range { .. } => EtcdOperation::Range,
            Self::Put { .. } => EtcdOperation::Put,
            Self::Delete { .. } => EtcdOperation::Delete,
            Self::CompareAndSwap { .. } => EtcdOperation::CompareAndSwap,
            Self::Compact { .. } => EtcdOperation::Compact,
            Self::Defragment {} => EtcdOperation::Defragment,
            Self::AlarmDisarm { .. } => EtcdOperation::AlarmDisarm,
        }
    }

    /// The key, or the prefix of the keys, that the request touches.
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Get { key }
            | Self::Put { key, .. }
            | Self::Delete { key }
            | Self::CompareAndSwap { key, .. } => Some(key),
            Self::Range { prefix, .. } => Some(prefix),
            _ => None,
        }
    }
}
