//! The Plugin's settings, and the needs that follow from them.

use super::*;
use oarlock_sdk::testing::Description;

fn describe(config: Value) -> Result<Description> {
    Ok(crate::describe(&serde_json::from_value(config)?)?.into_description())
}

#[test]
fn the_settings_choose_the_version_watched_and_the_renderers_needed() {
    let defaults = describe(json!({})).unwrap();
    assert_eq!(
        Vec::from_iter(defaults.watches.iter().map(|watch| &watch.api_version)),
        ["cluster.x-k8s.io/v1beta1|v1beta2"; 2]
    );
    assert_eq!(
        defaults.needs.render[0].renderers,
        ["bottlerocket", "cloud-config"]
    );

    let config = json!({
        "clusterApiVersion": "v1beta2",
        "renderers": {"cloud-config": "mine"},
        "extraRenderers": ["x"],
    });
    let changed = describe(config).unwrap();
    assert_eq!(
        Vec::from_iter(changed.watches.iter().map(|watch| &watch.api_version)),
        ["cluster.x-k8s.io/v1beta2"; 2]
    );
    assert_eq!(
        changed.needs.render[0].renderers,
        ["bottlerocket", "mine", "x"]
    );
}

#[test]
fn only_the_join_address_is_revealed() {
    let rules = describe(json!({})).unwrap().needs.kube;
    let revealing = rules
        .iter()
        .filter(|rule| rule.reveal.any())
        .map(|rule| json!([rule.names, rule.reveal]));
    assert_eq!(
        Vec::from_iter(revealing),
        [json!([["*-etcd-init"], ["clientUrls", "address"]])]
    );
}

#[test]
fn bad_settings_are_refused_with_the_cause() {
    for (config, cause) in [
        (json!({"budget": 1}), "unknown field `budget`"),
        (
            json!({"renderers": {"ignition": "ignition"}}),
            "unknown field `ignition`",
        ),
        (json!({"clusterApiVersion": "v1"}), "`v1beta1` or `v1beta2`"),
        (
            json!({"extraRenderers": ["*"]}),
            "\"*\" must be a Plugin's name",
        ),
        (json!({"maxDataBytes": 0}), "maxDataBytes must be"),
        (json!({"maxDataBytes": 2_000_000}), "maxDataBytes must be"),
    ] {
        let error = describe(config).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
