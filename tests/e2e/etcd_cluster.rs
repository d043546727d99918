//! What the etcd-cluster controller accepts and makes, where no pod runs. `node::etcd` has the rest.

use crate::support::kind::{BUDGETS, CLAIMS, PODS, SECRETS};
use crate::support::*;

const ETCD_CLUSTERS: Kind = Kind::new("etcd.database.coreos.com/v1beta2", "EtcdCluster", "etcdclusters");
const SERVICES: Kind = Kind::new("v1", "Service", "services");

struct Site {
    cluster: Cluster,
    namespace: String,
    clusters: Api,
    host: Host,
}

impl Site {
    async fn open() -> Self {
        Self::on(Cluster::shared().await, |_| {}).await
    }

    async fn on(cluster: Cluster, edit_crd: impl FnOnce(&mut Value)) -> Self {
        let read = |file| serde_saphyr::from_str::<Value>(&std::fs::read_to_string(dist(file)).unwrap()).unwrap();
        let mut crd = read("plugins/etcd-cluster.crds.yaml");
        edit_crd(&mut crd);
        cluster.install_crd(&crd).await;
        let namespace = cluster.namespace().await;
        let spec = json!({"namespaces": [namespace], "module": {"file": dist("plugins/etcd-cluster.wasm")}});
        let plugin = merge(read("plugins/etcd-cluster.yaml"), json!({"spec": spec}));
        let host = Host::start_with_roles(&cluster, &[&plugin]).await;
        Self { clusters: cluster.api(ETCD_CLUSTERS, &namespace), cluster, namespace, host }
    }

    fn api(&self, kind: Kind) -> Api {
        self.cluster.api(kind, &self.namespace)
    }

    async fn seed_of(&self, cluster: &str) -> Value {
        let is_named = |cluster: &Value| cluster["status"]["seed"].as_str().is_some_and(|seed| !seed.is_empty());
        let cluster = self.clusters.wait_for(cluster, is_named).await;
        self.api(PODS).wait_for(text(&cluster["status"]["seed"]), |_| true).await
    }

    async fn blocked(&self, cluster: &str) -> Value {
        let cluster = self.clusters.wait_for(cluster, |it| !condition(&it["status"], "Blocked").is_null()).await;
        condition(&cluster["status"], "Blocked").clone()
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
            self.api(SECRETS).create(name, json!({"stringData": data})).await;
        }
    }
}

#[tokio::test]
async fn a_faulty_spec_is_reported_before_anything_is_created_and_an_edit_mends_it() {
    let site = Site::open().await;
    let long = "a".repeat(53);
    let longer_than_a_label = "b".repeat(70);
    let faulty = [
        ("empty", json!({"size": 0}), "from 1 to 7"),
        ("large", json!({"size": 8}), "from 1 to 7"),
        (&long, json!({}), "up to 52"),
        (&longer_than_a_label, json!({}), "up to 52"),
        ("dotted.name", json!({}), "suit a Service"),
        ("1st", json!({}), "a letter first"),
        ("reserved", json!({"pod": {"labels": {"etcd_node": "x"}}}), "reserved"),
        ("spaced", json!({"pod": {"labels": {"team": "a b"}}}), "spec.pod.labels"),
        ("half", json!({"TLS": {"static": {"operatorSecret": "client"}}}), "both operatorSecret and"),
        ("both", json!({"TLS": {"generated": true, "static": {"member": {"peerSecret": "p"}}}}), "choose one"),
        ("absent", json!({"TLS": {"static": {"member": {"peerSecret": "nowhere"}}}}), "nowhere must exist"),
        ("local", json!({"restore": {"url": "file:///etc/passwd"}}), "http:// or https://"),
        ("latest", json!({"version": "latest"}), "three numbers"),
    ];
    for (name, spec, _) in &faulty {
        site.clusters.create(name, json!({"spec": merge(json!({"size": 3}), spec.clone())})).await;
    }
    for (name, _, cause) in &faulty {
        assert_contains(text(&site.blocked(name).await["message"]), &[cause]);
    }
    for kind in [PODS, SERVICES, CLAIMS, BUDGETS, SECRETS] {
        assert_eq!(names(&json!(site.api(kind).list().await)), [""; 0], "{}", kind.plural);
    }

    site.clusters.patch("empty", json!({"spec": {"size": 1}})).await;
    site.seed_of("empty").await;
    site.clusters.wait_for("empty", |it| condition(&it["status"], "Blocked").is_null()).await;
    site.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn a_service_of_the_same_name_is_left_alone_and_reported() {
    let site = Site::open().await;
    let theirs = site.api(SERVICES).create("taken-client", json!({"spec": {"ports": [{"port": 80}]}})).await;
    site.clusters.create("taken", json!({"spec": {"size": 1}})).await;
    assert_contains(text(&site.blocked("taken").await["message"]), &["services/taken-client"]);
    assert_eq!(site.api(SERVICES).get("taken-client").await, Some(theirs));
    assert_eq!(site.api(PODS).list().await.len(), 0);
}

#[tokio::test]
#[ignore = "needs OARLOCK_UPSTREAM"]
async fn the_upstream_examples_get_their_first_member() {
    let site = Site::open().await;
    site.create_tls_secrets(["etcd-peer-tls", "etcd-server-tls", "etcd-client-tls"]).await;
    let folder = std::env::var("OARLOCK_UPSTREAM").expect("set OARLOCK_UPSTREAM to the folder of upstream files");
    for file in ["etcd-cluster.yaml", "tls-cluster.yaml", "etcd-cluster-nodeport-service.json"] {
        let file = format!("{folder}/etcd-operator/example-{file}");
        stdout_of(site.cluster.kubectl().args(["apply", "--validate=strict", "-n", &site.namespace, "-f", &file]));
    }
    let with_tls = site.seed_of("example").await;
    assert_contains(&with_tls["spec"].to_string(), &["--listen-peer-urls=https:", "etcd-peer-tls", "etcd-server-tls"]);

    // It names 3.2.13, which has no learners.
    let plain = site.seed_of("example-etcd-cluster").await;
    assert_contains(text(&plain["spec"]["containers"][0]["image"]), &["quay.io/coreos/etcd:v3.4."]);
    assert_eq!(site.blocked("example-etcd-cluster").await["reason"], "VersionRefused");
    site.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn a_crd_without_a_status_subresource_is_named_as_the_cause() {
    let site = Site::on(Cluster::private().await, |crd| crd["spec"]["versions"][0]["subresources"] = json!({})).await;
    site.clusters.create("store", json!({"spec": {"size": 1}})).await;
    site.host.log.wait_for(&line("reconcile failed").containing("error", "apply etcd-cluster.crds.yaml")).await;
}
