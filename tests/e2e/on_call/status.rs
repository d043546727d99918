//! `oarlock status`.

use super::*;
use crate::resources::installation::{PLUGINS, upgrade};
use rustix::process::Signal;

fn show(fixture: &Installation, flags: &[&str]) -> String {
    let mut status = command(&["status", &fixture.name], fixture.cluster.kubeconfig());
    stdout_of(status.args(flags))
}

/// The JSON, once the text has all these parts.
async fn shows(fixture: &Installation, parts: &[&str]) -> Value {
    eventually(async || {
        let shown = show(fixture, &[]);
        ensure(parts.iter().all(|part| shown.contains(part)), shown)
    })
    .await;
    serde_json::from_str(&show(fixture, &["-o", "json"])).unwrap()
}

#[tokio::test]
async fn it_gives_a_cause_once_with_its_fix_and_follows_a_rollout() {
    let fixture = Installation::new().await;
    let name = &fixture.name;
    fixture
        .apply(&fixture.probe("1").config(json!({"misspelt": true})))
        .await;
    shows(&fixture, &["NoHost", "no host has seen it"]).await;

    let host = fixture.host();
    let fix = format!("Fix: correct spec.config: `kubectl edit plugin/{name}`");
    let report = shows(
        &fixture,
        &["a host is alive", "Ready=False", "Stalled=True", &fix],
    )
    .await;
    assert_eq!(report["plugins"][0]["health"], "unhealthy");
    assert_eq!(report["plugins"][0]["reason"], "InvalidConfig");
    assert_contains(
        text(&condition(&report["plugins"][0], "Ready")["fix"]),
        &["spec.config"],
    );
    let plain = show(&fixture, &[]);
    assert_eq!(plain.matches("misspelt").count(), 1, "{plain}");
    assert!(!plain.contains('\x1b'));
    assert!(show(&fixture, &["--color=always"]).contains("\x1b[31m"));

    let good = fixture.first_version(&host, &fixture.probe("1")).await;
    let report = shows(&fixture, &["Running", "Settled=True"]).await;
    assert_eq!(report["plugins"][0]["health"], "healthy");
    assert!(!show(&fixture, &[]).contains("Fix:"));

    fixture.apply(&upgrade(fixture.probe("1"), json!([]))).await;
    let last_good = format!(
        "the last good revision is {}",
        text(&good["running"]["revision"])
    );
    let report = shows(&fixture, &["OnProbation", "has 2 of 2 objects", &last_good]).await;
    assert_eq!(report["plugins"][0]["health"], "waiting");
}

#[tokio::test]
async fn it_shows_failing_objects_and_the_call_that_a_reconcile_waits_in() {
    let fixture = Installation::new().await;
    let name = &fixture.name;
    let _host = fixture.host();
    let (server, probe) = silent_server(fixture.probe("1"));
    fixture.establish(&probe).await;
    let failing = scripted(json!([{"failPermanently": "no \u{1b}[2J oars"}]));
    fixture.primaries.create("failing", failing).await;
    fixture
        .primaries
        .create("stuck", waiting_for(&server))
        .await;

    let call = format!("http GET {}", url_of(&server));
    let parts = [
        format!("{name}/failing: no "),
        format!("{name}/stuck: began"),
        format!("waits in {call}\n"),
    ];
    let report = shows(&fixture, &parts.each_ref().map(String::as_str)).await;
    let plugin = &report["plugins"][0];
    assert_eq!(
        (&plugin["reason"], &plugin["failingObjects"]),
        (&json!("ObjectsFail"), &json!(1))
    );
    assert_eq!(plugin["inFlight"][0]["call"], call);
    assert!(plugin["inFlight"][0]["ageSeconds"].as_u64() >= Some(2));
    assert!(!show(&fixture, &[]).contains('\x1b'));

    drop(server);
    fixture.status(|status| status["inFlight"].is_null()).await;
}

#[tokio::test]
async fn it_names_the_rival_of_a_throttled_object_and_not_its_creator() {
    let fixture = Installation::new().await;
    let _host = fixture.host();
    let name = &fixture.name;
    let mend = Calls::new(SERVICE_ACCOUNTS, Some(name)).patch("$/name", labelled("side", "ours"));
    let probe = fixture
        .probe("1")
        .allow(SERVICE_ACCOUNTS.rule(&["patch"]))
        .config(json!({"onReconcile": [mend]}));
    fixture.establish(&probe).await;
    fixture
        .primaries
        .create("contested", labelled("by", "creator"))
        .await;

    let spoil =
        Calls::new(SERVICE_ACCOUNTS, Some(name)).patch("$/name", labelled("side", "theirs"));
    let rival_probe = Probe::new("rival", name)
        .allow(SERVICE_ACCOUNTS.rule(&["patch"]))
        .config(json!({"onReconcile": [spoil]}));
    let _rival_host = Host::start(&fixture.cluster, &[&rival_probe]).await;

    let report = shows(
        &fixture,
        &[&format!("{name}/contested: it fights with oarlock/rival\n")],
    )
    .await;
    assert_eq!(report["plugins"][0]["reason"], "Throttled");
    assert_eq!(
        report["plugins"][0]["throttled"][0]["rivals"],
        json!(["oarlock/rival"])
    );
}

#[tokio::test]
async fn it_tells_a_live_host_from_one_that_stopped_or_was_killed_also_with_no_election() {
    // A host with no election runs every Plugin.
    let cluster = Cluster::private().await;
    cluster.install_plugin_crd().await;
    let status = || stdout_of(&mut command(&["status"], cluster.kubeconfig()));
    let shows = async |parts: &[&str]| {
        eventually(async || {
            let shown = status();
            ensure(parts.iter().all(|part| shown.contains(part)), shown)
        })
        .await
    };
    assert_eq!(status(), "The cluster has no Plugins.\n");

    let modules = Folder::with(&[]);
    modules.write("probe.wasm", probe::module('1'));
    let spec = json!({"module": {"file": "probe.wasm"}, "rollout": {"probation": "0s"}});
    let plugins = cluster.global(PLUGINS);
    plugins
        .apply(
            "well",
            Value::clone(&Probe::new("well", "default").spec(spec)),
        )
        .await;
    plugins
        .apply("ill", plugin("ill", "absent.wasm", json!({})))
        .await;
    let start = |flags: &[&str]| {
        let mut run = oarlock("run");
        run.arg("--plugin-dir").arg(modules.path()).args(flags);
        Host::spawn_command(
            run.arg("--kubeconfig").arg(cluster.kubeconfig()),
            Folder::with(&[]),
        )
    };

    let mut host = start(&[]);
    shows(&[
        "default/oarlock-heartbeat: a host is alive",
        "well     Running",
        "\nill\n",
        "absent.wasm",
    ])
    .await;
    assert!(
        !status().contains("\nwell\n"),
        "a healthy Plugin has details"
    );
    host.terminate();
    host.exit_status().await;
    assert_contains(
        &status(),
        &[
            "no host is alive: the last one has stopped",
            "well     NoHost",
        ],
    );

    let host = start(&["--leader-elect", "--leader-elect-lease-duration=6s"]);
    shows(&["default/oarlock: a host is alive", "well     Running"]).await;
    host.signal(Signal::KILL);
    shows(&[
        "default/oarlock: no host is alive",
        "has been silent",
        "well     NoHost",
    ])
    .await;
}

#[tokio::test]
async fn the_names_of_objects_reach_only_those_who_may_read_the_plugin() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    fixture.establish(&fixture.probe("1")).await;
    let failing = scripted(json!([{"failPermanently": "no"}]));
    fixture.primaries.create("confidential", failing).await;
    shows(&fixture, &["/confidential"]).await;

    let mut kubeconfig = read_yaml(fixture.cluster.kubeconfig());
    kubeconfig["users"][0]["user"]["as"] = json!("user-without-roles");
    let kubeconfig = fixture.modules.write("kubeconfig", kubeconfig.to_string());
    for subcommand in ["status", "recordings"] {
        let error = error_of(&mut command(&[subcommand, &fixture.name], &kubeconfig));
        assert_contains(&error, &["forbidden", "user-without-roles"]);
    }
    let metrics = host.metrics_with(&[]).await;
    assert!(!metrics.contains("confidential"), "{metrics}");
}
