//! Which Klusterlets are left alone.

use super::*;

fn registering(configuration: Value) -> Value {
    json!({"registrationConfiguration": configuration})
}

fn gate(feature: &str, mode: &str) -> Value {
    registering(json!({"featureGates": [{"feature": feature, "mode": mode}]}))
}

/// Its two kubeconfigs differ.
fn spoke_with(spec: Value) -> Spoke {
    let spoke = Spoke::new();
    spoke.move_hub();
    spoke.edit::<Klusterlet>("k", |klusterlet| klusterlet["spec"] = spec);
    spoke
}

#[test]
fn an_unknown_field_or_value_is_named_and_nothing_is_done() {
    for (spec, setting) in [
        (
            gate("MultipleHubs", "Enable"),
            "spec.registrationConfiguration.featureGates: MultipleHubs",
        ),
        (gate("Future", "Enable"), "featureGates: Future"),
        (gate("MultipleHubs", "Auto"), "featureGates: MultipleHubs"),
        (
            registering(json!({"bootstrapKubeConfigs": {"type": "LocalSecrets"}})),
            r#".type: "LocalSecrets""#,
        ),
        (
            registering(json!({"bootstrapKubeConfigs": {"type": "Vault"}})),
            r#".type: "Vault""#,
        ),
        (
            registering(json!({"bootstrapKubeConfigs": {"vault": {}}})),
            "bootstrapKubeConfigs.vault",
        ),
        (
            registering(json!({"registrationDriver": {"authType": "awsirsa"}})),
            r#".authType: "awsirsa""#,
        ),
        (
            registering(json!({"registrationDriver": {"authType": "grpc"}})),
            r#".authType: "grpc""#,
        ),
        (
            registering(json!({"registrationDriver": {"authType": "csr", "tpm": {}}})),
            "registrationDriver.tpm",
        ),
        (
            registering(json!({"registrationDriver": "csr"})),
            "registrationConfiguration.registrationDriver",
        ),
        (
            registering(json!({"hubs": []})),
            "spec.registrationConfiguration.hubs",
        ),
        (
            json!({"deployOption": {"site": "far"}}),
            "spec.deployOption.site",
        ),
        (json!({"registrationDriver": {}}), "spec.registrationDriver"),
    ] {
        let spoke = spoke_with(spec);
        spoke.assert_rests();
        let events = spoke.host.take_events();
        let [event] = events.as_slice() else {
            panic!("{setting}: {events:?}")
        };
        assert!(
            event.reason == "LeftAlone" && !event.warning && event.message.ends_with(setting),
            "{event:?}"
        );
    }
}

#[test]
fn defaults_and_harmless_settings_are_understood() {
    let defaults = json!({
        "bootstrapKubeConfigs": {
            "type": "None",
            "localSecretsConfig": {"hubConnectionTimeoutSeconds": 600},
        },
        "registrationDriver": {"authType": "csr"},
        "kubeAPIBurst": 100,
        "kubeAPIQPS": 50,
    });
    for spec in [
        registering(defaults),
        registering(json!({
            "bootstrapKubeConfigs": {},
            "registrationDriver": {"authType": ""},
            "featureGates": null,
        })),
        gate("AddonManagement", "Enable"),
        gate("MultipleHubs", "Disable"),
        json!({"clusterName": "c", "workConfiguration": {"future": true}}),
    ] {
        spoke_with(spec).assert_rebootstraps("server");
    }
}

#[test]
fn a_missing_certificate_is_a_fault_only_if_the_hub_kubeconfig_uses_one() {
    for (user, reason) in [
        (json!({"exec": {"command": "login"}}), "LeftAlone"),
        (json!({"token": TOKEN}), "LeftAlone"),
        (json!({"client-certificate-data": "Y2VydA=="}), "LeftAlone"),
        (
            json!({"client-certificate": "tls.crt"}),
            "BadHubKubeConfigSecret",
        ),
    ] {
        let mut document: Value = serde_json::from_str(&kubeconfig(json!({}))).unwrap();
        document["contexts"][0]["context"]["user"] = json!("agent");
        document["users"][0]["user"] = user;
        let spoke = Spoke::new();
        spoke.secret(HUB_SECRET, &[(KUBECONFIG, &document.to_string())]);
        spoke.assert_rests();
        let reasons: Vec<_> = spoke
            .host
            .take_events()
            .into_iter()
            .map(|event| event.reason)
            .collect();
        assert_eq!(reasons, [reason]);
    }
}
