//! A Cluster API bootstrap provider for worker machines, on the v1beta2 contract. It makes a join
//! token in the workload cluster, and renders a template of the user's into the bootstrap data.

mod api;
mod token;

use api::{Cluster, Initialization, Machine, WorkerConfig, WorkerConfigTemplate};
use oarlock_sdk::Condition;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::remote::{self, ClusterRule};
use oarlock_sdk::render::{RenderRule, render};
use oarlock_sdk::secrets::{self, Fill};
use serde_json::json;
use std::num::NonZeroU32;
use std::time::Duration;
use token::Tokens;

oarlock_sdk::controller!(describe, reconcile);
oarlock_sdk::crds!(WorkerConfig, WorkerConfigTemplate);

const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";
const PAUSED_ANNOTATION: &str = "cluster.x-k8s.io/paused";
/// On the data Secret: the public part of the token that is in it.
const TOKEN_LABEL: &str = "oarlock.dev/join-token-id";

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Config {
    /// Patterns for the API servers of the workload clusters.
    servers: Vec<String>,
    /// How long a token outlives its latest refresh.
    #[serde(default = "quarter_of_an_hour")]
    token_seconds: NonZeroU32,
}

fn quarter_of_an_hour() -> NonZeroU32 {
    const { NonZeroU32::new(900).unwrap() }
}

fn describe(config: &Config) -> Controller {
    let machines = Watch::of::<Machine>()
        .by_index("/metadata/ownerReferences/*/name")
        .on_change_of(["/status/nodeRef"]);
    let clusters = Watch::of::<Cluster>()
        .by_index("/metadata/labels/cluster.x-k8s.io~1cluster-name")
        .on_change_of(["/spec", "/status/initialization"]);
    let data = Watch::of::<Secret>()
        .labels(TOKEN_LABEL)
        .ignore_own_writes();
    let kubeconfigs = Rule::of::<Secret>([Verb::Get]).names(["*-kubeconfig"]);
    Controller::new(Watch::of::<WorkerConfig>().ignore_own_writes())
        .watches(machines)
        .watches(clusters)
        .owns_with(data)
        .needs(Rule::of::<WorkerConfig>([Verb::Patch]).status())
        .needs(kubeconfigs.same_namespace())
        .needs(ClusterRule {
            servers: config.servers.clone(),
            kubeconfigs: vec!["{namespace}/*-kubeconfig".into()],
            kube: vec![token::rule().into()],
            ..Default::default()
        })
        .needs(RenderRule {
            renderers: vec!["worker-*".into()],
            ..Default::default()
        })
}

/// How far a machine has come.
enum Progress {
    Paused,
    /// With a reason and a message.
    Waiting(&'static str, &'static str),
    Joining,
    Joined,
}

fn reconcile(config: WorkerConfig, cx: &Context<Config>) -> Result<Action> {
    if config.metadata.is_terminating() {
        return Ok(Action::await_change());
    }
    let progress = advance(&config, cx)?;
    report(&config, &progress, cx)?;
    let lifetime = Duration::from_secs(cx.config().token_seconds.get().into());
    Ok(match progress {
        Progress::Joining => Action::requeue(lifetime / 3),
        _ => Action::await_change(),
    })
}

fn advance(config: &WorkerConfig, cx: &Context<Config>) -> Result<Progress> {
    let namespace = config.namespace();
    let mut owners = config.metadata.owner_references.iter();
    let machine = match owners.find(|owner| owner.is("cluster.x-k8s.io", "Machine")) {
        Some(owner) => cx.api::<Machine>(namespace).get(&owner.name).found()?,
        None => None,
    };
    let Some(machine) = machine else {
        return Ok(Progress::Waiting("NoMachine", "No Machine owns it yet"));
    };
    let clusters = cx.api::<Cluster>(namespace);
    let Some(cluster) = clusters.get(&machine.spec.cluster_name).found()? else {
        return Ok(Progress::Waiting("NoCluster", "Its Cluster does not exist"));
    };
    if cluster.spec.paused || config.metadata.annotation(PAUSED_ANNOTATION).is_some() {
        return Ok(Progress::Paused);
    }
    if machine.metadata.label(CONTROL_PLANE_LABEL).is_some() {
        let advice = "This provider joins only workers: give the Machine another";
        return Ok(Progress::Waiting("NotAWorker", advice));
    }
    // From here on, the token is left to expire.
    if machine.status.node_ref.is_some() {
        return Ok(Progress::Joined);
    }
    let Some(endpoint) = cluster.endpoint() else {
        let message = "The control plane is not initialized, or has no endpoint";
        return Ok(Progress::Waiting("WaitingForControlPlane", message));
    };
    provide_data(config, &machine, &endpoint, cx)?;
    Ok(Progress::Joining)
}

/// Keeps the token in the data alive. If there is no data, or its token is gone, it renders anew.
fn provide_data(
    config: &WorkerConfig,
    machine: &Machine,
    endpoint: &str,
    cx: &Context<Config>,
) -> Result<()> {
    let namespace = config.namespace();
    let cluster_name = &machine.spec.cluster_name;
    let kubeconfig = secrets::read(namespace, &format!("{cluster_name}-kubeconfig"), "value")?;
    let cluster = remote::Cluster::new(kubeconfig);
    let tokens = Tokens { cluster, cx };

    let data_secrets = cx.api::<Secret>(namespace);
    let existing = data_secrets.get(config.name()).found()?;
    let id_in_data = existing
        .as_ref()
        .and_then(|data| data.metadata.label(TOKEN_LABEL));
    if let Some(id) = id_in_data
        && tokens.refresh(id)?
    {
        return Ok(());
    }

    let id = tokens.find_or_create(config.uid())?;
    let authority = kubeconfig.yaml_field("/clusters/0/cluster/certificate-authority-data");
    let hidden = vec![
        Fill::text("/token/secret", tokens.secret(&id)?),
        Fill::text("/cluster/caData", authority.context("the kubeconfig's CA")?),
    ];
    let input = json!({
        "token": {"id": id, "secret": ""},
        "cluster": {"name": cluster_name, "endpoint": endpoint, "caData": ""},
        "machine": {"name": machine.name(), "version": machine.spec.version},
        "variables": config.spec.variables,
    });
    let rendered = render(&config.spec.renderer, &input, hidden)?;

    let mut metadata = cx.owned_metadata(config.name());
    metadata
        .labels
        .insert(CLUSTER_LABEL.into(), cluster_name.clone());
    metadata.labels.insert(TOKEN_LABEL.into(), id);
    let data = Secret {
        metadata,
        secret_type: Some("cluster.x-k8s.io/secret".into()),
        ..Default::default()
    };
    data_secrets
        .fill("value", rendered.data)
        .force()
        .apply(&data)?;
    Ok(())
}

fn report(config: &WorkerConfig, progress: &Progress, cx: &Context<Config>) -> Result<()> {
    let before = config.status.clone().unwrap_or_default();
    let mut status = before.clone();
    let paused = match progress {
        Progress::Paused => Condition::new("Paused", true, "Paused", ""),
        _ => Condition::new("Paused", false, "NotPaused", ""),
    };
    let ready = match progress {
        Progress::Paused => None,
        Progress::Waiting(reason, message) => {
            Some(Condition::new("Ready", false, reason, *message))
        }
        Progress::Joining => Some(Condition::new("Ready", true, "WaitingForNode", "")),
        Progress::Joined => Some(Condition::new("Ready", true, "NodeJoined", "")),
    };
    for condition in ready.into_iter().chain([paused]) {
        let condition = condition.observing(config.metadata.generation);
        status.conditions.set(condition, cx.now());
    }
    if matches!(progress, Progress::Joining | Progress::Joined) {
        status.data_secret_name = Some(config.name().into());
        status.initialization = Some(Initialization {
            data_secret_created: true,
        });
    }
    if status != before {
        let configs = cx.api::<WorkerConfig>(config.namespace()).status();
        configs.patch(config.name(), &Patch::Merge(json!({"status": status})))?;
    }
    Ok(())
}
