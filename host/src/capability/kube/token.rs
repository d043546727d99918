//! Requests the token of a service account. It goes straight into a handle.

use super::objects::Objects;
use crate::capability::error::Error;
use crate::capability::handles::Handles;
use crate::cluster::{self, Request};
use crate::record::Reply;
use http::Method;
use jiff::Timestamp;
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{Token, TokenRequest};
use oarlock_contract::reconcile::Key;
use oarlock_policy::Origin;
use serde::Deserialize;
use serde_json::json;

/// The API server's default.
const USUAL_LIFE_SECONDS: u32 = 3600;

/// It has no `Debug`, so that it cannot reach a log.
pub struct Issued {
    token: String,
    origin: Origin,
    expires_at: i64,
}

#[derive(Deserialize)]
struct Answer {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: String,
    expiration_timestamp: String,
}

impl Issued {
    pub fn keep(self, handles: &mut Handles) -> Result<Reply, Error> {
        Ok(Reply::json(&Token {
            handle: handles.keep(self.token, self.origin)?,
            expires_at: self.expires_at,
        }))
    }
}

pub async fn request(
    objects: &Objects<'_>,
    account: &Key,
    wanted: &TokenRequest,
) -> Result<Issued, Error> {
    let permit = objects
        .policy
        .permit(objects.address.access(Verb::Create).on(account))?;
    let path = objects.resource.object_path(account, None)? + "/token";
    let mut uid = None;
    if !permit.is_unconditional() {
        let found = objects.fetch(account).await?;
        let (current, _) = found.ok_or_else(|| objects.not_found(account))?;
        permit.check(&[&current.meta])?;
        uid = Some(current.uid);
    }
    let origin = objects.policy.remote_origin("serviceaccounts", account);
    let origin = origin.unwrap_or_else(|| Origin::Token(account.clone()));
    let issued = |token: String, expires_at| Issued {
        token,
        origin,
        expires_at,
    };

    // The server has no dry run of this: it would issue a token that works.
    if let Some(preview) = objects.client.preview() {
        let mut what = format!("a token of the service account {account}");
        if let Some(cluster) = objects.client.remote() {
            what += &format!(" in {cluster}");
        }
        preview.withhold("kube", what);
        let life = wanted.expiration_seconds.unwrap_or(USUAL_LIFE_SECONDS);
        let expires_at = Timestamp::now().as_second() + i64::from(life);
        return Ok(issued("unrequested".into(), expires_at));
    }

    let bound = wanted.bound_object_ref.as_ref().map(
        |bound| json!({"apiVersion": "v1", "kind": bound.kind, "name": bound.name, "uid": bound.uid}),
    );
    let body = json!({
        "apiVersion": "authentication.k8s.io/v1",
        "kind": "TokenRequest",
        "metadata": {"uid": uid},
        "spec": {
            "audiences": wanted.audiences,
            "expirationSeconds": wanted.expiration_seconds,
            "boundObjectRef": bound,
        },
    });
    let request = Request::new(Method::POST, path).body("application/json", body.to_string());
    let reply = objects.client.send(&objects.resource, &request).await?;
    let Answer { status } = serde_json::from_slice(&reply).map_err(cluster::Error::from)?;
    let expires_at: Timestamp = status
        .expiration_timestamp
        .parse()
        .map_err(|_| cluster::Error::BadReply { column: 1 })?;
    Ok(issued(status.token, expires_at.as_second()))
}
