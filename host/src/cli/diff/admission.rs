//! Asks admission hooks about the objects that exist, in the order in which the API server would.

use super::existing::{Existing, Reader};
use super::report::{Difference, Failure, Hook, Refusal, Report, Webhook};
use crate::cluster::preview::Warning;
use crate::cluster::{Cluster, Error, Resource};
use crate::plugin::PluginState;
use crate::webhook::{Admission, Responder, Terms, Verdict, Write};
use anyhow::{Context, Result};
use http::StatusCode;
use oarlock_api::PluginId;
use oarlock_contract::discovery::accepts_version;
use oarlock_contract::webhook::{
    AdmissionHook, AdmissionOperation, FailurePolicy, HookResource, User,
};
use oarlock_policy::webhook::DEFAULT_TIMEOUT_SECONDS;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

/// By preference. A hook often spares an update of what it would no longer let in, so a create
/// tells more.
const OPERATIONS: [AdmissionOperation; 2] =
    [AdmissionOperation::Create, AdmissionOperation::Update];

/// A Plugin that has admission hooks. Their cache is filled.
pub struct Admitter {
    pub state: Arc<PluginState>,
    pub terms: Terms,
    pub responder: Responder,
}

/// One hook, and the operation that it is asked about.
#[derive(Clone, Copy)]
struct Link<'a> {
    admitter: &'a Admitter,
    hook: &'a AdmissionHook,
    operation: AdmissionOperation,
}

/// The hooks that one version of a kind passes through, in order.
type Chains<'a> = BTreeMap<Arc<Resource>, Vec<Link<'a>>>;

/// What all requests have in common.
struct Author<'a> {
    user: User,
    /// The host's, in which no hook is asked.
    own_namespace: Option<&'a str>,
}

/// What came of asking one hook.
enum Answer {
    Given(Verdict),
    Failed { error: String, is_ignored: bool },
}

pub async fn review(
    admitters: &[Admitter],
    reader: &Reader<'_>,
    own_namespace: Option<&str>,
    report: &mut Report,
) -> Result<()> {
    if admitters.is_empty() {
        return Ok(());
    }
    let author = Author {
        user: reader.cluster.unguarded.user().await.unwrap_or_default(),
        own_namespace,
    };
    for (resource, chain) in chains(admitters, reader.cluster, report).await? {
        let objects = match reader.list(&resource, served_by(&chain).as_ref()).await {
            Err(Error::Invalid(status)) if status.code == StatusCode::METHOD_NOT_ALLOWED => {
                let reason = format!("the API server keeps no {}", resource.plural);
                chain.iter().for_each(|link| link.skip(&reason, report));
                continue;
            }
            listed => listed.with_context(|| format!("cannot list {}", resource.plural))?,
        };
        for existing in &objects {
            pass_through(&chain, existing, &author, report).await?;
        }
    }
    Ok(())
}

/// Mutating hooks come first, by the names of their configurations and then as they are declared.
fn links<'a>(admitters: &'a [Admitter], report: &mut Report) -> Vec<Link<'a>> {
    let mut links = Vec::new();
    for admitter in admitters {
        for hook in &admitter.responder.description().admission {
            let mut operations = OPERATIONS.into_iter();
            match operations.find(|operation| hook.operations.contains(operation)) {
                Some(operation) => links.push(Link {
                    admitter,
                    hook,
                    operation,
                }),
                None => report.skip(
                    &admitter.state.name,
                    Webhook::Admission(hook.name.clone()),
                    "it takes neither creates nor updates",
                ),
            }
        }
    }
    links.sort_by_cached_key(|link| {
        let configuration = oarlock_api::webhook_configuration(&link.admitter.state.name);
        (!link.hook.mutating, configuration)
    });
    links
}

async fn chains<'a>(
    admitters: &'a [Admitter],
    cluster: &Cluster,
    report: &mut Report,
) -> Result<Chains<'a>> {
    let links = links(admitters, report);
    let mut wanted = Vec::new();
    for link in &links {
        wanted.extend(link.hook.resources.iter().map(|kind| (link, kind)));
    }
    // A hook that takes any version joins those that name one.
    wanted.sort_by_key(|(_, kind)| kind.version() == "*");

    let mut chains = Chains::new();
    for (link, kind) in wanted {
        if kind.plural.contains('/') {
            link.skip(&format!("{} is a subresource", kind.plural), report);
            continue;
        }
        if chains.keys().any(|resource| is_meant(kind, resource)) {
            continue;
        }
        let resource = match cluster.discovery.resolve_hooked(kind).await {
            Err(error @ Error::UnknownKind(_)) => {
                link.skip(&error.to_string(), report);
                continue;
            }
            resolved => resolved?,
        };
        let takes_it =
            |link: &&Link| (link.hook.resources.iter()).any(|kind| is_meant(kind, &resource));
        let mut chain = Vec::new();
        for link in links.iter().filter(takes_it) {
            // The objects are read with the caller's rights, which a tenant's hook must not borrow.
            if !resource.namespaced && PluginId::parse(&link.admitter.state.name).is_tenant() {
                let reason = format!("{} are in no tenant's namespace", resource.plural);
                link.skip(&reason, report);
            } else {
                chain.push(*link);
            }
        }
        if !chain.is_empty() {
            chains.insert(resource, chain);
        }
    }
    Ok(chains)
}

fn is_meant(kind: &HookResource, resource: &Resource) -> bool {
    kind.plural == resource.plural && accepts_version(&kind.api_version, &resource.api_version)
}

/// Gives none if some hook serves all namespaces.
fn served_by(chain: &[Link]) -> Option<BTreeSet<String>> {
    let mut served = BTreeSet::new();
    for link in chain {
        served.extend(link.admitter.state.namespaces().served()?);
    }
    Some(served)
}

/// A mutating hook that refuses ends the write. Validating ones are all asked.
async fn pass_through(
    chain: &[Link<'_>],
    existing: &Existing,
    author: &Author<'_>,
    report: &mut Report,
) -> Result<()> {
    let address = existing.address();
    let stored = existing.value()?;
    let mut planned = stored.clone();
    let mut changers = Vec::new();
    for link in chain {
        let admission = link.admission(existing, &stored, &planned, author)?;
        let Some(answer) = link.ask(&admission, author).await else {
            continue;
        };
        report.note_tried(&address);
        let hook = link.name();
        let is_stopped = match answer {
            Answer::Failed { error, is_ignored } => {
                let webhook = Webhook::Admission(hook.hook);
                (report.failures).push(Failure::of_webhook(&hook.plugin, webhook, &address, error));
                !is_ignored
            }
            Answer::Given(verdict) => {
                if let Some(mutation) = &verdict.mutation {
                    let patch = json_patch::diff(&mutation.before, &mutation.after);
                    json_patch::patch(&mut planned, &patch)
                        .with_context(|| format!("cannot apply {hook} to {address}"))?;
                    changers.push(hook.clone());
                }
                note_words(&verdict, hook, address.to_string(), report);
                verdict.denial.is_some()
            }
        };
        if is_stopped && link.hook.mutating {
            break;
        }
    }
    if planned != stored {
        let difference = Difference::by_hooks(&address, changers, stored, planned);
        report.differences.push(difference);
    }
    Ok(())
}

fn note_words(verdict: &Verdict, hook: Hook, object: String, report: &mut Report) {
    for message in &verdict.warnings {
        report.warnings.push(Warning {
            request: format!("{object} ({hook})"),
            message: message.clone(),
        });
    }
    if let Some(message) = &verdict.denial {
        report.refusals.push(Refusal {
            object,
            hook,
            message: message.clone(),
        });
    }
}

impl Link<'_> {
    fn name(&self) -> Hook {
        Hook {
            plugin: self.admitter.state.name.clone(),
            hook: self.hook.name.clone(),
            operation: self.operation,
        }
    }

    fn skip(&self, reason: &str, report: &mut Report) {
        let webhook = Webhook::Admission(self.hook.name.clone());
        report.skip(&self.admitter.state.name, webhook, reason);
    }

    fn admission(
        &self,
        existing: &Existing,
        stored: &Value,
        planned: &Value,
        author: &Author,
    ) -> Result<Admission, Error> {
        let is_update = self.operation == AdmissionOperation::Update;
        let write = Write {
            operation: self.operation,
            api_version: existing.resource.api_version.clone(),
            plural: existing.resource.plural.clone(),
            key: existing.key.clone(),
            object: Some(existing.shown(planned)?),
            old_object: is_update.then(|| existing.shown(stored)).transpose()?,
            user: author.user.clone(),
            dry_run: true,
        };
        Ok(Admission {
            hook: self.hook.name.clone(),
            mutating: self.hook.mutating,
            write,
        })
    }

    /// Gives no answer if the API server would not ask.
    async fn ask(&self, admission: &Admission, author: &Author<'_>) -> Option<Answer> {
        let Admitter {
            state,
            terms,
            responder,
        } = self.admitter;
        let grants = state.grants.read().clone();
        let rule = admission.interception().rule_in(&grants.spec)?;
        let is_served = admission.write.home().is_none_or(|namespace| {
            terms.may_serve(namespace, author.own_namespace) && grants.serves(namespace)
        });
        if !is_served || !admission.concerns(responder) {
            return None;
        }
        let seconds = rule.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        let patience = Duration::from_secs(seconds.into());
        Some(match admission.ask(responder, patience).await {
            Ok(verdict) => Answer::Given(verdict),
            Err(error) => Answer::Failed {
                error: error.to_string(),
                is_ignored: rule.failure_policy == Some(FailurePolicy::Ignore),
            },
        })
    }
}
