//! What the etcd-cluster controller accepts and makes, where no pod runs. `node::etcd` has the
//! rest.

mod backups;

use crate::support::kind::{BUDGETS, CLAIMS, PODS, SECRETS};
use crate::support::*;

const ETCD_CLUSTERS: Kind = Kind::new(
    "etcd.database.coreos.com/v1beta2",
    "EtcdCluster",
    "etcdclusters",
);
const SERVICES: Kind = Kind::new("v1", "Service", "services");
const CLASSES: Kind = Kind::new("storage.k8s.io/v1", "StorageClass", "storageclasses");

struct Fixture {
    cluster: Cluster,
    namespace: String,
    clusters: Api,
    host: Host,
}

impl Fixture {
    async fn open() -> Self {
        let fixture = Self::on(Cluster::shared().await, |_| {}, |_| {}).await;
        fixture.add_default_class().await;
        fixture
    }

    async fn on(
        cluster: Cluster,
        edit_crd: impl FnOnce(&mut Value),
        edit_rule: impl Fn(&mut Value),
    ) -> Self {
        let mut crds = read_documents(&dist("plugins/etcd-cluster.crds.yaml"));
        edit_crd(&mut crds[0]);
        for crd in &crds {
            cluster.install_crd(crd).await;
        }
        let namespace = cluster.namespace().await;
        let spec = json!({
            "namespaces": [namespace],
            "module": {"file": dist("plugins/etcd-cluster.wasm")},
        });
        let mut plugin = merge(
            read_yaml(&dist("plugins/etcd-cluster.yaml")),
            json!({"spec": spec}),
        );
        let rules = plugin["spec"]["grants"]["kube"].as_array_mut().unwrap();
        for rule in rules.iter_mut() {
            edit_rule(rule);
        }
        rules.retain(|rule| !rule.is_null());
        let flags = ["--metrics-bind-address=127.0.0.1:0".into()];
        let host = Host::start_with_roles_and_flags(&cluster, &[&plugin], &flags).await;
        Self {
            clusters: cluster.api(ETCD_CLUSTERS, &namespace),
            cluster,
            namespace,
            host,
        }
    }

    /// Nothing provisions it.
    async fn add_default_class(&self) {
        let metadata =
            json!({"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
        let class = json!({"metadata": metadata, "provisioner": "example.com/disk"});
        self.cluster.global(CLASSES).apply("standard", class).await;
    }

    fn api(&self, kind: Kind) -> Api {
        self.cluster.api(kind, &self.namespace)
    }

    async fn seed_of(&self, cluster: &str) -> Value {
        let is_named = |cluster: &Value| {
            cluster["status"]["seed"]
                .as_str()
                .is_some_and(|seed| !seed.is_empty())
        };
        let cluster = self.clusters.wait_for(cluster, is_named).await;
        self.api(PODS)
            .wait_for(text(&cluster["status"]["seed"]), |_| true)
            .await
    }

    async fn blocked(&self, cluster: &str) -> Value {
        let cluster = self
            .clusters
            .wait_for(cluster, |object| {
                !condition(&object["status"], "Blocked").is_null()
            })
            .await;
        condition(&cluster["status"], "Blocked").clone()
    }

    async fn wait_for_reason(&self, cluster: &str, words: &str) -> String {
        let says = |object: &Value| {
            object["status"]["reason"]
                .as_str()
                .is_some_and(|reason| reason.contains(words))
        };
        text(&self.clusters.wait_for(cluster, says).await["status"]["reason"]).to_owned()
    }

    async fn create_tls_secrets(&self, [peer, server, client]: [&str; 3]) {
        let ca = pki::Ca::new("etcd");
        let leaf = ca.issue(&["localhost"]);
        for (name, stem) in [(peer, "peer"), (server, "server"), (client, "etcd-client")] {
            let data = json!({
                format!("{stem}.crt"): leaf.certificate,
                format!("{stem}.key"): leaf.key,
                format!("{stem}-ca.crt"): ca.certificate(),
            });
            self.api(SECRETS)
                .create(name, json!({"stringData": data}))
                .await;
        }
    }
}

#[tokio::test]
async fn a_faulty_spec_is_reported_before_anything_is_created_and_an_edit_mends_it() {
    let fixture = Fixture::open().await;
    let long = "a".repeat(53);
    let longer_than_a_label = "b".repeat(70);
    let faulty = [
        ("empty", json!({"size": 0}), "from 1 to 7"),
        ("large", json!({"size": 8}), "from 1 to 7"),
        (&long, json!({}), "up to 52"),
        (&longer_than_a_label, json!({}), "up to 52"),
        ("dotted.name", json!({}), "suit a Service"),
        ("1st", json!({}), "a letter first"),
        (
            "reserved",
            json!({"pod": {"labels": {"etcd_node": "x"}}}),
            "reserved",
        ),
        (
            "spaced",
            json!({"pod": {"labels": {"team": "a b"}}}),
            "spec.pod.labels",
        ),
        (
            "half",
            json!({"TLS": {"static": {"operatorSecret": "client"}}}),
            "both operatorSecret and",
        ),
        (
            "both",
            json!({"TLS": {"generated": true, "static": {"member": {"peerSecret": "p"}}}}),
            "choose one",
        ),
        (
            "absent",
            json!({"TLS": {"static": {"member": {"peerSecret": "nowhere"}}}}),
            "nowhere must exist",
        ),
        (
            "local",
            json!({"restore": {"url": "file:///etc/passwd"}}),
            "http:// or https://",
        ),
        ("latest", json!({"version": "latest"}), "three numbers"),
    ];
    for (name, spec, _) in &faulty {
        fixture
            .clusters
            .create(
                name,
                json!({"spec": merge(json!({"size": 3}), spec.clone())}),
            )
            .await;
    }
    for (name, _, cause) in &faulty {
        assert_contains(text(&fixture.blocked(name).await["message"]), &[cause]);
    }
    for kind in [PODS, SERVICES, CLAIMS, BUDGETS, SECRETS] {
        assert_eq!(
            names(&json!(fixture.api(kind).list().await)),
            [""; 0],
            "{}",
            kind.plural
        );
    }

    fixture
        .clusters
        .patch("empty", json!({"spec": {"size": 1}}))
        .await;
    fixture.seed_of("empty").await;
    fixture
        .clusters
        .wait_for("empty", |object| {
            condition(&object["status"], "Blocked").is_null()
        })
        .await;
    fixture.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn a_service_of_the_same_name_is_left_alone_and_reported() {
    let fixture = Fixture::open().await;
    let theirs = fixture
        .api(SERVICES)
        .create("taken-client", json!({"spec": {"ports": [{"port": 80}]}}))
        .await;
    fixture
        .clusters
        .create("taken", json!({"spec": {"size": 1}}))
        .await;
    assert_contains(
        text(&fixture.blocked("taken").await["message"]),
        &["services/taken-client"],
    );
    assert_eq!(
        fixture.api(SERVICES).get("taken-client").await,
        Some(theirs)
    );
    assert_eq!(fixture.api(PODS).list().await.len(), 0);
}

#[tokio::test]
#[ignore = "needs OARLOCK_UPSTREAM"]
async fn the_upstream_examples_get_their_first_member() {
    let fixture = Fixture::open().await;
    fixture
        .create_tls_secrets(["etcd-peer-tls", "etcd-server-tls", "etcd-client-tls"])
        .await;
    let folder = upstream_path("etcd-operator");
    for file in [
        "etcd-cluster.yaml",
        "tls-cluster.yaml",
        "etcd-cluster-nodeport-service.json",
    ] {
        let file = format!("{}/example-{file}", folder.display());
        stdout_of(fixture.cluster.kubectl().args([
            "apply",
            "--validate=strict",
            "-n",
            &fixture.namespace,
            "-f",
            &file,
        ]));
    }
    let with_tls = fixture.seed_of("example").await;
    assert_contains(
        &with_tls["spec"].to_string(),
        &[
            "--listen-peer-urls=https:",
            "etcd-peer-tls",
            "etcd-server-tls",
        ],
    );

    // It names 3.2.13, which has no learners.
    let plain = fixture.seed_of("example-etcd-cluster").await;
    assert_contains(
        text(&plain["spec"]["containers"][0]["image"]),
        &["quay.io/coreos/etcd:v3.4."],
    );
    assert_eq!(
        fixture.blocked("example-etcd-cluster").await["reason"],
        "VersionRefused"
    );
    fixture.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn a_crd_without_a_status_subresource_is_named_as_the_cause() {
    let drop_subresources =
        |crd: &mut Value| crd["spec"]["versions"][0]["subresources"] = json!({});
    let fixture = Fixture::on(Cluster::private().await, drop_subresources, |_| {}).await;
    fixture
        .clusters
        .create("store", json!({"spec": {"size": 1}}))
        .await;
    fixture
        .host
        .log
        .wait_for(&line("reconcile failed").containing("error", "apply etcd-cluster.crds.yaml"))
        .await;
}

fn has_owner(object: &Value) -> bool {
    object["metadata"]["ownerReferences"][0].is_object()
}

#[tokio::test]
async fn a_cluster_waits_for_a_default_storage_class_and_goes_on_by_itself() {
    let fixture = Fixture::on(Cluster::private().await, |_| {}, |_| {}).await;
    fixture
        .cluster
        .global(CLASSES)
        .create("other", json!({"provisioner": "example.com/disk"}))
        .await;
    fixture
        .clusters
        .create("store", json!({"spec": {"size": 3}}))
        .await;
    let blocked = fixture.blocked("store").await;
    assert_eq!(blocked["reason"], "NoStorageClass");
    assert_contains(
        text(&blocked["message"]),
        &["storageClassName", "spec.pod.ephemeral"],
    );
    assert_eq!(
        fixture.api(PODS).list().await.len() + fixture.api(CLAIMS).list().await.len(),
        0
    );

    fixture.add_default_class().await;
    let seed = fixture.seed_of("store").await;
    assert!(!has_owner(
        &fixture.api(CLAIMS).get(name_of(&seed)).await.unwrap()
    ));
    fixture.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn grants_for_only_owned_claims_and_no_classes_run_a_cluster_and_say_what_is_at_risk() {
    let narrow = |rule: &mut Value| match (text(&rule["resources"][0]), text(&rule["verbs"][0])) {
        ("storageclasses", _) | ("persistentvolumeclaims", "patch") => *rule = Value::Null,
        ("persistentvolumeclaims" | "secrets", "create") => rule["owned"] = true.into(),
        _ => {}
    };
    let fixture = Fixture::on(Cluster::private().await, |_| {}, narrow).await;
    fixture
        .clusters
        .create(
            "store",
            json!({"spec": {"size": 3, "TLS": {"generated": true}}}),
        )
        .await;
    fixture.seed_of("store").await;
    let reason = fixture
        .wait_for_reason("store", "no default StorageClass")
        .await;
    assert_contains(
        &reason,
        &[
            "would be deleted with the cluster",
            "patch on persistentvolumeclaims",
        ],
    );
}

#[tokio::test]
async fn the_deletion_policy_gives_and_takes_the_owner_of_claims_and_the_ca() {
    let fixture = Fixture::open().await;
    let spec = json!({
        "size": 1,
        "TLS": {"generated": true},
        "service": {"name": "kv"},
        "deletionPolicy": "Delete",
    });
    fixture
        .clusters
        .create("store", json!({"spec": spec}))
        .await;
    let seed = fixture.seed_of("store").await;
    for (policy, is_owned) in [
        (json!("Delete"), true),
        (Value::Null, false),
        (json!("Delete"), true),
    ] {
        fixture
            .clusters
            .patch("store", json!({"spec": {"deletionPolicy": policy}}))
            .await;
        fixture
            .api(CLAIMS)
            .wait_for(name_of(&seed), |claim| has_owner(claim) == is_owned)
            .await;
        fixture
            .api(SECRETS)
            .wait_for("store-etcd-ca", |ca| has_owner(ca) == is_owned)
            .await;
    }
    fixture.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn unknown_fields_are_kept_and_named_at_any_depth() {
    let fixture = Fixture::open().await;
    let pod = json!({
        "hostNetwork": true,
        "resources": {"request": {"cpu": "1"}, "limits": {"cpu": 1}},
        "tolerations": [
            {"operator": "Exists", "value": ""},
            {"key": "a", "operator": "Exists", "seconds": 5},
        ],
        "etcdEnv": [{"name": "A", "value": ""}],
        "persistentVolumeClaimSpec": {"storageClass": "fast"},
    });
    let spec =
        json!({"size": 1, "selfHosted": {}, "service": {"selector": {"a": "b"}}, "pod": pod});
    fixture
        .clusters
        .create("store", json!({"spec": spec}))
        .await;
    let paths = "no effect: spec.pod.hostNetwork, spec.pod.persistentVolumeClaimSpec.storageClass, \
                 spec.pod.resources.request, spec.pod.tolerations[1].seconds, \
                 spec.selfHosted, spec.service.selector.";
    fixture.wait_for_reason("store", paths).await;

    // Its TLS is fixed once it has run, but an unknown field there can still be removed.
    let tls = json!({"static": {"member": {"caSecret": "ca"}}});
    fixture
        .clusters
        .create("secure", json!({"spec": {"size": 1, "TLS": tls}}))
        .await;
    fixture
        .wait_for_reason("secure", "spec.TLS.static.member.caSecret")
        .await;
    fixture
        .clusters
        .patch("secure/status", json!({"status": {"phase": "Running"}}))
        .await;
    fixture
        .clusters
        .patch("secure", json!({"spec": {"TLS": null}}))
        .await;
    for tls in [
        json!({"generated": true}),
        json!({"static": {"member": {"peerSecret": "peer"}}}),
    ] {
        let patch = format!("-p={}", json!({"spec": {"TLS": tls}}));
        let arguments = [
            "patch",
            "etcd",
            "secure",
            "-n",
            &fixture.namespace,
            "--type=merge",
            &patch,
        ];
        let refusal = fixture
            .cluster
            .kubectl()
            .args(arguments)
            .output()
            .unwrap()
            .stderr;
        assert_contains(
            &String::from_utf8_lossy(&refusal),
            &["spec.TLS cannot change"],
        );
    }
}

#[tokio::test]
async fn hundreds_of_clusters_each_have_their_gauges_until_they_are_deleted() {
    const CLUSTERS: usize = 300;
    let fixture = Fixture::open().await;
    // Paused, so that they make no pods.
    let paused = json!({"spec": {"size": 5, "paused": true}});
    for number in 0..CLUSTERS {
        let name = format!("db-{number}");
        fixture.clusters.create(&name, paused.clone()).await;
    }
    let scrape_with = async |clusters: usize| {
        eventually(async || {
            let (_, body) = fixture.host.get("metrics", "/metrics").await;
            let lines = body.lines();
            let own = lines.filter(|line| line.starts_with("oarlock_plugin_etcd_cluster_"));
            let count = own.count();
            ensure(count == 10 * clusters, format!("there are {count} series"))?;
            Ok(body)
        })
        .await
    };
    let namespace = &fixture.namespace;
    let labels = format!(
        r#"controller="etcd-cluster",object_controller="clusters",object_name="db-7",object_namespace="{namespace}""#
    );
    assert_contains(
        &scrape_with(CLUSTERS).await,
        &[
            &format!("oarlock_plugin_etcd_cluster_members_wanted{{{labels}}} 5"),
            &format!("oarlock_plugin_etcd_cluster_available{{{labels}}} 0"),
            r#"oarlock_metrics_dropped_total{controller="etcd-cluster"} 0"#,
        ],
    );

    fixture.clusters.delete("db-7").await;
    assert!(!scrape_with(CLUSTERS - 1).await.contains(&labels));
}
