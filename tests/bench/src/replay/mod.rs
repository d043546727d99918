//! A stand-in for the API server, which replays what the real one sent.
//!
//! A workload says which collections are replayed, sends their events, and answers each write. All
//! other reads, such as discovery, go to the real server, and other watches stay silent.

mod recording;
mod server;

pub use recording::{CONFIG_MAP, Recording, name_of};

use crate::Bench;
use anyhow::{Context, Result};
use bytes::Bytes;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::{StreamExt, stream};
use http::header::CONTENT_TYPE;
use http::{Method, Request, Response};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use recording::version_of;
use std::collections::HashMap;
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;

type Body = UnsyncBoxBody<Bytes, Infallible>;
type Events = UnboundedSender<String>;

/// What a list of one path gives.
pub struct Collection {
    pub path: String,
    pub length: usize,
    pub item: Box<dyn Fn(usize) -> String + Send + Sync>,
}

impl Collection {
    pub fn empty(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            length: 0,
            item: Box::new(|_| String::new()),
        }
    }

    /// The token of a page is the index of its first item.
    fn page(&self, query: &HashMap<String, String>) -> String {
        let number = |name: &str| query.get(name)?.parse().ok();
        let start = number("continue").unwrap_or(0);
        let end = number("limit").map_or(self.length, |limit| self.length.min(start + limit));
        let items = Vec::from_iter((start..end).map(&self.item)).join(",");
        let token = if end < self.length {
            end.to_string()
        } else {
            String::new()
        };
        let version = version_of(0);
        let metadata = format!(r#"{{"resourceVersion":"{version}","continue":"{token}"}}"#);
        format!(r#"{{"kind":"List","apiVersion":"v1","metadata":{metadata},"items":[{items}]}}"#)
    }
}

/// A write that waits for its reply.
pub struct Write {
    pub path: String,
    pub body: Bytes,
    reply: oneshot::Sender<String>,
}

impl Write {
    pub fn answer(self, object: String) {
        let _or_has_left = self.reply.send(object);
    }
}

struct Script {
    real_server: kube::Client,
    collections: Vec<Collection>,
    /// The latest watch of each collection, by path.
    watches: watch::Sender<HashMap<String, Events>>,
    writes: mpsc::UnboundedSender<Write>,
}

impl Script {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>> {
        let (head, body) = request.into_parts();
        let path = head.uri.path().to_owned();
        let query = head.uri.query().unwrap_or_default();
        let pairs = url::form_urlencoded::parse(query.as_bytes());
        let parameters = HashMap::from_iter(pairs.into_owned());
        let collection = self.collections.iter().find(|each| each.path == path);

        let whole = |text: String| Full::from(text).boxed_unsync();
        let body = if head.method != Method::GET {
            let body = body.collect().await?.to_bytes();
            let (reply, answer) = oneshot::channel();
            self.writes.send(Write { path, body, reply })?;
            whole(answer.await?)
        } else if parameters.contains_key("watch") {
            self.open_watch(path)
        } else if let Some(collection) = collection {
            whole(collection.page(&parameters))
        } else {
            let forwarded = Request::get(format!("{path}?{query}")).body(Vec::new())?;
            whole(self.real_server.request_text(forwarded).await?)
        };
        let response = Response::builder().header(CONTENT_TYPE, "application/json");
        Ok(response.body(body)?)
    }

    fn open_watch(&self, path: String) -> Body {
        let (events, lines) = unbounded::<String>();
        self.watches.send_modify(|watches| {
            watches.insert(path, events);
        });
        let frames = lines.map(|line| Ok(Frame::data(line.into())));
        StreamBody::new(frames.chain(stream::pending())).boxed_unsync()
    }
}

pub struct Replay {
    pub kubeconfig: PathBuf,
    script: Arc<Script>,
    writes: mpsc::UnboundedReceiver<Write>,
    _server: JoinSet<()>,
}

impl Replay {
    pub async fn start(bench: &Bench, collections: Vec<Collection>) -> Result<Self> {
        let folder = tempfile::tempdir_in(&bench.programs.scratch)?.keep();
        let kubeconfig = folder.join("kubeconfig");
        let (sender, writes) = mpsc::unbounded_channel();
        let script = Arc::new(Script {
            real_server: bench.cluster.client.clone(),
            collections,
            watches: watch::Sender::default(),
            writes: sender,
        });
        Ok(Self {
            _server: server::start(script.clone(), &kubeconfig).await?,
            kubeconfig,
            script,
            writes,
        })
    }

    /// Waits until the collection is watched, and sends an event of this type.
    pub async fn send(&self, path: &str, change: &str, object: &str) -> Result<()> {
        let mut watches = self.script.watches.subscribe();
        let watches = watches.wait_for(|open| open.contains_key(path)).await?;
        let line = format!("{{\"type\":\"{change}\",\"object\":{object}}}\n");
        Ok(watches[path].unbounded_send(line)?)
    }

    pub async fn next_write(&mut self) -> Result<Write> {
        self.writes.recv().await.context("the server has stopped")
    }

    pub fn has_write(&self) -> bool {
        !self.writes.is_empty()
    }
}
