//! The `etcd` interface.

use super::Session;
use super::net::{self, Dialer, Route};
use crate::effect::{self, clip};
use crate::policy::{self, Policy};
use base64::prelude::{BASE64_STANDARD, Engine};
use etcd_client::{Client, Compare, CompareOp, GetOptions, MemberAddOptions, Txn, TxnOp};
use oarlock_contract::etcd::{Connection, Entry, Member, Reply, Request, Status};
use oarlock_contract::{Failure, reason};
use tonic::Code;
use url::Url;

pub async fn perform(
    session: &Session,
    policy: &Policy,
    connection: &Connection,
    request: &Request,
) -> Result<effect::Reply, Failure> {
    let url = policy::url::parse(&connection.endpoint)?;
    if url.path() != "/" || url.query().is_some() || connection.tls.unverified {
        return Err(Failure::invalid("an etcd endpoint is SCHEME://HOST:PORT, and its certificate is always verified"));
    }
    policy.permit_etcd(&url, request)?;
    if let Some(preview) = session.services.cluster.server.preview().filter(|_| effect::changes_etcd(request)) {
        let (target, reply) = pretend(request);
        preview.withhold("etcd", format!("{} {target} on {}", request.operation(), policy::url::origin(&url)));
        return Ok(effect::Reply::json(&reply));
    }

    let (route, pool) = (Route::new(session, &url, &connection.tls)?, &session.services.etcd);
    let mut client = match pool.get(&route) {
        Some(client) => client,
        None => connect(route.dialer("h2", &session.services.cluster.fence)?, &url).await?,
    };
    let call = async {
        session.services.cluster.fence.check()?;
        send(&mut client, request).await.map_err(|error| failure(&url, error))
    };
    let result = net::with_deadline(connection.timeout_ms, &url, call).await;
    pool.settle(route, client, !result.as_ref().is_err_and(|failure| failure.is(reason::UNAVAILABLE)));
    Ok(effect::Reply::json(&result?))
}

/// What a change is about, and a reply as if it had worked.
fn pretend(request: &Request) -> (String, Reply) {
    let reply = Reply { changed: true, ..Reply::default() };
    match request {
        Request::MemberAdd { peer_urls } => {
            let member = Member { id: "0".into(), peer_urls: peer_urls.clone(), is_learner: true, ..Member::default() };
            (peer_urls.join(","), Reply { member: Some(member), ..reply })
        }
        Request::MemberPromote { id } | Request::MemberRemove { id } | Request::MoveLeader { id } => {
            (id.clone(), reply)
        }
        _ => (request.key().unwrap_or_default().into(), reply),
    }
}

async fn connect(dialer: Dialer, url: &Url) -> Result<Client, Failure> {
    // The dialer does the TLS, so tonic is told that there is none.
    let plain = format!("http://{}", &url[url::Position::BeforeHost..url::Position::AfterPort]);
    let endpoint =
        tonic::transport::Endpoint::from_shared(plain).map_err(|error| Failure::invalid(error.to_string()))?;
    let channel = etcd_client::Channel::Tonic(endpoint.connect_with_connector_lazy(dialer));
    Client::from_channel(channel, None).await.map_err(|error| failure(url, error))
}

async fn send(client: &mut Client, request: &Request) -> Result<Reply, etcd_client::Error> {
    let invalid = |problem: &str| etcd_client::Error::InvalidArgs(problem.into());
    let number = |id: &str| u64::from_str_radix(id, 16).map_err(|_| invalid("a member's ID is hex text"));
    let bytes = |value: &str| BASE64_STANDARD.decode(value).map_err(|_| invalid("a value is base64"));
    let mut keys = client.kv_client().max_decoding_message_size(net::LARGEST_REPLY);
    let mut reply = Reply::default();
    match request {
        Request::MemberList {} => {
            catch_up(client).await?;
            reply.members = client.member_list().await?.members().iter().map(member).collect();
        }
        Request::MemberAdd { peer_urls } => {
            let added = client.member_add(peer_urls, Some(MemberAddOptions::new().with_is_learner())).await?;
            (reply.member, reply.members) =
                (added.member().map(member), added.member_list().iter().map(member).collect());
        }
        Request::MemberPromote { id } => _ = client.member_promote(number(id)?).await?,
        Request::MemberRemove { id } => _ = client.member_remove(number(id)?).await?,
        Request::MoveLeader { id } => _ = client.move_leader(number(id)?).await?,
        Request::Status {} => reply.status = Some(status(&client.status().await?)),
        Request::Get { key } => reply.entries = keys.get(key.as_str(), None).await?.kvs().iter().map(entry).collect(),
        Request::Range { prefix, limit } => {
            let found =
                keys.get(prefix.as_str(), Some(GetOptions::new().with_prefix().with_limit((*limit).into()))).await?;
            (reply.entries, reply.more) = (found.kvs().iter().map(entry).collect(), found.more());
        }
        Request::Put { key, value } => _ = keys.put(key.as_str(), bytes(value)?, None).await?,
        Request::Delete { key } => reply.changed = keys.delete(key.as_str(), None).await?.deleted() > 0,
        Request::CompareAndSwap { key, mod_revision, value } => {
            let unchanged = Compare::mod_revision(key.as_str(), CompareOp::Equal, *mod_revision);
            let swap = Txn::new().when([unchanged]).and_then([TxnOp::put(key.as_str(), bytes(value)?, None)]);
            reply.changed = keys.txn(swap).await?.succeeded();
        }
    }
    Ok(reply)
}

/// Waits until the member has applied all that the cluster has agreed on. etcd-client cannot ask that of a member list.
async fn catch_up(client: &mut Client) -> Result<(), etcd_client::Error> {
    // etcd waits first, and only then looks at the user and at what it may read.
    let refusals = [Code::PermissionDenied, Code::Unauthenticated, Code::InvalidArgument];
    match client.get("health", Some(GetOptions::new().with_count_only())).await {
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
        is_learner: status.is_learner(),
        errors: status.errors().into(),
    }
}

fn entry(pair: &etcd_client::KeyValue) -> Entry {
    let key = String::from_utf8_lossy(pair.key()).into();
    Entry { key, value: BASE64_STANDARD.encode(pair.value()), mod_revision: pair.mod_revision() }
}

fn failure(url: &Url, error: etcd_client::Error) -> Failure {
    match error {
        etcd_client::Error::InvalidArgs(problem) => Failure::invalid(problem),
        etcd_client::Error::GRpcStatus(status) if std::error::Error::source(&status).is_none() => {
            let reason = match status.code() {
                Code::NotFound => reason::NOT_FOUND,
                Code::FailedPrecondition => reason::FAILED_PRECONDITION,
                Code::InvalidArgument => reason::INVALID,
                Code::PermissionDenied | Code::Unauthenticated => reason::FORBIDDEN,
                Code::OutOfRange => reason::TOO_LARGE,
                _ => reason::UNAVAILABLE,
            };
            Failure::new(reason, clip(status.message(), 1024))
        }
        etcd_client::Error::GRpcStatus(status) => net::unreachable(url, &status),
        error => net::unreachable(url, &error),
    }
}
