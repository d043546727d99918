//! A gateway before the API server, with a certificate of the test's choice. It notes how each
//! client has logged in, and passes the request on as the administrator's.

use crate::support::pki::Leaf;
use crate::support::*;
use http::{HeaderMap, HeaderValue, Request, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::aws_lc_rs::{default_provider, sign};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{DigitallySignedStruct, SupportedProtocolVersion};
use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

/// A path under which it serves the API too.
pub const PREFIX: &str = "/k8s/clusters/c-1";

pub struct Front {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    upstream: kube::Client,
    administrator: HeaderValue,
    tls: Mutex<Option<TlsAcceptor>>,
    logins: Mutex<BTreeSet<String>>,
    revoked: Mutex<Vec<String>>,
}

impl Front {
    /// It speaks plain HTTP until it is given a certificate.
    pub async fn before(cluster: &Cluster) -> Self {
        let kubeconfig = read_yaml(cluster.kubeconfig());
        let token = text(&kubeconfig["users"][0]["user"]["token"]);
        let shared = Arc::new(Shared {
            upstream: cluster.anonymous_client().await,
            administrator: format!("Bearer {token}").try_into().unwrap(),
            tls: Mutex::default(),
            logins: Mutex::default(),
            revoked: Mutex::default(),
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let front = Self {
            address: listener.local_addr().unwrap(),
            shared: shared.clone(),
        };
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(shared.clone().accept(stream));
            }
        });
        front
    }

    pub fn present(&self, leaf: &Leaf) {
        self.secure(Some(acceptor(leaf, &rustls::version::TLS13)));
    }

    /// For new connections.
    pub fn secure(&self, tls: Option<TlsAcceptor>) {
        *self.shared.tls.lock().unwrap() = tls;
    }

    /// From now on, a login that contains this text gets a 401.
    pub fn revoke(&self, part: &str) {
        self.shared.revoked.lock().unwrap().push(part.to_owned());
    }

    /// The logins that it has accepted since the last call. Each has the client's certificate, the
    /// headers that say who it is, and the prefix of its path.
    pub fn take_logins(&self) -> Vec<String> {
        Vec::from_iter(std::mem::take(&mut *self.shared.logins.lock().unwrap()))
    }

    pub async fn wait_for_login(&self, login: &str) {
        eventually(async || {
            let logins = self.shared.logins.lock().unwrap();
            ensure(logins.contains(login), format!("there are {logins:?}"))
        })
        .await;
    }
}

impl Shared {
    async fn accept(self: Arc<Self>, stream: TcpStream) {
        stream.set_nodelay(true).unwrap();
        let tls = self.tls.lock().unwrap().clone();
        let Some(tls) = tls else {
            return self.serve(stream, None).await;
        };
        if let Ok(stream) = tls.accept(stream).await {
            let chain = stream.get_ref().1.peer_certificates();
            let subject = chain.map(|chain| parse(&chain[0]).subject().to_string());
            self.serve(stream, subject).await;
        }
    }

    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin, subject: Option<String>) {
        let service = service_fn(|request| self.pass_on(request, subject.clone()));
        let _client_left = http1::Builder::new()
            .serve_connection(TokioIo::new(stream), service)
            .await;
    }

    async fn pass_on(
        &self,
        request: Request<Incoming>,
        subject: Option<String>,
    ) -> kube::Result<Response<Body>> {
        let (head, body) = request.into_parts();
        let path = head.uri.path_and_query().unwrap().as_str();
        let mut facts = Vec::from_iter(subject);
        facts.extend(identifying(&head.headers));
        facts.extend(path.starts_with(PREFIX).then(|| PREFIX.to_owned()));
        let login = facts.join(", ");
        if self
            .revoked
            .lock()
            .unwrap()
            .iter()
            .any(|part| login.contains(part))
        {
            return Ok(Response::builder().status(401).body(Body::empty()).unwrap());
        }
        self.logins.lock().unwrap().insert(login);

        let mut onward = Request::builder()
            .method(head.method)
            .uri(path.trim_start_matches(PREFIX))
            .header("authorization", &self.administrator);
        for name in ["accept", "content-type"] {
            if let Some(value) = head.headers.get(name) {
                onward = onward.header(name, value);
            }
        }
        let body = http_body_util::BodyExt::collect(body).await;
        let body = body.map_err(kube::Error::HyperError)?.to_bytes();
        self.upstream.send(onward.body(body.into()).unwrap()).await
    }
}

fn identifying(headers: &HeaderMap) -> Vec<String> {
    let mut found = Vec::new();
    for (name, value) in headers {
        let value = String::from_utf8_lossy(value.as_bytes());
        match name.as_str().strip_prefix("impersonate-") {
            Some(field) => found.push(format!("{field}={value}")),
            None if name == "authorization" => found.push(value.into()),
            None => {}
        }
    }
    found.sort();
    found
}

/// It presents whatever it is given, even a certificate that is not its key's.
pub fn acceptor(leaf: &Leaf, version: &'static SupportedProtocolVersion) -> TlsAcceptor {
    let chain = CertificateDer::pem_slice_iter(leaf.certificate.as_bytes());
    let key = PrivateKeyDer::from_pem_slice(leaf.key.as_bytes()).unwrap();
    let key = sign::any_supported_type(&key).unwrap();
    let identity = CertifiedKey::new(chain.map(Result::unwrap).collect(), key);
    let config = rustls::ServerConfig::builder_with_provider(default_provider().into())
        .with_protocol_versions(&[version])
        .unwrap()
        .with_client_cert_verifier(Arc::new(AnyClientWithItsKey))
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
    Arc::new(config).into()
}

fn parse(der: &[u8]) -> x509_parser::prelude::X509Certificate<'_> {
    x509_parser::parse_x509_certificate(der).unwrap().1
}

#[derive(Debug)]
struct AnyClientWithItsKey;

impl ClientCertVerifier for AnyClientWithItsKey {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[rustls::DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.verify_tls13_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let certificate = parse(certificate);
        let key = certificate.public_key().raw.into();
        let algorithms = default_provider().signature_verification_algorithms;
        rustls::crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        let algorithms = default_provider().signature_verification_algorithms;
        algorithms.supported_schemes()
    }
}
