//! One revision's webhooks, ready to be invoked.

use crate::capability::{Dispatcher, Invocation, Session};
use crate::cluster::Views;
use crate::controller::{InvokeError, Invoker, PendingRecording, Platform, Recorded};
use crate::controller::{NotReady, Revision, WatchSet, allowance};
use crate::log::INVOCATION_SPAN;
use crate::plugin::{Mishap, PluginState, QueueId};
use crate::record::Ending;
use oarlock_api::Limits;
use oarlock_contract::describe::Description;
use oarlock_contract::reconcile::Key;
use oarlock_contract::selector::Selector;
use oarlock_contract::webhook::AdmissionHook;
use oarlock_policy::webhook::check_hook;
use oarlock_sandbox::{Fault, SchedulingGroup};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tracing::Instrument;

pub struct Responder {
    pub(super) invoker: Invoker,
    /// One for each admission hook.
    selectors: Vec<Selector>,
    cache: watch::Sender<Cache>,
    /// They are apart, so that a hook that spins holds up no read of a converted kind.
    admitting: SchedulingGroup,
    converting: SchedulingGroup,
}

/// The revision's watches, which admission hooks may read.
#[derive(Clone)]
enum Cache {
    Filling,
    Filled {
        watches: Arc<WatchSet>,
        is_blind: bool,
    },
    Failed,
    /// It has no watches, or no admission hooks.
    Unneeded,
}

impl Cache {
    fn is_warm(&self) -> bool {
        matches!(
            self,
            Self::Filled {
                is_blind: false,
                ..
            } | Self::Unneeded
        )
    }
}

/// One invocation of `admit` or `convert`.
pub(super) struct Call<'a> {
    pub export: Recorded<'a>,
    pub key: &'a Key,
    pub request: String,
    pub may_change_a_secret: bool,
    /// For all of it, with any wait.
    pub patience: Duration,
}

impl Responder {
    /// It converts at once. Its admission hooks wait for [`Self::fill_cache`].
    pub fn new(
        platform: &Platform,
        plugin: &Arc<PluginState>,
        revision: Arc<Revision>,
        limits: Limits,
    ) -> Self {
        let description = &revision.description;
        let has_watches = description.all_watches().next().is_some();
        let cache = match has_watches && !description.admission.is_empty() {
            true => Cache::Filling,
            false => Cache::Unneeded,
        };
        // The revision has passed that check.
        let selector = |hook| check_hook(hook).unwrap_or_default();
        Self {
            selectors: description.admission.iter().map(selector).collect(),
            cache: watch::Sender::new(cache),
            admitting: SchedulingGroup::for_webhook().sharing(revision.guest.shared_core.clone()),
            converting: SchedulingGroup::for_webhook(),
            invoker: Invoker {
                queue: QueueId::default(),
                client: Arc::new(plugin.client.for_revision(&revision.guest.id, None)),
                revision,
                plugin: plugin.clone(),
                views: Arc::new(Views(Vec::new())),
                platform: platform.clone(),
                limits,
            },
        }
    }

    pub fn revision_id(&self) -> &str {
        &self.invoker.revision.guest.id
    }

    pub fn description(&self) -> &Description {
        &self.invoker.revision.description
    }

    pub(super) fn hooks(&self) -> impl Iterator<Item = (&AdmissionHook, &Selector)> {
        self.description().admission.iter().zip(&self.selectors)
    }

    /// Whether its hooks can read all that they may.
    pub(super) fn is_warm(&self) -> bool {
        self.cache.borrow().is_warm()
    }

    /// Resolves once they can, or the responder is gone.
    pub(super) fn warmed_up(&self) -> impl Future<Output = ()> + use<> {
        let mut cache = self.cache.subscribe();
        async move {
            let _or_is_gone = cache.wait_for(Cache::is_warm).await.is_ok();
        }
    }

    /// Starts its watches, or brings them in step with the namespaces that are served now.
    pub async fn fill_cache(&self) -> Result<(), NotReady> {
        let Invoker {
            revision,
            plugin,
            limits,
            ..
        } = &self.invoker;
        let cache = self.cache.borrow().clone();
        let opening = async {
            plugin.namespaces().synced().await?;
            plugin.apply_selection();
            WatchSet::open(revision, plugin, &self.invoker.policy(None), limits).await
        };
        let watches = match cache {
            Cache::Unneeded => return Ok(()),
            Cache::Filled { watches, .. } => watches,
            Cache::Filling | Cache::Failed => match opening.await {
                Ok(watches) => Arc::new(watches),
                Err(error) => {
                    self.cache.send_replace(Cache::Failed);
                    return Err(error);
                }
            },
        };
        let rescoped = watches.rescope(revision, &self.invoker.policy(None));
        let broken = watches.blindness().broken;
        let is_blind = broken.is_some();
        self.cache.send_replace(Cache::Filled { watches, is_blind });
        broken.map_or(rescoped, |error| Err(error.into()))
    }

    /// A hook runs even with no cache, since it may not read it.
    async fn session(&self, patience: Duration) -> Session {
        if matches!(*self.cache.borrow(), Cache::Filling) {
            let mut cache = self.cache.subscribe();
            let filled = cache.wait_for(|cache| !matches!(cache, Cache::Filling));
            let _or_is_late = tokio::time::timeout(patience, filled).await.is_ok();
        }
        let mut session = self.invoker.session(Arc::default());
        if let Cache::Filled { watches, .. } = &*self.cache.borrow() {
            session.views = watches.views.clone();
        }
        session
    }

    /// `read` makes an answer of the reply, or says why that cannot be used.
    pub(super) async fn invoke<T>(
        &self,
        call: Call<'_>,
        read: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, InvokeError> {
        let plugin = &self.invoker.plugin;
        let webhook = call.export.name().unwrap_or_default();
        let span = tracing::error_span!(
            parent: None,
            INVOCATION_SPAN,
            log_level = plugin.log_level_name(),
            plugin = plugin.name,
            revision = self.revision_id(),
            webhook,
            object = %call.key,
        );
        let result = self.record(call, read).instrument(span.clone()).await;
        if let Err(error) = &result {
            span.in_scope(|| tracing::warn!(%error, "webhook failed"));
            let mishap = || Mishap::Failed(format!("the webhook {webhook} failed: {error}"));
            plugin.mishaps.report(mishap);
        }
        result
    }

    async fn record<T>(
        &self,
        call: Call<'_>,
        read: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, InvokeError> {
        let Call {
            export,
            key,
            may_change_a_secret,
            ..
        } = call;
        let recording = PendingRecording::begin(&self.invoker, &call.request);
        let result = self.run(call, recording.as_ref()).await;
        let answer = match &result {
            Ok(Ok(reply)) => read(reply).map_err(|problem| InvokeError::returned(&problem, false)),
            Ok(Err(message)) => Err(InvokeError::returned(message, false)),
            Err(fault) => Err(fault.clone().into()),
        };
        // A replay would not meet the host's trouble again.
        if let Some(recording) = recording
            && !matches!(result, Err(Fault::Host(_)))
        {
            let has_replied = matches!(result, Ok(Ok(_)));
            recording.tape.lock().has_replied_about_a_secret = has_replied && may_change_a_secret;
            let ending = match (Ending::of_webhook(&result), &answer) {
                (Ending::Answered(reply), Err(error)) => Ending::Unusable {
                    reply,
                    problem: error.to_string(),
                },
                (ending, _) => ending,
            };
            Box::pin(recording.finish(export, key, ending)).await;
        }
        answer
    }

    async fn run(
        &self,
        call: Call<'_>,
        recording: Option<&PendingRecording<'_>>,
    ) -> Result<Result<String, String>, Fault> {
        let program = &self.invoker.revision.guest.program;
        let patience = call.patience;
        let invoking = async {
            let (export, invocation, group) = match call.export {
                Recorded::Conversion(_) => (program.convert, Invocation::Convert, &self.converting),
                Recorded::Admission(_) | Recorded::Reconcile => {
                    let invocation = Invocation::Admit(self.session(patience / 2).await);
                    (program.admit, invocation, &self.admitting)
                }
            };
            let export = export.ok_or_else(|| Fault::Trap("it lacks the export".into()))?;
            let tape = recording.map(|recording| recording.tape.clone());
            let dispatcher = Box::new(Dispatcher::Live { invocation, tape });
            let allowance = allowance(&self.invoker.limits);
            (program.invoke(export, (call.request,), dispatcher, allowance, group)).await
        };
        let result = tokio::time::timeout(patience, invoking).await;
        result.unwrap_or(Err(Fault::Late))
    }
}
