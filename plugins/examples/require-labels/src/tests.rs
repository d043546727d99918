use super::*;
use oarlock_sdk::testing::{Admitted, FakeHost, Write};
use serde_json::{Value, json};

fn config() -> Config {
    Config {
        resources: ["configmaps", "serviceaccounts", "deployments.apps"]
            .map(Into::into)
            .into(),
        required: vec!["team".into(), "cost".into()],
        defaults: [("tier".into(), "standard".into())].into(),
    }
}

fn config_maps() -> Kind {
    Kind::new("v1", "configmaps")
}

fn labelled(labels: Value) -> Value {
    json!({"metadata": {"generateName": "web-", "labels": labels}, "data": {"a": "b"}})
}

fn admit(write: Write) -> Admitted {
    FakeHost::new().admit(describe, config(), write).unwrap()
}

#[test]
fn a_default_fills_only_a_gap_and_the_rest_stays() {
    let create = |labels| admit(Write::create(&config_maps(), labelled(labels)));
    let filled = create(json!({"team": "a", "cost": "1"}));
    assert_eq!(filled.denial, None);
    let expected = json!({"team": "a", "cost": "1", "tier": "standard"});
    assert_eq!(filled.object, labelled(expected));

    let own = json!({"team": "a", "cost": "1", "tier": "gold"});
    assert_eq!(create(own.clone()).object, labelled(own));
}

#[test]
fn a_new_object_is_refused_with_the_labels_that_it_lacks() {
    let denial = |kind: Kind, labels| admit(Write::create(&kind, labelled(labels))).denial;
    assert_eq!(
        denial(config_maps(), json!({})).unwrap(),
        "it lacks the required labels team, cost"
    );
    assert_eq!(
        denial(Kind::new("apps/v1", "deployments"), json!({"cost": "1"})).unwrap(),
        "it lacks the required label team"
    );
    assert_eq!(denial(Kind::new("v1", "pods"), json!({})), None);
}

#[test]
fn an_update_may_leave_a_label_missing_but_not_remove_one() {
    let update = |old, new| admit(Write::update(&config_maps(), labelled(old), labelled(new)));
    let unchanged = update(json!({"team": "a"}), json!({"team": "a"}));
    assert_eq!(unchanged.denial, None);
    assert_eq!(unchanged.warnings, ["it lacks the required label cost"]);

    let removal = update(json!({"team": "a"}), json!({}));
    assert_eq!(
        removal.denial.unwrap(),
        "it must keep the required label team"
    );
}

#[test]
fn what_kubernetes_puts_in_each_namespace_passes() {
    let passes = |plural, name| {
        let object = json!({"metadata": {"name": name}});
        let admitted = admit(Write::create(&Kind::new("v1", plural), object));
        admitted.denial.is_none()
    };
    assert!(passes("configmaps", "kube-root-ca.crt"));
    assert!(passes("serviceaccounts", "default"));
    assert!(!passes("configmaps", "default"));
}

#[test]
fn only_hooks_with_work_are_declared() {
    let hooks = |config: Value| -> Result<Vec<String>> {
        let description = describe(&serde_json::from_value(config)?)?.into_description();
        Ok(description
            .admission
            .into_iter()
            .map(|hook| hook.name)
            .collect())
    };
    let only_required = json!({"resources": ["pods"], "required": ["team"]});
    assert_eq!(hooks(only_required).unwrap(), ["require-labels"]);
    let only_defaults = json!({"resources": ["pods"], "defaults": {"tier": "a"}});
    assert_eq!(hooks(only_defaults).unwrap(), ["default-labels"]);
    assert!(hooks(json!({"resources": ["pods"]})).is_err());
    assert!(hooks(json!({"resources": [], "required": ["team"]})).is_err());
}
