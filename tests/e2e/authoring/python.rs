//! docs/python.md, and the controller and the renderer that it builds.

use super::callers;
use super::fleet;
use super::harbour::Harbour;
use super::tutorials::run_extended;
use crate::support::etcd::Etcd;
use crate::support::https::{HttpsServer, respond};
use crate::support::kind::{CONFIG_MAPS, EVENTS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::pki::Ca;
use crate::support::*;
use std::fs;
use std::path::Path;
use std::process::Command;

const GUESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/authoring");
const BOATS: Kind = Kind::new("python.example.com/v1", "Boat", "boats");

#[tokio::test]
async fn the_page_works_as_written_and_so_does_every_wrapper_function() {
    let extension = "from every_call import beside; plugin = beside(plugin)";
    // Both packages have native code, and only PyYAML can do without it.
    let commands = format!(
        "{}cp '{GUESTS}'/*.py .
        printf '%s\\n' PyYAML==6.0.5 ujson==6.1.0 >>requirements.txt
        echo '{}' >crds.yaml
        echo '{extension}' >>plugin.py",
        callers::ADD_TO_PYTHON,
        fleet::crd_in_a_file()
    );
    let folder = run_extended("python.md", &commands);
    let controller = folder.path().join("shout");
    let renderer = folder.path().join("shout/script");
    for project in [&controller, &renderer] {
        let tested = Command::new(project.join(".oarlock/venv/bin/python"))
            .args(["-m", "unittest"])
            .current_dir(project)
            .output()
            .unwrap();
        assert_contains(
            &String::from_utf8_lossy(&tested.stderr),
            &["Ran 1 test", "\nOK"],
        );
    }
    callers::check(&controller.join("shout.wasm"), &renderer);
    the_renderer_quotes_its_values_and_points_at_bad_input(&renderer);
    the_controller_keeps_a_shouted_copy(&controller).await;
    every_call_works_and_an_exception_is_retried_logged_and_replayed(&controller).await;
    fleet::check(&controller.join("shout.wasm"), BOATS).await;
    the_webhooks_default_refuse_warn_and_convert(&controller).await;
    a_package_that_needs_native_code_is_named(&controller);
}

async fn the_webhooks_default_refuse_warn_and_convert(project: &Path) {
    let harbour = Harbour::open(&project.join("shout.wasm")).await;
    harbour.check().await;
}

fn a_package_that_needs_native_code_is_named(project: &Path) {
    fs::write(project.join("plugin.py"), "import yaml\nimport ujson\n").unwrap();
    let output = oarlock("build").arg(project).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        !output.status.success() && !said.contains("Traceback"),
        "{said}"
    );
    assert_contains(
        &said,
        &[
            "plugin.py:2: error: the package ujson needs native code",
            "pure Python",
        ],
    );
}

async fn the_controller_keeps_a_shouted_copy(project: &Path) {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let document = read_yaml(&project.join("plugin.yaml"));
    let here = json!({
        "spec": {"namespaces": [namespace], "module": {"file": project.join("shout.wasm")}},
    });
    let _host = Host::start(&cluster, &[&merge(document, here)]).await;

    let maps = cluster.api(CONFIG_MAPS, &namespace);
    let source =
        json!({"metadata": {"labels": {"oarlock.dev/shout": "true"}}, "data": {"text": "héllo"}});
    let source = maps.create("greeting", source).await;
    let is_shouted = |map: &Value| map["data"]["text"] == "HÉLLO!";
    let shouted = maps.wait_for("greeting-shouted", is_shouted).await;
    assert_eq!(
        shouted["metadata"]["ownerReferences"][0]["uid"],
        source["metadata"]["uid"]
    );
    maps.patch("greeting-shouted", json!({"data": {"text": "quiet"}}))
        .await;
    maps.wait_for("greeting-shouted", is_shouted).await;
}

fn the_renderer_quotes_its_values_and_points_at_bad_input(project: &Path) {
    let folder = Folder::with(&[]);
    let module = project.join("script.wasm");
    let sample: Value =
        serde_json::from_slice(&fs::read(project.join("input.json")).unwrap()).unwrap();
    let directory = folder.path().join("it's here");
    let render = |change: Value, config: Value| {
        let mut command = oarlock("render");
        command
            .arg(&module)
            .arg("--config")
            .arg(folder.write("config.json", config.to_string()));
        command
            .arg("--input")
            .arg(folder.write("input.json", merge(sample.clone(), change).to_string()));
        command
    };

    let awkward = "a'b \"$(echo c)\" %s\\n\n`d`";
    let change = json!({"hostname": awkward, "token": awkward});
    let script = stdout_of(&mut render(change, json!({"folder": directory})));
    let script = format!("hostname() {{ printf '<%s>' \"$@\"; }}\n{script}");
    let words = stdout_of(Command::new("sh").args(["-c", &script]));
    assert_eq!(words, format!("<--><{awkward}>"));
    assert_eq!(
        fs::read_to_string(directory.join("token")).unwrap(),
        awkward
    );

    let refusal =
        |mut command: Command| String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert_contains(
        &refusal(render(json!({"token": 1}), json!({}))),
        &["/token", "expected some text"],
    );
    assert_contains(
        &refusal(render(json!({}), json!({"folder": "here"}))),
        &["must be an absolute path"],
    );
}

#[test]
fn the_wrapper_passes_its_unit_tests() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("plugins/python");
    stdout_of(
        Command::new("python3")
            .args([
                "-B",
                "-m",
                "unittest",
                "test_oarlock",
                "test_sdk",
                "test_webhooks",
                "test_build",
                "test_kube_cases",
            ])
            .current_dir(folder),
    );
}

async fn every_call_works_and_an_exception_is_retried_logged_and_replayed(project: &Path) {
    let ca = Ca::new("given");
    let etcd = Etcd::start(&ca, &["only"], &[]).await;
    let server = HttpsServer::start(&ca.issue(&["127.0.0.1"]), |_| respond(201, "pong")).await;
    let config = json!({
        "url": format!("https://{}/echo", server.address),
        "endpoint": format!("https://{}", etcd.members[0].address()),
        "peer": format!("https://{}:2390", etcd.members[0].ip),
    });
    let document = printed_plugin(&project.join("shout.wasm"), config);

    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let renderer = plugin("cloud-config", dist("plugins/cloud-config.wasm"), json!({}));
    let plugins = Folder::with(&[
        &merge(document, json!({"spec": {"namespaces": [namespace]}})),
        &renderer,
    ]);
    let recordings = project.join("recordings");
    let flags = [
        "--metrics-bind-address=127.0.0.1:0",
        "--record-secrets",
        "--record",
        recordings.to_str().unwrap(),
    ];
    let host = Host::spawn_with(cluster.kubeconfig(), plugins, flags);
    host.log
        .wait_for_many(2, &line("revision is running"))
        .await;

    let maps = cluster.api(CONFIG_MAPS, &namespace);
    let secrets = cluster.api(SECRETS, &namespace);
    let given = json!({
        "ca": ca.certificate(),
        "key": ca.key(),
        "word": "sesame",
        "json": r#"{"a": "aGk="}"#,
    });
    secrets.create("given", json!({"stringData": given})).await;
    let start = async |job: &str| {
        maps.create(
            job,
            json!({"metadata": {"labels": {"job": ""}}, "data": {"do": job, "input": "source"}}),
        )
        .await
    };
    let about = |message: &str, job: &str| line(message).object(&namespace, job);

    start("everything").await;
    let ending = host
        .log
        .wait_for(&about("reconcile failed", "everything"))
        .await;
    assert_contains(text(&ending["error"]), &["every call worked"]);
    assert_eq!(ending["permanent"], true);
    assert!(text(&secrets.get("rendered").await.unwrap()["data"]["value"]).len() > 100);
    let request = &server.requests()[0];
    assert_eq!(request.body(), "ping");
    for (name, value) in [
        ("x-plain", "text"),
        ("x-token", "Bearer sesame"),
        ("authorization", "Basic bWU6c2VzYW1l"),
    ] {
        assert_eq!(request.headers()[name], value);
    }
    let events = cluster.api(EVENTS, &namespace).list().await;
    assert!(
        events
            .iter()
            .any(|event| event["reason"] == "Tried" && event["type"] == "Warning"),
        "{events:?}"
    );
    let counter = r#"oarlock_plugin_python_calls_total{controller="every-call",kind="all"} 2"#;
    let object = format!(r#"object_name="everything",object_namespace="{namespace}""#);
    host.metrics_with(&[
        counter,
        &format!(r#"oarlock_plugin_python_depth{{controller="every-call",kind="all",{object}}} 3"#),
        r#"oarlock_plugin_python_level{controller="every-call",kind="all"} 1.5"#,
    ])
    .await;

    maps.delete("everything").await;
    start("idle").await;
    host.log.wait_for(&about("idle", "idle")).await;
    for (kind, name, labels) in [
        (SERVICE_ACCOUNTS, "mapped", json!({})),
        (CONFIG_MAPS, "source", json!({"input": ""})),
        (CONFIG_MAPS, "labelled", json!({"for": "idle"})),
    ] {
        let log = host.log.after_now();
        cluster
            .api(kind, &namespace)
            .create(name, json!({"metadata": {"labels": labels}}))
            .await;
        log.wait_for(&about("idle", "idle")).await;
    }
    maps.delete("idle").await;
    host.log.wait_for(&about("gone", "idle")).await;

    start("requeue").await;
    host.log
        .wait_for_many(2, &Line::default().containing("message", "requeued"))
        .await;
    maps.delete("requeue").await;

    start("raise").await;
    let draws = host
        .log
        .wait_for_many(2, &Line::default().containing("message", "drew "))
        .await;
    let [first, second] = [0, 1].map(|index| text(&draws[index]["message"]));
    assert_eq!(draws[0]["level"], "WARN");
    assert!(
        first
            .split(' ')
            .zip(second.split(' '))
            .skip(1)
            .take(3)
            .all(|(a, b)| a != b),
        "{first}\n{second}"
    );
    let traceback = host
        .log
        .wait_for(
            &Line::default()
                .containing("message", "Traceback")
                .object(&namespace, "raise"),
        )
        .await;
    assert_contains(
        text(&traceback["message"]),
        &[
            "File \"every_call.py\", line",
            "in reconcile",
            "KeyError: 'missing'",
        ],
    );
    let recorded = host
        .log
        .wait_for(&about("reconcile recorded", "raise"))
        .await;
    drop(host);
    let story = stdout_of(oarlock("replay").arg(text(&recorded["path"])));
    assert_contains(&story, &[first, "KeyError", "is identical"]);
    assert_contains(&story, &["(most recent call last):\n", "\n       KeyError"]);
}
