//! Stands in for the HTTPS endpoints of a k3s server.

use crate::support::https::{HttpsServer, respond};
use crate::support::pki::Ca;
use crate::support::{Value, json};
use base64::prelude::{BASE64_STANDARD, Engine};

pub const PASSWORD: &str = "5f0c1e7a9b3d4c68a2e4b6d8f0a1c3e5";

pub struct K3s {
    pub server_ca: Ca,
    pub etcd_ca: Ca,
    pub server: HttpsServer,
}

impl K3s {
    /// It says that its datastore is external, which only a plugin that asks will hear.
    pub async fn start(server_name: &str) -> Self {
        let server_ca = Ca::new("k3s-server-ca");
        let etcd_ca = Ca::new("etcd-server-ca");
        let names = ["ServerCA", "ETCDServerCA", "ETCDServerCAKey"];
        let bootstrap = files(names, &server_ca, &etcd_ca, |pem| {
            BASE64_STANDARD.encode(pem)
        })
        .to_string();
        let bundle = server_ca.certificate();
        let server = HttpsServer::start(&server_ca.issue(&[server_name]), move |request| {
            let is_from = |user: &str| {
                let expected = format!(
                    "Basic {}",
                    BASE64_STANDARD.encode(format!("{user}:{PASSWORD}"))
                );
                request
                    .headers()
                    .get("authorization")
                    .is_some_and(|value| *value == *expected)
            };
            match request.uri().path() {
                "/cacerts" => respond(200, bundle.clone()),
                "/v1-k3s/server-bootstrap" if is_from("server") => respond(200, bootstrap.clone()),
                "/v1-k3s/config" if is_from("node") => respond(200, r#"{"ClusterInit": false}"#),
                _ => respond(401, r#"{"message": "not authorized"}"#),
            }
        })
        .await;
        Self {
            server_ca,
            etcd_ca,
            server,
        }
    }

    /// k3k's copy of the bootstrap data, in which the files have these names.
    pub fn stored_files(&self, names: [&str; 3]) -> String {
        files(names, &self.server_ca, &self.etcd_ca, |pem| pem).to_string()
    }

    pub fn paths(&self) -> Vec<String> {
        self.server
            .requests()
            .iter()
            .map(|request| request.uri().path().to_owned())
            .collect()
    }
}

fn files(
    names: [&str; 3],
    server_ca: &Ca,
    etcd_ca: &Ca,
    encode: impl Fn(String) -> String,
) -> Value {
    let contents = [
        server_ca.certificate(),
        etcd_ca.certificate(),
        etcd_ca.key(),
    ];
    let file = |pem| json!({"Timestamp": "2026-01-01T00:00:00Z", "Content": encode(pem)});
    names.into_iter().zip(contents.map(file)).collect()
}
