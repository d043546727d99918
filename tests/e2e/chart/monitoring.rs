//! The dashboard and the alerts, in a real Prometheus that scrapes running hosts.

use super::alerts::rules_in;
use super::*;
use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::Probe;
use crate::support::prometheus::Prometheus;
use std::time::Duration;

const ETCD_CLUSTERS: Kind = Kind::new(
    "etcd.database.coreos.com/v1beta2",
    "EtcdCluster",
    "etcdclusters",
);

fn config_map(release: &str, settings: Value) -> Value {
    let values = json!({"dashboard": merge(json!({"enabled": true}), settings)});
    let objects = documents(&helm(&["template", release, CHART], &values, None).unwrap());
    of_kind(&objects, "ConfigMap")[0].clone()
}

fn dashboard_of(release: &str) -> Value {
    let file = &config_map(release, json!({}))["data"][format!("{release}.json")];
    serde_json::from_str(text(file)).unwrap()
}

/// Every `expr`, however deep.
fn queries(part: &Value) -> Vec<&str> {
    match part {
        Value::Object(fields) if fields.contains_key("expr") => vec![text(&fields["expr"])],
        Value::Object(fields) => fields.values().flat_map(queries).collect(),
        Value::Array(items) => items.iter().flat_map(queries).collect(),
        _ => Vec::new(),
    }
}

/// Fills in the variables as Grafana does, with one job chosen and "All" for the others.
fn filled(query: &str, job: &str) -> String {
    query
        .replace("$__rate_interval", "1m")
        .replace("$job", job)
        .replace("$namespace", ".*")
        .replace("$controller", ".*")
}

/// Each `NAME{MATCHERS}` in an expression.
fn selectors(expression: &str) -> Vec<&str> {
    let mut selectors = Vec::new();
    for piece in expression.split_inclusive('}') {
        if let Some((before, _)) = piece.split_once('{') {
            let before_name = before.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
            selectors.push(&piece[before_name.len()..]);
        }
    }
    selectors
}

/// A leader with a plugin that cannot run, one that keeps reconciling, an EtcdCluster and
/// an EtcdBackup.
async fn start_host(cluster: &Cluster) -> Host {
    let namespace = cluster.namespace().await;
    for crd in read_documents(&dist("plugins/etcd-cluster.crds.yaml")) {
        cluster.install_crd(&crd).await;
    }
    let backups = cluster.api(kind::ETCD_BACKUPS, &namespace);
    let backup = json!({
        "etcdEndpoints": ["db-client:2379"],
        "storageType": "PersistentVolumeClaim",
        "persistentVolumeClaim": {"claimName": "backups", "path": "db"},
    });
    backups.create("pending", json!({"spec": backup})).await;
    let paused = json!({"spec": {"size": 3, "paused": true}});
    let clusters = cluster.api(ETCD_CLUSTERS, &namespace);
    clusters.create("db", paused).await;
    let script = json!([{"requeue": 200}]).to_string();
    let restless = json!({"metadata": {"annotations": {"script": script}}});
    let accounts = cluster.api(SERVICE_ACCOUNTS, &namespace);
    accounts.create("restless", restless).await;

    let config = json!({"agentImage": "oarlock"});
    let etcd = printed_plugin(&dist("plugins/etcd-cluster.wasm"), config);
    let etcd = merge(etcd, json!({"spec": {"namespaces": [namespace]}}));
    let probe = Probe::new("probe", &namespace);
    let broken = plugin("broken", "absent.wasm", json!({}));
    let flags = [
        "--leader-elect",
        "--leader-elect-lease-duration=1h",
        "--metrics-bind-address=127.0.0.1:0",
        "--namespace",
        &namespace,
    ];
    let folder = Folder::with(&[&etcd, &probe, &broken]);
    Host::spawn_with(cluster.kubeconfig(), folder, flags)
}

/// A host with a hook on the ConfigMaps of one namespace. The leader cannot be that too, since its
/// Plugins are files.
async fn start_webhook_host(cluster: &Cluster, namespace: &str) -> Host {
    let hook = json!({
        "name": "check",
        "resources": [{"apiVersion": "v1", "plural": "configmaps"}],
        "operations": ["create", "update"],
    });
    let doorman = printed_plugin(&dist("test-guests/doorman.wasm"), json!({"hooks": [hook]}));
    let confined = json!({"metadata": {"name": namespace}, "spec": {"namespaces": [namespace]}});
    let own_namespace = cluster.namespace().await;
    let flags = [
        "--webhook-bind-address=127.0.0.1:0",
        "--metrics-bind-address=127.0.0.1:0",
        "--namespace",
        &own_namespace,
    ];
    let folder = Folder::with(&[&merge(doorman, confined)]);
    Host::spawn_with(cluster.kubeconfig(), folder, flags)
}

/// A latency is a number only while requests come.
async fn keep_writing(maps: Api) {
    let mut pace = tokio::time::interval(Duration::from_millis(200));
    for round in 0_u64.. {
        pace.tick().await;
        maps.apply("busy", data("round", &round.to_string())).await;
    }
}

/// The job `oarlock` has the labels that a ServiceMonitor gives. The job `operator` stands for a
/// controller-runtime operator: it is the same hosts without the metrics that only Oarlock has.
async fn start_prometheus(hosts: &[Host]) -> Prometheus {
    let mut addresses = Vec::new();
    for host in hosts {
        let serving = host.log.wait_for(&line("serving metrics")).await;
        addresses.push(serving["address"].clone());
    }
    let targets = json!([{"targets": addresses, "labels": {"namespace": "oarlock"}}]);
    let drop_ours = json!({"source_labels": ["__name__"], "regex": "oarlock_.*", "action": "drop"});
    let jobs = json!([
        {"job_name": "oarlock", "static_configs": targets},
        {"job_name": "operator", "static_configs": targets, "metric_relabel_configs": [drop_ours]},
    ]);
    Prometheus::start(jobs, Path::new(ALERTS)).await
}

async fn check_dashboard(prometheus: &Prometheus) {
    let dashboard = dashboard_of("oarlock");
    let queries = queries(&dashboard["panels"]);
    assert!(queries.len() > 30);
    for query in &queries {
        prometheus.wait_for(&filled(query, "oarlock")).await;
    }
    let of_operator = r#"rate(controller_runtime_reconcile_total{job="operator"}[1m]) > 0"#;
    prometheus.wait_for(of_operator).await;
    for query in &queries {
        let samples = prometheus.query(&filled(query, "operator"));
        assert!(samples.is_empty(), "{query} shows another program");
    }

    let variables = dashboard["templating"]["list"].as_array().unwrap();
    // The first chooses the data source.
    for variable in &variables[1..] {
        let query = filled(text(&variable["query"]), "oarlock");
        let arguments = query.strip_prefix("label_values(").unwrap();
        let (selector, label) = arguments.trim_end_matches(')').rsplit_once(", ").unwrap();
        let samples = prometheus.wait_for(selector).await;
        assert!(samples[0]["metric"][label].is_string(), "{query}");
    }
}

async fn check_alerts(prometheus: &Prometheus) {
    for rule in rules_in(&read_yaml(Path::new(ALERTS))) {
        let expression = text(&rule["expr"]);
        let selectors = selectors(expression);
        assert!(!selectors.is_empty(), "{expression}");
        for selector in selectors {
            assert_contains(selector, &[r#"job="oarlock""#]);
            prometheus.wait_for(selector).await;
        }
        // It fails if real series match in a way that the rule does not expect.
        prometheus.query(expression);
    }
    eventually(async || {
        let alerts = prometheus.query("sum by (alertname, controller) (ALERTS)");
        let pending = Value::from_iter(alerts.iter().map(|alert| alert["metric"].clone()));
        let wanted = json!([{"alertname": "OarlockPluginDown", "controller": "broken"}]);
        ensure(pending == wanted, format!("the alerts are {pending}"))
    })
    .await;
}

#[tokio::test]
async fn every_query_finds_a_running_hosts_data_and_none_of_another_operators() {
    let cluster = Cluster::shared().await;
    let guarded = cluster.namespace().await;
    let hosts = [
        start_host(&cluster).await,
        start_webhook_host(&cluster, &guarded).await,
    ];
    let prometheus = start_prometheus(&hosts).await;
    tokio::select! {
        () = check_dashboard(&prometheus) => {}
        () = keep_writing(cluster.api(CONFIG_MAPS, &guarded)) => unreachable!("it has no end"),
    }
    check_alerts(&prometheus).await;
}

#[test]
fn grafanas_sidecar_finds_the_dashboard_and_two_installations_do_not_collide() {
    let usual = config_map("oarlock", json!({}));
    assert_eq!(usual["metadata"]["labels"]["grafana_dashboard"], "1");
    let settings = json!({"namespace": "grafana", "labels": {"board": "true"}});
    let moved = &config_map("oarlock", settings)["metadata"];
    assert_eq!(moved["namespace"], "grafana");
    assert_eq!(moved["labels"]["board"], "true");

    let first = dashboard_of("oarlock");
    let second = dashboard_of("oarlock-edge");
    assert_ne!(first["uid"], second["uid"]);
    assert_ne!(first["title"], second["title"]);
    assert_eq!(first["panels"], second["panels"]);
}
