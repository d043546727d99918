//! Choosing and swapping renderers, and renderers that misbehave.
//!
//! A failed render is retried later than any wait here ends, so each recovery shows that a swap
//! causes a reconcile.

use super::*;
use crate::resources::installation::Installation;

/// It logs its input. With no fault, that is also its output.
fn faulty(name: &str, fault: &str) -> Value {
    plugin(
        name,
        dist("test-guests/faulty-renderer.wasm"),
        json!({"config": {"fault": fault}}),
    )
}

fn asking_for(renderer: &str) -> Value {
    merge(
        builtin(),
        json!({"metadata": {"annotations": {"oarlock.dev/renderer": renderer}}}),
    )
}

#[tokio::test]
async fn diff_of_a_module_calls_the_renderer_that_the_cluster_runs() {
    let fixture = Fixture::open(V1BETA1).await;
    fixture.member("a", builtin()).await;
    let installation = Installation::new().await;
    let name = &installation.name;
    let config = json!({"renderers": {"cloud-config": name}});
    let modules = &installation.modules;
    let mut diff = oarlock("diff");
    diff.arg(dist("plugins/etcdadm-bootstrap.wasm"));
    diff.arg("--config")
        .arg(modules.write("config.json", config.to_string()));
    diff.args(["--object", &format!("{}/a", fixture.namespace)]);
    diff.arg("--kubeconfig").arg(fixture.cluster.kubeconfig());
    let mut planned = || String::from_utf8(diff.output().unwrap().stdout).unwrap();
    assert_contains(&planned(), &["is not running"]);

    let renderer = std::fs::read(dist("plugins/cloud-config.wasm")).unwrap();
    modules.write("renderer.wasm", renderer);
    let _host = installation.host();
    installation
        .apply(&plugin(name, "renderer.wasm", json!({})))
        .await;
    let is_kept = |status: &Value| condition(status, "ModuleKept")["status"] == "True";
    installation.status(is_kept).await;
    let secret = format!("# create secrets {}/a", fixture.namespace);
    assert_contains(&planned(), &[&secret]);
}

#[tokio::test]
async fn a_swapped_renderer_serves_new_configs_and_leaves_ready_ones_alone() {
    let fixture = Fixture::open(V1BETA1).await;
    let host = Host::start_with_roles(
        &fixture.cluster,
        &[&fixture.controller(json!({"renderers": {"cloud-config": "own"}}))],
    )
    .await;
    fixture.member("a", builtin()).await;
    fixture
        .has_no_data("a", "RenderFailed", "the renderer own is not running")
        .await;
    host.swap(&merge(
        shipped("cloud-config", json!({})),
        json!({"metadata": {"name": "own"}}),
    ))
    .await;
    let first = fixture.data("a").await;
    assert_contains(&first, &["#cloud-config"]);

    host.swap(&faulty("own", "none")).await;
    fixture.initialize().await;
    fixture.member("b", builtin()).await;
    let input: Value = serde_json::from_str(&fixture.data("b").await).unwrap();
    assert_eq!([&input["role"], &input["hostname"]], ["join", "b-machine"]);
    assert_eq!(fixture.data("a").await, first);
    assert_eq!(
        host.log
            .count(&line("revision is running").plugin("etcdadm-bootstrap")),
        1
    );
}

#[tokio::test]
async fn the_annotation_picks_a_renderer_only_among_those_granted() {
    let fixture = Fixture::open(V1BETA1).await;
    let mut controller = fixture.controller(json!({"extraRenderers": ["ignition", "withheld"]}));
    let granted = controller["spec"]["grants"]["render"][0]["renderers"]
        .as_array_mut()
        .unwrap();
    granted.retain(|name| name != "withheld");
    let plugins = [
        &shipped("ignition", json!({})),
        &faulty("withheld", "none"),
        &faulty("unlisted", "none"),
    ];
    let _host =
        Host::start_with_roles(&fixture.cluster, &[&plugins[..], &[&controller]].concat()).await;

    fixture.member("a", asking_for("ignition")).await;
    let ignition: Value = serde_json::from_str(&fixture.data("a").await).unwrap();
    assert!(text(&ignition["ignition"]["version"]).starts_with("3."));
    assert_eq!(fixture.value("a", "format").await, "ignition");

    fixture.initialize().await;
    for (renderer, hint) in [
        ("unlisted", "extraRenderers"),
        ("withheld", "grants do not allow"),
    ] {
        fixture.member(renderer, asking_for(renderer)).await;
        fixture
            .has_no_data(renderer, "RendererNotGranted", hint)
            .await;
    }
}

#[tokio::test]
async fn a_misbehaving_renderer_gives_a_condition_no_secret_and_no_leak() {
    let fixture = Fixture::open(V1BETA1).await;
    let login = json!({"username": "mirror-user", "password": "mirror-password"});
    fixture
        .api(SECRETS)
        .create("registry-credentials", json!({"stringData": login}))
        .await;
    let host = Host::start_with_roles(&fixture.cluster, &[&fixture.controller(json!({}))]).await;
    host.folder.put(&plugin(
        "cloud-config",
        dist("test-guests/nosy-renderer.wasm"),
        json!({}),
    ));
    let refusal = host
        .log
        .wait_for(&line("cannot run the revision").plugin("cloud-config"))
        .await;
    assert_contains(
        text(&refusal["error"]),
        &[
            "oarlock:plugin/secrets",
            "a renderer may import no capability",
        ],
    );
    fixture
        .member(
            "a",
            merge(
                builtin(),
                json!({"spec": {"registryMirror": {"endpoint": "mirror.test"}}}),
            ),
        )
        .await;
    fixture
        .has_no_data(
            "a",
            "RenderFailed",
            "the renderer cloud-config is not running",
        )
        .await;

    for (fault, cause) in [
        ("trap", "trapped"),
        ("loop", "time limit"),
        ("quote", "gave InvalidInput at \"/ca\""),
    ] {
        host.swap(&faulty("cloud-config", fault)).await;
        fixture.has_no_data("a", "RenderFailed", cause).await;
    }

    // This shows that the renderer did see what must not leak.
    host.swap(&faulty("cloud-config", "none")).await;
    let input: Value = serde_json::from_str(&fixture.data("a").await).unwrap();
    assert_eq!(input["ca"]["key"], fixture.value(CA, "tls.key").await);
    assert_eq!(input["registryMirror"]["credentials"], login);
    fixture
        .assert_nothing_leaked(host, &["mirror-user", "mirror-password", "mirror.test"])
        .await;
}
