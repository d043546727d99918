//! An HTTP proxy to the API server. Its faults hit one host, and other tests do not notice them.
//!
//! A request is picked by parts of its first line, such as `["PATCH ", "/configmaps/"]`.

use super::{Cluster, Value, eventually, json, read_yaml};
use futures::StreamExt;
use http::{Request, Response};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, BodyStream, Full, StreamBody};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

/// The parts of the request that lists ConfigMaps, and of the one that watches them.
pub const LIST: &[&str] = &["GET ", "/configmaps?", "limit="];
pub const WATCH: &[&str] = &["GET ", "/configmaps?", "watch=true"];

type Error = Box<dyn std::error::Error + Send + Sync>;
type Reply = Response<UnsyncBoxBody<Bytes, Error>>;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The proxy answers with this code.
    Status(u16),
    /// The proxy answers a watch with an `ERROR` event that has this code.
    ErrorEvent(u16),
    /// Nobody ever answers.
    Hang,
    /// The server carries out the request, and the connection closes in place of its reply.
    LoseReply,
    /// The server is asked for pages of two objects.
    ShortPages,
}

struct Rule {
    parts: Vec<String>,
    fault: Fault,
    times: usize,
}

pub struct Proxy {
    /// The administrator's, but through the proxy.
    pub kubeconfig: Value,
    shared: Arc<Shared>,
}

struct Shared {
    /// It has no credentials: the host's own pass through.
    upstream: kube::Client,
    is_up: watch::Sender<bool>,
    rules: Mutex<Vec<Rule>>,
    requests: Mutex<Vec<SeenRequest>>,
}

struct SeenRequest {
    /// Its method and URI, `(gzip)` if it asks for that, and `(traceparent VALUE)` if it has one.
    line: String,
    /// Whether the rest of its reply is dropped.
    is_muted: Arc<AtomicBool>,
}

impl Proxy {
    pub async fn to(cluster: &Cluster) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut kubeconfig = read_yaml(cluster.kubeconfig());
        kubeconfig["clusters"][0]["cluster"] =
            json!({"server": format!("http://{}", listener.local_addr().unwrap())});
        let shared = Arc::new(Shared {
            upstream: cluster.anonymous_client().await,
            is_up: watch::Sender::new(true),
            rules: Mutex::default(),
            requests: Mutex::default(),
        });
        let proxy = Self {
            kubeconfig,
            shared: shared.clone(),
        };
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(shared.clone().serve(stream));
            }
        });
        proxy
    }

    /// Closes the open connections, and every new one until [`Self::reopen`].
    pub fn shut(&self) {
        self.shared.is_up.send_replace(false);
    }

    /// Closes any open connections, and accepts new ones.
    pub fn reopen(&self) {
        self.shared.is_up.send_replace(true);
    }

    /// Hits this many of the next such requests. Of several faults, the one that was added first
    /// applies.
    pub fn inject(&self, times: usize, parts: &[&str], fault: Fault) {
        let parts = parts.iter().map(ToString::to_string).collect();
        self.shared.rules.lock().unwrap().push(Rule {
            parts,
            fault,
            times,
        });
    }

    pub fn clear_faults(&self) {
        self.shared.rules.lock().unwrap().clear();
    }

    pub async fn wait_until_all_have_hit(&self) {
        eventually(async || {
            let rules = self.shared.rules.lock().unwrap();
            let Some(rule) = rules.iter().find(|rule| rule.times > 0) else {
                return Ok(());
            };
            Err(format!(
                "{:?} still waits for {} of {:?}",
                rule.fault, rule.times, rule.parts
            ))
        })
        .await;
    }

    /// The watches of a resource that are open now stay open, and nothing more comes through them.
    pub fn mute_watches(&self, plural: &str) {
        let requests = self.shared.requests.lock().unwrap();
        let watches: Vec<_> = requests
            .iter()
            .filter(|request| has(&request.line, &[plural, "watch=true"]))
            .collect();
        assert!(!watches.is_empty(), "nothing watches {plural}");
        for watch in watches {
            watch.is_muted.store(true, Relaxed);
        }
    }

    /// How many such requests have come.
    pub fn count(&self, parts: &[&str]) -> usize {
        let requests = self.shared.requests.lock().unwrap();
        requests
            .iter()
            .filter(|request| has(&request.line, parts))
            .count()
    }
}

impl Shared {
    async fn serve(self: Arc<Self>, stream: TcpStream) {
        let mut is_up = self.is_up.subscribe();
        if !*is_up.borrow_and_update() {
            return;
        }
        let service = service_fn(|request| self.clone().answer(request));
        tokio::select! {
            biased;
            _ = is_up.changed() => {}
            _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service) => {}
        }
    }

    fn take_fault(&self, line: &str) -> Option<Fault> {
        let mut rules = self.rules.lock().unwrap();
        let rule = rules
            .iter_mut()
            .find(|rule| rule.times > 0 && has(line, &rule.parts))?;
        rule.times -= 1;
        Some(rule.fault)
    }

    /// An error closes the connection.
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Reply, Error> {
        let (mut head, body) = request.into_parts();
        let mut line = format!("{} {}", head.method, head.uri);
        if head.headers.contains_key(http::header::ACCEPT_ENCODING) {
            line += " (gzip)";
        }
        if let Some(parent) = head.headers.get("traceparent") {
            line += &format!(" (traceparent {})", parent.to_str()?);
        }
        let is_muted = Arc::<AtomicBool>::default();
        self.requests.lock().unwrap().push(SeenRequest {
            line: line.clone(),
            is_muted: is_muted.clone(),
        });
        let body = body.collect().await?.to_bytes();
        let fault = self.take_fault(&line);
        let status = |code| {
            json!({
                "kind": "Status",
                "status": "Failure",
                "code": code,
                "message": "injected",
            })
        };
        match fault {
            Some(Fault::Status(code)) => return Ok(reply(code, &status(code))),
            Some(Fault::ErrorEvent(code)) => {
                let event = json!({"type": "ERROR", "object": status(code)});
                return Ok(reply(200, &event));
            }
            Some(Fault::Hang) => return std::future::pending().await,
            Some(Fault::ShortPages) => {
                let uri = head.uri.to_string().replace("limit=500", "limit=2");
                head.uri = uri.parse()?;
            }
            Some(Fault::LoseReply) | None => {}
        }
        head.headers.remove(http::header::HOST);
        let response = self
            .upstream
            .send(Request::from_parts(head, body.into()))
            .await?;
        if let Some(Fault::LoseReply) = fault {
            return Err("the reply is lost".into());
        }
        Ok(response.map(|body| {
            let frames =
                BodyStream::new(body).filter(move |_| std::future::ready(!is_muted.load(Relaxed)));
            StreamBody::new(frames).map_err(Error::from).boxed_unsync()
        }))
    }
}

fn has(line: &str, parts: &[impl AsRef<str>]) -> bool {
    parts.iter().all(|part| line.contains(part.as_ref()))
}

fn reply(code: u16, body: &Value) -> Reply {
    let body = Full::from(format!("{body}\n"))
        .map_err(Error::from)
        .boxed_unsync();
    Response::builder()
        .status(code)
        .header(http::header::RETRY_AFTER, 1)
        .body(body)
        .unwrap()
}
