//! The `etcd` interface: members, status and keys of an etcd cluster.

mod bindings;
mod client;
pub(super) mod rules;

pub use client::catch_up;

use super::definition::{Capability, server_in};
use super::error::Error;
use super::invocation::{Effect, Invocation};
use crate::cluster::preview::Preview;
use crate::plugin::Summary;
use crate::record::{Entry, Exposure, Reply};
use oarlock_contract::etcd::{self, Connection, Member};
use oarlock_contract::grants::Grants;
use oarlock_policy::InvalidRule;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;
use url::Url;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    Etcd {
        connection: Connection,
        request: etcd::Request,
    },
}

pub struct Request {
    endpoint: Url,
    connection: Connection,
    operation: etcd::Request,
}

pub struct Etcd;

impl Capability for Etcd {
    const INTERFACE: &'static str = "etcd";
    const IS_FOR_RENDERERS: bool = false;

    type Call = Call;
    type Request = Request;
    type Permit = ();

    fn check_rules(rules: &Grants) -> Result<(), InvalidRule> {
        rules::check(&rules.etcd)
    }

    fn find_missing(needs: &Grants, grants: &Grants, missing: &mut Grants) {
        missing.etcd = rules::missing(&needs.etcd, &grants.etcd);
    }

    fn warnings(_: &Grants) -> Vec<String> {
        Vec::new()
    }

    fn reveals(_: &Grants) -> bool {
        false
    }

    fn effect(Call::Etcd { request, .. }: &Call) -> Effect {
        use etcd::Request::{Get, MemberList, Range, Status};
        match request {
            MemberList {} | Status {} | Get { .. } | Range { .. } => Effect::Reads,
            _ => Effect::Writes,
        }
    }

    fn validate(
        Call::Etcd {
            connection,
            request,
        }: Call,
    ) -> Result<Request, Error> {
        let endpoint = oarlock_policy::url::parse(&connection.endpoint)?;
        if endpoint.path() != "/" || endpoint.query().is_some() || connection.tls.unverified {
            return Err(Error::invalid(
                "an etcd endpoint is SCHEME://HOST:PORT, and its certificate is always verified",
            ));
        }
        Ok(Request {
            endpoint,
            connection,
            operation: request,
        })
    }

    fn authorize(request: &Request, invocation: &Invocation) -> Result<(), Error> {
        Ok(rules::permit(
            &invocation.policy()?,
            &request.endpoint,
            &request.operation,
        )?)
    }

    async fn perform(
        request: Request,
        (): (),
        invocation: &mut Invocation,
    ) -> Result<Reply, Error> {
        let Request {
            endpoint,
            connection,
            operation,
        } = request;
        let reply = client::call(invocation.session()?, &endpoint, &connection, &operation).await?;
        Ok(Reply::json(&reply))
    }

    /// etcd has no dry runs, so the change is listed, and the plugin is told that it worked.
    async fn dry_run(
        request: Request,
        (): (),
        _: &mut Invocation,
        preview: Arc<Preview>,
    ) -> Result<Reply, Error> {
        use etcd::Request::{
            AlarmDisarm, Compact, Defragment, MemberAdd, MemberPromote, MemberRemove, MoveLeader,
        };
        let mut reply = etcd::Reply {
            changed: true,
            ..etcd::Reply::default()
        };
        let target = match &request.operation {
            MemberAdd { peer_urls } => {
                reply.member = Some(Member {
                    id: "0".into(),
                    peer_urls: peer_urls.clone(),
                    is_learner: true,
                    ..Member::default()
                });
                peer_urls.join(",")
            }
            MemberPromote { id } | MemberRemove { id } | MoveLeader { id } => id.clone(),
            Compact { revision } => format!("to revision {revision}"),
            Defragment {} => "the database".into(),
            AlarmDisarm { alarm } => alarm.to_string(),
            on_key => on_key.key().unwrap_or_default().to_owned(),
        };
        let server = oarlock_policy::url::origin(&request.endpoint);
        preview.withhold(
            Self::INTERFACE,
            format!("{} {target} on {server}", request.operation.operation()),
        );
        Ok(Reply::json(&reply))
    }

    /// Keys and certificates appear only as handles.
    fn mask(call: &Call) -> Entry {
        Entry::call(call, Exposure::None)
    }

    fn summary(
        Call::Etcd {
            connection,
            request,
        }: &Call,
    ) -> Summary {
        Summary {
            operation: format!("etcd {}", request.operation()),
            target: server_in(&connection.endpoint),
        }
    }
}

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self::Etcd {
            connection,
            request,
        } = self;
        write!(f, "etcd {} {}", connection.endpoint, json!(request))
    }
}
