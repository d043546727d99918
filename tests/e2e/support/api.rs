//! Reads and writes objects as JSON. A request that the server refuses fails the test, unless it
//! is an [`Attempt`].

use super::{Kind, Value, eventually, json, text};
use http::{HeaderValue, Method, Request, header};

const JSON: &str = "application/json";
const APPLY_PATCH: &str = "application/apply-patch+yaml";
const MERGE_PATCH: &str = "application/merge-patch+json";

/// The objects of one kind, in one namespace or in none.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    kind: Kind,
    path: String,
}

/// The server's answer to a request that it may refuse.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub code: u16,
    /// The object, or a Status.
    pub body: Value,
    pub warnings: Vec<String>,
}

impl Attempt {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// The object. The request must have succeeded.
    #[track_caller]
    pub fn object(&self) -> &Value {
        assert!(self.succeeded(), "{self:#?}");
        &self.body
    }

    /// The message. The request must have been refused.
    #[track_caller]
    pub fn refusal(&self) -> &str {
        assert!(!self.succeeded(), "{self:#?}");
        text(&self.body["message"])
    }
}

impl Api {
    pub(super) fn new(client: kube::Client, kind: Kind, namespace: Option<&str>) -> Self {
        let root = if kind.group().is_empty() {
            "api"
        } else {
            "apis"
        };
        let scope = namespace
            .map(|namespace| format!("namespaces/{namespace}/"))
            .unwrap_or_default();
        Self {
            client,
            kind,
            path: format!("/{root}/{}/{scope}{}", kind.api_version, kind.plural),
        }
    }

    pub async fn get(&self, name: &str) -> Option<Value> {
        let suffix = format!("/{name}");
        match self.try_send(Method::GET, &suffix, JSON, None).await {
            Err(kube::Error::Api(status)) if status.code == 404 => None,
            reply => Some(reply.unwrap()),
        }
    }

    pub async fn list(&self) -> Vec<Value> {
        let mut list = self.send(Method::GET, "", JSON, None).await;
        serde_json::from_value(list["items"].take()).unwrap()
    }

    /// Fills in `apiVersion`, `kind` and the name.
    pub async fn create(&self, name: &str, object: Value) -> Value {
        let object = self.complete(name, object);
        self.send(Method::POST, "", JSON, Some(object)).await
    }

    /// Server-side apply, with force. Fills in `apiVersion`, `kind` and the name.
    pub async fn apply(&self, name: &str, object: Value) -> Value {
        let suffix = format!("/{name}?fieldManager=test&force=true");
        let object = self.complete(name, object);
        self.send(Method::PATCH, &suffix, APPLY_PATCH, Some(object))
            .await
    }

    /// A merge patch. The name may end in a subresource, as in `web/status`.
    pub async fn patch(&self, name: &str, patch: Value) -> Value {
        self.send(Method::PATCH, &format!("/{name}"), MERGE_PATCH, Some(patch))
            .await
    }

    pub async fn delete(&self, name: &str) {
        self.send(Method::DELETE, &format!("/{name}"), JSON, None)
            .await;
    }

    pub async fn try_create(&self, name: &str, object: Value) -> Attempt {
        let object = self.complete(name, object);
        self.attempt(Method::POST, "", Some(object)).await
    }

    /// A create that stores nothing.
    pub async fn dry_run(&self, name: &str, object: Value) -> Attempt {
        let object = self.complete(name, object);
        self.attempt(Method::POST, "?dryRun=All", Some(object))
            .await
    }

    /// The name may end in a subresource or a query.
    pub async fn try_patch(&self, name: &str, patch: Value) -> Attempt {
        self.attempt(Method::PATCH, &format!("/{name}"), Some(patch))
            .await
    }

    /// Any request. `suffix` follows the path of the collection, and a patch is a merge patch.
    pub async fn attempt(&self, method: Method, suffix: &str, body: Option<Value>) -> Attempt {
        let is_patch = method == Method::PATCH;
        let content_type = if is_patch { MERGE_PATCH } else { JSON };
        let request = self.request(method, suffix, content_type, body);
        let response = self.client.send(request.map(Into::into)).await.unwrap();
        let (head, body) = response.into_parts();
        let body = body.collect_bytes().await.unwrap();
        let warnings = head.headers.get_all(header::WARNING);
        Attempt {
            code: head.status.as_u16(),
            body: serde_json::from_slice(&body).unwrap(),
            warnings: warnings.iter().map(warning_text).collect(),
        }
    }

    /// Waits until the object exists and passes the check.
    pub async fn wait_for(&self, name: &str, check: impl Fn(&Value) -> bool) -> Value {
        eventually(async || match self.get(name).await {
            Some(object) if check(&object) => Ok(object),
            other => Err(format!("{}/{name} is {:#}", self.path, json!(other))),
        })
        .await
    }

    pub async fn wait_until_gone(&self, name: &str) {
        eventually(async || match self.get(name).await {
            Some(object) => Err(format!("not gone: {object:#}")),
            None => Ok(()),
        })
        .await;
    }

    fn complete(&self, name: &str, mut object: Value) -> Value {
        object["apiVersion"] = json!(self.kind.api_version);
        object["kind"] = json!(self.kind.name);
        object["metadata"]["name"] = json!(name);
        object
    }

    async fn send(
        &self,
        method: Method,
        suffix: &str,
        content_type: &str,
        body: Option<Value>,
    ) -> Value {
        let reply = self
            .try_send(method.clone(), suffix, content_type, body)
            .await;
        reply.unwrap_or_else(|error| panic!("{method} {}{suffix}: {error}", self.path))
    }

    async fn try_send(
        &self,
        method: Method,
        suffix: &str,
        content_type: &str,
        body: Option<Value>,
    ) -> kube::Result<Value> {
        let request = self.request(method, suffix, content_type, body);
        self.client.request(request).await
    }

    fn request(
        &self,
        method: Method,
        suffix: &str,
        content_type: &str,
        body: Option<Value>,
    ) -> Request<Vec<u8>> {
        let body = body.map(|body| body.to_string()).unwrap_or_default();
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{suffix}", self.path))
            .header(header::CONTENT_TYPE, content_type)
            .body(body.into_bytes());
        request.unwrap()
    }
}

/// The header is `299 - "TEXT"`.
fn warning_text(header: &HeaderValue) -> String {
    let quoted = header.as_bytes().strip_prefix(b"299 - ").unwrap();
    serde_json::from_slice(quoted).unwrap()
}
