//! What an API server makes of the chart.

use super::*;

const CLUSTER_BINDINGS: Kind = Kind::new(
    "rbac.authorization.k8s.io/v1",
    "ClusterRoleBinding",
    "clusterrolebindings",
);

#[tokio::test]
async fn the_pod_passes_restricted_pod_security() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    cluster
        .global(NAMESPACES)
        .patch(&namespace, json!({"metadata": {"labels": labels}}))
        .await;
    let admit = |spec: &Value| {
        let pod = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "oarlock"},
            "spec": spec,
        });
        let folder = Folder::with(&[&pod]);
        let mut kubectl = Command::new("kubectl");
        kubectl.arg("--kubeconfig").arg(cluster.kubeconfig()).args([
            "create",
            "--dry-run=server",
            "-n",
            &namespace,
        ]);
        let output = kubectl.arg("-f").arg(folder.path()).output().unwrap();
        (
            output.status.success(),
            String::from_utf8(output.stderr).unwrap(),
        )
    };
    let objects = render(json!({})).unwrap();
    let spec = &of_kind(&objects, "Deployment")[0]["spec"]["template"]["spec"];

    // Admission reads the namespace from a cache.
    let unconfined = merge(spec.clone(), json!({"securityContext": null}));
    eventually(async || match admit(&unconfined) {
        (false, error) if error.contains("violates PodSecurity") => Ok(()),
        other => Err(format!("{other:?}")),
    })
    .await;
    assert_eq!(admit(spec), (true, String::new()));
}

#[tokio::test]
async fn an_upgrade_does_not_pass_over_the_pin_of_an_undo() {
    let cluster = Cluster::private().await;
    let name = "cloud-config";
    let values = json!({"plugins": {name: {"enabled": true}}});
    install(&cluster, "oarlock", values.clone());
    let plugins = cluster.global(PLUGINS);
    let pin = json!({"spec": {"module": {"sha256": "a".repeat(64)}}});
    plugins.patch(name, pin).await;

    let refusal = install_chart(&cluster, "oarlock", CHART, values.clone()).unwrap_err();
    assert_contains(&refusal, &["conflict", ".spec.module.sha256"]);
    let forced = [
        "upgrade",
        "oarlock",
        CHART,
        "-n",
        "oarlock",
        "--force-conflicts",
    ];
    helm(&forced, &values, Some(cluster.kubeconfig())).unwrap();
    let plugin = plugins.get(name).await.unwrap();
    assert_eq!(plugin["spec"]["module"]["sha256"], "any");
}

#[tokio::test]
async fn every_switch_installs_what_was_built_and_text_stays_text() {
    let cluster = Cluster::private().await;
    install(&cluster, "oarlock", switch_on(&shipped()));
    let plugins = cluster.global(PLUGINS);
    let roles = cluster.global(CLUSTER_ROLES);
    assert!(cluster.global(CRDS).get(USERS_CRD).await.is_some());
    let aggregate = roles.get("oarlock-plugins").await.unwrap();
    let wanted = json!({"oarlock.dev/aggregate-to": "oarlock"});
    assert_eq!(
        aggregate["aggregationRule"]["clusterRoleSelectors"],
        json!([{"matchLabels": wanted}])
    );
    let built = built_for_chart();
    for name in shipped() {
        let spec = plugins.get(&name).await.unwrap()["spec"].take();
        let document = documents(&built[&format!("{name}.yaml")]).pop().unwrap();
        // The API server adds defaults.
        assert_eq!(merge(spec.clone(), document["spec"].clone()), spec);
        let printed = built.get(&format!("{name}.rbac-account.yaml"));
        let printed = documents(printed.map_or("", String::as_str));
        if let Some(role) = of_kind(&printed, "ClusterRole").first()
            && name_of(role).ends_with(":account")
        {
            let name = format!("oarlock-shipped-{name}-global");
            assert_eq!(roles.get(&name).await.unwrap()["rules"], role["rules"]);
            let binding = cluster.global(CLUSTER_BINDINGS).get(&name).await.unwrap();
            assert_eq!(binding["roleRef"]["name"], name);
        }
    }

    let awkward = "no\n---\nkind: Secret # {{ .Release.Name }} <no value> \"é\" 'b' \\ *c: [";
    let config = json!({
        "data": {"text": awkward, "on": "no", "mode": "0123"},
        "size": 1048576,
        "never": null,
    });
    let values = json!({
        "plugins": {"configmap-publisher": {"enabled": true, "config": config}},
        "podAnnotations": {"note": awkward},
        "podLabels": {"tier": "true"},
        "image": {"tag": "1.10"},
        "selector": awkward,
        "extraArgs": [awkward],
    });
    install(&cluster, "oarlock", values);
    assert_eq!(
        plugins.get("configmap-publisher").await.unwrap()["spec"]["config"],
        config
    );
    let pod = cluster
        .api(DEPLOYMENTS, "oarlock")
        .get("oarlock")
        .await
        .unwrap()["spec"]["template"]
        .take();
    assert_eq!(pod["metadata"]["annotations"]["note"], awkward);
    assert_eq!(pod["metadata"]["labels"]["tier"], "true");
    let container = &pod["spec"]["containers"][0];
    assert_eq!(container["image"], "localhost/oarlock:1.10");
    assert!(
        container["args"]
            .as_array()
            .unwrap()
            .ends_with(&[json!(format!("--selector={awkward}")), json!(awkward)])
    );
}

#[tokio::test]
async fn users_data_outlives_switches_and_releases_and_a_plugin_moves_between_two() {
    let cluster = Cluster::private().await;
    let plugins = cluster.global(PLUGINS);
    let roles = cluster.global(CLUSTER_ROLES);
    let crds = cluster.global(CRDS);
    let users = cluster.api(USERS, "default");
    install(&cluster, "oarlock", json!({}));
    assert_eq!(crds.get(USERS_CRD).await, None);
    install(&cluster, "oarlock", switch_on(&["pod-secret"]));
    plugins
        .create("mine", plugin("mine", "mine.wasm", json!({})))
        .await;
    crds.wait_for(USERS_CRD, |crd| {
        crd["status"]["conditions"]
            .to_string()
            .contains("InitialNamesAccepted")
    })
    .await;
    let user =
        json!({"name": "a", "roles": ["reader"], "secret": {"name": "a", "namespace": "default"}});
    users
        .create(
            "a",
            json!({"spec": {"type": "UserCredentials", "serverRef": {"name": "a"}, "user": user}}),
        )
        .await;
    let assert_kept = async || {
        for name in [USERS_CRD, "plugins.oarlock.dev"] {
            assert!(crds.get(name).await.unwrap()["metadata"]["deletionTimestamp"].is_null());
        }
        assert!(users.get("a").await.is_some() && plugins.get("mine").await.is_some());
    };

    install(&cluster, "oarlock", json!({"selector": "!shard"}));
    assert_eq!(
        (
            plugins.get("pod-secret").await,
            roles.get("oarlock-shipped-pod-secret-global").await
        ),
        (None, None)
    );
    assert_kept().await;

    // The release that brought the CRD with a switch also upgrades it.
    install(&cluster, "oarlock", switch_on(&["pod-secret"]));
    let manifest = helm(
        &["get", "manifest", "oarlock", "-n", "oarlock"],
        &Value::Null,
        Some(cluster.kubeconfig()),
    );
    assert_eq!(
        names(&json!(of_kind(&documents(&manifest.unwrap()), CRDS.name))),
        [USERS_CRD]
    );
    install(&cluster, "oarlock", json!({"selector": "!shard"}));

    install(
        &cluster,
        "edge",
        merge(
            switch_on(&["pod-secret"]),
            json!({"selector": "shard = edge, tier!=test"}),
        ),
    );
    let labels = plugins.get("pod-secret").await.unwrap()["metadata"]["labels"].take();
    assert_eq!(
        (&labels["shard"], &labels["tier"]),
        (&json!("edge"), &Value::Null)
    );
    let bindings = cluster.global(CLUSTER_BINDINGS);
    let binding = bindings.get("edge-oarlock-shipped-pod-secret-host-global");
    let binding = binding.await;
    assert_eq!(binding.unwrap()["subjects"][0]["name"], "edge-oarlock");
    assert!(
        cluster
            .api(SERVICE_ACCOUNTS, "edge")
            .get("edge-oarlock")
            .await
            .is_some()
    );
    uninstall(&cluster, "edge");
    assert_eq!(
        (
            plugins.get("pod-secret").await,
            roles.get("edge-oarlock-plugins").await
        ),
        (None, None)
    );
    assert_kept().await;

    uninstall(&cluster, "oarlock");
    assert_eq!(
        cluster.api(DEPLOYMENTS, "oarlock").get("oarlock").await,
        None
    );
    assert_kept().await;

    let confined = json!({"plugins": {"pod-secret": {"enabled": true, "namespaces": ["edge"]}}});
    let rendering = helm(
        &["template", "oarlock", CHART, "--namespace", "oarlock"],
        &confined,
        None,
    )
    .unwrap();
    let folder = Folder::with(&[]);
    let rendering = folder.write("rendering.yaml", rendering);
    stdout_of(cluster.kubectl().args(["apply", "-f"]).arg(&rendering));
    let may_read_secrets = |namespace| {
        let question = [
            "auth",
            "can-i",
            "get",
            "secrets",
            "--as=system:serviceaccount:oarlock:oarlock-shipped-pod-secret",
            "-n",
            namespace,
        ];
        cluster
            .kubectl()
            .args(question)
            .output()
            .unwrap()
            .status
            .success()
    };
    eventually(async || ensure(may_read_secrets("edge"), "the Role is not in force")).await;
    assert!(!may_read_secrets("default"));
    stdout_of(cluster.kubectl().args(["delete", "-f"]).arg(&rendering));
    assert_kept().await;
}

#[tokio::test]
async fn the_lease_has_a_flow_of_its_own_at_the_api_server() {
    const FLOW_SCHEMAS: Kind = Kind::new(
        "flowcontrol.apiserver.k8s.io/v1",
        "FlowSchema",
        "flowschemas",
    );
    let cluster = Cluster::private().await;
    install(&cluster, "oarlock", Value::Null);
    let schema = cluster
        .global(FLOW_SCHEMAS)
        .get("oarlock-lease")
        .await
        .unwrap();
    let token = stdout_of(
        cluster
            .kubectl()
            .args(["create", "token", "oarlock", "-n", "oarlock"]),
    );
    let client = cluster.anonymous_client().await;
    let is_in_flow = async |path: &str| {
        let request =
            http::Request::get(path).header("authorization", format!("Bearer {}", token.trim()));
        let response = client
            .send(request.body(Vec::new().into()).unwrap())
            .await
            .unwrap();
        response.headers()["x-kubernetes-pf-flowschema-uid"] == text(&schema["metadata"]["uid"])
    };
    let lease = "/apis/coordination.k8s.io/v1/namespaces/oarlock/leases/oarlock";
    eventually(async || ensure(is_in_flow(lease).await, "the Lease is in another flow")).await;
    assert!(!is_in_flow("/api/v1/namespaces/oarlock/configmaps").await);
}
