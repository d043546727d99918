//! Stands between plugins and the API server for `oarlock diff`: writes become dry runs, and later
//! reads see them.

mod address;
mod guess;

pub use address::Address;

use super::request::Request;
use super::server::Server;
use crate::cluster::error::Error;
use bytes::Bytes;
use http::Method;
use oarlock_contract::selector::Selector;
use oarlock_policy::special::Review;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// What would become of one object.
#[derive(Clone, Debug)]
pub struct Alteration {
    pub before: Option<Value>,
    pub after: Option<Value>,
    /// Whether the API server accepted each write to it, and none rests on a write that was not
    /// sent.
    pub is_verified: bool,
}

/// Something that has no dry run.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Unsent {
    pub interface: &'static str,
    pub description: String,
    #[serde(rename = "verified")]
    pub is_verified: bool,
}

/// What the API server said of a request, beside its answer.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Warning {
    /// The first one that got it.
    pub request: String,
    pub message: String,
}

/// What the writes so far would have left of one object.
enum Earlier {
    Untouched,
    Written(Value),
    Deleted,
}

impl Earlier {
    fn object(self) -> Option<Value> {
        match self {
            Self::Written(object) => Some(object),
            Self::Untouched | Self::Deleted => None,
        }
    }
}

/// All that the plugins of one `oarlock diff` would have done.
#[derive(Default)]
pub struct Preview(Mutex<State>);

#[derive(Default)]
struct State {
    objects: BTreeMap<Address, Alteration>,
    unsent: Vec<Unsent>,
    warnings: Vec<Warning>,
    writes: usize,
    /// The current reconcile has been told something that no server said.
    is_misled: bool,
}

impl Preview {
    pub fn begin_reconcile(&self) {
        self.0.lock().is_misled = false;
    }

    /// A real run might not fail: admission, for one, can refuse an object until another one
    /// exists.
    pub fn may_cause_failures(&self) -> bool {
        let state = self.0.lock();
        state.is_misled
            || state
                .objects
                .values()
                .any(|alteration| alteration.before.is_none())
    }

    /// The plugin is told that this worked, so all that it does next is unverified.
    pub fn withhold(&self, interface: &'static str, description: String) {
        self.list_unsent(interface, description);
        self.0.lock().is_misled = true;
    }

    fn list_unsent(&self, interface: &'static str, description: String) {
        let mut state = self.0.lock();
        let is_verified = !state.is_misled;
        state.unsent.push(Unsent {
            interface,
            description,
            is_verified,
        });
    }

    pub fn findings(&self) -> (BTreeMap<Address, Alteration>, Vec<Unsent>) {
        let state = self.0.lock();
        (state.objects.clone(), state.unsent.clone())
    }

    pub(super) fn warn(&self, request: &Request, cluster: Option<&str>, message: String) {
        let request = match cluster {
            Some(cluster) => format!("{request} in {cluster}"),
            None => request.to_string(),
        };
        self.0.lock().warnings.push(Warning { request, message });
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.0.lock().warnings.clone()
    }

    pub(super) async fn send(&self, server: &Server, request: &Request) -> Result<Bytes, Error> {
        let is_read = request.method == Method::GET;
        let mut parsed = Address::parse(&request.path);
        if let Some((address, _)) = &mut parsed {
            address.cluster = server.remote.clone();
        }
        match parsed {
            Some((address, subresource)) if is_read => {
                self.read(server, request, &address, subresource).await
            }
            // It stores nothing, and the answer is what the plugin would get.
            Some((address, None)) if Review::of(address.group(), &address.plural).is_some() => {
                server.transmit(request).await
            }
            Some((_, Some("token"))) => Err(Error::invalid(format!("{request} has no dry run"))),
            Some((address, subresource)) => {
                let reply = self.write(server, request, address, subresource).await?;
                Ok(reply.to_string().into())
            }
            None if is_read => server.transmit(request).await,
            None => Err(Error::invalid(format!("{request} cannot be previewed"))),
        }
    }

    async fn read(
        &self,
        server: &Server,
        request: &Request,
        address: &Address,
        subresource: Option<&str>,
    ) -> Result<Bytes, Error> {
        let reply = match self.recall(address) {
            Earlier::Deleted => return Err(address.not_found()),
            Earlier::Written(object) if subresource == Some("scale") => guess::scale_of(&object),
            Earlier::Written(object) => object,
            Earlier::Untouched if address.name.is_empty() => {
                let list = ask(server, request).await?;
                self.amend_list(address, request, list)
            }
            Earlier::Untouched => return server.transmit(request).await,
        };
        Ok(reply.to_string().into())
    }

    fn recall(&self, address: &Address) -> Earlier {
        let mut state = self.0.lock();
        let Some(alteration) = state.objects.get(address) else {
            return Earlier::Untouched;
        };
        let earlier = alteration
            .after
            .clone()
            .map_or(Earlier::Deleted, Earlier::Written);
        state.is_misled = true;
        earlier
    }

    /// Lays the earlier writes over one page of a list.
    fn amend_list(&self, collection: &Address, request: &Request, mut list: Value) -> Value {
        let labels: Selector = request
            .parameter("labelSelector")
            .unwrap_or_default()
            .parse()
            .unwrap_or_default();
        let is_selected =
            |object: &&Value| labels.matches(|key| object["metadata"]["labels"][key].as_str());
        let is_last_page = list["metadata"]["continue"]
            .as_str()
            .is_none_or(str::is_empty);
        let mut items = match list["items"].take() {
            Value::Array(items) => items,
            _ => Vec::new(),
        };
        let mut state = self.0.lock();
        let State {
            objects, is_misled, ..
        } = &mut *state;
        for (address, alteration) in objects
            .iter()
            .filter(|(address, _)| collection.holds(address))
        {
            let place = items.iter().position(|item| address.names(item));
            if let Some(place) = place {
                items.remove(place);
                *is_misled = true;
            }
            // Only the server can tell what other fields select.
            let by_name = format!("metadata.name={}", address.name);
            let fits_fields = request
                .parameter("fieldSelector")
                .is_none_or(|fields| fields == by_name);
            let was_selected = alteration.before.as_ref().filter(is_selected).is_some();
            let belongs_on_page = place.is_some() || (!was_selected && is_last_page && fits_fields);
            if belongs_on_page && let Some(object) = alteration.after.as_ref().filter(is_selected) {
                items.push(object.clone());
                *is_misled = true;
            }
        }
        list["items"] = items.into();
        list
    }

    async fn write(
        &self,
        server: &Server,
        request: &Request,
        mut address: Address,
        subresource: Option<&str>,
    ) -> Result<Value, Error> {
        let body: Value = serde_json::from_slice(request.body_bytes()).unwrap_or_default();
        let is_event =
            address.plural == "events" && ["", "events.k8s.io"].contains(&address.group());
        if is_event && address.cluster.is_none() {
            if !request.is_dry_run() {
                self.list_event(&body);
            }
            return Ok(body);
        }
        if request.method == Method::POST {
            address.name = body["metadata"]["name"].as_str().unwrap_or_default().into();
        }

        // The server cannot try a write that rests on one which it never got.
        let earlier = self.recall(&address);
        let can_be_tried =
            matches!(earlier, Earlier::Untouched) && !self.note_new_namespace(&address);
        let (before, after) = if can_be_tried {
            try_out(server, request, subresource, body).await?
        } else {
            let current = earlier.object();
            let after = guess::outcome(request, &address, subresource, current.clone(), body)?;
            (current, after)
        };

        let mut state = self.0.lock();
        state.writes += 1;
        let after = after.map(|after| guess::as_stored(after, state.writes));
        let reply = after.clone().or(before.clone()).unwrap_or_default();
        if let Some(name) = reply["metadata"]["name"].as_str() {
            address.name = name.to_owned();
        }
        // A plugin may ask for a dry run, and so does the host, to check a write against the grants.
        if !request.is_dry_run() && before != after {
            let alteration = Alteration {
                before: state
                    .objects
                    .remove(&address)
                    .map_or(before, |earlier| earlier.before),
                after: after.and_then(guess::unless_final),
                is_verified: !state.is_misled,
            };
            state.objects.insert(address, alteration);
        }
        Ok(reply)
    }

    /// Returns whether the object's Namespace exists only in the preview.
    fn note_new_namespace(&self, address: &Address) -> bool {
        let mut state = self.0.lock();
        let namespace = address
            .namespace
            .as_deref()
            .and_then(|name| state.objects.get(&address.of_namespace(name)));
        let is_new = namespace.is_some_and(|namespace| namespace.before.is_none());
        state.is_misled |= is_new;
        is_new
    }

    fn list_event(&self, event: &Value) {
        let text = |pointer| {
            event
                .pointer(pointer)
                .and_then(Value::as_str)
                .unwrap_or_default()
        };
        // A repeat only raises a count.
        if !text("/reason").is_empty() {
            let [kind, name] = ["/regarding/kind", "/regarding/name"].map(text);
            self.list_unsent(
                "event",
                format!(
                    "{} {} on {kind} {name}: {}",
                    text("/type"),
                    text("/reason"),
                    text("/note")
                ),
            );
        }
    }
}

/// The object before and after a dry run.
async fn try_out(
    server: &Server,
    request: &Request,
    subresource: Option<&str>,
    mut body: Value,
) -> Result<(Option<Value>, Option<Value>), Error> {
    let path = subresource
        .and_then(|_| request.path.rsplit_once('/'))
        .map_or(&*request.path, |(path, _)| path);
    let before = match request.method {
        Method::POST if !request.is_eviction() => None,
        _ => match ask(server, &Request::get(path.into())).await {
            Err(Error::NotFound(_)) => None,
            found => Some(found?),
        },
    };
    let dry_run = request.clone().dry_run();
    if request.is_delete() || request.is_eviction() {
        // The server ignores the query of a DELETE that has a body.
        let options = if request.is_eviction() {
            &mut body["deleteOptions"]
        } else {
            &mut body
        };
        options["dryRun"] = json!(["All"]);
        ask(server, &dry_run.body("application/json", body.to_string())).await?;
        return Ok((before.clone(), before.and_then(guess::deleted)));
    }
    let reply = ask(server, &dry_run).await?;
    let after = guess::through(
        subresource.filter(|name| *name == "scale"),
        reply,
        before.clone().unwrap_or_default(),
    );
    Ok((before, Some(after)))
}

async fn ask(server: &Server, request: &Request) -> Result<Value, Error> {
    let mut reply: Value = serde_json::from_slice(&server.transmit(request).await?)?;
    if let Some(metadata) = reply.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    Ok(reply)
}
