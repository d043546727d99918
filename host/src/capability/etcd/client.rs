//! Sends one request to etcd, over a pooled connection.

use crate::capability::error::{Blame, Error, Refusal};
use crate::capability::invocation::Session;
use crate::capability::net::{self, Dialer, Pool, Protocol, Route};
use base64::prelude::{BASE64_STANDARD, Engine};
use etcd_client::{
    AlarmAction, AlarmOptions, AlarmType, Client, CompactionOptions, Compare, CompareOp,
    GetOptions, MemberAddOptions, Txn, TxnOp,
};
use oarlock_contract::etcd::{Alarm, Connection, Entry, Member, Reply, Request, Status};
use oarlock_text::clip;
use tonic::Code;
use url::Url;

pub async fn call(
    session: &Session,
    url: &Url,
    connection: &Connection,
    request: &Request,
) -> Result<Reply, Error> {
    let route = Route::new(session, Protocol::Grpc, url, &connection.tls)?;
    let pool: Pool<Route, Client> = session.services.shared();
    let mut client = match pool.get(&route) {
        Some(client) => client,
        None => connect(route.dialer(&session.plugin)?, url).await?,
    };
    let exchange = async {
        send(&mut client, request)
            .await
            .map_err(|error| classify(url, error))
    };
    let result = net::with_deadline(connection.timeout_ms, url, exchange).await;
    let has_answered = !result
        .as_ref()
        .is_err_and(|error| error.blame() == Blame::Dependency);
    pool.give_back(route, client, has_answered);
    result
}

async fn connect(dialer: Dialer, url: &Url) -> Result<Client, Error> {
    // The dialer does the TLS, so tonic is told that there is none.
    let plain = format!(
        "http://{}",
        &url[url::Position::BeforeHost..url::Position::AfterPort]
    );
    let endpoint = tonic::transport::Endpoint::from_shared(plain)
        .map_err(|error| Error::invalid(error.to_string()))?;
    let channel = etcd_client::Channel::Tonic(endpoint.connect_with_connector_lazy(dialer));
    Client::from_channel(channel, None)
        .await
        .map_err(|error| classify(url, error))
}

async fn send(client: &mut Client, request: &Request) -> Result<Reply, etcd_client::Error> {
    let invalid = |problem: &str| etcd_client::Error::InvalidArgs(problem.into());
    let number =
        |id: &str| u64::from_str_radix(id, 16).map_err(|_| invalid("a member's ID is hex text"));
    let bytes = |value: &str| {
        BASE64_STANDARD
            .decode(value)
            .map_err(|_| invalid("a value is base64"))
    };
    let mut keys = client
        .kv_client()
        .max_decoding_message_size(net::LARGEST_REPLY);
    let mut reply = Reply::default();
    match request {
        Request::MemberList {} => {
            catch_up(client).await?;
            reply.members = client
                .member_list()
                .await?
                .members()
                .iter()
                .map(member)
                .collect();
        }
        Request::MemberAdd { peer_urls } => {
            let added = client
                .member_add(peer_urls, Some(MemberAddOptions::new().with_is_learner()))
                .await?;
            reply.member = added.member().map(member);
            reply.members = added.member_list().iter().map(member).collect();
        }
        Request::MemberPromote { id } => {
            client.member_promote(number(id)?).await?;
        }
        Request::MemberRemove { id } => {
            client.member_remove(number(id)?).await?;
        }
        Request::MoveLeader { id } => {
            client.move_leader(number(id)?).await?;
        }
        Request::Status {} => reply.status = Some(status(&client.status().await?)),
        Request::Get { key } => {
            reply.entries = keys
                .get(key.as_str(), None)
                .await?
                .kvs()
                .iter()
                .map(entry)
                .collect()
        }
        Request::Range { prefix, limit } => {
            let found = keys
                .get(
                    prefix.as_str(),
                    Some(GetOptions::new().with_prefix().with_limit((*limit).into())),
                )
                .await?;
            reply.entries = found.kvs().iter().map(entry).collect();
            reply.more = found.more();
        }
        Request::Put { key, value } => {
            keys.put(key.as_str(), bytes(value)?, None).await?;
        }
        Request::Delete { key } => {
            reply.changed = keys.delete(key.as_str(), None).await?.deleted() > 0
        }
        Request::CompareAndSwap {
            key,
            mod_revision,
            value,
        } => {
            let unchanged = Compare::mod_revision(key.as_str(), CompareOp::Equal, *mod_revision);
            let swap = Txn::new().when([unchanged]).and_then([TxnOp::put(
                key.as_str(),
                bytes(value)?,
                None,
            )]);
            reply.changed = keys.txn(swap).await?.succeeded();
        }
        Request::Compact { revision } => reply.changed = compact(client, *revision).await?,
        Request::Defragment {} => {
            client.defragment().await?;
        }
        Request::AlarmDisarm { alarm } => reply.changed = disarm(client, *alarm).await?,
    }
    Ok(reply)
}

/// Says whether there was history to drop.
async fn compact(client: &mut Client, revision: i64) -> Result<bool, etcd_client::Error> {
    let options = CompactionOptions::new().with_physical();
    match client.compact(revision, Some(options)).await {
        Ok(_) => Ok(true),
        // Both have the code of a reply that is too large.
        Err(etcd_client::Error::GRpcStatus(status)) if status.code() == Code::OutOfRange => {
            if status.message().ends_with("has been compacted") {
                return Ok(false);
            }
            Err(etcd_client::Error::InvalidArgs(status.message().into()))
        }
        Err(error) => Err(error),
    }
}

/// etcd ends an alarm only for a given member, which may have left the cluster. Says whether there
/// was one.
async fn disarm(client: &mut Client, alarm: Alarm) -> Result<bool, etcd_client::Error> {
    let kind = match alarm {
        Alarm::NoSpace => AlarmType::Nospace,
        Alarm::Corrupt => AlarmType::Corrupt,
    };
    let raised = client.alarm(AlarmAction::Get, kind, None).await?;
    for alarm in raised.alarms() {
        let mut options = AlarmOptions::new();
        options.with_member(alarm.member_id());
        client
            .alarm(AlarmAction::Deactivate, kind, Some(options))
            .await?;
    }
    Ok(!raised.alarms().is_empty())
}

/// Waits until the member has applied all that the cluster has agreed on. etcd-client cannot ask
/// that of a member list.
pub async fn catch_up(client: &mut Client) -> Result<(), etcd_client::Error> {
    // etcd waits first, and only then looks at the user and at what it may read.
    let refusals = [
        Code::PermissionDenied,
        Code::Unauthenticated,
        Code::InvalidArgument,
    ];
    match client
        .get("health", Some(GetOptions::new().with_count_only()))
        .await
    {
        Err(etcd_client::Error::GRpcStatus(status)) if refusals.contains(&status.code()) => Ok(()),
        result => result.map(drop),
    }
}

fn member(member: &etcd_client::Member) -> Member {
    Member {
        id: format!("{:x}", member.id()),
        name: member.name().into(),
        peer_urls: member.peer_urls().into(),
        client_urls: member.client_urls().into(),
        is_learner: member.is_learner(),
    }
}

fn status(status: &etcd_client::StatusResponse) -> Status {
    let header = status.header();
    Status {
        cluster_id: format!("{:x}", header.map_or(0, |header| header.cluster_id())),
        member_id: format!("{:x}", header.map_or(0, |header| header.member_id())),
        leader_id: (status.leader() != 0).then(|| format!("{:x}", status.leader())),
        version: status.version().into(),
        revision: header.map_or(0, |header| header.revision()),
        raft_index: status.raft_index(),
        db_size: status.db_size(),
        db_size_in_use: status.raft_used_db_size(),
        is_learner: status.is_learner(),
        errors: status.errors().into(),
    }
}

fn entry(pair: &etcd_client::KeyValue) -> Entry {
    let key = String::from_utf8_lossy(pair.key()).into();
    Entry {
        key,
        value: BASE64_STANDARD.encode(pair.value()),
        mod_revision: pair.mod_revision(),
    }
}

fn classify(url: &Url, error: etcd_client::Error) -> Error {
    match error {
        etcd_client::Error::InvalidArgs(problem) => Error::invalid(problem),
        // One with a source was made by the transport, not by etcd.
        etcd_client::Error::GRpcStatus(status) if std::error::Error::source(&status).is_none() => {
            let refusal = match status.code() {
                Code::NotFound => Refusal::NotFound,
                Code::FailedPrecondition => Refusal::FailedPrecondition,
                Code::InvalidArgument => Refusal::Invalid,
                Code::PermissionDenied | Code::Unauthenticated => Refusal::Forbidden,
                Code::OutOfRange => Refusal::TooLarge,
                _ => Refusal::Unavailable,
            };
            Error::Refused {
                refusal,
                message: clip(status.message(), 1024).to_owned(),
                source: status.into(),
            }
        }
        etcd_client::Error::GRpcStatus(status) => net::unreachable(url, status),
        error => net::unreachable(url, error),
    }
}
