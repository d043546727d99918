//! A write, as one admission hook is asked about it.

use super::endpoint::Question;
use super::evidence::Case;
use super::responder::{Call, Responder};
use crate::cluster::Object;
use crate::controller::{InvokeError, Recorded};
use oarlock_contract::discovery::accepts_version;
use oarlock_contract::errors::without_value;
use oarlock_contract::kube::group_of;
use oarlock_contract::merge::merge;
use oarlock_contract::reconcile::Key;
use oarlock_contract::webhook::{AdmissionOperation, HookResource, User};
use oarlock_policy::Mutation;
use oarlock_policy::webhook::Interception;
use oarlock_text::{clip, escape_controls, json, plain};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use std::sync::Arc;
use std::time::Duration;

const LONGEST_DENIAL: usize = 16 << 10;
/// The API server cuts them shorter still, once they have 4096 characters in all.
const LONGEST_WARNING: usize = 1024;
const MOST_WARNINGS: usize = 32;

/// A request to the API server. Its objects have a Secret's values hidden.
pub struct Write {
    pub operation: AdmissionOperation,
    pub api_version: String,
    /// With its subresource, if any.
    pub plural: String,
    pub key: Key,
    pub object: Option<Arc<Object>>,
    pub old_object: Option<Arc<Object>>,
    pub user: User,
    pub dry_run: bool,
}

pub struct Admission {
    pub hook: String,
    pub mutating: bool,
    pub write: Write,
}

/// What a hook has decided.
#[derive(Default)]
pub struct Verdict {
    pub denial: Option<String>,
    /// Whether the denial is for what the object holds, and not for who writes it.
    pub is_invalid: bool,
    pub warnings: Vec<String>,
    /// Unset if it changes nothing.
    pub mutation: Option<Mutation>,
}

/// The contract's `AdmissionReply`, with its objects left as text for the parser that takes them as
/// what they say.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Reply<'a> {
    denial: Option<String>,
    invalid: bool,
    warnings: Vec<String>,
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    #[serde(borrow)]
    baseline: Option<&'a RawValue>,
}

impl Write {
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn is_to_namespace(&self) -> bool {
        self.group().is_empty() && self.plural.split('/').next() == Some("namespaces")
    }

    fn is_to_secret(&self) -> bool {
        self.group().is_empty() && self.plural == "secrets"
    }

    /// The namespace that it concerns. A Namespace counts as lying in itself.
    pub fn home(&self) -> Option<&str> {
        let own_name = self.is_to_namespace().then_some(self.key.name.as_str());
        own_name.or(self.key.namespace.as_deref())
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.object.iter().chain(&self.old_object)
    }

    fn is_to(&self, resource: &HookResource) -> bool {
        resource.plural == self.plural && accepts_version(&resource.api_version, &self.api_version)
    }
}

impl Admission {
    pub fn interception(&self) -> Interception<'_> {
        Interception {
            group: self.write.group(),
            resource: &self.write.plural,
            operation: self.write.operation,
            mutating: self.mutating,
        }
    }

    /// The contract's `AdmissionRequest`.
    fn request(&self, config: &str) -> String {
        let write = &self.write;
        let [object, old_object] = [&write.object, &write.old_object]
            .map(|state| state.as_ref().map_or("null", |object| &*object.json));
        format!(
            r#"{{"config":{config},"hook":{},"operation":"{}","apiVersion":{},"plural":{},"namespace":{},"name":{},"user":{},"dryRun":{},"object":{object},"oldObject":{old_object}}}"#,
            json!(self.hook),
            write.operation,
            json!(write.api_version),
            json!(write.plural),
            json!(write.key.namespace),
            json!(write.key.name),
            serde_json::to_string(&write.user).unwrap_or_default(),
            write.dry_run,
        )
    }

    fn verdict(&self, reply: &str, responder: &Responder) -> Result<Verdict, String> {
        let reply: Reply = serde_json::from_str(reply).map_err(invalid_reply)?;
        let mutation = match reply.object.filter(|_| reply.denial.is_none()) {
            Some(object) => self.mutation(object, reply.baseline, responder)?,
            None => None,
        };
        let warnings = reply.warnings.iter().take(MOST_WARNINGS);
        let as_line = |text: &String| escape_controls(clip(text, LONGEST_WARNING)).to_string();
        Ok(Verdict {
            denial: (reply.denial).map(|text| plain(clip(&text, LONGEST_DENIAL))),
            is_invalid: reply.invalid,
            warnings: warnings.map(as_line).collect(),
            mutation,
        })
    }

    fn mutation(
        &self,
        object: &RawValue,
        baseline: Option<&RawValue>,
        responder: &Responder,
    ) -> Result<Option<Mutation>, String> {
        if !self.mutating {
            return Err("it returned an object, but is not declared as mutating".into());
        }
        let Some(original) = &self.write.object else {
            return Err("it returned an object, but a delete has none to change".into());
        };
        let parse = |text: &str| json::parse(text.as_bytes()).map_err(invalid_reply);
        let before = parse(&original.json)?;
        let mut after = parse(object.get())?;
        if let Some(baseline) = baseline {
            after = merge(&before, &parse(baseline.get())?, &after);
        }
        let mut mutation = Mutation::new(before, after);
        if self.write.is_to_secret() {
            let grants = responder.invoker.plugin.grants.read().clone();
            mutation = mutation.and_then(|mutation| mutation.guarding_secret(&grants));
        }
        let mutation = mutation.map_err(|error| error.to_string())?;
        Ok((mutation.before != mutation.after).then_some(mutation))
    }

    pub async fn ask(
        &self,
        responder: &Responder,
        patience: Duration,
    ) -> Result<Verdict, InvokeError> {
        let call = Call {
            export: Recorded::Admission(&self.hook),
            key: &self.write.key,
            request: self.request(&responder.invoker.revision.guest.config),
            may_change_a_secret: self.mutating && self.write.is_to_secret(),
            patience,
        };
        let read = |reply: &str| self.verdict(reply, responder);
        responder.invoke(call, read).await
    }

    /// Whether a revision has this hook, and would have the API server send it this write.
    pub fn concerns(&self, responder: &Responder) -> bool {
        let write = &self.write;
        let named = responder.hooks().find(|(hook, _)| hook.name == self.hook);
        named.is_some_and(|(hook, selector)| {
            let is_selected = write.objects().any(|object| object.meta.matches(selector));
            hook.mutating == self.mutating
                && hook.operations.contains(&write.operation)
                && hook.resources.iter().any(|resource| write.is_to(resource))
                && (is_selected || selector.selects_all())
        })
    }
}

pub(super) fn invalid_reply(error: serde_json::Error) -> String {
    format!("the plugin's reply is invalid: {}", without_value(&error))
}

#[async_trait::async_trait]
impl Case for Admission {
    fn webhook(&self) -> &str {
        &self.hook
    }

    fn subject(&self) -> String {
        format!("in the hook {} on {}", self.hook, self.write.key)
    }

    fn size(&self) -> usize {
        self.write.objects().map(|object| object.json.len()).sum()
    }

    fn is_for(&self, responder: &Responder) -> bool {
        self.concerns(responder)
    }

    async fn try_on(&self, responder: &Responder, patience: Duration) -> Result<(), InvokeError> {
        self.ask(responder, patience).await.map(drop)
    }
}

impl Question for Admission {
    type Answer = Verdict;

    const NEEDS_NO_ANSWER: bool = true;

    async fn put_to(
        &self,
        responder: &Responder,
        patience: Duration,
    ) -> Result<Verdict, InvokeError> {
        self.ask(responder, patience).await
    }
}
