//! An AdmissionReview.

use super::{Exchange, Refusal, lack_of, request_of};
use crate::cluster::{Object, Resource};
use crate::controller::WorkItem;
use crate::plugin::QueueId;
use crate::webhook::address::Action;
use crate::webhook::admission::{Admission, Verdict, Write};
use crate::webhook::endpoint::{Endpoint, Occasion};
use crate::webhook::lineup::Lineup;
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::reconcile::Key;
use oarlock_contract::webhook::{AdmissionOperation, User};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use std::sync::Arc;

const API_VERSION: &str = "admission.k8s.io/v1";
const KIND: &str = "AdmissionReview";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    uid: String,
    kind: Type,
    resource: Type,
    #[serde(default)]
    sub_resource: String,
    #[serde(default)]
    name: String,
    namespace: Option<String>,
    operation: Operation,
    #[serde(default)]
    user_info: User,
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    #[serde(borrow)]
    old_object: Option<&'a RawValue>,
    dry_run: Option<bool>,
}

/// A kind, or a resource.
#[derive(Deserialize)]
struct Type {
    #[serde(default)]
    group: String,
    version: String,
    #[serde(rename = "kind", alias = "resource")]
    name: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

impl Type {
    fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }
}

impl Request<'_> {
    fn into_write(self) -> Result<Write, Refusal> {
        let resource = Resource::namespaced(
            &self.kind.api_version(),
            &self.resource.name,
            &self.kind.name,
        );
        let parse = |json: &RawValue| match Object::parse(json.get().as_bytes(), &resource) {
            Ok(object) => Ok(Arc::new(object)),
            Err(_) => Err(Refusal::Malformed("it holds no Kubernetes object".into())),
        };
        // For a Namespace, the API server gives the name twice.
        let is_namespaced = |namespace: &String| !namespace.is_empty() && !resource.is_namespace();
        let old_object = self.old_object.map(parse).transpose()?;
        // The deletion of a collection names none of its objects.
        let name = match &old_object {
            Some(old) if self.name.is_empty() => old.key.name.clone(),
            _ => self.name,
        };
        Ok(Write {
            operation: match self.operation {
                Operation::Create => AdmissionOperation::Create,
                Operation::Update => AdmissionOperation::Update,
                Operation::Delete => AdmissionOperation::Delete,
                Operation::Connect => AdmissionOperation::Connect,
            },
            api_version: self.resource.api_version(),
            plural: match self.sub_resource.as_str() {
                "" => self.resource.name,
                subresource => format!("{}/{subresource}", self.resource.name),
            },
            key: Key {
                namespace: self.namespace.filter(is_namespaced),
                name,
            },
            object: self.object.map(parse).transpose()?,
            old_object,
            user: self.user_info,
            dry_run: self.dry_run.unwrap_or_default(),
        })
    }
}

pub async fn review(exchange: &Exchange<'_>, body: &[u8]) -> Result<String, Refusal> {
    let mut request: Request = request_of(serde_json::from_slice(body)?, API_VERSION, KIND)?;
    let uid = std::mem::take(&mut request.uid);
    let admission = Admission {
        hook: exchange.route.name.to_owned(),
        mutating: exchange.route.action == Action::Mutate,
        write: request.into_write()?,
    };
    let verdict = match exchange.endpoint {
        Some(endpoint) => decide(exchange, endpoint, admission, &uid).await,
        None => allow_as_gone(exchange),
    };
    Ok(reply(&uid, &verdict?))
}

/// The API server may still ask a hook that no longer exists. But a host that is behind could take
/// a new hook for such a one.
fn allow_as_gone(exchange: &Exchange) -> Result<Verdict, Refusal> {
    let webhooks = exchange.webhooks;
    let is_known = exchange.endpoint.is_some() || webhooks.would_know(exchange.route.plugin);
    match webhooks.is_up_to_date() && is_known {
        true => Ok(Verdict::default()),
        false => Err(exchange.refusal("this host does not know the hook yet")),
    }
}

async fn decide(
    exchange: &Exchange<'_>,
    endpoint: &Endpoint,
    admission: Admission,
    uid: &str,
) -> Result<Verdict, Refusal> {
    let will_do = |lineup: &Lineup| {
        let has_good = lineup
            .good
            .as_ref()
            .is_some_and(|good| admission.concerns(good));
        let has_tried_all = !lineup.is_loading && lineup.has_plan;
        has_good || has_tried_all || is_out_of_bounds(exchange, endpoint, lineup, &admission)
    };
    let lineup = endpoint.lineup_when(exchange.deadline, will_do).await;
    if is_out_of_bounds(exchange, endpoint, &lineup, &admission) {
        return allow_as_gone(exchange);
    }
    let has_hook = lineup
        .running()
        .any(|responder| admission.concerns(responder));
    if !has_hook && lineup.is_complete() {
        return allow_as_gone(exchange);
    }
    // Only here, since a hook that was left behind has the password of an earlier time.
    if !endpoint.password.matches(exchange.password) {
        return Err(Refusal::Password);
    }
    if !has_hook {
        return Err(exchange.refusal(lack_of(&lineup)));
    }

    let occasion = Occasion {
        lineup: &lineup,
        path: exchange.path,
        is_candidates: lineup.is_candidates(|| work_item(&admission.write, uid)),
        deadline: exchange.deadline,
    };
    let answer = endpoint.answer(Arc::new(admission), occasion).await;
    let verdict = answer
        .map_err(|error| exchange.refusal(error))?
        .unwrap_or_default();
    if verdict.denial.is_some() {
        endpoint
            .meters
            .denials
            .with_label_values(&[exchange.path])
            .inc();
    }
    Ok(verdict)
}

/// Whether the spec keeps the plugin from this write, whatever is still registered.
fn is_out_of_bounds(
    exchange: &Exchange,
    endpoint: &Endpoint,
    lineup: &Lineup,
    admission: &Admission,
) -> bool {
    let Some(terms) = &lineup.terms else {
        return lineup.is_suspended;
    };
    let own_namespace = exchange.webhooks.settings.namespace.as_deref();
    let home = admission.write.home();
    let is_served = home.is_none_or(|namespace| terms.may_serve(namespace, own_namespace));
    let grants = endpoint.plugin.grants.read();
    let is_granted = admission.interception().rule_in(&grants.spec).is_some();
    lineup.is_suspended || !is_served || !is_granted
}

fn work_item(write: &Write, uid: &str) -> WorkItem {
    let mut key = write.key.clone();
    // Otherwise all objects whose names have yet to be generated would fall in one percent.
    if key.name.is_empty() {
        key.name = uid.to_owned();
    }
    WorkItem {
        key: QueueId::default().key(key.into()),
        object: write.objects().next().cloned(),
        is_namespace: write.is_to_namespace(),
    }
}

fn reply(uid: &str, verdict: &Verdict) -> String {
    let mut response = json!({"uid": uid, "allowed": verdict.denial.is_none()});
    if let Some(message) = &verdict.denial {
        let (code, reason) = match verdict.is_invalid {
            true => (422, "Invalid"),
            false => (403, "Forbidden"),
        };
        response["status"] = json!({"code": code, "reason": reason, "message": message});
    }
    if !verdict.warnings.is_empty() {
        response["warnings"] = json!(verdict.warnings);
    }
    if let Some(mutation) = &verdict.mutation {
        let patch = json_patch::diff(&mutation.before, &mutation.after);
        response["patchType"] = "JSONPatch".into();
        response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
    }
    format!(r#"{{"apiVersion":"{API_VERSION}","kind":"{KIND}","response":{response}}}"#)
}
