//! What the controller watches and needs, under each configuration.

use crate::config::{CLUSTER, CaSource, Config, Trust};
use crate::etcd::{CLIENT_NAME, VALIDITY_SECONDS};
use crate::k3s;
use crate::layout::Layout;
use crate::objects::{FINALIZER, Pod, SERVER_LABEL, Service, StatefulSet};
use oarlock_sdk::etcd::{EtcdOperation, EtcdRule};
use oarlock_sdk::http::HttpRule;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::pki::{PkiOperation, PkiRule, Usage};
use oarlock_sdk::prelude::*;

/// The fields that tell whether an object is being deleted, and who holds or owns it.
const LIFECYCLE_FIELDS: [&str; 3] = [
    "/metadata/deletionTimestamp",
    "/metadata/finalizers",
    "/metadata/ownerReferences",
];

pub fn describe(config: &Config) -> Result<Controller> {
    config.check().map_err(Error::permanent)?;
    let layout = config.layout;
    let sets = Watch::of::<StatefulSet>()
        .names([pattern(config, Layout::stateful_set)])
        .on_change_of(LIFECYCLE_FIELDS);
    let pods = Watch::of::<Pod>()
        .labels(SERVER_LABEL)
        .on_change_of(LIFECYCLE_FIELDS)
        .on_change_of(["/status/conditions"]);
    let clusters = Watch::of_kind(&layout.cluster_kind())
        .on_change_of(["/metadata/deletionTimestamp", "/spec"]);
    let finalize =
        |rule: Rule, names: &str| rule.same_namespace().names([names]).finalizer(FINALIZER);

    let mut controller = Controller::new(sets)
        .watches(pods.clone().by_controller())
        .watches(clusters.by_index(StatefulSet::CLUSTER_LABEL))
        .needs(finalize(pods.rule([Verb::Finalize]), "{name}-*"))
        .needs(
            Rule::of::<Service>([Verb::Get])
                .same_namespace()
                .names(services(config)),
        )
        .needs(client_certificates(config))
        .needs(EtcdRule {
            endpoints: urls(config, 2379, ""),
            operations: vec![EtcdOperation::MemberList, EtcdOperation::MemberRemove],
            ..EtcdRule::default()
        })
        .records_events();
    if layout.finalizes_stateful_sets() {
        controller = controller.needs(finalize(
            Rule::of::<StatefulSet>([Verb::Finalize]),
            "{name}",
        ));
    }
    if config.has_source(CaSource::Secret) {
        controller = controller.needs(secrets([pattern(config, Layout::bootstrap_secret)]));
    }
    if layout.mounts_secrets() {
        // A Cluster may name any Secret. Their values stay in the host, which only says if one sets
        // a datastore.
        controller = controller.needs(Rule::of::<Secret>([Verb::Get]).same_namespace().optional());
    }
    if config.has_source(CaSource::Endpoint) || config.k3s.ask_about_datastore {
        controller = with_k3s_needs(controller, config);
    }
    Ok(controller)
}

fn client_certificates(config: &Config) -> PkiRule {
    let issuer = |source: &CaSource| match source {
        CaSource::Secret => vec![format!(
            "{{namespace}}/{}",
            pattern(config, Layout::bootstrap_secret)
        )],
        CaSource::Endpoint => urls(config, 6443, k3s::BOOTSTRAP),
    };
    PkiRule {
        operations: vec![PkiOperation::Generate, PkiOperation::Issue],
        issuers: config.ca_sources.iter().flat_map(issuer).collect(),
        subjects: vec![CLIENT_NAME.into()],
        usages: vec![Usage::Client],
        max_validity_seconds: Some(VALIDITY_SECONDS),
        optional: false,
    }
}

fn with_k3s_needs(mut controller: Controller, config: &Config) -> Controller {
    // With the bootstrap Secret to go by, the controller works without k3s.
    let optional = config.has_source(CaSource::Secret);
    let as_needed = |rule: Rule| if optional { rule.optional() } else { rule };
    let get = |path| HttpRule {
        urls: urls(config, 6443, path),
        methods: vec!["GET".into()],
        optional,
        ..HttpRule::default()
    };

    let mut hidden_tokens = Vec::new();
    if config.layout.has_token_secret() {
        let mut tokens = secrets(config.k3s.token_secrets.clone());
        if config.reads_token() {
            tokens = tokens.reveal(["token"]);
        } else {
            for name in &config.k3s.token_secrets {
                hidden_tokens.push(format!("{{namespace}}/{name}"));
            }
        }
        controller = controller.needs(as_needed(tokens));
    }
    controller = match &config.k3s.trust {
        Trust::BootstrapSecret if config.has_source(CaSource::Secret) => controller,
        Trust::BootstrapSecret => {
            controller.needs(secrets([pattern(config, Layout::bootstrap_secret)]))
        }
        Trust::Secret { name, .. } => {
            controller.needs(as_needed(secrets([name.replace(CLUSTER, "*")])))
        }
        Trust::TokenHash => controller.needs(HttpRule {
            reveal: true,
            unverified_tls: true,
            ..get(k3s::CA_BUNDLE)
        }),
        Trust::Unverified => controller,
    };

    let unverified_tls = config.k3s.trust == Trust::Unverified;
    let with_token = |path| HttpRule {
        secrets: hidden_tokens.clone(),
        unverified_tls,
        ..get(path)
    };
    if config.has_source(CaSource::Endpoint) {
        controller = controller.needs(with_token(k3s::BOOTSTRAP));
    }
    if config.k3s.ask_about_datastore {
        controller = controller.needs(HttpRule {
            reveal: true,
            optional: true,
            ..with_token(k3s::SETTINGS)
        });
    }
    controller
}

fn secrets(names: impl IntoIterator<Item = String>) -> Rule {
    Rule::of::<Secret>([Verb::Get])
        .same_namespace()
        .names(names)
}

/// Matches one of the layout's names, for any Cluster. A shortened name has lost its suffix.
fn pattern(config: &Config, name: fn(Layout, &str) -> String) -> String {
    if config.long_names && config.layout == Layout::V1beta1 {
        "k3k-*".into()
    } else {
        name(config.layout, "*")
    }
}

fn services(config: &Config) -> Vec<String> {
    let mut patterns = vec![pattern(config, Layout::service)];
    if config.layout.has_free_ports() {
        patterns.push(pattern(config, Layout::headless_service));
    }
    patterns.dedup();
    patterns
}

fn urls(config: &Config, usual_port: u16, path: &str) -> Vec<String> {
    let port = if config.layout.has_free_ports() {
        "*".into()
    } else {
        usual_port.to_string()
    };
    services(config)
        .iter()
        .map(|service| format!("https://{service}.{{namespace}}.svc:{port}{path}"))
        .collect()
}
