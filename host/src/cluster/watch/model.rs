//! An API server for one collection. It changes at random, and fails at random unless it is calm.

use crate::cluster::{LeaseGuard, Reply, Transport, reply_of};
use bytes::Bytes;
use futures::stream::{self, Iter};
use http_body_util::StreamBody;
use hyper::body::Frame;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;
use tower::BoxError;

pub const COLOURS: [&str; 3] = ["red", "green", "blue"];

type Frames = Vec<io::Result<Frame<Bytes>>>;
type Response = http::Response<StreamBody<Iter<<Frames as IntoIterator>::IntoIter>>>;

pub struct Model {
    pub random: fastrand::Rng,
    pub is_calm: bool,
    /// The state at each resource version.
    pub history: Vec<BTreeMap<String, Value>>,
    /// Watches and lists cannot go on from an older version.
    compacted: usize,
}

impl Model {
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            is_calm: false,
            history: vec![BTreeMap::new()],
            compacted: 0,
        }
    }

    fn happens(&mut self, one_in: u8) -> bool {
        !self.is_calm && self.random.u8(..one_in) == 0
    }

    /// Creates, changes or deletes an object, or lets another collection use up a version.
    fn change(&mut self) {
        let version = self.history.len();
        let name = self.random.char('a'..='f').to_string();
        let mut state = self.history[version - 1].clone();
        match self.random.u8(..5) {
            0 => {}
            1 | 2 => drop(state.remove(&name)),
            _ => {
                let uid = state.get(&name).map_or(json!(version.to_string()), |old| {
                    old["metadata"]["uid"].clone()
                });
                let metadata =
                    json!({"name": name, "uid": uid, "resourceVersion": version.to_string()});
                let colours = Vec::from_iter(
                    (0..self.random.u8(..3)).map(|_| COLOURS[self.random.usize(..3)]),
                );
                state.insert(name, json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": colours}));
            }
        }
        self.history.push(state);
    }

    fn answer(&mut self, query: &HashMap<String, String>) -> io::Result<Response> {
        while !self.is_calm && !self.happens(4) {
            self.change();
        }
        if self.happens(8) {
            self.compacted = self.history.len() - 1;
        }
        if self.happens(12) {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        let (code, text) = match query.get("resourceVersion") {
            _ if self.happens(8) => ([403, 404, 500, 503][self.random.usize(..4)], String::new()),
            Some(version) => self.watch(version.parse().unwrap()),
            None => self.list(query.get("continue")),
        };
        Ok(http::Response::builder()
            .status(code)
            .body(StreamBody::new(stream::iter(self.transmit(text))))
            .unwrap())
    }

    fn list(&mut self, token: Option<&String>) -> (u16, String) {
        let parse = |token: &String| serde_json::from_str(token).unwrap();
        let (version, start): (usize, usize) = token.map_or((self.history.len() - 1, 0), parse);
        if version < self.compacted {
            return (410, String::new());
        }
        let state = &self.history[version];
        let end = start + self.random.usize(1..4);
        let next = if end < state.len() {
            json!([version, end]).to_string()
        } else {
            String::new()
        };
        let items = Vec::from_iter(state.values().take(end).skip(start));
        let metadata = json!({"resourceVersion": version.to_string(), "continue": next});
        let items = json!(items);
        // Built-in kinds have the one order, and custom resources the other.
        let page = if self.random.bool() {
            format!(r#"{{"metadata":{metadata},"items":{items}}}"#)
        } else {
            format!(r#"{{"items":{items},"metadata":{metadata}}}"#)
        };
        (200, page)
    }

    fn watch(&mut self, from: usize) -> (u16, String) {
        let event =
            |kind: &str, object: &Value| format!("{}\n", json!({"type": kind, "object": object}));
        if from < self.compacted {
            return (
                if self.random.bool() { 410 } else { 200 },
                event("ERROR", &json!({"code": 410})),
            );
        }
        let mut text = String::new();
        for version in from + 1..self.history.len() {
            let before = &self.history[version - 1];
            let after = &self.history[version];
            let stamp = json!(version.to_string());
            for (name, object) in after
                .iter()
                .filter(|(name, object)| before.get(*name) != Some(*object))
            {
                text += &event(
                    if before.contains_key(name) {
                        "MODIFIED"
                    } else {
                        "ADDED"
                    },
                    object,
                );
            }
            for (_, object) in before.iter().filter(|(name, _)| !after.contains_key(*name)) {
                let mut last = object.clone();
                last["metadata"]["resourceVersion"] = stamp.clone();
                text += &event("DELETED", &last);
            }
            if self.happens(3) {
                text += &event("BOOKMARK", &json!({"metadata": {"resourceVersion": stamp}}));
            }
        }
        if self.is_calm {
            let latest = (self.history.len() - 1).to_string();
            text += &event(
                "BOOKMARK",
                &json!({"metadata": {"resourceVersion": latest}}),
            );
        }
        (200, text)
    }

    /// In pieces of any size. The connection may end at any byte, with or without an error.
    fn transmit(&mut self, text: String) -> Frames {
        let mut rest = Bytes::from(text);
        let mut frames = Vec::new();
        if self.happens(4) {
            rest.truncate(self.random.usize(..=rest.len()));
        }
        while !rest.is_empty() {
            frames.push(Ok(Frame::data(
                rest.split_to(self.random.usize(1..400).min(rest.len())),
            )));
        }
        frames.extend(
            self.happens(6)
                .then(|| Err(io::ErrorKind::ConnectionReset.into())),
        );
        frames
    }
}

pub struct Service(pub Arc<Mutex<Model>>);

#[async_trait::async_trait]
impl Transport for Service {
    async fn send(&self, request: http::Request<Bytes>, _: &LeaseGuard) -> Result<Reply, BoxError> {
        let query = request.uri().query().unwrap_or_default();
        let parameters = url::form_urlencoded::parse(query.as_bytes());
        let response = self.0.lock().answer(&parameters.into_owned().collect())?;
        Ok(reply_of(response))
    }
}
