//! Every call, against a second control plane.

use super::*;
use crate::capabilities::steps::{Keep, fill, join, reveal, yaml_field};
use crate::resources::installation::{Installation, progress};
use crate::support::kind::{CONFIG_MAPS, NAMESPACES, PODS, SERVICE_ACCOUNTS};
use crate::support::probe::{Calls, DENIED, OK, WithOptions};
use std::process::Command;

const TOKEN_REVIEWS: Kind = Kind::new("authentication.k8s.io/v1", "TokenReview", "tokenreviews");
const FINALIZER: &str = "example.com/hold";

/// The second control plane.
struct Edge {
    cluster: Cluster,
    kubeconfig: Value,
}

impl Edge {
    /// Makes a namespace there, and stores the kubeconfig in its namesake here.
    async fn connect(&self, here: &Cluster, namespace: &str) {
        let namespaces = self.cluster.global(NAMESPACES);
        namespaces.create(namespace, json!({})).await;
        let secrets = here.api(SECRETS, namespace);
        store(&secrets, "edge-kubeconfig", "edge", &self.kubeconfig).await;
    }

    fn server(&self) -> &str {
        text(&self.kubeconfig["clusters"][0]["cluster"]["server"])
    }

    fn token(&self) -> &str {
        text(&self.kubeconfig["users"][0]["user"]["token"])
    }
}

fn entries() -> Value {
    let verbs = [
        "get", "list", "create", "patch", "update", "delete", "finalize",
    ];
    let config_maps = merge(CONFIG_MAPS.rule(&verbs), json!({"finalizers": [FINALIZER]}));
    let actions = ["pods/eviction", "serviceaccounts/token"];
    json!([{
        "servers": ["https://127.0.0.1:*", "https://127.0.0.1:*/k8s"],
        "kubeconfigs": ["{namespace}/*-kubeconfig"],
        "assembled": true,
        "secrets": ["{namespace}/shared"],
        "kube": [
            config_maps,
            SECRETS.rule(&["get", "create"]),
            merge(SECRETS.rule(&["get"]), json!({"names": ["open"], "reveal": true})),
            {"apiGroups": [""], "resources": actions, "verbs": ["create"]},
            TOKEN_REVIEWS.rule(&["create"]),
        ],
    }])
}

fn there(step: Value) -> Value {
    through("edge", step)
}

fn read_kubeconfig() -> Value {
    read("edge-kubeconfig", "edge")
}

fn read_there(secret: &str, key: &str) -> Value {
    let options = json!({"cluster": cluster_of("edge")});
    json!({"outside": {"readWith": ["$/namespace", secret, key, options]}})
}

fn calls(kind: Kind) -> Calls {
    Calls::new(kind, Some("$/namespace"))
}

/// They share a control plane, which takes seconds to start.
#[tokio::test]
async fn a_plugin_works_in_a_second_control_plane() {
    let cluster = Cluster::private().await;
    let kubeconfig = flattened_kubeconfig(&cluster);
    let edge = Edge {
        cluster,
        kubeconfig,
    };
    let watching = |probe: Probe| reaching(probe.watch(CONFIG_MAPS, json!({})), entries());
    let rig = Rig::start(watching).await;
    edge.connect(&rig.cluster, &rig.namespace).await;

    each_call_goes_there_under_the_rules_for_there(&rig, &edge).await;
    hidden_values_keep_their_custody(&rig, &edge).await;
    assert_never_seen(&rig, &[edge.token(), edge.server()]);
    diff_and_replay_change_nothing_there(&edge).await;
    deletes_there_count_towards_a_hold(&edge).await;
}

async fn each_call_goes_there_under_the_rules_for_there(rig: &Rig, edge: &Edge) {
    let api = |kind| edge.cluster.api(kind, &rig.namespace);
    api(PODS).create("pod", json!({"spec": pod_spec()})).await;
    api(CONFIG_MAPS).create("old", json!({})).await;
    api(CONFIG_MAPS).create("both", data("in", "edge")).await;
    let at_home = rig.api(CONFIG_MAPS);
    at_home.create("both", data("in", "home")).await;
    at_home.create("home", json!({})).await;

    let maps = calls(CONFIG_MAPS);
    let mut hold = maps.add_finalizer("applied", FINALIZER);
    hold["kube"]["body"]["cluster"] = cluster_of("edge");
    let dry_run = maps.create("tried", json!({}));
    let dry_run = dry_run.options(json!({"dryRun": true}));
    let discover = json!({"kube": {"function": "discover", "options": {"group": ""}}});
    let [_, updated, here, list, served, denial, ..] = rig
        .expect([
            (read_kubeconfig(), OK),
            (there(maps.update("both", data("in", "update"))), OK),
            (maps.get("both"), OK),
            (there(maps.list()), OK),
            (there(discover), OK),
            (there(calls(PODS).get("pod")), DENIED),
            (there(maps.get("home")), "NotFound"),
            (maps.create("new", json!({})), DENIED),
            (there(maps.create("new", data("a", "1"))), OK),
            (there(maps.patch("new", data("a", "2"))), OK),
            (there(maps.apply("applied", json!({}))), OK),
            (hold, OK),
            (there(dry_run), OK),
            (there(maps.delete("old")), OK),
            (there(calls(PODS).evict("pod")), OK),
        ])
        .await;
    assert_eq!(updated["ok"]["data"]["in"], "update");
    assert_eq!(here["ok"]["data"]["in"], "home");
    assert_eq!(names(&list["ok"]), ["both", "old"]);
    let kinds = served["ok"]["kinds"].as_array().unwrap();
    let plurals = Vec::from_iter(kinds.iter().map(|kind| text(&kind["plural"])));
    assert_eq!(
        plurals,
        ["configmaps", "pods", "secrets", "serviceaccounts"]
    );
    assert_contains(text(&denial["message"]), &["clusters[].kube", "pods"]);

    let stored = json!(api(CONFIG_MAPS).list().await);
    assert_eq!(names(&stored), ["applied", "both", "new"]);
    assert_eq!(stored[0]["metadata"]["finalizers"], json!([FINALIZER]));
    assert_eq!(stored[2]["data"]["a"], "2");
    assert_eq!(api(PODS).get("pod").await, None);
    assert_eq!(names(&json!(at_home.list().await)), ["both", "home"]);
}

async fn hidden_values_keep_their_custody(rig: &Rig, edge: &Edge) {
    let here = rig.api(SECRETS);
    let over_there = edge.cluster.api(SECRETS, &rig.namespace);
    store(&here, "shared", "shared", "may-travel").await;
    store(&here, "private", "private", "stays-at-home").await;
    store(&over_there, "shared", "key", "from-the-edge").await;
    store(&over_there, "open", "key", "shown").await;
    let accounts = edge.cluster.api(SERVICE_ACCOUNTS, &rig.namespace);
    accounts.create("robot", json!({})).await;

    let secrets = calls(SECRETS);
    let storing = |name, handle| {
        let create = secrets.create(name, json!({}));
        create.options(fill(&[("key", handle)]))
    };
    let reviewing = |handle: &str| {
        let review = Calls::new(TOKEN_REVIEWS, None).create("", json!({"spec": {}}));
        let fill = json!([{"pointer": "/spec/token", "handle": kept(handle)}]);
        there(review.options(json!({"fill": fill})))
    };
    // The script is in the log, so it has neither the server nor a token.
    let with_path = |token: &str, path: &str| {
        let start = "current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n\
                     clusters: [{name: a, cluster: {server: '";
        let ca = "', certificate-authority-data: ";
        let user = "}}]\nusers: [{name: a, user: {token: ";
        let token = format!("{{{token}}}");
        join(&[start, "{server}", path, ca, "{ca}", user, &token, "}}]"]).keep("assembled")
    };
    let around = |token: &str| with_path(token, "");
    let cluster = &edge.kubeconfig["clusters"][0]["cluster"];
    let address = json!({"server": edge.server(), "ca": cluster["certificate-authority-data"]});
    let address = json!({"stringData": address});
    here.patch("shared", address).await;
    let as_assembled = through("assembled", calls(CONFIG_MAPS).list());

    let [_, _, _, _, hidden, _, shown, _, review, .., as_robot] = rig
        .expect([
            (read_kubeconfig(), OK),
            (read("shared", "shared"), OK),
            (read("private", "private"), OK),
            (read_there("shared", "key").keep("theirs"), OK),
            (there(secrets.get("shared")), OK),
            (read_there("open", "key").keep("open"), OK),
            (reveal("open"), OK),
            (
                there(calls(SERVICE_ACCOUNTS).request_token("robot")).keep("robot"),
                OK,
            ),
            (reviewing("robot/handle"), OK),
            (reviewing("private"), DENIED),
            (reveal("theirs"), DENIED),
            (reveal("robot/handle"), DENIED),
            (there(storing("sent", "shared")), OK),
            (there(storing("back", "theirs")), OK),
            (there(storing("leak", "private")), DENIED),
            (there(storing("leak", "edge")), DENIED),
            (there(storing("open", "shared")), DENIED),
            (storing("fetched", "theirs"), OK),
            // It would be sent wherever that kubeconfig says.
            (storing("new-kubeconfig", "private"), DENIED),
            // It has the name of the Secret here that may travel, and is another.
            (storing("new-kubeconfig", "theirs"), DENIED),
            (read("shared", "server"), OK),
            (read("shared", "ca"), OK),
            (yaml_field("edge", "/users/0/user/token").keep("admin"), OK),
            (around("admin"), OK),
            (as_assembled.clone(), DENIED),
            (with_path("robot/handle", "/k8s"), OK),
            (as_assembled.clone(), DENIED),
            (around("robot/handle"), OK),
            (as_assembled, "Forbidden"),
        ])
        .await;
    assert_eq!(hidden["ok"]["hiddenKeys"], json!(["key"]));
    assert_eq!(shown["ok"], "shown");
    let robot = format!("system:serviceaccount:{}:robot", rig.namespace);
    assert_eq!(review["ok"]["status"]["user"]["username"], robot);
    assert_contains(text(&as_robot["message"]), &["assembled", &robot]);

    let stored = over_there.list().await;
    assert_eq!(names(&json!(stored)), ["back", "open", "sent", "shared"]);
    assert_eq!(decoded(&stored[2], "key"), "may-travel");
    let fetched = here.get("fetched").await.unwrap();
    assert_eq!(decoded(&fetched, "key"), "from-the-edge");
    for value in ["may-travel", "stays-at-home", "from-the-edge"] {
        assert_never_seen(rig, &[value, &BASE64_STANDARD.encode(value)]);
    }
}

async fn diff_and_replay_change_nothing_there(edge: &Edge) {
    let here = Cluster::shared().await;
    let namespace = here.namespace().await;
    edge.connect(&here, &namespace).await;
    let primaries = here.api(SERVICE_ACCOUNTS, &namespace);
    primaries.create("web", json!({})).await;
    let maps_there = edge.cluster.api(CONFIG_MAPS, &namespace);
    maps_there.create("old", json!({})).await;
    let maps = calls(CONFIG_MAPS);
    let steps = [
        read_kubeconfig(),
        maps.create("same", data("in", "home")),
        there(maps.create("same", data("in", "edge"))),
        there(maps.delete("old")),
    ];
    // A plugin that may reveal a Secret is not recorded.
    let mut entries = entries();
    let rules = entries[0]["kube"].as_array_mut().unwrap();
    rules.retain(|rule| rule["reveal"].is_null());
    let probe = reaching(Probe::new("probe", &namespace), entries)
        .allow(CONFIG_MAPS.rule(&["create"]))
        .config(json!({"onReconcile": steps}));
    let folder = Folder::with(&[&probe]);

    let mut diff = oarlock("diff");
    diff.arg("-f").arg(folder.path());
    let output = diff.arg("--kubeconfig").arg(here.kubeconfig()).output();
    let printed = String::from_utf8(output.unwrap().stdout).unwrap();
    let printed = printed.replace(&namespace, "NS");
    assert_eq!(
        Vec::from_iter(printed.lines().filter(|line| line.starts_with('#'))),
        [
            "# create configmaps NS/same",
            "# delete configmaps NS/old in the cluster of NS/edge-kubeconfig:edge",
            "# create configmaps NS/same in the cluster of NS/edge-kubeconfig:edge",
        ]
    );
    assert_eq!(names(&json!(maps_there.list().await)), ["old"]);

    let mut rbac = Command::new(dist("oarlock"));
    let roles = stdout_of(rbac.arg("rbac").arg("-f").arg(folder.path()));
    assert!(roles.contains("configmaps") && !roles.contains("tokenreviews"));
    let mut inspect = oarlock("inspect");
    inspect.arg(dist("test-guests/probe.wasm"));
    let config = folder.path().join("probe.json");
    assert_contains(
        &stdout_of(inspect.arg("--config").arg(config)),
        &[
            "reaches other clusters",
            "assembles kubeconfigs",
            "evicts pods",
        ],
    );

    let recordings = Folder::with(&[]);
    let flags = [
        "--record-all",
        "--record",
        recordings.path().to_str().unwrap(),
    ];
    let host = Host::spawn_with(here.kubeconfig(), folder, flags);
    let recorded = host.log.wait_for(&line("reconcile recorded")).await;
    drop(host);
    maps_there.delete("same").await;
    let path = text(&recorded["path"]);
    stdout_of(oarlock("replay").arg(path).env("KUBECONFIG", "/nowhere"));
    assert_eq!(maps_there.list().await, [Value::Null; 0]);
}

async fn deletes_there_count_towards_a_hold(edge: &Edge) {
    let fixture = Installation::new().await;
    edge.connect(&fixture.cluster, &fixture.name).await;
    let _host = fixture.host();
    let maps_there = edge.cluster.api(CONFIG_MAPS, &fixture.name);
    for name in ["a", "b", "c"] {
        fixture.primaries.create(name, json!({})).await;
        maps_there.create(name, json!({})).await;
    }
    let version = |version| reaching(fixture.probe(version), entries());
    fixture.establish(&version("1")).await;

    let steps = [
        read_kubeconfig(),
        there(calls(CONFIG_MAPS).delete("$/name")),
    ];
    let deleting = version("2")
        .config(json!({"onReconcile": steps}))
        .spec(json!({"rollout": {"holdAfterDeletes": 1}}));
    fixture.apply(&deleting).await;
    let status = fixture
        .status(|status| progress(status) == ["Stalled"])
        .await;
    let deleted = text(&status["trial"]["deleted"][0]["object"]);
    assert_contains(deleted, &["configmaps", "in the cluster of"]);
    assert_eq!(maps_there.list().await.len(), 2);
}
