//! Reads and writes objects as JSON. A request that the server refuses fails the test.

use super::{Kind, Value, eventually, json};
use http::{Method, Request, header};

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
        let body = body.map(|body| body.to_string()).unwrap_or_default();
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{suffix}", self.path))
            .header(header::CONTENT_TYPE, content_type)
            .body(body.into_bytes());
        self.client.request(request.unwrap()).await
    }
}
