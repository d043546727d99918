//! Runs the admission hooks and conversions of a module on the fake host.

use super::FakeHost;
use super::state::with_state;
use crate::export::controller::Described;
use crate::json::decode;
use crate::{Context, Error, Key, Kind, Module, Operation, Resource, Result, User, group_of};
use oarlock_contract::selector::Selector;
use oarlock_contract::webhook::{AdmissionHook, AdmissionReply, AdmissionRequest, HookResource};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

/// A write to the API server, for [`FakeHost::admit`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Write {
    operation: Operation,
    kind: Kind,
    object: Option<Value>,
    old_object: Option<Value>,
    user: User,
    dry_run: bool,
}

/// What the hooks made of a write.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Admitted {
    /// Why it was refused, if it was.
    pub denial: Option<String>,
    /// Those of all hooks that were asked.
    pub warnings: Vec<String>,
    /// The object after the mutating hooks, or null for a delete.
    pub object: Value,
}

impl Write {
    /// Makes an object.
    pub fn create(kind: &Kind, object: impl Serialize) -> Self {
        Self {
            operation: Operation::Create,
            kind: kind.clone(),
            object: Some(json!(object)),
            old_object: None,
            user: User::default(),
            dry_run: false,
        }
    }

    /// Changes an object.
    pub fn update(kind: &Kind, old: impl Serialize, new: impl Serialize) -> Self {
        Self {
            operation: Operation::Update,
            old_object: Some(json!(old)),
            ..Self::create(kind, new)
        }
    }

    /// Deletes an object.
    pub fn delete(kind: &Kind, old: impl Serialize) -> Self {
        Self {
            operation: Operation::Delete,
            object: None,
            ..Self::update(kind, old, ())
        }
    }

    /// Opens a stream to a kind such as `pods/exec`, with these options as its object.
    pub fn connect(kind: &Kind, options: impl Serialize) -> Self {
        Self {
            operation: Operation::Connect,
            ..Self::create(kind, options)
        }
    }

    /// This user writes.
    pub fn by(mut self, username: &str, groups: &[&str]) -> Self {
        self.user.username = username.into();
        self.user.groups = groups.iter().copied().map(String::from).collect();
        self
    }

    /// Nothing would be stored.
    pub fn dry_run(mut self) -> Self {
        self.dry_run = true;
        self
    }

    fn states(&self) -> impl Iterator<Item = &Value> {
        self.object.iter().chain(&self.old_object)
    }

    fn concerns(&self, hook: &AdmissionHook) -> Result<bool> {
        let selector = hook.label_selector.as_deref().unwrap_or_default();
        let selector: Selector = selector.parse()?;
        let is_selected =
            |object: &Value| selector.matches(|key| object["metadata"]["labels"][key].as_str());
        Ok(hook.operations.contains(&self.operation)
            && self.states().any(is_selected)
            && hook.resources.iter().any(|resource| self.is_to(resource)))
    }

    fn is_to(&self, resource: &HookResource) -> bool {
        let written = &self.kind.api_version;
        let wanted = &resource.api_version;
        if resource.plural != self.kind.plural || group_of(wanted) != group_of(written) {
            return false;
        }
        assert!(
            wanted == written || wanted.ends_with("/*"),
            "the API server would convert this write from {written} to {wanted}: do that first"
        );
        true
    }

    fn ask<C>(&self, module: &Module<C>, hook: &str, cx: &Context<C>) -> Result<AdmissionReply> {
        let object = self.object.as_ref().map(to_raw_value).transpose()?;
        let old_object = self.old_object.as_ref().map(to_raw_value).transpose()?;
        let metadata = |field: &str| {
            self.states()
                .find_map(|state| state["metadata"][field].as_str())
        };
        let request = AdmissionRequest {
            config: RawValue::NULL,
            hook: hook.into(),
            operation: self.operation,
            api_version: self.kind.api_version.clone(),
            plural: self.kind.plural.clone(),
            namespace: metadata("namespace").map(Into::into),
            name: metadata("name").unwrap_or_default().into(),
            object: object.as_deref(),
            old_object: old_object.as_deref(),
            user: self.user.clone(),
            dry_run: self.dry_run,
        };

        let count_writes = || with_state(|state| state.writes.len() + state.events.len());
        let earlier_writes = count_writes();
        let reply = module.admit(&request, cx)?;
        if count_writes() != earlier_writes {
            return Err(Error::new(format!(
                "the hook {hook} wrote, but may only read"
            )));
        }
        decode(&serde_json::to_string(&reply)?)
    }
}

impl FakeHost {
    /// Asks each hook of a module that a write concerns, the mutating ones first, until one denies
    /// it. The error is that of a hook. Nothing is stored, and no namespace is exempt.
    pub fn admit<C, D: Described<Module<C>>>(
        &self,
        describe: fn(&C) -> D,
        config: C,
        mut write: Write,
    ) -> Result<Admitted> {
        let module = describe(&config).into_result()?;
        let cx = Context::new(config, Key::default(), None);
        let mut hooks = Vec::from_iter(module.described_hooks());
        hooks.sort_by_key(|hook| !hook.mutating);

        let mut denial = None;
        let mut warnings = Vec::new();
        for hook in hooks {
            if denial.is_some() || !write.concerns(hook)? {
                continue;
            }
            let reply = write.ask(&module, &hook.name, &cx)?;
            denial = reply.denial;
            warnings.extend(reply.warnings);
            write.object = reply.object.or(write.object);
        }
        Ok(Admitted {
            denial,
            warnings,
            object: write.object.unwrap_or_default(),
        })
    }

    /// Has a module convert an object to the version of the type `B`.
    pub fn convert<A, B, C, D>(&self, describe: fn(&C) -> D, config: C, object: &A) -> Result<B>
    where
        A: Resource + Serialize,
        B: Resource + DeserializeOwned,
        D: Described<Module<C>>,
    {
        let module = describe(&config).into_result()?;
        let converters = module.converters();
        converters.check()?;

        let mut object = json!(object);
        object["apiVersion"] = A::API_VERSION.into();
        let sent = to_raw_value(&object)?;
        let converted = converters.convert(A::PLURAL, &sent, B::API_VERSION, &config)?;
        check_name(&object, &decode(converted.get())?)?;
        decode(converted.get())
    }
}

/// As the host does: metadata that is returned at all must be the original's.
fn check_name(original: &Value, converted: &Value) -> Result<()> {
    let Some(returned) = converted.get("metadata") else {
        return Ok(());
    };
    let given = &original["metadata"];
    let [name, given_name] = [returned, given].map(|of| of["name"].as_str().unwrap_or_default());
    let namespace = &returned["namespace"];
    if name == given_name && (namespace.is_null() || *namespace == given["namespace"]) {
        return Ok(());
    }
    Err(Error::new(
        "the metadata that it returned has another name or none: copy the original's",
    ))
}
