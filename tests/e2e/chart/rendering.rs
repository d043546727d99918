//! What `helm template` makes of the chart.

use super::*;

#[test]
fn the_charts_manifests_are_those_of_the_build() {
    let chart = Path::new(CHART);
    let advice = "is stale: run `scripts/dist chart`";
    let mut in_chart = manifests(&chart.join("shipped"));
    for subchart in fs::read_dir(chart.join("charts")).unwrap() {
        in_chart.extend(manifests(&subchart.unwrap().path().join("crds")));
    }
    assert!(
        in_chart == built_for_chart(),
        "shipped/ or charts/ {advice}"
    );
    let crd = stdout_of(Command::new(dist("oarlock")).arg("crd"));
    assert!(
        manifests(&chart.join("crds")).into_values().eq([crd]),
        "crds/ {advice}"
    );

    let read = |name| documents(&fs::read_to_string(chart.join(name)).unwrap()).remove(0);
    let switches = Value::from_iter(
        shipped()
            .into_iter()
            .map(|name| (name, json!({"enabled": false}))),
    );
    assert_eq!(
        read("values.yaml")["plugins"],
        switches,
        "values.yaml needs one line for each shipped plugin"
    );
    assert_eq!(read("Chart.yaml")["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn no_role_has_a_wildcard() {
    let objects = render(switch_on(&shipped())).unwrap();
    let roles = [of_kind(&objects, "Role"), of_kind(&objects, "ClusterRole")].concat();
    assert!(
        roles
            .iter()
            .any(|role| name_of(role) == "oarlock-shipped-pod-secret-global")
    );
    for role in roles {
        assert!(!role["rules"].to_string().contains('*'), "{role}");
    }
}

/// Each verb on each resource that the roles for shipped plugins allow, with its namespace or with
/// none.
fn permissions(objects: &[Value]) -> BTreeSet<(Option<&str>, &str, &str)> {
    let mut permissions = BTreeSet::new();
    for role in objects
        .iter()
        .filter(|object| name_of(object).starts_with("oarlock-shipped-"))
    {
        let namespace = role["metadata"]["namespace"].as_str();
        for rule in role["rules"].as_array().into_iter().flatten() {
            let verbs = rule["verbs"].as_array().unwrap();
            permissions.extend(
                verbs
                    .iter()
                    .map(|verb| (namespace, text(&rule["resources"][0]), text(verb))),
            );
        }
    }
    permissions
}

#[test]
fn the_roles_follow_the_namespaces() {
    let cluster_scoped = [
        "customresourcedefinitions",
        "klusterlets",
        "klusterlets/status",
        "mutatingwebhookconfigurations",
        "namespaces",
        "nodes",
        "storageclasses",
        "validatingwebhookconfigurations",
    ];
    // Events about cluster-scoped objects go to `default`, which must merge with the served
    // namespace of that name.
    let served = ["default", "0123"];
    for plugin in shipped() {
        let everywhere = render(switch_on(&[&plugin])).unwrap();
        let confined =
            render(json!({"plugins": {&plugin: {"enabled": true, "namespaces": served}}})).unwrap();
        let mut expected = BTreeSet::new();
        for (namespace, resource, verb) in permissions(&everywhere) {
            if namespace.is_some() {
                expected.insert((namespace, resource, verb));
            } else if cluster_scoped.contains(&resource) {
                expected.insert((None, resource, verb));
            } else {
                expected.extend(served.map(|namespace| (Some(namespace), resource, verb)));
            }
        }
        assert_eq!(
            permissions(&confined),
            expected,
            "{plugin}: is each kind's scope in its scopes.yaml?"
        );

        let places = |kind| {
            Vec::from_iter(
                of_kind(&confined, kind)
                    .into_iter()
                    .map(|object| &object["metadata"]),
            )
        };
        assert_eq!(places("Role"), places("RoleBinding"));
    }
}

#[test]
fn crds_are_rendered_only_on_request_and_then_marked_against_pruning() {
    assert!(of_kind(&render(switch_on(&shipped())).unwrap(), CRDS.name).is_empty());

    let with_crds = |values| {
        documents(
            &helm(
                &["template", "oarlock", CHART, "--include-crds"],
                &values,
                None,
            )
            .unwrap(),
        )
    };
    assert_eq!(
        names(&json!(of_kind(&with_crds(json!({})), CRDS.name))),
        OWN_CRDS
    );
    let objects = with_crds(switch_on(&shipped()));
    let crds = of_kind(&objects, CRDS.name);
    let built = built_for_chart()
        .into_iter()
        .filter(|(file, _)| file.ends_with(".crds.yaml"));
    assert_eq!(
        crds.len(),
        OWN_CRDS.len() + built.flat_map(|(_, text)| documents(&text)).count()
    );
    let marks = json!({
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
        "helm.sh/resource-policy": "keep",
        "kustomize.toolkit.fluxcd.io/prune": "disabled",
    });
    for crd in crds {
        assert_eq!(crd["metadata"]["annotations"], marks, "{}", name_of(crd));
    }
}

#[test]
fn faulty_values_are_refused_by_name() {
    for (values, named) in [
        (json!({"replicaCount": 3}), "replicaCount"),
        (json!({"image": {"name": "a"}}), "name"),
        (json!({"guestMemory": "2 GB"}), "guestMemory"),
        (
            json!({"plugins": {"pod-secret": {"enable": true}}}),
            "enable",
        ),
        (
            json!({"plugins": {"pod-secrets": {"enabled": true}}}),
            "plugins.pod-secrets is not a shipped plugin",
        ),
        (
            merge(
                switch_on(&["pod-secret"]),
                json!({"requireSignatures": true}),
            ),
            "plugins.pod-secret.publicKeys",
        ),
        (
            json!({"plugins": {"pod-secret": {"serviceAccount": "mine"}}}),
            "serviceAccount",
        ),
        (
            json!({"tenants": {"enabled": false, "webhooks": true}}),
            "tenants.enabled is false",
        ),
        (json!({"fullnameOverride": "My Host"}), "fullnameOverride"),
        (json!({"webhooks": {"secret": "shop/tls"}}), "secret"),
        (
            json!({"nameOverride": "a".repeat(60)}),
            "set fullnameOverride",
        ),
        (
            json!({"serviceAccount": {"create": false}}),
            "set serviceAccount.name",
        ),
        (
            json!({"alerts": {"enabled": true}}),
            "metrics.serviceMonitor",
        ),
        (
            json!({"alerts": {"enabled": true, "selector": {"app.kubernetes.io/name": "a"}}}),
            "no Prometheus label",
        ),
        (
            json!({"alerts": {"enabled": true, "selector": {"job": "a"}, "without": ["Down"]}}),
            "none of OarlockDown,",
        ),
    ] {
        assert_contains(&render(values).unwrap_err(), &[named]);
    }
}

#[test]
fn the_memory_limit_follows_guest_memory_unless_it_is_set() {
    for (values, limit) in [
        (json!({}), "10240Mi"),
        (json!({"guestMemory": "512Mi"}), "8704Mi"),
        (json!({"resources": {"limits": {"memory": "3Gi"}}}), "3Gi"),
    ] {
        let objects = render(values).unwrap();
        let container =
            &of_kind(&objects, "Deployment")[0]["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(container["resources"]["limits"]["memory"], limit);
    }
}

#[test]
fn etcd_cluster_is_told_the_release_s_image_unless_its_config_says_otherwise() {
    for (config, image) in [
        (json!({"clusterWide": true}), "example.com/oarlock:7"),
        (json!({"agentImage": ""}), ""),
    ] {
        let objects = render(json!({
            "image": {"repository": "example.com/oarlock", "tag": "7"},
            "plugins": {"etcd-cluster": {"enabled": true, "config": config}},
        }));
        let expected = merge(config, json!({"agentImage": image}));
        assert_eq!(
            of_kind(&objects.unwrap(), "Plugin")[0]["spec"]["config"],
            expected
        );
    }
}

#[test]
fn an_override_replaces_its_field_and_reaches_a_renderer_that_a_controller_brings() {
    let grants = json!({"render": [{"renderers": ["cloud-config"]}]});
    let controller = json!({"enabled": true, "grants": grants, "roles": false});
    let plugins =
        json!({"etcdadm-bootstrap": controller, "cloud-config": {"config": {"gzip": true}}});
    let objects = render(json!({"plugins": plugins})).unwrap();
    let plugins = of_kind(&objects, "Plugin");
    assert_eq!(
        names(&json!(plugins)),
        ["bottlerocket", "cloud-config", "etcdadm-bootstrap"]
    );
    assert_eq!(plugins[1]["spec"]["config"], json!({"gzip": true}));
    assert_eq!(plugins[2]["spec"]["grants"], grants);
    assert_eq!(
        names(&json!(of_kind(&objects, "ClusterRole"))),
        [
            "oarlock-plugins",
            "oarlock-host",
            "oarlock-tenants-edit",
            "oarlock-tenants-view"
        ]
    );
}
