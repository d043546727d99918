//! A registry in memory, for what hosted registries do and `docker-registry` does not.

use super::client;
use crate::support::https::{HttpsServer, Request, Response, respond};
use crate::support::pki::Ca;
use crate::support::*;
use hyper::body::Bytes;
use std::collections::HashMap;
use std::process::Command;
use std::sync::{Arc, Mutex};

/// Contents by their paths.
type Store = Arc<Mutex<HashMap<String, Bytes>>>;

/// Its test needs a runtime with several threads, since commands block.
pub struct Mock {
    pub server: HttpsServer,
    pub folder: Folder,
    ca: Ca,
    store: Store,
}

impl Mock {
    /// `quirk` may answer a request in the registry's place.
    pub async fn start(
        quirk: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
    ) -> Self {
        let ca = Ca::new("mock");
        let store = Store::default();
        let served = store.clone();
        let answer =
            move |request: &Request| quirk(request).unwrap_or_else(|| serve(&served, request));
        Self {
            server: HttpsServer::start(&ca.issue(&["127.0.0.1"]), answer).await,
            folder: Folder::with(&[]),
            ca,
            store,
        }
    }

    /// `oarlock push` of a module to `REPOSITORY:1`.
    pub fn push_command(&self, module: &[u8], repository: &str) -> Command {
        let mut command = client(dist("oarlock"), self.folder.path());
        command
            .arg("push")
            .arg(self.folder.write("probe.wasm", module))
            .arg(self.reference(repository));
        command
            .arg("--ca-file")
            .arg(self.folder.write("ca.crt", self.ca.certificate()));
        command
    }

    /// Gives the manifest's digest.
    pub fn push(&self, module: &[u8], repository: &str) -> String {
        let reference = stdout_of(&mut self.push_command(module, repository));
        let (_, digest) = reference.trim_end().split_once('@').unwrap();
        digest.to_owned()
    }

    /// `spec.module` for `REPOSITORY:1`.
    pub fn source(&self, repository: &str) -> Value {
        json!({"oci": {"ref": self.reference(repository), "caBundle": self.ca.certificate()}})
    }

    /// Serves something at `/v2/PATH`.
    pub fn put(&self, path: &str, content: impl Into<Bytes>) {
        self.store
            .lock()
            .unwrap()
            .insert(format!("/v2/{path}"), content.into());
    }

    /// Serves something by its digest under `/v2/FOLDER`, and gives its descriptor.
    pub fn add(&self, folder: &str, media_type: &str, content: String) -> Value {
        let digest = digest_of(content.as_bytes());
        let size = content.len();
        self.put(&format!("{folder}/{digest}"), content);
        json!({"mediaType": media_type, "digest": digest, "size": size})
    }

    /// How many GETs it has had for paths that start with `/v2/PATH`.
    pub fn gets(&self, path: &str) -> usize {
        let requests = self.server.requests();
        let path = format!("/v2/{path}");
        requests
            .iter()
            .filter(|request| request.method() == "GET" && request.uri().path().starts_with(&path))
            .count()
    }

    pub fn reference(&self, repository: &str) -> String {
        format!("{}/{repository}:1", self.server.address)
    }
}

pub fn digest_of(content: &[u8]) -> String {
    format!("sha256:{}", sha256(content))
}

pub fn with_header(mut response: Response, name: &'static str, value: &str) -> Response {
    response.headers_mut().insert(name, value.parse().unwrap());
    response
}

fn serve(store: &Store, request: &Request) -> Response {
    let mut store = store.lock().unwrap();
    let path = request.uri().path();
    match request.method().as_str() {
        "POST" => with_header(respond(202, ""), "location", path.trim_end_matches('/')),
        "PUT" => {
            let (folder, _) = path.rsplit_once('/').unwrap();
            let by_digest = format!("{folder}/{}", digest_of(request.body()));
            store.insert(path.to_owned(), request.body().clone());
            store.insert(by_digest.clone(), request.body().clone());
            with_header(respond(201, ""), "location", &by_digest)
        }
        _ if path == "/v2/" => respond(200, ""),
        _ => match store.get(path) {
            Some(content) => with_header(
                respond(200, content.clone()),
                "docker-content-digest",
                &digest_of(content),
            ),
            None => respond(
                404,
                json!({"errors": [{"code": "MANIFEST_UNKNOWN", "message": "unknown"}]}).to_string(),
            ),
        },
    }
}
