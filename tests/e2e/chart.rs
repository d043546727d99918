//! The Helm chart, against an API server without nodes. No pod runs here, and nothing fills the
//! aggregated role.

use crate::support::kind::{CRDS, DEPLOYMENTS, NAMESPACES, SERVICE_ACCOUNTS};
use crate::support::*;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/oarlock");
const PLUGINS: Kind = Kind::new("oarlock.dev/v1alpha1", "Plugin", "plugins");
const CLUSTER_ROLES: Kind = Kind::new(
    "rbac.authorization.k8s.io/v1",
    "ClusterRole",
    "clusterroles",
);
const USERS: Kind = Kind::new(
    "datasync.oarlock.dev/v1alpha1",
    "CouchDBUser",
    "couchdbusers",
);
const USERS_CRD: &str = "couchdbusers.datasync.oarlock.dev";

/// Runs Helm with no kubeconfig or settings but those given.
fn helm(arguments: &[&str], values: &Value, kubeconfig: Option<&Path>) -> Result<String, String> {
    let home = Folder::with(&[]);
    let mut command = Command::new("helm");
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", home.path());
    command
        .envs(kubeconfig.map(|path| ("KUBECONFIG", path)))
        .args(arguments);
    if !values.is_null() {
        command
            .arg("--values")
            .arg(home.write("values.json", values.to_string()));
    }
    let output = command
        .output()
        .expect("helm is missing: run the tests with `make test`");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() {
        Ok(text(output.stdout))
    } else {
        Err(text(output.stderr))
    }
}

fn render(values: Value) -> Result<Vec<Value>, String> {
    helm(&["template", "oarlock", CHART], &values, None).map(|text| documents(&text))
}

fn install(cluster: &Cluster, release: &str, values: Value) {
    let arguments = [
        "upgrade",
        "--install",
        release,
        CHART,
        "--namespace",
        release,
        "--create-namespace",
    ];
    helm(&arguments, &values, Some(cluster.kubeconfig())).unwrap();
}

fn uninstall(cluster: &Cluster, release: &str) {
    helm(
        &["uninstall", release, "--namespace", release],
        &Value::Null,
        Some(cluster.kubeconfig()),
    )
    .unwrap();
}

fn documents(text: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(text).unwrap()
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Vec<&'a Value> {
    objects
        .iter()
        .filter(|object| object["kind"] == kind)
        .collect()
}

/// The content of a folder's YAML files, by name.
fn manifests(folder: &Path) -> BTreeMap<String, String> {
    let names = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let read = |name: String| (name.clone(), fs::read_to_string(folder.join(name)).unwrap());
    names
        .filter(|name| name.ends_with(".yaml"))
        .map(read)
        .collect()
}

fn shipped() -> Vec<String> {
    let files = manifests(&dist("plugins"));
    files
        .keys()
        .filter_map(|file| file.strip_suffix(".rbac.yaml"))
        .map(str::to_owned)
        .collect()
}

fn switch_on(plugins: &[impl AsRef<str>]) -> Value {
    json!({
        "plugins": Value::from_iter(plugins.iter().map(|name| (name.as_ref(), json!({
            "enabled": true,
        })))),
    })
}

#[test]
fn the_charts_manifests_are_those_of_the_build() {
    let chart = Path::new(CHART);
    let advice = "is stale: run `scripts/dist chart`";
    let mut in_chart = manifests(&chart.join("shipped"));
    for subchart in fs::read_dir(chart.join("charts")).unwrap() {
        in_chart.extend(manifests(&subchart.unwrap().path().join("crds")));
    }
    assert!(
        in_chart == manifests(&dist("plugins")),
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
            .any(|role| name_of(role) == "oarlock-shipped-pod-secret")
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
        "klusterlets",
        "klusterlets/status",
        "namespaces",
        "nodes",
        "storageclasses",
    ];
    // Events about cluster-scoped objects go to `default`, which must merge with the served
    // namespace of that name.
    let served = ["default", "0123"];
    for plugin in shipped() {
        let everywhere = render(switch_on(&[&plugin])).unwrap();
        let confined =
            render(json!({"plugins": {&plugin: {"enabled": true, "namespaces": served}}})).unwrap();
        let mut expected = BTreeSet::new();
        for (_, resource, verb) in permissions(&everywhere) {
            if cluster_scoped.contains(&resource) {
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
        ["plugins.oarlock.dev"]
    );
    let objects = with_crds(switch_on(&shipped()));
    let crds = of_kind(&objects, CRDS.name);
    let built = manifests(&dist("plugins"))
        .into_iter()
        .filter(|(file, _)| file.ends_with(".crds.yaml"));
    assert_eq!(
        crds.len(),
        1 + built.flat_map(|(_, text)| documents(&text)).count()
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
    ] {
        assert_contains(&render(values).unwrap_err(), &[named]);
    }
}

#[test]
fn the_memory_limit_follows_guest_memory_unless_it_is_set() {
    for (values, limit) in [
        (json!({}), "7168Mi"),
        (json!({"guestMemory": "512Mi"}), "5632Mi"),
        (json!({"resources": {"limits": {"memory": "3Gi"}}}), "3Gi"),
    ] {
        let objects = render(values).unwrap();
        let container =
            &of_kind(&objects, "Deployment")[0]["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(container["resources"]["limits"]["memory"], limit);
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
        ["oarlock-host", "oarlock-plugins"]
    );
}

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
    let built = manifests(&dist("plugins"));
    for name in shipped() {
        let spec = plugins.get(&name).await.unwrap()["spec"].take();
        let document = documents(&built[&format!("{name}.yaml")]).pop().unwrap();
        // The API server adds defaults.
        assert_eq!(merge(spec.clone(), document["spec"].clone()), spec);
        for role in of_kind(
            &documents(&built[&format!("{name}.rbac.yaml")]),
            "ClusterRole",
        ) {
            let installed = roles.get(&format!("oarlock-shipped-{name}")).await.unwrap();
            assert_eq!(installed["rules"], role["rules"]);
            assert_eq!(
                installed["metadata"]["labels"]["oarlock.dev/aggregate-to"],
                "oarlock"
            );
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
            roles.get("oarlock-shipped-pod-secret").await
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
    let role = roles.get("edge-oarlock-shipped-pod-secret").await.unwrap();
    assert_eq!(
        role["metadata"]["labels"]["oarlock.dev/aggregate-to"],
        "edge-oarlock"
    );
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
            "--as=system:serviceaccount:oarlock:oarlock",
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
    eventually(async || {
        may_read_secrets("edge")
            .then_some(())
            .ok_or_else(|| "the Role is not in force".to_owned())
    })
    .await;
    assert!(!may_read_secrets("default"));
    stdout_of(cluster.kubectl().args(["delete", "-f"]).arg(&rendering));
    assert_kept().await;
}
