//! TypeScript projects, and every function of their wrapper against the real host.

use crate::observability::metrics_with;
use crate::support::etcd::Etcd;
use crate::support::https::{HttpsServer, respond};
use crate::support::kind::{CONFIG_MAPS, EVENTS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::pki::Ca;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

const TOUR: &str = include_str!("../../../plugins/typescript/tests/tour.ts");
const NATIVE_TESTS: &str = include_str!("../../../plugins/typescript/tests/native.test.ts");

struct Project {
    name: &'static str,
    parent: Folder,
}

impl Project {
    fn new(name: &'static str, flags: &[&str]) -> Self {
        let parent = Folder::with(&[]);
        let mut new = Command::new(dist("oarlock"));
        stdout_of(new.args(["new", name, "--lang", "typescript"]).args(flags).current_dir(parent.path()));
        Self { name, parent }
    }

    fn path(&self, file: &str) -> PathBuf {
        self.parent.path().join(self.name).join(file)
    }

    fn module(&self) -> PathBuf {
        self.path(&format!("{}.wasm", self.name))
    }

    fn build(&self) -> Command {
        let mut command = Command::new(dist("oarlock"));
        command.arg("build").current_dir(self.path(""));
        command.env("OARLOCK_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/compile-cache"));
        command
    }

    fn build_and_pass(&self, tests: usize) {
        stdout_of(&mut self.build());
        let report = stdout_of(Command::new("npm").arg("test").current_dir(self.path("")));
        assert_contains(&report, &[&format!("pass {tests}")]);
    }

    /// A Plugin that is granted just what the module needs.
    fn plugin(&self, namespace: &str, config: Value) -> Value {
        let file = self.parent.write("config.json", config.to_string());
        let description = stdout_of(oarlock("inspect").arg(self.module()).args(["-o", "json", "--config"]).arg(file));
        let grants = &serde_json::from_str::<Value>(&description).unwrap()["needs"];
        plugin(self.name, self.module(), json!({"namespaces": [namespace], "config": config, "grants": grants}))
    }
}

#[tokio::test]
async fn a_new_controller_reconciles_and_a_type_error_fails_its_build() {
    let project = Project::new("shouter", &[]);
    fs::write(project.path("src/native.test.ts"), NATIVE_TESTS).unwrap();
    project.build_and_pass(4);
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let document = serde_saphyr::from_str(&fs::read_to_string(project.path("plugin.yaml")).unwrap()).unwrap();
    let here = json!({"spec": {"namespaces": [namespace], "module": {"file": project.module()}}});
    let _host = Host::start(&cluster, &[&merge(document, here)]).await;

    let maps = cluster.api(CONFIG_MAPS, &namespace);
    let source = json!({"metadata": {"labels": {"oarlock.dev/shout": "true"}}, "data": {"text": "héllo"}});
    let source = maps.create("greeting", source).await;
    let copy = maps.wait_for("greeting-shouted", |copy| copy["data"] == json!({"text": "HÉLLO!"})).await;
    assert_eq!(copy["metadata"]["ownerReferences"][0]["uid"], source["metadata"]["uid"]);
    maps.delete("greeting-shouted").await;
    maps.wait_for("greeting-shouted", |again| again["metadata"]["uid"] != copy["metadata"]["uid"]).await;

    fs::write(project.path("src/wrong.ts"), "export const count: number = 'one';").unwrap();
    let output = project.build().output().unwrap();
    assert!(!output.status.success());
    assert_contains(&String::from_utf8_lossy(&output.stderr), &["src/wrong.ts", "TS2322"]);
}

/// One test, since each component is slow to build, and the tour calls the renderer.
#[tokio::test]
async fn a_new_renderer_renders_every_wrapper_function_works_and_a_failure_replays() {
    let script = Project::new("script", &["--renderer"]);
    script.build_and_pass(1);
    check_offline_rendering(&script);

    let tour = Project::new("tour", &[]);
    fs::rename(script.path("node_modules"), tour.path("node_modules")).unwrap();
    fs::write(tour.path("src/index.ts"), TOUR).unwrap();
    // A build only asks for the description, so nothing is sent to these.
    let config = json!({"etcd": "https://127.0.0.1:1", "web": "https://127.0.0.1:1"});
    fs::write(tour.path("plugin.yaml"), plugin("tour", "tour.wasm", json!({"config": config})).to_string()).unwrap();
    stdout_of(&mut tour.build());
    check_tour(&tour, &script).await;
}

async fn check_tour(tour: &Project, script: &Project) {
    let (cluster, ca) = (Cluster::shared().await, Ca::new("tour"));
    let namespace = cluster.namespace().await;
    let etcd = Etcd::start(&ca, &["only"], &[]).await;
    let web = HttpsServer::start(&ca.issue(&["127.0.0.1"]), |request| respond(201, request.body().clone())).await;
    let base64 = |value: &str| BASE64_STANDARD.encode(value);
    let secrets = cluster.api(SECRETS, &namespace);
    secrets.create("ca", json!({"data": {"crt": base64(&ca.certificate()), "key": base64(&ca.key())}})).await;
    secrets.create("open", json!({"data": {"json": base64(r#"{"word": "aGk="}"#)}})).await;

    let url = |address| format!("https://{address}");
    let config = json!({"etcd": url(etcd.members[0].address()), "web": url(web.address)});
    let renderer = plugin("script", script.module(), json!({"config": {}, "grants": {}}));
    let (folder, recordings) = (Folder::with(&[&renderer, &tour.plugin(&namespace, config)]), tour.path("recordings"));
    let flags = ["--metrics-bind-address=127.0.0.1:0", "--record-secrets", "--record", recordings.to_str().unwrap()];
    let host = Host::spawn_with(cluster.kubeconfig(), folder, flags);
    host.log.wait_for_many(2, &line("revision is running")).await;

    check_capabilities(&cluster, &namespace, &host).await;
    check_triggers(&cluster, &namespace, &host).await;
    check_failures(&cluster, &namespace, &host).await;
}

fn check_offline_rendering(project: &Project) {
    let render = |input: PathBuf| {
        let mut command = oarlock("render");
        command.arg(project.module()).arg("--input").arg(input).arg("--config").arg(project.path("config.yaml"));
        command
    };
    let script = stdout_of(&mut render(project.path("input.json")));
    assert_contains(&script, &["etcdadm init --certs-dir '/etc/etcd/pki' --version '3.5.21'"]);
    stdout_of(Command::new("sh").args(["-n", "-c", &script]));

    let input = project.parent.write("input.json", r#"{"version": "etcdadm.oarlock.dev/v1", "role": "init"}"#);
    let refusal = render(input).output().unwrap();
    assert!(!refusal.status.success());
    assert_contains(&String::from_utf8_lossy(&refusal.stderr), &["InvalidInput", "/ca/certificate"]);
}

async fn check_capabilities(cluster: &Cluster, namespace: &str, host: &Host) {
    cluster.api(SERVICE_ACCOUNTS, namespace).create("tour", json!({})).await;
    let report = cluster.api(CONFIG_MAPS, namespace).wait_for("report", |_| true).await;
    let expected = json!({
        "kube": [{"a": "1", "b": "2", "c": "3"}, ["oarlock.dev/tour"], ["note"], "AlreadyExists", true],
        "etcd": [[0, 255], [true, false], ["é"], true, [true, false], "FailedPrecondition", ["only"]],
        "secrets": [4, "hi", "Denied"],
        "pki": [["CN=root", true], ["CN=leaf", false], ["CN=tour", true]],
        "http": [201, "ping"],
        "render": ["shell", "RenderFailed"],
    });
    assert_eq!(serde_json::from_str::<Value>(text(&report["data"]["report"])).unwrap(), expected);

    let rendered = cluster.api(SECRETS, namespace).get("rendered").await.unwrap();
    let script = BASE64_STANDARD.decode(text(&rendered["data"]["script"])).unwrap();
    assert_contains(&String::from_utf8(script).unwrap(), &["printf %s 'filled'"]);
    let events = cluster.api(EVENTS, namespace).list().await;
    for (reason, kind) in [("Toured", "Normal"), ("Tired", "Warning")] {
        assert!(events.iter().any(|event| event["reason"] == reason && event["type"] == kind), "{events:?}");
    }
    host.log.wait_for(&line("almost there").with("level", "DEBUG")).await;
    let counter = r#"oarlock_plugin_tours_total{by="foot",controller="tour"} 2"#;
    metrics_with(host, &[counter, r#"oarlock_plugin_distance{controller="tour"} 1.5"#]).await;
}

async fn check_triggers(cluster: &Cluster, namespace: &str, host: &Host) {
    let accounts = cluster.api(SERVICE_ACCOUNTS, namespace);
    let visit = |name| line("visited").object(namespace, name);
    accounts.create("listener", json!({})).await;
    host.log.wait_for(&visit("listener")).await;
    cluster.api(CONFIG_MAPS, namespace).create("bell", json!({})).await;
    host.log.wait_for_many(2, &visit("listener")).await;

    accounts.create("restless", json!({})).await;
    host.log.wait_for_many(3, &visit("restless")).await;
    accounts.delete("restless").await;
    host.log.wait_for(&line("gone restless")).await;
}

async fn check_failures(cluster: &Cluster, namespace: &str, host: &Host) {
    let accounts = cluster.api(SERVICE_ACCOUNTS, namespace);
    for (name, error, permanent) in [("hopeless", "no use", true), ("broken", "unlucky", false)] {
        accounts.create(name, json!({})).await;
        let failed = line("reconcile failed").object(namespace, name).containing("error", error);
        assert_eq!(host.log.wait_for(&failed).await["permanent"], permanent);
    }

    // Each try starts from the same snapshot of the engine.
    let drew = Line::default().containing("message", "drew ").with("level", "WARN");
    let tries = host.log.wait_for_many(2, &drew).await;
    let values = |index: usize| serde_json::from_str::<[Value; 3]>(&text(&tries[index]["message"])[5..]).unwrap();
    values(0).iter().zip(&values(1)).for_each(|(first, second)| assert_ne!(first, second));

    let recorded = host.log.wait_for(&line("reconcile recorded").object(namespace, "broken")).await;
    let story = stdout_of(oarlock("replay").arg(text(&recorded["path"])));
    assert_contains(&story, &[text(&tries[0]["message"]), "TypeError: unlucky", "is identical"]);
}
