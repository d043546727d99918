//! What the controller watches and needs.

use crate::config::Config;
use crate::objects::{Claim, Pod};
use crate::observe::HEALTH_KEY;
use crate::resource::{CLIENT_PORT, EtcdCluster, SELECTOR, ca_secret};
use crate::spec::Role;
use crate::storage::StorageClass;
use crate::{services, tls};
use oarlock_sdk::etcd::{EtcdOperation, EtcdRule};
use oarlock_sdk::objects::Secret;
use oarlock_sdk::pki::{PkiOperation, PkiRule};
use oarlock_sdk::prelude::*;

pub fn describe(config: &Config) -> Result<Controller> {
    config.check().map_err(Error::permanent)?;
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

    Ok(Controller::new(clusters)
        .needs(
            Rule::of::<EtcdCluster>([Verb::Patch])
                .status()
                .same_namespace()
                .names(["{name}"]),
        )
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
        .needs(Rule::of::<Secret>([Verb::Get]).same_namespace().optional())
        .needs(write_generated.selector(SELECTOR).optional())
        .needs(certificates())
        .records_events())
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
        max_validity_seconds: Some(tls::CA_VALIDITY),
        optional: true,
        ..PkiRule::default()
    }
}
