//! Talks to a host's webhook server as the API server does, and as it never would.

use super::webhook_address;
use crate::support::{Host, Value, json, merge};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use std::io;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(90);

/// Those in a text of PEM.
pub fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem)
        .map(Result::unwrap)
        .collect()
}

/// For one request.
pub struct Connection(BufReader<TlsStream<TcpStream>>);

impl Connection {
    /// It fails unless one of these CAs has signed the host's certificate.
    pub async fn open(host: &Host, authorities: &[CertificateDer<'static>]) -> io::Result<Self> {
        let mut roots = rustls::RootCertStore::empty();
        for authority in authorities {
            roots.add(authority.clone()).unwrap();
        }
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let address = webhook_address(host).await;
        let name = ServerName::IpAddress(address.ip().into());
        let socket = TcpStream::connect(address).await?;
        let connector = TlsConnector::from(Arc::new(config));
        let stream = connector.connect(name, socket).await?;
        Ok(Self(BufReader::new(stream)))
    }

    /// Posts JSON, and gives the status and the body of the response.
    pub async fn post(self, path: &str, body: &[u8]) -> (u16, String) {
        let length = format!("Content-Length: {}", body.len());
        let headers = ["Content-Type: application/json", length.as_str()];
        self.send(&format!("POST {path}"), &headers, body).await
    }

    /// The `response` of a review that must get one.
    pub async fn review(self, path: &str, review: &Value) -> Value {
        let (status, body) = self.post(path, review.to_string().as_bytes()).await;
        assert_eq!(status, 200, "{body}");
        let mut reply: Value = serde_json::from_str(&body).unwrap();
        assert_eq!(reply["apiVersion"], review["apiVersion"]);
        assert_eq!(reply["kind"], review["kind"]);
        assert_eq!(reply["response"]["uid"], review["request"]["uid"]);
        reply["response"].take()
    }

    /// `target` is a method and a path. The body need not be what the headers announce.
    pub async fn send(mut self, target: &str, headers: &[&str], body: &[u8]) -> (u16, String) {
        let headers = headers.join("\r\n");
        let head = format!("{target} HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}\r\n\r\n");
        let request = [head.as_bytes(), body].concat();
        self.0.write_all(&request).await.unwrap();
        self.0.flush().await.unwrap();
        let response = tokio::time::timeout(DEADLINE, self.response()).await;
        response.unwrap_or_else(|_| panic!("no response to {head}"))
    }

    async fn response(&mut self) -> (u16, String) {
        let status_line = self.line().await;
        let status = status_line.split(' ').nth(1).unwrap().parse().unwrap();
        let mut length = 0;
        while let Some((name, value)) = self.line().await.split_once(": ") {
            if name.eq_ignore_ascii_case("content-length") {
                length = value.parse().unwrap();
            }
        }
        let mut body = vec![0; length];
        self.0.read_exact(&mut body).await.unwrap();
        (status, String::from_utf8(body).unwrap())
    }

    async fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).await.unwrap();
        line.trim_end().to_owned()
    }
}

/// Asks about the creation of a ConfigMap.
pub fn admission_review(namespace: &str, object: Value) -> Value {
    let identity = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "knock", "namespace": namespace},
    });
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "6f1c1f0e-8f4e-4c55-9d0e-0d6c7a3b9a11",
            "kind": {"group": "", "version": "v1", "kind": "ConfigMap"},
            "resource": {"group": "", "version": "v1", "resource": "configmaps"},
            "name": "knock",
            "namespace": namespace,
            "operation": "CREATE",
            "userInfo": {"username": "admin"},
            "object": merge(identity, object),
            "oldObject": null,
            "dryRun": false,
        },
    })
}
