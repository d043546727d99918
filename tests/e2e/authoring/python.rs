//! Projects in Python, built by componentize-py.

use crate::support::etcd::Etcd;
use crate::support::https::{HttpsServer, respond};
use crate::support::kind::{CONFIG_MAPS, EVENTS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::pki::Ca;
use crate::support::*;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Makes a project and runs its own test.
fn new_project(folder: &Folder, flags: &[&str]) -> PathBuf {
    let mut new = Command::new(dist("oarlock"));
    stdout_of(new.args(["new", "sample", "--lang", "python"]).args(flags).current_dir(folder.path()));
    let project = folder.path().join("sample");
    let tested = Command::new("python3").args(["-m", "unittest"]).current_dir(&project).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&tested.stderr), &["Ran 1 test", "\nOK"]);
    project
}

fn build(project: &Path) -> PathBuf {
    stdout_of(oarlock("build").current_dir(project));
    project.join("sample.wasm")
}

fn confined(document: &str, module: &Path, namespace: &str) -> Value {
    let spec = json!({"module": {"file": module}, "namespaces": [namespace]});
    merge(serde_saphyr::from_str(document).unwrap(), json!({"spec": spec}))
}

#[tokio::test]
async fn a_new_controller_passes_its_test_and_keeps_a_shouted_copy() {
    let folder = Folder::with(&[]);
    let project = new_project(&folder, &[]);
    let module = build(&project);
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let document = fs::read_to_string(project.join("plugin.yaml")).unwrap();
    let _host = Host::start(&cluster, &[&confined(&document, &module, &namespace)]).await;

    let maps = cluster.api(CONFIG_MAPS, &namespace);
    let source = json!({"metadata": {"labels": {"oarlock.dev/shout": "true"}}, "data": {"text": "héllo"}});
    let source = maps.create("greeting", source).await;
    let is_shouted = |map: &Value| map["data"]["text"] == "HÉLLO!";
    let shouted = maps.wait_for("greeting-shouted", is_shouted).await;
    assert_eq!(shouted["metadata"]["ownerReferences"][0]["uid"], source["metadata"]["uid"]);
    maps.patch("greeting-shouted", json!({"data": {"text": "quiet"}})).await;
    maps.wait_for("greeting-shouted", is_shouted).await;
}

#[test]
fn a_new_renderer_passes_its_test_quotes_its_values_and_points_at_bad_input() {
    let folder = Folder::with(&[]);
    let project = new_project(&folder, &["--renderer"]);
    let module = build(&project);
    let sample: Value = serde_json::from_slice(&fs::read(project.join("input.json")).unwrap()).unwrap();
    let directory = folder.path().join("it's here");
    let render = |change: Value, config: Value| {
        let mut command = oarlock("render");
        command.arg(&module).arg("--config").arg(folder.write("config.json", config.to_string()));
        command.arg("--input").arg(folder.write("input.json", merge(sample.clone(), change).to_string()));
        command
    };

    let awkward = "a'b \"$(echo c)\" %s\\n\n`d`";
    let change = json!({"ca": {"key": awkward}, "etcd": {"joinAddress": awkward}});
    let script = stdout_of(&mut render(change, json!({"directory": directory})));
    let script = format!("etcdadm() {{ printf '<%s>' \"$@\"; }}\n{script}");
    let words = stdout_of(Command::new("sh").args(["-c", &script]));
    assert_eq!(words, format!("<join><--certs-dir><{}><--><{awkward}>", directory.display()));
    assert_eq!(fs::read_to_string(directory.join("ca.key")).unwrap(), awkward);

    let refusal = |mut command: Command| String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert_contains(&refusal(render(json!({"ca": {"key": 1}}), json!({}))), &["/ca/key", "expected some text"]);
    assert_contains(&refusal(render(json!({}), json!({"directory": "here"}))), &["must be an absolute path"]);
}

#[test]
fn the_wrapper_passes_its_unit_tests() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("plugins/python");
    stdout_of(Command::new("python3").args(["-B", "-m", "unittest", "test_oarlock"]).current_dir(folder));
}

async fn metrics(host: &Host) -> String {
    let serving = host.log.wait_for(&line("serving metrics")).await;
    let mut stream = std::net::TcpStream::connect(text(&serving["address"])).unwrap();
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap()
}

/// One test, since each module takes long to build and compile.
#[tokio::test]
async fn every_wrapper_function_works_and_an_exception_is_retried_logged_and_replayed() {
    let folder = Folder::with(&[]);
    let project = new_project(&folder, &[]);
    fs::write(project.join("plugin.py"), include_str!("every_call.py")).unwrap();
    let ca = Ca::new("given");
    let etcd = Etcd::start(&ca, &["only"], &[]).await;
    let server = HttpsServer::start(&ca.issue(&["127.0.0.1"]), |_| respond(201, "pong")).await;
    let config = json!({
        "url": format!("https://{}/echo", server.address),
        "endpoint": format!("https://{}", etcd.members[0].address()),
        "peer": format!("https://{}:2390", etcd.members[0].ip),
    });
    fs::write(project.join("plugin.yaml"), plugin("sample", "sample.wasm", json!({"config": config})).to_string())
        .unwrap();
    let module = build(&project);
    let config = folder.write("config.json", config.to_string());
    let document = stdout_of(oarlock("inspect").arg(&module).args(["-o", "plugin", "--config"]).arg(config));

    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let renderer = plugin("cloud-config", dist("plugins/cloud-config.wasm"), json!({}));
    let plugins = Folder::with(&[&confined(&document, &module, &namespace), &renderer]);
    let recordings = folder.path().join("recordings");
    let flags = ["--metrics-bind-address=127.0.0.1:0", "--record-secrets", "--record", recordings.to_str().unwrap()];
    let host = Host::spawn_with(cluster.kubeconfig(), plugins, flags);
    host.log.wait_for_many(2, &line("revision is running")).await;

    let (maps, secrets) = (cluster.api(CONFIG_MAPS, &namespace), cluster.api(SECRETS, &namespace));
    let given = json!({"ca": ca.certificate(), "key": ca.key(), "word": "sesame", "json": r#"{"a": "aGk="}"#});
    secrets.create("given", json!({"stringData": given})).await;
    let start = async |job: &str| {
        maps.create(job, json!({"metadata": {"labels": {"job": ""}}, "data": {"do": job, "input": "source"}})).await
    };
    let about = |message: &str, job: &str| line(message).object(&namespace, job);

    start("everything").await;
    let ending = host.log.wait_for(&about("reconcile failed", "everything")).await;
    assert_contains(text(&ending["error"]), &["every call worked"]);
    assert_eq!(ending["permanent"], true);
    assert!(text(&secrets.get("rendered").await.unwrap()["data"]["value"]).len() > 100);
    let request = &server.requests()[0];
    assert_eq!(request.body(), "ping");
    for (name, value) in [("x-plain", "text"), ("x-token", "Bearer sesame"), ("authorization", "Basic bWU6c2VzYW1l")] {
        assert_eq!(request.headers()[name], value);
    }
    let events = cluster.api(EVENTS, &namespace).list().await;
    assert!(events.iter().any(|event| event["reason"] == "Tried" && event["type"] == "Warning"), "{events:?}");
    let metrics = metrics(&host).await;
    for (name, value) in [("oarlock_plugin_python_calls_total{", "} 2"), ("oarlock_plugin_python_level{", "} 3")] {
        assert!(metrics.lines().any(|line| line.starts_with(name) && line.contains(value)), "{metrics}");
    }

    maps.delete("everything").await;
    start("idle").await;
    host.log.wait_for(&about("idle", "idle")).await;
    for (kind, name, labels) in [
        (SERVICE_ACCOUNTS, "mapped", json!({})),
        (CONFIG_MAPS, "source", json!({"input": ""})),
        (CONFIG_MAPS, "labelled", json!({"for": "idle"})),
    ] {
        let log = host.log.after_now();
        cluster.api(kind, &namespace).create(name, json!({"metadata": {"labels": labels}})).await;
        log.wait_for(&about("idle", "idle")).await;
    }
    maps.delete("idle").await;
    host.log.wait_for(&about("gone", "idle")).await;

    start("requeue").await;
    host.log.wait_for_many(2, &Line::default().containing("message", "requeued")).await;
    maps.delete("requeue").await;

    start("raise").await;
    let draws = host.log.wait_for_many(2, &Line::default().containing("message", "drew ")).await;
    let [first, second] = [0, 1].map(|index| text(&draws[index]["message"]));
    assert_eq!(draws[0]["level"], "WARN");
    assert!(first.split(' ').zip(second.split(' ')).skip(1).take(3).all(|(a, b)| a != b), "{first}\n{second}");
    let traceback =
        host.log.wait_for(&Line::default().containing("message", "Traceback").object(&namespace, "raise")).await;
    assert_contains(text(&traceback["message"]), &["plugin.py\", line", "in reconcile", "KeyError: 'missing'"]);
    let recorded = host.log.wait_for(&about("reconcile recorded", "raise")).await;
    drop(host);
    let story = stdout_of(oarlock("replay").arg(text(&recorded["path"])));
    assert_contains(&story, &[first, "KeyError", "is identical"]);
}
