//! The values for the pod, its account, its network and the shipped Plugins.

use super::*;

const NETWORK_POLICIES: Kind =
    Kind::new("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies");

fn claim() -> Value {
    json!({"cacheVolume": {"persistentVolumeClaim": {"claimName": "cache"}}})
}

/// OpenShift cannot run here. These are the demands of its manifest for the constraint
/// `restricted-v2`, which assigns the user, the volumes' group and the SELinux level.
#[track_caller]
fn assert_fits_restricted_v2(pod: &Value) {
    let container = &pod["containers"][0]["securityContext"];
    for context in [&pod["securityContext"], container] {
        for assigned in ["runAsUser", "runAsGroup", "fsGroup", "seLinuxOptions"] {
            assert_eq!(context[assigned], Value::Null, "{assigned}");
        }
    }
    let seccomp = &pod["securityContext"]["seccompProfile"];
    assert_eq!(seccomp["type"], "RuntimeDefault");
    assert_eq!(container["allowPrivilegeEscalation"], false);
    assert_eq!(container["capabilities"], json!({"drop": ["ALL"]}));
    for volume in pod["volumes"].as_array().unwrap() {
        let sources = [&volume["emptyDir"], &volume["persistentVolumeClaim"]];
        assert!(sources.into_iter().any(Value::is_object), "{volume}");
    }
}

#[test]
fn the_pod_leaves_its_user_and_groups_to_openshift() {
    assert_fits_restricted_v2(pod_of(&render(json!({})).unwrap()));

    let openshift = "--api-versions=security.openshift.io/v1";
    let rendering = helm(&["template", "oarlock", CHART, openshift], &claim(), None);
    let objects = documents(&rendering.unwrap());
    assert_fits_restricted_v2(pod_of(&objects));
    let context = &pod_of(&objects)["securityContext"];
    assert_eq!(context["fsGroupChangePolicy"], "OnRootMismatch");

    // Elsewhere, nothing would make the volume writable.
    let objects = render(claim()).unwrap();
    assert_eq!(pod_of(&objects)["securityContext"]["fsGroup"], 65532);
}

#[test]
fn a_key_of_a_security_context_replaces_or_removes_only_its_own_default() {
    let profile = json!({"type": "Localhost", "localhostProfile": "oarlock.json"});
    let contexts = json!({
        "podSecurityContext": {"runAsUser": 1_000_660_000, "fsGroup": null, "seccompProfile": profile},
        "securityContext": {"readOnlyRootFilesystem": false},
    });
    let objects = render(merge(claim(), contexts)).unwrap();
    let pod = pod_of(&objects);
    let of_pod = json!({
        "runAsNonRoot": true,
        "runAsUser": 1_000_660_000,
        "fsGroupChangePolicy": "OnRootMismatch",
        "seccompProfile": profile,
    });
    assert_eq!(pod["securityContext"], of_pod);
    let of_container = json!({
        "allowPrivilegeEscalation": false,
        "readOnlyRootFilesystem": false,
        "capabilities": {"drop": ["ALL"]},
    });
    assert_eq!(pod["containers"][0]["securityContext"], of_container);
}

/// `helm upgrade --reuse-values` also reuses the defaults of the chart that it replaces.
#[test]
fn a_release_that_lacks_the_optional_sections_gets_their_defaults() {
    let sections = [
        "alerts",
        "dashboard",
        "networkPolicy",
        "podSecurityContext",
        "securityContext",
        "serviceAccount",
        "tenants",
        "webhooks",
    ];
    let without = Value::from_iter(sections.map(|section| (section, Value::Null)));
    assert_eq!(render(without), Ok(render(json!({})).unwrap()));
}

#[test]
fn the_pod_every_binding_and_the_flow_name_the_same_account() {
    let annotations = json!({"eks.amazonaws.com/role-arn": "arn:aws:iam::012345678901:role/a"});
    for creates in [true, false] {
        let account = json!({"create": creates, "name": "0123", "annotations": annotations});
        let plugins = json!({"pod-secret": {"enabled": true, "namespaces": ["shop"], "serviceAccount": false}});
        let mut objects = render(json!({"serviceAccount": account, "plugins": plugins})).unwrap();
        // This binding only marks the host as installed.
        objects.retain(|object| name_of(object) != "oarlock-webhooks");

        let accounts = of_kind(&objects, "ServiceAccount");
        assert_eq!(accounts.len(), usize::from(creates));
        for account in accounts {
            assert_eq!(name_of(account), "0123");
            assert_eq!(account["metadata"]["annotations"], annotations);
        }
        assert_eq!(pod_of(&objects)["serviceAccountName"], "0123");
        let flow = &of_kind(&objects, "FlowSchema")[0]["spec"]["rules"][0];
        assert_eq!(flow["subjects"][0]["serviceAccount"]["name"], "0123");
        let subjects = json!([{"kind": "ServiceAccount", "name": "0123", "namespace": "default"}]);
        for kind in ["RoleBinding", "ClusterRoleBinding"] {
            let bindings = of_kind(&objects, kind);
            assert!(bindings.len() >= 2);
            for binding in bindings {
                assert_eq!(binding["subjects"], subjects, "{}", name_of(binding));
            }
        }
    }
}

/// No network plugin that enforces policies runs here, so this reads what the API server stored.
#[tokio::test]
async fn the_network_policy_admits_only_scrapers_and_webhook_calls_and_limits_egress_on_request() {
    let cluster = Cluster::shared().await;
    let policies = cluster.api(NETWORK_POLICIES, &cluster.namespace().await);
    let stored = async |settings: Value| {
        let objects = render(json!({"networkPolicy": settings})).unwrap();
        let spec = &of_kind(&objects, NETWORK_POLICIES.name)[0]["spec"];
        let selector = &of_kind(&objects, "Deployment")[0]["spec"]["selector"];
        assert_eq!(&spec["podSelector"], selector);
        policies.apply("oarlock", json!({"spec": spec})).await["spec"].take()
    };
    let plain = stored(json!({})).await;
    let webhooks = json!([{"port": 9443, "protocol": "TCP"}]);
    let metrics = json!([{"port": 8080, "protocol": "TCP"}]);
    let usual_names = [
        "monitoring",
        "openshift-monitoring",
        "openshift-user-workload-monitoring",
    ];
    let by_name =
        json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": usual_names});
    let usual = json!([
        {"podSelector": {}},
        {"namespaceSelector": {"matchLabels": {"metrics": "enabled"}}},
        {"namespaceSelector": {"matchExpressions": [by_name]}},
    ]);
    let ingress = json!([{"from": usual, "ports": metrics}, {"ports": webhooks}]);
    assert_eq!(plain["ingress"], ingress);
    // It opens no way out of a namespace that denies by default.
    assert_eq!(plain["policyTypes"], json!(["Ingress"]));

    let scrapers = json!([{"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}]);
    let api_server = json!({"ports": [{"port": 6443, "protocol": "TCP"}]});
    let callers = json!([{"ipBlock": {"cidr": "192.0.2.0/28"}}]);
    let settings =
        json!({"metricsFrom": scrapers, "webhooksFrom": callers, "egress": [api_server]});
    let narrow = stored(settings).await;
    assert_eq!(narrow["policyTypes"], json!(["Ingress", "Egress"]));
    let ingress = json!([
        {"from": scrapers, "ports": metrics},
        {"from": callers, "ports": webhooks},
    ]);
    assert_eq!(narrow["ingress"], ingress);
    let [given, dns] = &narrow["egress"].as_array().unwrap()[..] else {
        panic!("{narrow}")
    };
    assert_eq!(given, &api_server);
    assert_eq!(dns["ports"][0], json!({"port": 53, "protocol": "UDP"}));
}

/// A value of a field's type that is not its default.
fn example_of(schema: &Value) -> Value {
    // A size is a number or text, and has no type.
    match schema["type"].as_str().unwrap_or("string") {
        "boolean" => json!(true),
        "integer" => json!(7),
        "string" => schema["enum"].get(0).cloned().unwrap_or(json!("0123")),
        "array" => json!([example_of(&schema["items"])]),
        "object" => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            let examples = fields.map(|(name, field)| (name.clone(), example_of(field)));
            merge(json!({"example": "no"}), Value::from_iter(examples))
        }
        other => panic!("teach this test to make a {other}"),
    }
}

#[test]
fn every_field_of_a_plugin_can_be_set() {
    let crd = documents(&stdout_of(Command::new(dist("oarlock")).arg("crd"))).remove(0);
    let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    let mut spec = example_of(&schema["properties"]["spec"]);
    spec.as_object_mut().unwrap().remove("example");
    let account = spec["serviceAccount"].as_object_mut().unwrap();
    account.remove("example");
    let annotations = json!({"oarlock.dev/reconcile": "1"});
    let others = json!({"enabled": true, "annotations": annotations});
    let values = json!({"plugins": {"configmap-publisher": merge(spec.clone(), others)}});

    let objects = render(values).expect("values.schema.json needs each field of the spec");
    let plugin = of_kind(&objects, "Plugin")[0];
    assert_eq!(plugin["spec"], spec);
    assert_eq!(plugin["metadata"]["annotations"], annotations);
}

#[test]
fn a_module_from_a_registry_replaces_the_images_and_needs_no_signature_in_the_values() {
    let oci = json!({"ref": "registry.example/pod-secret:2"});
    let plugin = json!({"enabled": true, "module": {"oci": oci}, "publicKeys": ["key"]});
    let values = json!({"requireSignatures": true, "plugins": {"pod-secret": plugin}});
    let objects = render(values).unwrap();
    let module = &of_kind(&objects, "Plugin")[0]["spec"]["module"];
    assert_eq!(module, &json!({"oci": oci, "publicKeys": ["key"]}));
}

#[test]
fn an_identity_and_a_bundle_meet_the_demand_for_signatures() {
    let signed = json!({
        "identities": [{"issuer": "https://issuer.example", "subject": "ci@example.com"}],
        "trustedRoot": {"configMap": "sigstore"},
        "bundle": "{\"mediaType\": \"a\"}",
    });
    let plugin = merge(json!({"enabled": true}), signed.clone());
    let values = json!({"requireSignatures": true, "plugins": {"pod-secret": plugin}});
    let objects = render(values).unwrap();
    let module = &of_kind(&objects, "Plugin")[0]["spec"]["module"];
    let source = json!({"file": "pod-secret.wasm", "sha256": "any"});
    assert_eq!(module, &merge(source, signed));
}

#[test]
fn variables_and_files_for_a_proxy_reach_the_container() {
    let values = json!({
        "extraEnv": [{"name": "SSL_CERT_FILE", "value": "/trust/ca.crt"}],
        "extraEnvFrom": [{"secretRef": {"name": "proxy"}}],
        "extraVolumes": [{"name": "trust", "configMap": {"name": "trust"}}],
        "extraVolumeMounts": [{"name": "trust", "mountPath": "/trust"}],
    });
    let objects = render(values.clone()).unwrap();
    let pod = pod_of(&objects);
    let container = &pod["containers"][0];
    assert_eq!(container["env"], values["extraEnv"]);
    assert_eq!(container["envFrom"], values["extraEnvFrom"]);
    assert_eq!(container["volumeMounts"][1], values["extraVolumeMounts"][0]);
    assert_eq!(pod["volumes"][1], values["extraVolumes"][0]);
}
