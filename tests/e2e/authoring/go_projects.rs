//! The projects that `oarlock new --lang go` and `oarlock init` make. Each module that has
//! controller-runtime takes a minute to build, so there are only two.

use crate::support::etcd::Etcd;
use crate::support::https::{HttpsServer, respond};
use crate::support::kind::{CONFIG_MAPS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::pki::Ca;
use crate::support::*;
use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

const EVERY_CALL: &str = include_str!("every_call.go");

fn new_project(folder: &Folder, name: &str, flags: &[&str]) -> PathBuf {
    let mut new = Command::new(dist("oarlock"));
    new.args(["new", name, "--lang", "go"]).args(flags);
    stdout_of(new.current_dir(folder.path()));
    folder.path().join(name)
}

fn edit(file: &Path, change: impl FnOnce(&str) -> String) {
    let text = fs::read_to_string(file).unwrap();
    let changed = change(&text);
    assert_ne!(changed, text, "{}", file.display());
    fs::write(file, changed).unwrap();
}

fn assert_scenarios_pass(project: &Path, count: usize) {
    // A scenario that fails says why on stdout.
    let output = oarlock("test").arg(project).output().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    let expected = format!("\n{count} passed, 0 failed");
    assert_contains(&String::from_utf8_lossy(&printed), &[&expected]);
}

/// With the flags of `quick_go` in scripts/env.sh, so that it shares what that has compiled.
fn assert_unit_test_passes(project: &Path) {
    let flags = "-buildvcs=false '-gcflags=all=-N -l -dwarf=false' '-ldflags=-s -w'";
    let mut go = Command::new("go");
    go.args(["test", "-v", "-vet=off", "./internal/..."]);
    go.env("GOFLAGS", flags).env("CGO_ENABLED", "0");
    assert_contains(&stdout_of(go.current_dir(project)), &["--- PASS"]);
}

fn refusal_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success());
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[tokio::test]
async fn a_new_renderer_and_its_caller_pass_and_every_capability_works() {
    let ca = Ca::new("given");
    let etcd = Etcd::start(&ca, &["only"], &[]).await;
    let server = HttpsServer::start(&ca.issue(&["127.0.0.1"]), |_| respond(201, "pong")).await;
    let silent_server = TcpListener::bind("127.0.0.1:0").unwrap();
    let constants = [
        ("server", server.address.to_string()),
        (
            "silentServer",
            silent_server.local_addr().unwrap().to_string(),
        ),
        ("endpoint", etcd.members[0].address().to_string()),
        ("peer", format!("{}:2390", etcd.members[0].ip)),
    ];
    let constants = constants.map(|(name, place)| format!("const {name} = \"https://{place}\"\n"));

    let folder = Folder::with(&[]);
    let renderer = new_project(&folder, "script", &["--renderer"]);
    assert_unit_test_passes(&renderer);
    assert_scenarios_pass(&renderer, 4);

    let caller = renderer.join("controller");
    let guest = format!("{EVERY_CALL}\n{}", constants.concat());
    fs::write(caller.join("cmd/oarlock/every_call.go"), guest).unwrap();
    edit(&caller.join("cmd/oarlock/main.go"), |text| {
        text.replace(", setup)", ", setupBoth)")
    });
    edit(&caller.join("oarlock.yaml"), |text| {
        format!("{text}go: {{main: cmd/oarlock, allow: [main.useDefaultTransport]}}\n")
    });
    assert_scenarios_pass(&caller, 1);

    every_call_works(&caller.join("script-controller.wasm"), &ca).await;
    let [hidden, plain, closed] = &server.requests()[..] else {
        panic!("{:?}", server.requests());
    };
    assert_eq!(hidden.body(), "sesame");
    assert_eq!(hidden.headers()["x-plain"], "text");
    assert_eq!(hidden.headers()["x-token"], "Bearer sesame");
    assert_eq!(hidden.headers()["authorization"], "Basic bWU6c2VzYW1l");
    assert_eq!(plain.body(), "ping");
    assert_eq!(plain.headers()["authorization"], "Basic eW91OndvcmQ=");
    assert_eq!(closed.uri().path(), "/closed");
}

async fn every_call_works(module: &Path, ca: &Ca) {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let given = json!({"tls.crt": ca.certificate(), "tls.key": ca.key(), "word": "sesame"});
    let secrets = cluster.api(SECRETS, &namespace);
    secrets.create("given", json!({"stringData": given})).await;
    let accounts = cluster.api(SERVICE_ACCOUNTS, &namespace);
    accounts.create("robot", json!({})).await;
    let maps = cluster.api(CONFIG_MAPS, &namespace);
    maps.create("everything", json!({})).await;

    let scratch = Folder::with(&[]);
    let config = scratch.write("config.yaml", "renderer: script");
    let mut inspect = oarlock("inspect");
    inspect.arg(module).arg("--config").arg(config);
    let printed = stdout_of(inspect.args(["--quick-compile", "-o", "plugin"]));
    let here = json!({"spec": {"namespaces": [namespace], "module": {"file": module}}});
    let plugins = Folder::with(&[&merge(serde_saphyr::from_str(&printed).unwrap(), here)]);
    let flags = ["--quick-compile", "--metrics-bind-address=127.0.0.1:0"];
    let host = Host::spawn_with(cluster.kubeconfig(), plugins, flags);

    let failed = line("reconcile failed").object(&namespace, "everything");
    let ending = host.log.wait_for(&failed).await;
    assert_contains(text(&ending["error"]), &["every call worked"]);
    let plugin = r#"controller="script-controller""#;
    let object = format!(
        r#"object_controller="every-call",object_name="everything",object_namespace="{namespace}""#
    );
    host.metrics_with(&[
        &format!(r#"oarlock_plugin_go_calls_total{{{plugin},kind="all",note="é"}} 2"#),
        &format!(r#"oarlock_plugin_go_level{{{plugin}}} 1.5"#),
        &format!(r#"oarlock_plugin_go_depth{{{plugin},kind="all",{object}}} 3"#),
    ])
    .await;
}

#[test]
fn init_makes_a_plugin_of_a_plain_operator() {
    let folder = Folder::with(&[]);
    let refusal = refusal_of(oarlock("init").arg(folder.path()));
    assert_contains(&refusal, &["there is no go.mod"]);

    let project = new_project(&folder, "shout", &[]);
    assert_unit_test_passes(&project);
    for name in ["cmd/oarlock", ".oarlock"] {
        fs::remove_dir_all(project.join(name)).unwrap();
    }
    for name in ["oarlock.yaml", "plugin.yaml", ".gitignore"] {
        fs::remove_file(project.join(name)).unwrap();
    }
    // The suffix is now the default of a flag, and no setting.
    edit(&project.join("scenarios/shout.yaml"), |text| {
        let (steps, _) = text.split_once("- name: the suffix").unwrap();
        steps.into()
    });
    edit(&project.join("config/rbac/role.yaml"), |text| {
        format!("{text}- {{apiGroups: [\"\"], resources: [secrets], verbs: [get]}}\n")
    });
    let read = |name: &str| fs::read_to_string(project.join(name)).unwrap();
    let manifest = read("go.mod");

    let refusal = refusal_of(oarlock("init").arg(&project).args(["--main", "internal"]));
    assert_contains(&refusal, &["internal does not call"]);
    assert!(!project.join(".oarlock").exists());

    let printed = stdout_of(oarlock("init").arg(&project));
    let expected = [
        "Wrote cmd/oarlock/main.go",
        "the flag --suffix keeps its default",
        "does not grant `reveal`",
    ];
    assert_contains(&printed, &expected);
    let grants = read_yaml(&project.join("plugin.yaml"))["spec"]["grants"].to_string();
    assert!(grants.contains("secrets") && !grants.contains("reveal"));
    assert_contains(&read("plugin.yaml"), &["#   reveal: true"]);
    assert_scenarios_pass(&project, 1);

    fs::write(project.join("cmd/oarlock/main.go"), "mine").unwrap();
    let printed = stdout_of(oarlock("init").arg(&project));
    assert!(!printed.contains("Wrote"), "{printed}");
    assert_eq!(read("cmd/oarlock/main.go"), "mine");
    assert_eq!(read(".gitignore"), ".oarlock/\n*.wasm\n");
    assert_eq!(read("go.mod"), manifest);
}
