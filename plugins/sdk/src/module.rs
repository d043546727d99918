//! Several controllers, timers and webhooks in one module.

use crate::admission::{self, Admit, Reply};
use crate::conversion::Converters;
use crate::export::controller::decode_primary;
use crate::{Action, Change, Context, Controller, Error, Key, Need, Result, Watch, WatchEvent};
use crate::{Admission, Hook, Resource, Verdict};
use oarlock_contract::describe::{self, Description};
use oarlock_contract::webhook::{AdmissionHook, AdmissionRequest};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::time::Duration;

type WithoutObject<C> = fn(&Context<C>) -> Result<Action>;
type Map<C> = fn(&Change, &Context<C>) -> Result<Vec<Key>>;
type Reconcile<C> = Box<dyn Fn(&str, &Context<C>) -> Result<Action>>;
type Filter<C> = Box<dyn Fn(Option<&str>, Option<&str>, &Context<C>) -> Result<bool>>;

/// Controllers, timers, admission hooks and conversions that run under one Plugin, whose
/// configuration is a `C`. Each controller and timer has a queue of its own. They all share their
/// needs and caches. [`module!`](crate::module!) exports it.
///
/// ```
/// use oarlock_sdk::objects::{ConfigMap, Namespace};
/// use oarlock_sdk::prelude::*;
/// use std::time::Duration;
///
/// #[derive(serde::Deserialize)]
/// struct Config {}
///
/// fn describe(_: &Config) -> Module<Config> {
///     let greeter = Controller::of::<Namespace>().owns::<ConfigMap>();
///     Module::new()
///         .controller("greeter", greeter.reconcile(greet).filter(labels_changed))
///         .timer("census", Duration::from_secs(600), count)
/// }
///
/// fn labels_changed(event: &WatchEvent<Namespace>, _: &Context<Config>) -> Result<bool> {
///     Ok(event.changes(|namespace| &namespace.metadata.labels))
/// }
///
/// fn greet(namespace: Namespace, cx: &Context<Config>) -> Result<Action> {
///     let greeting = ConfigMap {
///         metadata: cx.owned_metadata("greeting"),
///         ..Default::default()
///     };
///     cx.api::<ConfigMap>(namespace.name()).apply(&greeting)?;
///     Ok(Action::await_change())
/// }
///
/// fn count(cx: &Context<Config>) -> Result<Action> {
///     let namespaces = cx.cluster_api::<Namespace>().list()?;
///     oarlock_sdk::telemetry::gauge("namespaces", &[], namespaces.len() as f64);
///     Ok(Action::await_change())
/// }
///
/// oarlock_sdk::module!(describe);
/// # fn main() {}
/// ```
#[must_use]
pub struct Module<C> {
    /// Its own watches and all needs are collected as those of a controller with no primary watch.
    common: Controller,
    controllers: Vec<(String, Functions<C>)>,
    timers: Vec<(String, WithoutObject<C>)>,
    hooks: Vec<(String, Admit<C>)>,
    converters: Converters<C>,
}

/// A controller of objects of type `T`, with its functions. [`Controller::reconcile`] makes one.
#[must_use]
pub struct Reconciler<T, C> {
    controller: Controller,
    concurrency: Option<NonZeroU32>,
    functions: Functions<C>,
    object: PhantomData<fn(T)>,
}

/// Those of one controller. They take objects as JSON.
pub(crate) struct Functions<C> {
    reconcile: Reconcile<C>,
    deleted: Option<WithoutObject<C>>,
    map: Option<Map<C>>,
    filter: Option<Filter<C>>,
}

impl Controller {
    /// Gives it its `reconcile` function, for [`Module::controller`].
    pub fn reconcile<T: DeserializeOwned + 'static, C: 'static>(
        self,
        reconcile: fn(T, &Context<C>) -> Result<Action>,
    ) -> Reconciler<T, C> {
        Reconciler {
            controller: self,
            concurrency: None,
            functions: Functions {
                reconcile: Box::new(move |object, cx| reconcile(decode_primary(object)?, cx)),
                deleted: None,
                map: None,
                filter: None,
            },
            object: PhantomData,
        }
    }
}

impl<T: DeserializeOwned + 'static, C: 'static> Reconciler<T, C> {
    /// Runs after a primary object is deleted.
    pub fn deleted(mut self, deleted: fn(&Context<C>) -> Result<Action>) -> Self {
        self.functions.deleted = Some(deleted);
        self
    }

    /// Serves [`Watch::by_map`].
    pub fn map(mut self, map: fn(&Change, &Context<C>) -> Result<Vec<Key>>) -> Self {
        self.functions.map = Some(map);
        self
    }

    /// A change of a primary object is reconciled only if this returns true, or fails. It may only
    /// read the cache.
    pub fn filter(mut self, filter: fn(&WatchEvent<T>, &Context<C>) -> Result<bool>) -> Self {
        self.functions.filter = Some(Box::new(move |old, new, cx| {
            WatchEvent::ask(old, new, |event| filter(event, cx))
        }));
        self
    }

    /// Reconciles at most this many objects at once, and never more than the Plugin's
    /// `limits.concurrency`. With 0, only that limit applies.
    pub fn concurrency(mut self, most: u32) -> Self {
        self.concurrency = NonZeroU32::new(most);
        self
    }
}

impl<C> Default for Module<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C> Module<C> {
    /// An empty one.
    pub fn new() -> Self {
        Self {
            common: Controller(Description::default()),
            controllers: Vec::new(),
            timers: Vec::new(),
            hooks: Vec::new(),
            converters: Converters::new(),
        }
    }

    /// Adds a controller. Its name is a DNS label, and appears in status, logs and metrics.
    pub fn controller<T>(mut self, name: impl Into<String>, reconciler: Reconciler<T, C>) -> Self {
        let name = name.into();
        let functions = reconciler.functions;
        let mut own = reconciler.controller.0;
        own.primary.filter = functions.filter.is_some();
        let rules = own.needs.kube.iter();
        let finalizers = rules.flat_map(|rule| rule.finalizers.clone()).collect();
        self.common.0.controllers.push(describe::Controller {
            name: name.clone(),
            primary: own.primary,
            deletions: functions.deleted.is_some(),
            resync_ms: own.resync_ms,
            watches: own.watches,
            concurrency: reconciler.concurrency,
            finalizers,
            ..describe::Controller::default()
        });
        self.controllers.push((name, functions));
        self.needs(own.needs)
    }

    /// Adds a timer, which runs with no object: at first at once, then a period after each run.
    /// [`Action::requeue`] sets another time for the next run, and a failure is retried with backoff.
    ///
    /// In a timer, a rule with `{name}`, `{namespace}` or [`owned`](crate::Rule::owned) allows
    /// nothing.
    pub fn timer(
        mut self,
        name: impl Into<String>,
        period: Duration,
        run: fn(&Context<C>) -> Result<Action>,
    ) -> Self {
        let name = name.into();
        self.common.0.timers.push(describe::Timer {
            name: name.clone(),
            period_ms: crate::time::millis(period),
        });
        self.timers.push((name, run));
        self
    }

    /// Caches objects for any controller, timer or hook to read. Their changes trigger nothing.
    pub fn watches(mut self, watch: Watch) -> Self {
        self.common = self.common.watches(watch);
        self
    }

    /// Asks for more than the controllers do.
    pub fn needs(mut self, need: impl Need) -> Self {
        self.common = self.common.needs(need);
        self
    }

    /// Asks to record Events.
    pub fn records_events(mut self) -> Self {
        self.common = self.common.records_events();
        self
    }

    /// The description that the host reads.
    pub fn into_description(mut self) -> Description {
        self.common.0.conversions = self.converters.described();
        self.common.into_description()
    }

    pub(crate) fn described_controllers(&self) -> &[describe::Controller] {
        &self.common.0.controllers
    }

    pub(crate) fn functions_of(&self, controller: &str) -> Result<&Functions<C>> {
        find(&self.controllers, "controller", controller)
    }

    pub(crate) fn run_timer(&self, timer: &str, cx: &Context<C>) -> Result<Action> {
        find(&self.timers, "timer", timer)?(cx)
    }

    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn described_hooks(&self) -> &[AdmissionHook] {
        &self.common.0.admission
    }

    pub(crate) fn admit(&self, request: &AdmissionRequest, cx: &Context<C>) -> Result<Reply> {
        find(&self.hooks, "hook", &request.hook)?(request, cx)
    }

    pub(crate) fn converters(&self) -> &Converters<C> {
        &self.converters
    }
}

impl<C: 'static> Module<C> {
    /// Adds a hook that may refuse writes. Its name is a DNS label, and appears in each refusal.
    ///
    /// The function gets the object as it would be stored or, for a delete, as it is. It may read
    /// the cache, and write nothing. An object that does not fit `T` fails the hook.
    ///
    /// ```
    /// use oarlock_sdk::objects::ConfigMap;
    /// use oarlock_sdk::prelude::*;
    ///
    /// #[derive(serde::Deserialize)]
    /// struct Config {}
    ///
    /// fn describe(_: &Config) -> Module<Config> {
    ///     let sealed = Hook::of::<ConfigMap>().on([Operation::Update]).labels("sealed");
    ///     Module::new().validating("keep-sealed", sealed, keep)
    /// }
    ///
    /// fn keep(new: &ConfigMap, write: &Admission<ConfigMap>, _: &Context<Config>) -> Result<Verdict> {
    ///     if write.old()?.is_some_and(|old| old.data != new.data) {
    ///         return Ok(Verdict::deny("its data is sealed"));
    ///     }
    ///     Ok(Verdict::allow())
    /// }
    ///
    /// oarlock_sdk::module!(describe);
    /// # fn main() {}
    /// ```
    pub fn validating<T: DeserializeOwned + 'static>(
        self,
        name: impl Into<String>,
        hook: Hook,
        validate: fn(&T, &Admission<T>, &Context<C>) -> Result<Verdict>,
    ) -> Self {
        self.hook(name.into(), hook, admission::validating(validate))
    }

    /// Like [`Module::validating`], for a hook that may also change the object. Only what the
    /// function changes is written: fields that `T` lacks are kept, and serde's defaults are not
    /// added. The hook fails if it edits an item of a list that has such fields, and `T` has no
    /// `name` or the like that tells which item it was.
    ///
    /// It is asked before the API server checks the schema, so any field may be missing or of the
    /// wrong type. An object that does not fit `T` fails the hook, and hides the schema's message
    /// from its author. For a custom resource, take a `serde_json::Value` and allow what is odd.
    pub fn mutating<T: Serialize + DeserializeOwned + 'static>(
        self,
        name: impl Into<String>,
        mut hook: Hook,
        mutate: fn(&mut T, &Admission<T>, &Context<C>) -> Result<Verdict>,
    ) -> Self {
        hook.0.mutating = true;
        self.hook(name.into(), hook, admission::mutating(mutate))
    }

    fn hook(mut self, name: String, hook: Hook, admit: Admit<C>) -> Self {
        self.common.0.admission.push(AdmissionHook {
            name: name.clone(),
            ..hook.0
        });
        self.hooks.push((name, admit));
        self
    }

    /// Converts a custom resource between two of its versions, with a function for each direction.
    /// For more versions, call it again: pair each with one hub, or each with the next. An object
    /// takes the fewest steps.
    ///
    /// Only what a function returns is kept, so carry over `metadata` and the status. What the
    /// other version has no field for can wait in an annotation. A function may only log.
    ///
    /// A server-side apply has objects converted with some of their fields taken out. So make every
    /// field optional, and leave out of the result what the object lacks.
    pub fn conversion<A, B>(
        mut self,
        forth: fn(A, &C) -> Result<B>,
        back: fn(B, &C) -> Result<A>,
    ) -> Self
    where
        A: Resource + Serialize + DeserializeOwned + 'static,
        B: Resource + Serialize + DeserializeOwned + 'static,
    {
        self.converters.add(forth);
        self.converters.add(back);
        self
    }
}

fn find<'a, T>(all: &'a [(String, T)], what: &str, wanted: &str) -> Result<&'a T> {
    let found = all.iter().find(|(name, _)| name == wanted);
    let missing = || Error::permanent(format!("the module has no {what} {wanted:?}"));
    found.map(|(_, item)| item).ok_or_else(missing)
}

impl<C> Functions<C> {
    /// With no object, it has been deleted.
    pub(crate) fn reconcile(&self, object: Option<&str>, cx: &Context<C>) -> Result<Action> {
        match (object, self.deleted) {
            (Some(object), _) => (self.reconcile)(object, cx),
            (None, Some(deleted)) => deleted(cx),
            (None, None) => Ok(Action::await_change()),
        }
    }

    pub(crate) fn map(&self, change: &Change, cx: &Context<C>) -> Result<Vec<Key>> {
        let missing = || Error::new("a watch triggers by map, but the controller has no `map`");
        self.map.ok_or_else(missing)?(change, cx)
    }

    pub(crate) fn has_map(&self) -> bool {
        self.map.is_some()
    }

    pub(crate) fn filter(
        &self,
        old: Option<&str>,
        new: Option<&str>,
        cx: &Context<C>,
    ) -> Result<bool> {
        match &self.filter {
            Some(filter) => filter(old, new, cx),
            None => Ok(true),
        }
    }
}
