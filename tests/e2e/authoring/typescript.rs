//! docs/typescript.md, the controller that it builds, and a new renderer.

use super::callers;
use super::fleet;
use super::harbour::{Harbour, SERIAL};
use super::tutorials::run_extended;
use crate::support::etcd::Etcd;
use crate::support::https::{HttpsServer, respond};
use crate::support::kind::{CONFIG_MAPS, EVENTS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::pki::Ca;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::fs;
use std::path::Path;
use std::process::Command;

const BOATS: Kind = Kind::new("typescript.example.com/v1", "Boat", "boats");
const ADD_TOUR: &str = r#"
cp ../plugins/typescript/tests/*.ts src
cp -R ../plugins/typescript/tests/libraries ..
mv src/index.ts src/shouter.ts
cat >src/index.ts <<'END'
import shouter from "./shouter.ts";
import { beside } from "./tour.ts";
export default beside(shouter);
END
"#;

#[tokio::test]
async fn the_page_works_as_written_and_so_does_every_wrapper_function() {
    let commands = format!(
        "{}{ADD_TOUR}echo '{}' >crds.yaml",
        callers::ADD_TO_TYPESCRIPT,
        fleet::crd_in_a_file()
    );
    let folder = run_extended("typescript.md", &commands);
    let controller = folder.path().join("shouter");
    let renderer = folder.path().join("script");
    assert_passes(&controller, 28);
    check_shared_cases(&controller);
    check_shouting(&controller).await;
    fleet::check(&controller.join("shouter.wasm"), BOATS).await;
    check_webhooks(&controller).await;
    check_type_error(&controller);
    check_what_cannot_work(&controller);

    let new = ["new", "script", "--renderer", "--lang", "typescript"];
    stdout_of(
        Command::new(dist("oarlock"))
            .args(new)
            .current_dir(folder.path()),
    );
    // This saves most of an install.
    fs::rename(
        controller.join("node_modules"),
        renderer.join("node_modules"),
    )
    .unwrap();
    stdout_of(oarlock("build").arg(&renderer));
    assert_passes(&renderer, 1);
    check_offline_rendering(&renderer);
    callers::check(&controller.join("shouter.wasm"), &renderer);
    check_tour(&controller, &renderer).await;
}

fn assert_passes(project: &Path, tests: usize) {
    assert_contains(
        &stdout_of(Command::new("npm").arg("test").current_dir(project)),
        &[&format!("pass {tests}")],
    );
}

/// Plays tests/kube-cases on the fake host. The project lends its esbuild.
fn check_shared_cases(project: &Path) {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let player = tests.with_file_name("plugins/typescript/cases/kube-cases.test.ts");
    let bundle = project.join(".oarlock/kube-cases.test.js");
    let mut esbuild = Command::new(project.join("node_modules/.bin/esbuild"));
    esbuild.args(["--bundle", "--platform=node", "--format=esm"]);
    fs::write(&bundle, stdout_of(esbuild.arg(player))).unwrap();

    let mut node = Command::new("node");
    node.arg("--test").arg(bundle);
    node.env("KUBE_CASES", tests.join("kube-cases"));
    let output = node.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{said}");
    assert_contains(&said, &["apply.jsonl"]);
}

async fn check_shouting(project: &Path) {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let document = read_yaml(&project.join("plugin.yaml"));
    let here = json!({
        "spec": {"namespaces": [namespace], "module": {"file": project.join("shouter.wasm")}},
    });
    let _host = Host::start(&cluster, &[&merge(document, here)]).await;

    let maps = cluster.api(CONFIG_MAPS, &namespace);
    let source =
        json!({"metadata": {"labels": {"oarlock.dev/shout": "true"}}, "data": {"text": "héllo"}});
    let source = maps.create("greeting", source).await;
    let copy = maps
        .wait_for("greeting-shouted", |copy| {
            copy["data"] == json!({"text": "HÉLLO!"})
        })
        .await;
    assert_eq!(
        copy["metadata"]["ownerReferences"][0]["uid"],
        source["metadata"]["uid"]
    );
    maps.delete("greeting-shouted").await;
    maps.wait_for("greeting-shouted", |again| {
        again["metadata"]["uid"] != copy["metadata"]["uid"]
    })
    .await;
}

async fn check_webhooks(project: &Path) {
    let harbour = Harbour::open(&project.join("shouter.wasm")).await;
    harbour.check().await;

    // Only the component's engine is sure to read integers exactly, so no unit test can show this.
    for step in ["mutation", "conversion"] {
        let spec = json!({"spec": {"size": 1, "serial": SERIAL}});
        let answer = harbour.try_out(merge(labelled("copy", step), spec));
        assert_eq!(answer.object, Value::Null);
        assert_contains(&answer.said, &[&format!("{SERIAL} was rounded")]);
    }
}

fn check_type_error(project: &Path) {
    fs::write(
        project.join("src/wrong.ts"),
        "export const count: number = 'one';",
    )
    .unwrap();
    let output = oarlock("build").arg(project).output().unwrap();
    assert!(!output.status.success());
    assert_contains(
        &String::from_utf8_lossy(&output.stderr),
        &["src/wrong.ts", "TS2322"],
    );
}

/// Each line of the source that must be refused ends in a comment with the words of its error.
fn check_what_cannot_work(project: &Path) {
    let source = include_str!("../../../plugins/typescript/tests/libraries/misuse.ts");
    fs::write(
        project.join("src/index.ts"),
        source.replace("\"./", "\"../../libraries/"),
    )
    .unwrap();
    let output = oarlock("build").arg(project).output().unwrap();
    assert!(!output.status.success());
    let said = String::from_utf8_lossy(&output.stderr);
    for (text, number) in source.lines().zip(1..) {
        let place = format!("src/index.ts:{number}:");
        let errors: Vec<&str> = said
            .lines()
            .filter(|line| line.starts_with(&place))
            .collect();
        match text.split_once("// refused: ") {
            Some((_, words)) => assert_contains(&errors.concat(), &[words]),
            None => assert!(errors.is_empty(), "{said}"),
        }
    }
    assert_contains(&said, &["`http.send`", "`requeue(ms)`", "Remove `async`"]);
}

async fn check_tour(tour: &Path, script: &Path) {
    let cluster = Cluster::shared().await;
    let ca = Ca::new("tour");
    let namespace = cluster.namespace().await;
    let etcd = Etcd::start(&ca, &["only"], &[]).await;
    let web = HttpsServer::start(&ca.issue(&["127.0.0.1"]), |request| {
        respond(201, request.body().clone())
    })
    .await;
    let base64 = |value: &str| BASE64_STANDARD.encode(value);
    let secrets = cluster.api(SECRETS, &namespace);
    secrets
        .create(
            "ca",
            json!({"data": {"crt": base64(&ca.certificate()), "key": base64(&ca.key())}}),
        )
        .await;
    secrets
        .create(
            "open",
            json!({"data": {"json": base64(r#"{"word": "aGk="}"#)}}),
        )
        .await;

    let numbers = json!([
        i64::MAX,
        i64::MIN,
        (1_i64 << 53) + 1,
        14.0 / 97.0,
        "9007199254740993"
    ]);
    let url = |address| format!("https://{address}");
    let config = json!({
        "etcd": url(etcd.members[0].address()),
        "web": url(web.address),
        "numbers": numbers,
    });
    let renderer = plugin(
        "script",
        script.join("script.wasm"),
        json!({"config": {}, "grants": {}}),
    );
    let here = json!({"metadata": {"name": "tour"}, "spec": {"namespaces": [namespace]}});
    let controller = merge(printed_plugin(&tour.join("shouter.wasm"), config), here);
    let folder = Folder::with(&[&renderer, &controller]);
    let recordings = tour.join("recordings");
    let flags = [
        "--metrics-bind-address=127.0.0.1:0",
        "--record-secrets",
        "--record",
        recordings.to_str().unwrap(),
    ];
    let host = Host::spawn_with(cluster.kubeconfig(), folder, flags);
    host.log
        .wait_for_many(2, &line("revision is running"))
        .await;

    check_capabilities(&cluster, &namespace, &host).await;
    check_triggers(&cluster, &namespace, &host).await;
    check_failures(&cluster, &namespace, &host).await;

    cluster
        .api(SERVICE_ACCOUNTS, &namespace)
        .create("exact", json!({}))
        .await;
    host.log
        .wait_for(&line(&format!("numbers {numbers}")))
        .await;
}

fn check_offline_rendering(project: &Path) {
    let printed = stdout_of(oarlock("test").arg("--no-build").arg(project));
    assert_contains(&printed, &["\n4 passed"]);
}

async fn check_capabilities(cluster: &Cluster, namespace: &str, host: &Host) {
    cluster
        .api(SERVICE_ACCOUNTS, namespace)
        .create("tour", json!({}))
        .await;
    let report = cluster
        .api(CONFIG_MAPS, namespace)
        .wait_for("report", |_| true)
        .await;
    let expected = json!({
        "kube": [
            {"a": "1", "b": "2", "c": "3"},
            ["oarlock.dev/tour"],
            ["note"],
            "AlreadyExists",
            true,
        ],
        "status": "NotFound",
        "etcd": [
            [0, 255],
            [true, false],
            ["é"],
            true,
            [true, false],
            "FailedPrecondition",
            ["only"],
        ],
        "secrets": [4, "hi", "Denied"],
        "pki": [["CN=root", true], ["CN=leaf", false], ["CN=tour", true]],
        "http": [201, "ping"],
        "render": ["shell", "RenderFailed"],
    });
    assert_eq!(
        serde_json::from_str::<Value>(text(&report["data"]["report"])).unwrap(),
        expected
    );

    let rendered = cluster
        .api(SECRETS, namespace)
        .get("rendered")
        .await
        .unwrap();
    let script = BASE64_STANDARD
        .decode(text(&rendered["data"]["script"]))
        .unwrap();
    assert_contains(&String::from_utf8(script).unwrap(), &["printf %s 'filled'"]);
    let events = cluster.api(EVENTS, namespace).list().await;
    for (reason, kind) in [("Toured", "Normal"), ("Tired", "Warning")] {
        assert!(
            events
                .iter()
                .any(|event| event["reason"] == reason && event["type"] == kind),
            "{events:?}"
        );
    }
    host.log
        .wait_for(&line("almost there").with("level", "DEBUG"))
        .await;
    let counter = r#"oarlock_plugin_tours_total{by="foot",controller="tour"} 2"#;
    host.metrics_with(&[counter, r#"oarlock_plugin_distance{controller="tour"} 1.5"#])
        .await;
    let of_object = r#"oarlock_plugin_stops{controller="tour",object_name="#;
    eventually(async || {
        let (_, body) = host.get("metrics", "/metrics").await;
        ensure(body.contains(of_object), body)
    })
    .await;
}

async fn check_triggers(cluster: &Cluster, namespace: &str, host: &Host) {
    let accounts = cluster.api(SERVICE_ACCOUNTS, namespace);
    let visit = |name| line("visited").object(namespace, name);
    accounts.create("listener", json!({})).await;
    host.log.wait_for(&visit("listener")).await;
    cluster
        .api(CONFIG_MAPS, namespace)
        .create("bell", json!({}))
        .await;
    host.log.wait_for_many(2, &visit("listener")).await;

    accounts.create("restless", json!({})).await;
    host.log.wait_for_many(3, &visit("restless")).await;
    accounts.delete("restless").await;
    host.log.wait_for(&line("gone restless")).await;
}

async fn check_failures(cluster: &Cluster, namespace: &str, host: &Host) {
    let accounts = cluster.api(SERVICE_ACCOUNTS, namespace);
    for (name, error, permanent) in [
        ("hopeless", "no use \u{fffd}", true),
        ("broken", "unlucky", false),
    ] {
        accounts.create(name, json!({})).await;
        let failed = line("reconcile failed")
            .object(namespace, name)
            .containing("error", error);
        assert_eq!(host.log.wait_for(&failed).await["permanent"], permanent);
    }

    // The build cannot tell that a library comes to these.
    for (name, error) in [
        ("sly-fetch", "`fetch` cannot work in a plugin"),
        ("sly-timer", "`setTimeout` cannot work in a plugin"),
        ("sly-async", "`Promise` cannot work in a plugin"),
        ("sly-then", "`Promise` cannot work in a plugin"),
    ] {
        accounts.create(name, json!({})).await;
        let failed = line("reconcile failed").object(namespace, name);
        host.log.wait_for(&failed.containing("error", error)).await;
        accounts.delete(name).await;
    }
    accounts.create("sly-caught", json!({})).await;
    let logged = Line::default().containing("message", "`setTimeout` cannot work");
    host.log
        .wait_for(&logged.object(namespace, "sly-caught"))
        .await;

    // Each try starts from the same snapshot of the engine.
    let drew = Line::default()
        .containing("message", "drew ")
        .with("level", "WARN");
    let tries = host.log.wait_for_many(2, &drew).await;
    let values = |index: usize| {
        serde_json::from_str::<[Value; 3]>(&text(&tries[index]["message"])[5..]).unwrap()
    };
    for (first, second) in values(0).iter().zip(&values(1)) {
        assert_ne!(first, second);
    }

    let recorded = host
        .log
        .wait_for(&line("reconcile recorded").object(namespace, "broken"))
        .await;
    let story = stdout_of(oarlock("replay").arg(text(&recorded["path"])));
    assert_contains(
        &story,
        &[
            text(&tries[0]["message"]),
            "TypeError: unlucky",
            "is identical",
        ],
    );
}
