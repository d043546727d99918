//! Stands between plugins and the API server for `oarlock diff`: writes become dry runs, and later reads see them.

mod address;
mod guess;

pub use address::Address;

use super::{Request, Server};
use crate::cluster::error::Error;
use bytes::Bytes;
use http::Method;
use oarlock_contract::selector::Selector;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// What would become of one object.
#[derive(Clone, Debug)]
pub struct Alteration {
    pub before: Option<Value>,
    pub after: Option<Value>,
    /// Whether the API server accepted each write to it, and none rests on a write that was not sent.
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

#[derive(Default)]
pub struct Preview(Mutex<State>);

#[derive(Default)]
struct State {
    objects: BTreeMap<Address, Alteration>,
    unsent: Vec<Unsent>,
    writes: usize,
    /// The current reconcile has been told something that no server said.
    is_misled: bool,
}

impl Preview {
    pub fn begin_reconcile(&self) {
        self.0.lock().is_misled = false;
    }

    /// A real run might not fail: admission, for one, can refuse an object until another one exists.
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

    pub(super) async fn send(&self, server: &Server, request: &Request) -> Result<Bytes, Error> {
        let reply = match Address::parse(&request.path) {
            None if request.method == Method::GET => return server.transmit(request).await,
            None => return Err(Error::invalid(format!("{request} cannot be previewed"))),
            Some((address, subresource)) if request.method == Method::GET => {
                match self.recall(&address) {
                    Some(None) => return Err(not_found(&address)),
                    Some(Some(object)) if subresource == Some("scale") => guess::scale_of(&object),
                    Some(Some(object)) => object,
                    _ if address.name.is_empty() => {
                        self.amend_list(&address, request, ask(server, request).await?)
                    }
                    _ => return server.transmit(request).await,
                }
            }
            Some((address, subresource)) => {
                self.write(server, request, address, subresource).await?
            }
        };
        Ok(reply.to_string().into())
    }

    /// What an earlier write would have left, if there was one.
    fn recall(&self, address: &Address) -> Option<Option<Value>> {
        let mut state = self.0.lock();
        let after = state.objects.get(address)?.after.clone();
        state.is_misled = true;
        Some(after)
    }

    fn amend_list(&self, collection: &Address, request: &Request, mut list: Value) -> Value {
        let labels: Selector = request
            .parameter("labelSelector")
            .unwrap_or_default()
            .parse()
            .unwrap_or_default();
        let is_last_page = list["metadata"]["continue"]
            .as_str()
            .is_none_or(str::is_empty);
        let mut items = if let Value::Array(items) = list["items"].take() {
            items
        } else {
            vec![]
        };
        let mut state = self.0.lock();
        let State {
            objects, is_misled, ..
        } = &mut *state;
        for (address, Alteration { before, after, .. }) in
            objects.iter().filter(|(it, _)| collection.holds(it))
        {
            let place = items.iter().position(|item| address.names(item));
            // Only the server can tell what other fields select.
            let is_selected =
                |object: &&Value| labels.matches(|key| object["metadata"]["labels"][key].as_str());
            let is_new = before.as_ref().filter(is_selected).is_none()
                && is_last_page
                && request
                    .parameter("fieldSelector")
                    .is_none_or(|it| it == format!("metadata.name={}", address.name));
            let now = after
                .as_ref()
                .filter(|_| place.is_some() || is_new)
                .filter(is_selected);
            *is_misled |= place.map(|place| items.remove(place)).is_some() || now.is_some();
            items.extend(now.cloned());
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
        let body: Value = serde_json::from_slice(request.content().1).unwrap_or_default();
        if address.plural == "events" && ["", "events.k8s.io"].contains(&address.group()) {
            self.list_event(&body);
            return Ok(body);
        }
        if request.method == Method::POST {
            address.name = body["metadata"]["name"].as_str().unwrap_or_default().into();
        }
        let earlier = self
            .recall(&address)
            .or_else(|| self.is_in_new_namespace(&address).then_some(None));
        let (before, after) = match earlier {
            Some(current) => (
                current.clone(),
                guess::outcome(request, &address, subresource, current, body)?,
            ),
            None => try_out(server, request, subresource, body).await?,
        };
        let mut state = self.0.lock();
        state.writes += 1;
        let after = after.map(|after| guess::as_stored(after, state.writes));
        let reply = after.clone().or(before.clone()).unwrap_or_default();
        address.name = reply["metadata"]["name"]
            .as_str()
            .map_or(address.name, str::to_owned);
        // The host asks for dry runs of its own, to check a write against the grants.
        if request.parameter("dryRun").is_none() && before != after {
            let before = state
                .objects
                .remove(&address)
                .map_or(before, |earlier| earlier.before);
            let alteration = Alteration {
                before,
                after: after.and_then(guess::unless_final),
                is_verified: !state.is_misled,
            };
            state.objects.insert(address, alteration);
        }
        Ok(reply)
    }

    fn is_in_new_namespace(&self, address: &Address) -> bool {
        let mut state = self.0.lock();
        let namespace = address
            .namespace
            .as_deref()
            .and_then(|name| state.objects.get(&Address::of_namespace(name)));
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
        Method::POST => None,
        _ => match ask(server, &Request::get(path.into())).await {
            Err(Error::NotFound(_)) => None,
            found => Some(found?),
        },
    };
    let dry_run = if request.parameter("dryRun").is_some() {
        request.clone()
    } else {
        request.clone().query("dryRun", "All")
    };
    if request.method == Method::DELETE {
        // The server ignores the query of a DELETE that has a body.
        body["dryRun"] = json!(["All"]);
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

fn not_found(address: &Address) -> Error {
    Error::not_found(format!("{address} not found"))
}
