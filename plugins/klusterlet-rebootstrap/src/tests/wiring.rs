//! Modes, triggers, settings and needs.

use super::*;

fn needs(config: Value) -> Vec<oarlock_sdk::testing::KubeRule> {
    describe(&serde_json::from_value(config).unwrap())
        .into_description()
        .needs
        .kube
}

#[test]
fn each_mode_has_its_namespace_and_deployments() {
    for (mode, set, namespace, deployments) in [
        ("", "", NAMESPACE, &[REGISTRATION, WORK][..]),
        ("Default", "own", "own", &[REGISTRATION, WORK]),
        ("Hosted", "own", "k", &[REGISTRATION, WORK]),
        ("Singleton", "", NAMESPACE, &["k-agent"]),
        ("Singleton", "own", "own", &["k-agent"]),
        ("SingletonHosted", "own", "k", &["k-agent"]),
    ] {
        let object = json!({
            "metadata": {"name": "k"},
            "spec": {"namespace": set, "deployOption": {"mode": mode}},
        });
        let klusterlet: Klusterlet = serde_json::from_value(object).unwrap();
        assert_eq!(klusterlet.agent_namespace(), namespace);
        assert_eq!(
            klusterlet
                .deployments(Scaling::Plugin)
                .unwrap()
                .of_this_mode,
            deployments
        );
        assert_eq!(
            klusterlet
                .deployments(Scaling::Operator)
                .unwrap()
                .of_this_mode,
            deployments[..1]
        );
    }
}

#[test]
fn a_change_concerns_every_klusterlet_of_its_namespace() {
    let spoke = Spoke::new();
    spoke.host.insert::<Klusterlet>(
        json!({"metadata": {"name": "neighbour"}, "spec": {"namespace": NAMESPACE}}),
    );
    spoke.host.insert::<Klusterlet>(
        json!({"metadata": {"name": "stranger"}, "spec": {"namespace": "elsewhere"}}),
    );
    let secret = spoke.get::<Secret>(HUB_SECRET).unwrap();
    let keys = spoke.host.map(
        klusterlets_of,
        Config::default(),
        &Kind::of::<Secret>(),
        &[secret],
    );
    assert_eq!(
        keys.unwrap(),
        [Key::new(None, "k"), Key::new(None, "neighbour")]
    );
}

#[test]
fn a_klusterlet_outside_the_namespaces_is_skipped() {
    let spoke = Spoke::with(json!({"namespaces": ["elsewhere"]}));
    spoke.move_hub();
    spoke.assert_rests();
}

#[test]
fn needs_follow_the_settings() {
    let scales = |config| {
        needs(config)
            .iter()
            .any(|rule| rule.resources == ["deployments/scale"])
    };
    assert!(scales(json!({})) && !scales(json!({"scaling": "operator"})));
    for rule in needs(json!({"namespaces": ["a", "b"]})) {
        let is_global =
            rule.resources[0].starts_with("klusterlets") || rule.resources == ["events"];
        assert_eq!(rule.namespaces.is_empty(), is_global, "{rule:?}");
    }
}

#[test]
fn only_the_kubeconfigs_are_revealed() {
    let revealing = needs(json!({}))
        .into_iter()
        .filter(|rule| rule.reveal.any());
    let revealed: Value = revealing
        .map(|rule| json!([rule.names, rule.reveal]))
        .collect();
    assert_eq!(
        revealed,
        json!([[[BOOTSTRAP_SECRET, HUB_SECRET], ["kubeconfig"]]])
    );
}

#[test]
fn bad_settings_are_refused() {
    for (config, problem) in [
        (json!({"scale": "plugin"}), "unknown field `scale`"),
        (json!({"scaling": "me"}), "expected `plugin` or `operator`"),
        (
            json!({"namespaces": ["team-*"]}),
            "must be a namespace's name",
        ),
        (json!({"checkSeconds": 0}), "nonzero"),
    ] {
        let error = serde_json::from_value::<Config>(config)
            .unwrap_err()
            .to_string();
        assert!(error.contains(problem), "{error}");
    }
}
