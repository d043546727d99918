//! The Kubernetes part of the fake host. The Python and TypeScript SDKs have the same files, and
//! pass the same cases.

mod bodies;
#[cfg(test)]
mod cases;
mod cluster;
mod failures;
mod kinds;
mod objects;
mod ownership;
mod patches;
mod removals;
mod selectors;
mod store;
mod subresources;
mod values;
mod writes;

pub use cluster::FakeCluster;

use super::handles::{new_handle, value_of};
use super::state::{PlannedFailure, with_state};
use crate::Key;
use failures::{invalid, unknowable};
use kinds::Source;
use oarlock_contract::Failure;
use oarlock_contract::discovery::{Discovered, DiscoveryQuery};
use oarlock_contract::kube::*;
use oarlock_contract::remote::RemoteCluster;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::rc::Rc;
use store::{Store, Target, view};
use values::{only, text};
use writes::{Mode, Write};

type Reviewer = dyn Fn(&Value) -> Value;

#[derive(Default)]
pub struct KubeState {
    stores: BTreeMap<FakeCluster, Store>,
    /// Unset while the plugin sees all of a Secret.
    pub revealed: Option<bodies::Revealed>,
    pub reviewer: Option<Rc<Reviewer>>,
}

/// What a host call is about.
struct Call<'a> {
    verb: &'a str,
    plural: &'a str,
    cluster: FakeCluster,
    target: Target,
}

impl<'a> Call<'a> {
    /// Fails as the test planned, or else finds what the call is about.
    fn open(
        verb: &'a str,
        collection: &'a Collection,
        name: &str,
        remote: Option<&RemoteCluster>,
    ) -> Result<Self, Failure> {
        let Collection {
            api_version,
            plural,
            namespace,
        } = collection;
        with_state(|state| {
            let is_for_this =
                |planned: &PlannedFailure| planned.verb == verb && planned.plural == *plural;
            match state.planned_failures.iter().position(is_for_this) {
                Some(position) => Err(state.planned_failures.remove(position).failure),
                None => Ok(()),
            }
        })?;
        let cluster = cluster_for(remote)?;
        let kind = cluster.with_store(|store, _| store.resolve(api_version, plural))?;
        if kind.namespaced == Some(false) && namespace.is_some() {
            return Err(invalid(format!(
                "{plural} are cluster-scoped: give no namespace"
            )));
        }
        if kind.namespaced == Some(true) && namespace.is_none() && verb != "list" {
            return Err(invalid(format!(
                "{plural} are namespaced: give a namespace"
            )));
        }
        let is_no_name = ["", ".", ".."].contains(&name) || name.contains(['/', '%']);
        if is_no_name && verb != "list" && verb != "create" {
            return Err(invalid(format!(
                "{name:?} is not the name of a Kubernetes object"
            )));
        }
        let key = Key::new(namespace.as_deref(), name);
        let target = Target { kind, key };
        Ok(Self {
            verb,
            plural,
            cluster,
            target,
        })
    }

    fn stored(&self) -> Result<Value, Failure> {
        self.cluster.with_store(|store, _| store.get(&self.target))
    }

    fn shown(&self, found: Value) -> Value {
        match with_state(|state| state.kube.revealed.clone()) {
            Some(revealed) if self.target.kind.is_secret() => bodies::hide(&revealed, found),
            _ => found,
        }
    }

    fn note(&self, dry_run: bool) {
        let place = self.cluster.kubeconfig.as_ref().map_or("", |_| "remote ");
        let write = format!("{place}{} {} {}", self.verb, self.plural, self.target.key);
        with_state(|state| state.writes.extend((!dry_run).then_some(write)));
    }
}

fn cluster_for(remote: Option<&RemoteCluster>) -> Result<FakeCluster, Failure> {
    let Some(remote) = remote else {
        return Ok(FakeCluster::default());
    };
    Ok(FakeCluster {
        kubeconfig: Some(value_of(remote.kubeconfig)?),
        context: remote.context.clone(),
    })
}

fn reply(found: &Value, metadata_only: bool) -> String {
    let metadata = ["apiVersion", "kind", "metadata", HIDDEN_ANNOTATIONS];
    only(found, |key, _| !metadata_only || metadata.contains(&key)).to_string()
}

pub fn get(collection: &Collection, name: &str, options: &GetOptions) -> Result<String, Failure> {
    let call = Call::open("get", collection, name, options.cluster.as_ref())?;
    let found = call.stored()?;
    subresources::check_served(&call.target, options.subresource)?;
    if options.subresource == Some(Subresource::Scale) {
        return Ok(subresources::scale_of(&call.target, &found).to_string());
    }
    Ok(reply(&call.shown(found), options.metadata_only))
}

/// A Secret with all its values, for the `secrets` interface.
pub fn secret(
    namespace: &str,
    name: &str,
    remote: Option<&RemoteCluster>,
) -> Result<Value, Failure> {
    let collection = crate::Kind::new("v1", "secrets").collection(Some(namespace));
    Call::open("get", &collection, name, remote)?.stored()
}

pub fn list(collection: &Collection, options: &ListOptions) -> Result<Vec<String>, Failure> {
    let call = Call::open("list", collection, "", options.cluster.as_ref())?;
    let kind = &call.target.kind;
    let labels = options.label_selector.as_deref().unwrap_or_default();
    let fields = options.field_selector.as_deref().unwrap_or_default();
    let mut tests = vec![selectors::label_test(labels)?];
    tests.extend(selectors::field_tests(kind, fields)?);
    if let Some(IndexMatch { path, value }) = options.index.clone() {
        tests.push(Box::new(move |found| {
            strings_at(found, &path).contains(&value.as_str())
        }));
    }
    let namespace = collection.namespace.as_deref();
    let is_within = |found: &&Value| {
        namespace.is_none_or(|namespace| found["metadata"]["namespace"] == namespace)
    };
    let within: Vec<Value> = call.cluster.with_store(|store, _| {
        let stored = store.all(&kind.resource).filter(is_within);
        stored.map(|found| view(kind, found)).collect()
    });
    let shown = within.into_iter().map(|found| call.shown(found));
    let selected = shown.filter(|found| tests.iter().all(|test| test(found)));
    Ok(selected
        .map(|found| reply(&found, options.metadata_only))
        .collect())
}

pub fn create(
    collection: &Collection,
    object: &str,
    options: &WriteOptions,
) -> Result<String, Failure> {
    if options.subresource.is_some() {
        return Err(invalid("a subresource cannot be created"));
    }
    let call = Call::open("create", collection, "", options.cluster.as_ref())?;
    write(call, Mode::Create, object, options)
}

pub fn apply(
    collection: &Collection,
    name: &str,
    fields: &str,
    options: &WriteOptions,
) -> Result<String, Failure> {
    let call = Call::open("apply", collection, name, options.cluster.as_ref())?;
    write(call, Mode::Apply, fields, options)
}

pub fn patch(
    collection: &Collection,
    name: &str,
    patch: &str,
    options: &WriteOptions,
) -> Result<String, Failure> {
    let call = Call::open("patch", collection, name, options.cluster.as_ref())?;
    let patch_type = options.patch_type.unwrap_or(PatchType::Merge);
    write(call, Mode::Patch(patch_type), patch, options)
}

pub fn update(
    collection: &Collection,
    name: &str,
    object: &str,
    options: &WriteOptions,
) -> Result<String, Failure> {
    let call = Call::open("update", collection, name, options.cluster.as_ref())?;
    write(call, Mode::Update, object, options)
}

fn write(
    mut call: Call,
    mode: Mode,
    body: &str,
    options: &WriteOptions,
) -> Result<String, Failure> {
    let mut write = Write {
        mode,
        body: serde_json::from_str(body).map_err(invalid)?,
        subresource: options.subresource,
        manager: match &options.manager_suffix {
            Some(suffix) => format!("the plugin/{suffix}"),
            None => "the plugin".into(),
        },
        force: options.force,
        dry_run: options.dry_run,
    };
    if mode == Mode::Create {
        call.target.key.name = text(&write.body["metadata"]["name"]).into();
    }
    bodies::conform(&call.target, &mut write)?;
    bodies::fill(&call.target, &mut write.body, &options.fill)?;
    if call.target.kind.source == Source::BuiltIn && call.plural.ends_with("reviews") {
        if options.reply.is_some_and(|form| form != ReplyForm::Object) {
            return Err(invalid(
                "a review's result is in its reply: ask for all of that",
            ));
        }
        return Ok(review(write.body).to_string());
    }
    if call.target.kind.is_secret() && write.body.is_object() {
        if mode == Mode::Update {
            let stored = call.stored()?;
            bodies::keep_hidden(&mut write.body, &stored, &call.shown(stored.clone()))?;
        }
        write.body = only(&write.body, |key, _| {
            key != HIDDEN_KEYS && key != HIDDEN_ANNOTATIONS
        });
    }
    let written = call
        .cluster
        .with_store(|store, now| writes::perform(store, &call.target, &write, now))?;
    call.target.key.name = text(&written["metadata"]["name"]).into();
    call.note(options.dry_run);
    Ok(match options.reply {
        Some(ReplyForm::Nothing) => Value::Null.to_string(),
        form => reply(&call.shown(written), form == Some(ReplyForm::Metadata)),
    })
}

fn review(mut review: Value) -> Value {
    let Some(reviewer) = with_state(|state| state.kube.reviewer.clone()) else {
        unknowable!("the answer to a review, unless the test gives one with `on_review`");
    };
    review["status"] = reviewer(&review);
    review["spec"] = only(&review["spec"], |key, _| key != "token");
    review
}

pub fn delete(collection: &Collection, name: &str, options: &DeleteOptions) -> Result<(), Failure> {
    let call = Call::open("delete", collection, name, options.cluster.as_ref())?;
    call.cluster
        .with_store(|store, now| removals::delete(store, &call.target, options, now))?;
    call.note(options.dry_run);
    Ok(())
}

pub fn evict(collection: &Collection, name: &str, options: &DeleteOptions) -> Result<(), Failure> {
    let call = Call::open("evict", collection, name, options.cluster.as_ref())?;
    call.cluster
        .with_store(|store, now| removals::evict(store, &call.target, options, now))?;
    call.note(options.dry_run);
    Ok(())
}

pub fn finalize(
    collection: &Collection,
    name: &str,
    change: &FinalizerChange,
) -> Result<(), Failure> {
    let call = Call::open("finalize", collection, name, change.cluster.as_ref())?;
    call.cluster
        .with_store(|store, now| removals::finalize(store, &call.target, change, now))?;
    call.note(change.dry_run);
    Ok(())
}

pub fn request_token(
    collection: &Collection,
    name: &str,
    request: &TokenRequest,
) -> Result<String, Failure> {
    let call = Call::open("request-token", collection, name, request.cluster.as_ref())?;
    if call.target.kind.resource != "serviceaccounts" {
        return Err(invalid("only serviceaccounts have tokens"));
    }
    call.stored()?;
    let seconds = request.expiration_seconds.unwrap_or(3600);
    if seconds < 600 {
        return Err(invalid("a token must last at least 600 seconds"));
    }
    let token = Token {
        handle: new_handle(format!("token of {}", call.target.key)),
        expires_at: with_state(|state| state.now.as_second()) + i64::from(seconds),
    };
    Ok(json!(token).to_string())
}

pub fn discover(query: &DiscoveryQuery) -> Result<String, Failure> {
    let cluster = cluster_for(query.cluster.as_ref())?;
    let discovered = Discovered {
        kinds: cluster.with_store(|store, _| store.discover(query))?,
        unavailable: Vec::new(),
    };
    Ok(json!(discovered).to_string())
}

pub fn record_event(event: &Event) -> Result<(), Failure> {
    with_state(|state| state.events.push(event.clone()));
    Ok(())
}
