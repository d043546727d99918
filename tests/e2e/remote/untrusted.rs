//! Kubeconfigs that reach too far, and servers that answer what no API server would.

use super::*;
use crate::capabilities::steps::{Keep, from_bytes, join};
use crate::support::https::{HttpsServer, Request, Response, respond};
use crate::support::kind::CONFIG_MAPS;
use crate::support::pki::Ca;
use crate::support::probe::{Calls, DENIED, OK};

const TOKEN: &str = "the-edge-s-token";
const UNAVAILABLE: &str = "Unavailable";

fn kubeconfig(server: &HttpsServer, ca: &Ca, cluster: Value, user: Value) -> Value {
    let usual = json!({
        "server": format!("https://{}", server.address),
        "certificate-authority-data": BASE64_STANDARD.encode(ca.certificate()),
    });
    json!({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": merge(usual, cluster)}],
        "users": [{"name": "a", "user": merge(json!({"token": TOKEN}), user)}],
    })
}

/// What it says depends on the name that is asked for.
fn answer(request: &Request, elsewhere: &str) -> Response {
    let padded = |bytes| json!({"padding": "x".repeat(bytes)}).to_string();
    let kinds = |api_version: &str, singular: String| {
        let kind = json!({
            "name": "configmaps",
            "singularName": singular,
            "kind": "ConfigMap",
            "namespaced": true,
            "verbs": [],
        });
        json!({"groupVersion": api_version, "resources": [kind]}).to_string()
    };
    match request.uri().path().rsplit('/').next().unwrap() {
        "v1" => respond(200, kinds("v1", String::new())),
        "huge-discovery" => respond(200, padded(2 << 20)),
        "endless.test" => {
            let version = |n| json!({"groupVersion": format!("endless.test/x{n}"), "version": ""});
            let versions = Value::from_iter((0..1000).map(version));
            respond(200, json!({"name": "", "versions": versions}).to_string())
        }
        version if version.starts_with('x') => respond(200, kinds("", "x".repeat(900_000))),
        "moved" => {
            let mut response = respond(307, "");
            let location = elsewhere.parse().unwrap();
            response.headers_mut().insert("location", location);
            response
        }
        "huge" => respond(200, padded(9 << 20)),
        "many" => respond(200, json!({"a": vec![0; 300_000]}).to_string()),
        "scalar" => respond(200, "7"),
        "echo" => {
            let message = format!("{:?}", request.headers()["authorization"].to_str());
            let mut response = respond(400, json!({"message": message}).to_string());
            let warning = format!("299 - \"{TOKEN} is weak\"").parse().unwrap();
            response.headers_mut().insert("warning", warning);
            response
        }
        _ => respond(200, "{}"),
    }
}

#[tokio::test]
async fn neither_a_kubeconfig_nor_its_server_is_trusted() {
    let ca = Ca::new("edge");
    let leaf = ca.issue(&["127.0.0.1"]);
    let ungranted = HttpsServer::start(&leaf, |_| respond(200, "{}")).await;
    let elsewhere = format!("https://{}", ungranted.address);
    let location = elsewhere.clone();
    let server = HttpsServer::start(&leaf, move |request| answer(request, &location)).await;
    let entry = |kubeconfigs: &str, unverified: bool| {
        json!({
            "servers": [format!("https://127.0.0.1:{}", server.address.port())],
            "kubeconfigs": [kubeconfigs],
            "unverifiedTls": unverified,
            "kube": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get"]}],
        })
    };
    let entries = json!([entry("*/kubeconfigs", false), entry("*/lax", true)]);
    let rig = Rig::start(|probe| reaching(probe, entries)).await;

    let marker = rig.host.folder.path().join("was-run");
    let exec = json!({"token": "", "exec": {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "touch",
        "args": [marker],
    }});
    let token_file = rig.host.folder.write("token", "from-a-file");
    let with_cluster = |cluster| kubeconfig(&server, &ca, cluster, json!({})).to_string();
    let with_user = |user| kubeconfig(&server, &ca, json!({}), user).to_string();
    let good = with_user(json!({}));
    let lax = json!({"certificate-authority-data": "", "insecure-skip-tls-verify": true});
    let lax = with_cluster(lax);
    let kubeconfigs = json!({
        "good": good,
        "anonymous": with_user(json!({"token": ""})),
        "exec": with_user(exec),
        "file": with_user(json!({"tokenFile": token_file})),
        "proxy": with_cluster(json!({"proxy-url": elsewhere})),
        "ungranted": with_cluster(json!({"server": elsewhere})),
        "misnamed": with_cluster(json!({"tls-server-name": "hidden-name.test"})),
        "lax": lax,
        "empty": "",
    });
    let secrets = rig.api(SECRETS);
    let kubeconfigs = json!({"stringData": kubeconfigs});
    secrets.create("kubeconfigs", kubeconfigs).await;
    store(&secrets, "lax", "lax", lax).await;
    store(&secrets, "other", "good", good).await;

    let get = |kubeconfig, name| through(kubeconfig, rig.calls(CONFIG_MAPS).get(name));
    for (secret, key, reason, words) in [
        ("kubeconfigs", "exec", "Invalid", "`exec`"),
        ("kubeconfigs", "file", "Invalid", "`tokenFile`"),
        ("kubeconfigs", "proxy", "Invalid", "`proxy-url`"),
        ("kubeconfigs", "empty", "Invalid", "no current-context"),
        (
            "kubeconfigs",
            "ungranted",
            DENIED,
            "the server that it names",
        ),
        ("kubeconfigs", "lax", DENIED, r#""unverifiedTls":true"#),
        ("other", "good", DENIED, "/other"),
    ] {
        let table = [(read(secret, key), OK), (get(key, "a"), reason)];
        let [_, refusal] = rig.expect(table).await;
        assert_contains(text(&refusal["message"]), &[words]);
    }
    rig.expect([
        (read("kubeconfigs", "good"), OK),
        (join(&["{good}", "\n"]).keep("joined"), OK),
        (get("joined", "a"), DENIED),
        (from_bytes("{}").keep("own"), OK),
        (get("own", "a"), DENIED),
    ])
    .await;
    assert_eq!(server.connections(), 0);
    assert!(!marker.exists());

    let kind = Kind::new("a.test/huge-discovery", "A", "as");
    let discover = json!({"kube": {"function": "discover", "options": {"group": "endless.test"}}});
    let [_, _, moved, echo, .., misnamed] = rig
        .expect([
            (read("kubeconfigs", "good"), OK),
            (get("good", "a"), OK),
            (get("good", "moved"), UNAVAILABLE),
            (get("good", "echo"), "Invalid"),
            (get("good", "huge"), "TooLarge"),
            (get("good", "many"), "TooLarge"),
            (get("good", "scalar"), UNAVAILABLE),
            (through("good", Calls::new(kind, None).get("a")), "TooLarge"),
            (through("good", discover), "TooLarge"),
            (read("lax", "lax"), OK),
            (get("lax", "a"), OK),
            (read("kubeconfigs", "anonymous"), OK),
            (get("anonymous", "anonymously"), OK),
            (read("kubeconfigs", "misnamed"), OK),
            (get("misnamed", "a"), UNAVAILABLE),
        ])
        .await;
    let cluster = format!("in the cluster of {}/kubeconfigs:good", rig.namespace);
    assert_contains(text(&moved["message"]), &[&cluster, "redirect"]);
    assert_contains(text(&echo["message"]), &["Bearer ***"]);
    assert_contains(text(&misnamed["message"]), &["for another name"]);
    let warning = rig.host.log.wait_for(&line("the API server warns")).await;
    assert_eq!(warning["warning"], "*** is weak");

    let requests = server.requests();
    let login = |request: &Request| request.headers().get("authorization").cloned();
    assert_eq!(login(&requests[0]).unwrap(), format!("Bearer {TOKEN}"));
    let last = requests.last().unwrap();
    assert!(last.uri().path().ends_with("/anonymously") && login(last).is_none());
    assert_eq!(ungranted.connections(), 0);
    assert_never_seen(&rig, &[TOKEN, &elsewhere, "hidden-name"]);

    // A plugin keeps its connection and what it has discovered, and another gets neither.
    let discoveries = || {
        let requests = server.requests();
        let paths = requests.iter().map(|request| request.uri().path());
        paths.filter(|path| *path == "/api/v1").count()
    };
    let twice = [
        read("kubeconfigs", "good"),
        get("good", "a"),
        get("good", "b"),
    ];
    let other = rig.cluster.namespace().await;
    let secrets = rig.cluster.api(SECRETS, &other);
    store(&secrets, "kubeconfigs", "good", with_user(json!({}))).await;
    let neighbour = reaching(
        Probe::new("neighbour", &other),
        json!([entry("*/*", false)]),
    );
    rig.host
        .swap(&neighbour.config(json!({"onReconcile": twice})))
        .await;
    let before = [server.connections(), discoveries()];
    let primaries = rig.cluster.api(kind::SERVICE_ACCOUNTS, &other);
    primaries.create("web", json!({})).await;
    let finished = line("reconcile finished").plugin("neighbour");
    rig.host.log.wait_for(&finished).await;
    assert!(server.connections() > before[0]);
    assert_eq!(discoveries(), before[1] + 1);
}
