//! What the controllers watch and need.

use crate::backup::cluster::scheduled_name;
use crate::backup::resource::EtcdBackup;
use crate::config::Config;
use crate::objects::{Claim, Pod};
use crate::observe::HEALTH_KEY;
use crate::resource::{AGENT_SELECTOR, CLIENT_PORT, EtcdCluster, SELECTOR, ca_secret};
use crate::restore::resource::EtcdRestore;
use crate::spec::Role;
use crate::storage::StorageClass;
use crate::{authority, backup, cluster, restore, services};
use oarlock_sdk::etcd::{EtcdOperation, EtcdRule};
use oarlock_sdk::objects::Secret;
use oarlock_sdk::pki::{PkiOperation, PkiRule};
use oarlock_sdk::prelude::*;

pub fn describe(config: &Config) -> Result<Module<Config>> {
    config.check().map_err(Error::permanent)?;
    let module = Module::new().records_events();
    // Without them, their CRDs and grants are not needed either.
    if !config.has_agent() {
        return Ok(module.controller("clusters", clusters().reconcile(cluster::reconcile)));
    }
    let clusters = with_backups_and_restores(clusters());
    Ok(module
        .controller("clusters", clusters.reconcile(cluster::reconcile))
        .controller("backups", backups().reconcile(backup::reconcile))
        .controller("restores", restores().reconcile(restore::reconcile)))
}

fn own_status<T: Resource>() -> Rule {
    Rule::of::<T>([Verb::Patch])
        .status()
        .same_namespace()
        .names(["{name}"])
}

fn agent_pods() -> Watch {
    Watch::of::<Pod>().labels(AGENT_SELECTOR).by_controller()
}

fn backups() -> Controller {
    let backups = Watch::of::<EtcdBackup>().on_change_of(["/spec", "/metadata/annotations"]);
    let write_pods = agent_pods().rule([Verb::Create, Verb::Delete]);
    Controller::new(backups)
        .watches(agent_pods())
        .needs(write_pods.same_namespace().names(["{name}-*"]).owned())
        .needs(own_status::<EtcdBackup>())
}

fn restores() -> Controller {
    let clusters = Watch::of::<EtcdCluster>().on_change_of(["/status/restore"]);
    Controller::new(Watch::of::<EtcdRestore>().on_change_of(["/spec"]))
        .watches(clusters.by_index("/spec/etcdCluster/name"))
        .needs(own_status::<EtcdRestore>())
}

/// It shares the other controllers' watches, and their rule for making the agent's pods.
fn with_backups_and_restores(clusters: Controller) -> Controller {
    // A seed without a claim becomes a member by a change of its labels.
    let relabel = Rule::of::<Pod>([Verb::Patch]).selector("app in (etcd,etcd-agent)");
    let write_scheduled = Rule::of::<EtcdBackup>([Verb::Create, Verb::Delete]);
    clusters
        .watches(agent_pods())
        .needs(relabel.same_namespace().names(["{name}-*"]).owned())
        .needs(
            write_scheduled
                .same_namespace()
                .names([scheduled_name("{name}")])
                .owned(),
        )
        .needs(Rule::of::<EtcdBackup>([Verb::Patch]).same_namespace())
}

fn clusters() -> Controller {
    let clusters = Watch::of::<EtcdCluster>().on_change_of([
        "/spec",
        "/metadata/annotations",
        "/metadata/deletionTimestamp",
    ]);
    let pods = Watch::of::<Pod>().labels(SELECTOR);
    let claims = Watch::of::<Claim>().labels(SELECTOR);
    let watch_spec = |kind: Kind| {
        Watch::of_kind(&kind)
            .labels(SELECTOR)
            .on_change_of(["/spec"])
            .ignore_own_writes()
    };
    let services = watch_spec(services::service_kind());
    let budgets = watch_spec(services::budget_kind());
    let of_members = |rule: Rule| rule.same_namespace().names(["{name}-*"]);
    let generated = Role::ALL
        .map(|role| role.generated_secret("{name}"))
        .into_iter()
        .chain([ca_secret("{name}")]);
    let write_generated = Rule::of::<Secret>([Verb::Create, Verb::Patch])
        .same_namespace()
        .names(generated);

    Controller::new(clusters)
        .needs(own_status::<EtcdCluster>())
        .needs(of_members(pods.rule([Verb::Create, Verb::Patch, Verb::Delete])).owned())
        // Claims and the CA outlive their cluster, so labels confine these rules, and not an owner.
        .needs(of_members(claims.rule([Verb::Create, Verb::Delete])))
        .needs(of_members(claims.rule([Verb::Patch])).optional())
        .needs(Rule::of::<StorageClass>([Verb::List]).optional())
        .watches(pods.by_controller())
        .watches(claims.by_label("etcd_cluster"))
        .owns_with(services)
        .owns_with(budgets)
        .needs(members())
        .needs(upkeep())
        .needs(Rule::of::<Secret>([Verb::Get]).same_namespace().optional())
        .needs(write_generated.selector(SELECTOR).optional())
        .needs(certificates())
}

fn members() -> EtcdRule {
    use EtcdOperation::{
        Get, MemberAdd, MemberList, MemberPromote, MemberRemove, MoveLeader, Status,
    };
    EtcdRule {
        endpoints: ["http", "https"]
            .map(|scheme| format!("{scheme}://*.{{name}}.{{namespace}}.svc:{CLIENT_PORT}"))
            .into(),
        operations: vec![
            Status,
            Get,
            MemberList,
            MemberAdd,
            MemberPromote,
            MemberRemove,
            MoveLeader,
        ],
        key_prefixes: vec![HEALTH_KEY.into()],
        optional: false,
    }
}

fn upkeep() -> EtcdRule {
    use EtcdOperation::{AlarmDisarm, Compact, Defragment};
    EtcdRule {
        operations: vec![Compact, Defragment, AlarmDisarm],
        optional: true,
        ..members()
    }
}

fn certificates() -> PkiRule {
    let subjects = ["{name}-*", "*.{namespace}.svc*", "localhost", "127.0.0.1"];
    PkiRule {
        operations: vec![
            PkiOperation::Generate,
            PkiOperation::SelfSign,
            PkiOperation::Issue,
        ],
        issuers: vec![format!("{{namespace}}/{}", ca_secret("{name}"))],
        subjects: subjects.map(String::from).into(),
        max_validity_seconds: Some(authority::VALIDITY),
        optional: true,
        ..PkiRule::default()
    }
}
