//! Keeps the CouchDBUser from which another controller makes a pod's CouchDB Secret.

use crate::config::Config;
use crate::objects::{
    Account, CouchDbUser, NODE_NAME, Node, Pod, SecretRef, ServerRef, USER_SECRET, UserSpec,
    label_path,
};
use crate::problem::{Problem, Requeue};
use crate::{names, workload};
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use serde_json::json;

struct Observed {
    existing: Option<CouchDbUser>,
    /// Other users that name the same Secret.
    sharers: Vec<CouchDbUser>,
    earlier_claim: Option<Claim>,
}

/// What another live pod asks for.
struct Claim {
    pod: String,
    user: CouchDbUser,
}

enum Step {
    Keep,
    Create,
    Update(Patch),
}

pub fn ensure(pod: &Pod, node: &Node, secret: &str, cx: &Context<Config>) -> Result<(), Problem> {
    let mut wanted = requested_user(pod, node, secret, cx)?;
    let observed = observe(&wanted, cx)?;
    // `kubectl delete --cascade=orphan` strips the user's owner. Putting that back would have the
    // user collected.
    let is_orphaned = observed
        .existing
        .as_ref()
        .is_some_and(|user| user.metadata.owner_references.is_empty());
    let owner = &wanted.metadata.owner_references[0];
    if is_orphaned && !workload::is_live(owner, pod.namespace(), cx)? {
        wanted.metadata.owner_references.clear();
    }
    let name = &wanted.metadata.name;
    let users = users(pod.namespace(), cx);
    let writing = format!("cannot write CouchDBUser {name}");
    match decide(&wanted, &observed)? {
        Step::Keep => {}
        Step::Create => {
            users.create(&wanted).context(writing)?;
        }
        Step::Update(patch) => {
            users.patch(name, &patch).context(writing)?;
        }
    }

    // Such a user is left behind when a pod moves. Whether its credentials may go is for a person
    // to say.
    let Some(sharer) = observed.sharers.first() else {
        return Ok(());
    };
    let other = &sharer.metadata.name;
    let message = format!(
        "CouchDBUsers {name} and {other} both name Secret {secret}; delete {other} if it is unused"
    );
    Err(Problem::warning("SecretShared", Requeue::Poll, message))
}

fn decide(wanted: &CouchDbUser, observed: &Observed) -> Result<Step, Problem> {
    if let Some(claim) = &observed.earlier_claim {
        return Err(conflict(wanted, claim));
    }
    let owners = &wanted.metadata.owner_references;
    Ok(match &observed.existing {
        None => Step::Create,
        Some(user) if user.spec == wanted.spec && user.metadata.owner_references == *owners => {
            Step::Keep
        }
        Some(user) => {
            let metadata = json!({
                "resourceVersion": user.metadata.resource_version,
                "ownerReferences": owners,
            });
            Step::Update(Patch::Merge(
                json!({"metadata": metadata, "spec": wanted.spec}),
            ))
        }
    })
}

fn conflict(wanted: &CouchDbUser, claim: &Claim) -> Problem {
    let Account {
        name,
        roles,
        secret,
    } = &claim.user.spec.user;
    let claimed = format!(
        "Pod {pod} has claimed CouchDBUser {name} with Secret {secret} and role {role}",
        pod = claim.pod,
        secret = secret.name,
        role = roles.join(", "),
    );
    if *name == wanted.metadata.name {
        let fix = "pods that share a user must ask for one Secret and role";
        Problem::warning("UserConflict", Requeue::Retry, format!("{claimed}; {fix}"))
    } else {
        let fix = "pods of different workloads or servers need different Secrets";
        Problem::warning(
            "SecretConflict",
            Requeue::Retry,
            format!("{claimed}; {fix}"),
        )
    }
}

fn observe(wanted: &CouchDbUser, cx: &Context<Config>) -> Result<Observed> {
    let name = &wanted.metadata.name;
    let secret = &wanted.spec.user.secret;
    let existing = users(&secret.namespace, cx)
        .get(name)
        .found()
        .context(format_args!("cannot read CouchDBUser {name}"))?;
    let mut sharers = users(&secret.namespace, cx)
        .indexed(USER_SECRET, &secret.name)
        .list()
        .context("cannot list CouchDBUsers")?;
    sharers.retain(|user| user.metadata.name != *name && user.spec.user.secret == *secret);
    let earlier_claim = earlier_claim(wanted, existing.as_ref(), &sharers, cx)?;
    Ok(Observed {
        existing,
        sharers,
        earlier_claim,
    })
}

/// A live pod that has the wanted user on other terms, or the wanted Secret for another user.
fn earlier_claim(
    wanted: &CouchDbUser,
    existing: Option<&CouchDbUser>,
    sharers: &[CouchDbUser],
    cx: &Context<Config>,
) -> Result<Option<Claim>> {
    let secret = &wanted.spec.user.secret;
    if let Some(user) = existing {
        if user.spec.user != wanted.spec.user {
            let claim = holder(user, cx)?;
            if claim.is_some() {
                return Ok(claim);
            }
        }
        if user.spec.user.secret == *secret {
            return Ok(None);
        }
    }
    for user in sharers {
        if let Some(claim) = holder(user, cx)? {
            return Ok(Some(claim));
        }
    }

    // No write can create one user only while another is absent, so replicas that start together
    // agree by age.
    let mut pods = pods_naming(&secret.namespace, &secret.name, cx)
        .list()
        .context("cannot list pods")?;
    pods.sort_by_key(|pod| pod.metadata.creation_timestamp);
    for pod in &pods {
        let Some(oldest) = claim_of(pod, cx)? else {
            continue;
        };
        if oldest.user.metadata.name == wanted.metadata.name {
            return Ok(None);
        }
        return Ok(Some(oldest));
    }
    Ok(None)
}

/// A live pod that asks for this user as it is.
fn holder(user: &CouchDbUser, cx: &Context<Config>) -> Result<Option<Claim>> {
    let config = &cx.config().couchdb;
    let namespace = user.metadata.namespace.as_deref().unwrap_or_default();
    let server = &user.spec.server_ref.name;
    let secret = user.spec.user.secret.name.as_str();
    // A touchpoint's server names the node, which spares reading every pod of a large DaemonSet.
    let node = if *server == config.control_plane_server {
        None
    } else {
        server.strip_prefix(&config.touchpoint_server_prefix)
    };
    let candidates = || match node {
        Some(node) => cx
            .api::<Pod>(namespace)
            .indexed(NODE_NAME, node)
            .labels(&config.secret_label),
        None => pods_naming(namespace, secret, cx).labels(&config.secret_label),
    };
    // Finding no holder hands the user or its Secret over, so the cache's word is not enough for
    // that.
    for pods in [candidates(), candidates().live()] {
        for pod in pods.list().context("cannot list pods")? {
            if pod.requested_secret(&config.secret_label) == Some(secret)
                && may_hold(&pod, user, cx)?
            {
                return Ok(Some(Claim {
                    pod: pod.name().into(),
                    user: user.clone(),
                }));
            }
        }
    }
    Ok(None)
}

/// For a live pod that names the user's Secret. While its Node or ReplicaSet is missing, its claim
/// stands.
fn may_hold(pod: &Pod, user: &CouchDbUser, cx: &Context<Config>) -> Result<bool> {
    let Some(node) = pod.node(cx).found()? else {
        return Ok(true);
    };
    match requested_user(pod, &node, &user.spec.user.secret.name, cx) {
        Ok(request) => Ok(request.spec.user == user.spec.user),
        Err(Problem::Failed(error)) if error.is(reason::NOT_FOUND) => Ok(true),
        Err(Problem::Failed(error)) => Err(error),
        Err(Problem::Warning { .. }) => Ok(false),
    }
}

/// Nothing, if the pod is not live or cannot have a user. Its own reconcile says why.
fn claim_of(pod: &Pod, cx: &Context<Config>) -> Result<Option<Claim>> {
    let Some(secret) = pod.requested_secret(&cx.config().couchdb.secret_label) else {
        return Ok(None);
    };
    let Some(node) = pod.node(cx).found()? else {
        return Ok(None);
    };
    match requested_user(pod, &node, secret, cx) {
        Ok(user) => Ok(Some(Claim {
            pod: pod.name().into(),
            user,
        })),
        Err(Problem::Failed(error)) if !error.is(reason::NOT_FOUND) => Err(error),
        Err(_) => Ok(None),
    }
}

/// The user that a pod asks for.
fn requested_user(
    pod: &Pod,
    node: &Node,
    secret: &str,
    cx: &Context<Config>,
) -> Result<CouchDbUser, Problem> {
    let config = cx.config();
    names::check_secret_name(&config.couchdb.secret_label, secret)?;
    if pod.requested_secret(&config.node_secret.label) == Some(secret) {
        let message = format!(
            "Secret {secret} cannot be both the node Secret and the CouchDB Secret; rename one"
        );
        return Err(Problem::warning(
            "InvalidSecretName",
            Requeue::Never,
            message,
        ));
    }
    let role = role_of(pod, config)?;
    let secret = SecretRef {
        name: secret.into(),
        namespace: pod.namespace().into(),
    };
    Ok(user_for(workload::of(pod, cx)?, node, role, secret, config))
}

fn role_of<'a>(pod: &'a Pod, config: &'a Config) -> Result<&'a str, Problem> {
    let label = &config.couchdb.role_label;
    let roles = &config.couchdb.roles;
    let role = pod
        .metadata
        .label(label)
        .filter(|role| !role.is_empty())
        .unwrap_or(&config.couchdb.default_role);
    if roles.iter().any(|allowed| allowed == role) {
        return Ok(role);
    }
    let message = format!(
        "Label {label}: role {role:?} is not allowed; use one of {}",
        roles.join(", ")
    );
    Err(Problem::warning("InvalidRole", Requeue::Never, message))
}

fn user_for(
    workload: OwnerReference,
    node: &Node,
    role: &str,
    secret: SecretRef,
    config: &Config,
) -> CouchDbUser {
    let is_touchpoint = !node.is_control_plane(config);
    let server = if is_touchpoint {
        format!("{}{}", config.couchdb.touchpoint_server_prefix, node.name())
    } else {
        config.couchdb.control_plane_server.clone()
    };
    let kind = workload.kind.to_lowercase();
    let mut parts = vec![server.as_str(), &secret.namespace, &kind, &workload.name];
    if is_touchpoint {
        parts.push(node.name());
    }
    let name = names::user_name(&parts);
    CouchDbUser {
        metadata: ObjectMeta {
            owner_references: vec![workload],
            ..ObjectMeta::named(&name)
        },
        spec: UserSpec {
            user_type: "UserCredentials".into(),
            server_ref: ServerRef { name: server },
            user: Account {
                name,
                roles: vec![role.into()],
                secret,
            },
        },
    }
}

fn users(namespace: &str, cx: &Context<Config>) -> Api<CouchDbUser> {
    cx.api_of(&cx.config().couchdb.kind(), Some(namespace))
}

/// Reads the pods whose label names this CouchDB Secret.
pub fn pods_naming(namespace: &str, secret: &str, cx: &Context<Config>) -> Api<Pod> {
    cx.api::<Pod>(namespace)
        .indexed(label_path(&cx.config().couchdb.secret_label), secret)
}
