//! The command line, the log formats and shutdown.

use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::{Probe, Rig, reports};
use crate::support::*;
use std::process::Command;

fn inspect_publisher(config: &str, folder: &Folder) -> Command {
    let mut command = oarlock("inspect");
    command
        .arg(dist("plugins/configmap-publisher.wasm"))
        .arg("--config")
        .arg(folder.write("config.txt", config));
    command
}

fn stderr_of_failing(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{command:?}: {output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn inspect_shows_the_watches_and_needs_of_a_configuration() {
    let folder = Folder::with(&[]);
    let inspect =
        |options: &[&str]| stdout_of(inspect_publisher("name: motd", &folder).args(options));
    assert_contains(
        &inspect(&[]),
        &[
            "configmap-publisher",
            "namespaces",
            "configmaps",
            "motd",
            "create",
            "owned",
        ],
    );

    let description: Value = serde_json::from_str(&inspect(&["-o", "json"])).unwrap();
    assert_eq!(
        [
            &description["primary"]["plural"],
            &description["watches"][0]["plural"]
        ],
        ["namespaces", "configmaps"]
    );

    let plugin: Value = serde_saphyr::from_str(&inspect(&["-o", "plugin"])).unwrap();
    assert_eq!(plugin["spec"]["grants"], description["needs"]);
    assert_eq!(plugin["spec"]["config"], json!({"name": "motd"}));
    assert_eq!(name_of(&plugin), "configmap-publisher");
    assert!(text(&plugin["spec"]["module"]["file"]).ends_with("configmap-publisher.wasm"));

    let again = stdout_of(inspect_publisher(&plugin.to_string(), &folder).args(["-o", "plugin"]));
    assert_eq!(serde_saphyr::from_str::<Value>(&again).unwrap(), plugin);
}

#[test]
fn an_optional_need_is_printed_as_a_plain_grant() {
    let rules = json!({
        "kube": [SERVICE_ACCOUNTS.rule(&["watch"])],
        "pki": [{"operations": ["generate"]}],
        "etcd": [{"endpoints": ["https://db:2379"], "operations": ["status"]}],
        "http": [{"urls": ["https://web/*"], "methods": ["GET"]}],
        "render": [{"renderers": ["template"]}],
    });
    let mut needs = rules.clone();
    for list in needs.as_object_mut().unwrap().values_mut() {
        list[0]["optional"] = json!(true);
    }
    let folder = Folder::with(&[]);
    let probe = Probe::new("probe", "team").describe(json!({"needs": needs}));
    let config = folder.write("config.json", probe["spec"]["config"].to_string());
    let mut inspect = oarlock("inspect");
    inspect
        .arg(dist("test-guests/probe.wasm"))
        .args(["-o", "plugin", "--config"])
        .arg(config);
    assert_eq!(
        serde_saphyr::from_str::<Value>(&stdout_of(&mut inspect)).unwrap()["spec"]["grants"],
        rules
    );
}

#[test]
fn a_command_that_cannot_work_names_the_cause() {
    let folder = Folder::with(&[]);
    let absent = folder.path().join("absent");
    let page = folder.write("page.wasm", "<html>");
    let failures = [
        (
            stderr_of_failing(&mut inspect_publisher("nmae: motd", &folder)),
            "nmae",
        ),
        (
            stderr_of_failing(oarlock("inspect").arg(&page)),
            "not WebAssembly",
        ),
        (stderr_of_failing(oarlock("inspect").arg(&absent)), "absent"),
        (
            stderr_of_failing(
                oarlock("run")
                    .arg("-f")
                    .arg(folder.path())
                    .arg("--kubeconfig")
                    .arg(&absent),
            ),
            "absent",
        ),
    ];
    for (stderr, cause) in failures {
        assert_contains(&stderr, &[cause]);
    }
}

#[test]
fn a_control_plane_whose_port_is_taken_says_so_and_starts_nothing() {
    let other = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = other.local_addr().unwrap().port();
    let folder = Folder::with(&[]);
    folder.write(
        "identity.json",
        json!({"ports": [port, 0, 0], "token": "t"}).to_string(),
    );
    let error = stderr_of_failing(
        Command::new(dist("oarlock"))
            .arg("control-plane")
            .arg(folder.path()),
    );
    assert_contains(
        &error,
        &[&format!("port {port} is taken"), "to start afresh"],
    );
    assert!(!folder.path().join("etcd.log").exists());
}

#[tokio::test]
async fn run_follows_one_file_finds_the_cluster_by_kubeconfig_and_logs_text() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let chosen =
        Probe::new("chosen", &namespace).config(json!({"onReconcile": [{"echo": "ahoy"}]}));
    let folder = Folder::with(&[&chosen, &Probe::new("neighbour", &namespace)]);
    let mut run = oarlock("run");
    run.args(["-f", "chosen.json"])
        .current_dir(folder.path())
        .env("KUBECONFIG", cluster.kubeconfig());
    let host = Host::spawn_command(&mut run, folder);
    let printed = |part| Line::default().containing("text", part);

    cluster
        .api(SERVICE_ACCOUNTS, &namespace)
        .create("one", json!({}))
        .await;
    let echo = host.log.wait_for(&printed("ahoy")).await;
    assert_contains(
        text(&echo["text"]),
        &["chosen", "revision", &format!("{namespace}/one")],
    );
    assert!(
        !text(&echo["text"]).contains('\x1b'),
        "a pipe gets no colours"
    );

    host.folder.put(&chosen.describe(json!({"version": "2"})));
    host.log
        .wait_for_many(2, &printed("revision is running"))
        .await;
    assert!(!host.log.mentions("neighbour"));
    assert!(
        !host.log.mentions("reconcile started"),
        "debug lines are off by default"
    );
}

#[tokio::test]
async fn json_lines_name_the_plugin_the_revision_and_the_object() {
    let rig = Rig::start(|probe| probe).await;
    let running = rig.host.log.wait_for(&line("revision is running")).await;
    let replies = rig
        .set_script(
            "one",
            &[json!("now"), json!({"failPermanently": "first\nsecond"})],
        )
        .await;
    let failed = rig
        .line("reconcile failed", "one")
        .containing("error", "first second");
    for (wanted, level) in [
        (replies.with("source", "plugin"), "info"),
        (rig.line("reconcile started", "one"), "debug"),
        (failed, "warn"),
    ] {
        let line = rig
            .host
            .log
            .wait_for(&wanted.plugin("probe").object(&rig.namespace, "one"))
            .await;
        assert_eq!(text(&line["revision"]), text(&running["revision"]));
        assert_eq!(text(&line["level"]).to_lowercase(), level);
    }
    assert_eq!(
        rig.host.log.all(&Line::default().containing("text", "")),
        [] as [Value; 0],
        "every line is JSON"
    );
}

#[tokio::test]
async fn sigterm_lets_a_running_reconcile_finish_and_starts_no_other() {
    let mut rig = Rig::start(|probe| {
        probe
            .watch(CONFIG_MAPS, json!({}))
            .allow(CONFIG_MAPS.rule(&["create"]))
    })
    .await;
    let stored = rig.api(CONFIG_MAPS);
    let maps = rig.calls(CONFIG_MAPS);
    let log = rig.host.log.clone();
    let replies = rig
        .set_script(
            "running",
            &[maps.wait_for("open"), maps.create("last-words", json!({}))],
        )
        .await;
    log.wait_for(&rig.line("reconcile started", "running"))
        .await;
    rig.primaries.create("queued", json!({})).await;

    rig.host.terminate();
    log.wait_for(&line("starting no more calls")).await;
    stored.create("open", json!({})).await;

    assert_eq!(rig.host.exit_status().await.code(), Some(0));
    assert!(
        stored.get("last-words").await.is_some(),
        "{:?}",
        reports(&log, &replies)
    );
    assert_eq!(log.count(&rig.line("reconcile started", "queued")), 0);
    assert_eq!(log.count(&line("stopped")), 1);
}
