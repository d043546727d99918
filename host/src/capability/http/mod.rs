//! The `http` interface: one request to a granted URL, whose response is a hidden value unless a
//! rule reveals it.

mod bindings;
mod client;
mod headers;
pub(super) mod rules;

use super::definition::{Capability, server_in};
use super::error::Error;
use super::invocation::{Effect, Invocation};
use crate::cluster::preview::Preview;
use crate::plugin::Summary;
use crate::record::{Entry, Exposure, Reply, encoding};
use bytes::Bytes;
use headers::{Headers, Values, echoes};
use http_body_util::Full;
use oarlock_contract::grants::Grants;
use oarlock_contract::http::{self as contract, Response};
use oarlock_policy::InvalidRule;
use oarlock_policy::Origin;
use oarlock_text::clip;
use rules::HttpAccess;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;
use url::Url;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    Http {
        request: contract::Request,
        #[serde(with = "encoding::bytes")]
        body: Vec<u8>,
    },
}

pub struct Request {
    url: Url,
    head: contract::Request,
    body: Vec<u8>,
}

pub struct Permit {
    /// They hold the very values that the policy checked.
    headers: Headers,
    /// The value that takes the place of the plugin's own bytes.
    body: Option<Bytes>,
    reveals_body: bool,
}

pub struct Http;

impl Capability for Http {
    const INTERFACE: &'static str = "http";
    const IS_FOR_RENDERERS: bool = false;

    type Call = Call;
    type Request = Request;
    type Permit = Permit;

    fn check_rules(rules: &Grants) -> Result<(), InvalidRule> {
        rules::check(&rules.http)
    }

    fn find_missing(needs: &Grants, grants: &Grants, missing: &mut Grants) {
        missing.http = rules::missing(&needs.http, &grants.http);
    }

    fn warnings(rules: &Grants) -> Vec<String> {
        rules::warnings(&rules.http)
    }

    fn reveals(rules: &Grants) -> bool {
        rules.http.iter().any(|rule| rule.reveal)
    }

    fn effect(Call::Http { request, .. }: &Call) -> Effect {
        match request.method.as_str() {
            "GET" | "HEAD" | "OPTIONS" => Effect::Reads,
            _ => Effect::Writes,
        }
    }

    fn validate(Call::Http { request, body }: Call) -> Result<Request, Error> {
        let url = oarlock_policy::url::parse(&request.url)?;
        if request.body.is_some() && !body.is_empty() {
            return Err(Error::invalid("a body is either bytes or a handle"));
        }
        Ok(Request {
            url,
            head: request,
            body,
        })
    }

    fn authorize(
        Request { url, head, .. }: &Request,
        invocation: &Invocation,
    ) -> Result<Permit, Error> {
        let values = Values::of(head, &invocation.session()?.handles)?;
        let sources = values.sources();
        let access = HttpAccess {
            url,
            method: &head.method,
            sent: sources.origins(),
            has_hidden_body: values.body.is_some_and(|body| !body.sources.is_public()),
            is_unverified: head.tls.unverified,
        };
        let reveals_body = rules::permit(&invocation.policy()?, &access)?;
        // Only now, since an error here tells something about a hidden value.
        let headers = Headers::of(head, &values)?;
        Ok(Permit {
            headers,
            body: values.body.map(|body| body.bytes.clone()),
            reveals_body,
        })
    }

    async fn perform(
        request: Request,
        permit: Permit,
        invocation: &mut Invocation,
    ) -> Result<Reply, Error> {
        let Request { url, head, body } = request;
        let session = invocation.session_mut()?;
        let mut outgoing = http::Request::builder()
            .method(head.method.as_str())
            .uri(&url[..url::Position::AfterQuery])
            .body(Full::new(permit.body.unwrap_or_else(|| body.into())))
            .map_err(|error| Error::invalid(format!("the request: {error}")))?;
        *outgoing.headers_mut() = permit.headers.map;
        let user_agent = outgoing.headers_mut().entry(http::header::USER_AGENT);
        user_agent.or_insert_with(|| session.client.user_agent().clone());

        let (response, body) = client::send(session, &url, &head, outgoing).await?;

        let mut headers = Vec::new();
        for (name, value) in &response.headers {
            if !echoes(value.as_bytes(), &permit.headers.hidden) {
                headers.push((
                    name.to_string(),
                    String::from_utf8_lossy(value.as_bytes()).into_owned(),
                ));
            }
        }
        let origin = if permit.reveals_body {
            Origin::Public
        } else {
            Origin::Response(url)
        };
        let body = session.handles.keep(body, origin)?;
        Ok(Reply::json(&Response {
            status: response.status.as_u16(),
            headers,
            body,
        }))
    }

    /// The request is listed, and the plugin gets an empty success.
    async fn dry_run(
        Request { url, head, .. }: Request,
        _: Permit,
        invocation: &mut Invocation,
        preview: Arc<Preview>,
    ) -> Result<Reply, Error> {
        // A query may hold a token, so it is not shown.
        let server = oarlock_policy::url::origin(&url);
        preview.withhold(
            Self::INTERFACE,
            format!("{} {server}{}", head.method, url.path()),
        );
        let body = invocation
            .session_mut()?
            .handles
            .keep(Bytes::new(), Origin::Public)?;
        Ok(Reply::json(&Response {
            status: 200,
            headers: Vec::new(),
            body,
        }))
    }

    /// Hidden values appear only as handles.
    fn mask(call: &Call) -> Entry {
        Entry::call(call, Exposure::None)
    }

    fn summary(Call::Http { request, .. }: &Call) -> Summary {
        let method = clip(&request.method, 16);
        Summary {
            operation: "http".into(),
            target: format!("{method} {}", server_in(&request.url)),
        }
    }
}

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self::Http { request, body } = self;
        write!(
            f,
            "http {} {}",
            json!(request),
            String::from_utf8_lossy(body)
        )
    }
}
