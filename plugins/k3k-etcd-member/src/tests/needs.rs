//! Settings, names, and the needs that follow from them.

use super::*;
use oarlock_sdk::testing::Grants;

fn needs(settings: Value) -> Grants {
    crate::needs::describe(&config(settings))
        .unwrap()
        .into_description()
        .needs
}

fn secret_rules(needs: &Grants) -> Vec<(String, bool)> {
    let rules = needs
        .kube
        .iter()
        .filter(|rule| rule.resources == ["secrets"]);
    rules
        .map(|rule| (rule.names.join(","), rule.reveal.any()))
        .collect()
}

#[test]
fn the_default_needs_no_http_and_reveals_nothing() {
    let needs = needs(json!({}));
    assert_eq!(needs.http, []);
    assert_eq!(
        secret_rules(&needs),
        [("k3k-*-bootstrap".into(), false), ("".into(), false)]
    );
    assert_eq!(needs.pki[0].issuers, ["{namespace}/k3k-*-bootstrap"]);
}

#[test]
fn no_setting_reveals_the_bootstrap_data() {
    for trust in ["bootstrapSecret", "tokenHash", "unverified"] {
        let k3s = json!({
            "trust": trust,
            "splitToken": true,
            "askAboutDatastore": true,
            "tokenSecrets": ["*"],
        });
        let needs = needs(json!({"caSources": ["secret", "endpoint"], "k3s": k3s}));
        assert!(
            needs
                .kube
                .iter()
                .all(|rule| !rule.reveal.includes("bootstrap"))
        );
        let bootstrap = needs
            .http
            .iter()
            .find(|rule| rule.urls[0].ends_with("/server-bootstrap"))
            .unwrap();
        assert!(!bootstrap.reveal);
        assert_eq!(bootstrap.unverified_tls, trust == "unverified");
        assert!(needs.http.iter().all(|rule| rule.optional));
    }
}

#[test]
fn the_token_stays_hidden_unless_it_must_be_split() {
    let hidden = needs(json!({"caSources": ["endpoint"], "k3s": {"trust": "unverified"}}));
    assert_eq!(
        secret_rules(&hidden),
        [("".into(), false), ("k3k-*-token".into(), false)]
    );
    assert_eq!(hidden.http[0].secrets, ["{namespace}/k3k-*-token"]);
    assert!(!hidden.http[0].optional);
    let split = needs(json!({"caSources": ["endpoint"], "k3s": {"trust": "tokenHash"}}));
    assert_eq!(
        secret_rules(&split),
        [("".into(), false), ("k3k-*-token".into(), true)]
    );
}

#[test]
fn long_names_are_shortened_as_k3k_does_and_need_wider_grants() {
    assert_eq!(
        current_name(&"a".repeat(51), "service"),
        format!("k3k-{}-service", "a".repeat(51))
    );
    assert_eq!(
        current_name(&"a".repeat(52), "service"),
        format!("k3k-{}-cbe020", "a".repeat(52))
    );
    assert_eq!(
        current_name(&"a".repeat(53), "service"),
        format!("k3k-{}-54ce4", "a".repeat(53))
    );
    assert_eq!(
        needs(json!({"longNames": true})).etcd[0].endpoints,
        ["https://k3k-*.{namespace}.svc:*"]
    );
}

#[test]
fn bad_settings_are_refused_by_name() {
    for (settings, name) in [
        (json!({"caSources": []}), "caSources"),
        (json!({"k3s": {"tokenSecrets": []}}), "tokenSecrets"),
        (
            json!({"k3s": {"trust": {"secret": {"name": "", "key": "ca.crt"}}}}),
            "trust.secret",
        ),
    ] {
        assert!(
            crate::needs::describe(&config(settings))
                .unwrap_err()
                .to_string()
                .contains(name)
        );
    }
    assert!(serde_json::from_value::<Config>(json!({"caSource": "secret"})).is_err());
}
