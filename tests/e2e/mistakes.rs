//! What users get wrong, and what each command then says.

use crate::support::probe::{Probe, watch};
use crate::support::*;
use std::process::Command;

const JARGON: [&str; 6] = ["os error", "column", "struct ", "u32", "\\\"", "\\u000a"];

/// The command fails, and says each part once.
#[track_caller]
fn assert_says_once(command: &mut Command, parts: &[&str]) {
    let output = command.output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success(), "{command:?}: {stderr}");
    let (_, error) = stderr.split_once("error: ").unwrap();
    for part in parts {
        assert_eq!(error.matches(part).count(), 1, "{part:?} in {error}");
    }
    for jargon in JARGON {
        assert!(!error.contains(jargon), "{jargon:?} is in {error}");
    }
}

#[test]
fn a_wrong_file_or_argument_is_named_once_and_in_plain_words() {
    let folder = Folder::with(&[]);
    let with_spec = |name: &str, spec| folder.write(name, plugin("a", "a.wasm", spec).to_string());
    with_spec("zero.json", json!({"limits": {"concurrency": 0}}));
    with_spec("steps.json", json!({"rollout": {"steps": [5]}}));
    let rule = json!({"apiGroups": [""], "resources": ["Pod"], "verbs": ["get"]});
    with_spec("kind.json", json!({"grants": {"kube": [rule]}}));
    folder.write("empty.yaml", "");
    folder.write("other.yaml", "kind: ConfigMap");
    folder.write("page.wasm", "<html>");
    folder.write("input.yaml", "# a comment\nrole: init\n");
    folder.write("oarlock.yaml", "name: a\nname: b\n");
    folder.write(
        "trap.yaml",
        "{description: {}, onDescribe: [{panic: no way}]}",
    );
    folder.write("vague.yaml", "description: {name: a, version: b}");
    for (name, file) in [
        ("renderer.wasm", "plugins/cloud-config.wasm"),
        ("probe.wasm", "test-guests/probe.wasm"),
    ] {
        folder.write(name, std::fs::read(dist(file)).unwrap());
    }

    for (line, parts) in [
        ("rbac -f empty.yaml", &["no Plugin in empty.yaml"][..]),
        ("rbac -f other.yaml", &["no Plugin in other.yaml"]),
        ("finalizers -f empty.yaml", &["no Plugin in empty.yaml"]),
        ("diff -f empty.yaml", &["no Plugin in empty.yaml"]),
        ("rbac -f absent.yaml", &["absent.yaml", "No such file"]),
        ("rbac -f zero.json", &["concurrency", "1 or more"]),
        ("rbac -f steps.json", &["steps[0]", "expected a map"]),
        (
            "rbac -f kind.json",
            &["spec.grants.kube[0]", "lower-case plural"],
        ),
        ("rbac -f probe.wasm", &["probe.wasm without it"]),
        ("rbac -f -", &["stdin"]),
        ("diff other.yaml", &["write -f other.yaml"]),
        ("diff -f plugin/a", &["plugin/a without it"]),
        ("inspect absent.wasm", &["absent.wasm", "No such file"]),
        ("inspect team/my:1", &["no file team/my:1", "REGISTRY/"]),
        ("inspect oci://team/my:1", &["names no registry"]),
        ("inspect pod-secret", &["write plugin/pod-secret"]),
        ("inspect other.yaml", &["is a document"]),
        ("inspect .", &["is a folder"]),
        (
            "inspect probe.wasm --config trap.yaml",
            &["the plugin trapped"],
        ),
        (
            "inspect probe.wasm --config vague.yaml",
            &["nothing to run", "`primary`"],
        ),
        (
            "render renderer.wasm --input input.yaml",
            &["input.yaml", "missing field"],
        ),
        ("replay empty.yaml", &["it is empty"]),
        ("replay probe.wasm", &["no recording"]),
        ("push page.wasm 127.0.0.1:1/a:1", &["not WebAssembly"]),
        ("push probe.wasm page.wasm", &["names no registry"]),
        ("push probe.wasm 127.0.0.1:1/A:1", &["lower case"]),
        (
            "push probe.wasm 127.0.0.1:1/a:1 --ca-file other.yaml",
            &["other.yaml holds no PEM"],
        ),
        (
            "push probe.wasm 127.0.0.1:1/a:1 -u me --password-stdin",
            &["no password"],
        ),
    ] {
        let mut command = Command::new(dist("oarlock"));
        let words = line.split(' ');
        command.env("OARLOCK_CACHE_DIR", COMPILE_CACHE);
        assert_says_once(command.args(words).current_dir(folder.path()), parts);
    }

    let build = oarlock("build").arg(folder.path()).output().unwrap();
    let error = String::from_utf8(build.stderr).unwrap();
    assert_eq!(error.matches("oarlock.yaml").count(), 1, "{error}");
}

fn diff_with_watch(cluster: &Cluster, folder: &Folder, kind: Kind) -> Command {
    let rule = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["watch"]});
    let probe = Probe::new("probe", "default")
        .describe(json!({"watches": [watch(kind, json!({}))]}))
        .allow(rule);
    folder.put(&probe);
    let mut command = oarlock("diff");
    command.arg("-f").arg(folder.path());
    command.arg("--kubeconfig").arg(cluster.kubeconfig());
    command
}

#[tokio::test]
async fn only_a_kind_that_a_crd_could_bring_is_said_to_need_one() {
    let cluster = Cluster::shared().await;
    let folder = Folder::with(&[]);
    for (api_version, plural, advice) in [
        ("apps/v1beta1", "deployments", ": it has them in apps/v1\n"),
        (
            "networking.k8s.io/v1beta1",
            "ingresses",
            ": it has them in networking.k8s.io/v1\n",
        ),
        ("apps/v1", "deployment", ": write its plural, deployments\n"),
        (
            "extensions/v1beta1",
            "ingresses",
            ": `kubectl api-resources`",
        ),
        ("absent.example.com/v1", "things", ": install its CRD\n"),
    ] {
        let mut diff = diff_with_watch(&cluster, &folder, Kind::new(api_version, "", plural));
        assert_says_once(&mut diff, &[&format!("{plural} in {api_version}{advice}")]);
    }
}

/// Its cluster is its own, since a broken API makes kubectl complain in every other test.
#[tokio::test]
async fn a_broken_aggregated_api_and_a_missing_crd_of_plugins_are_named() {
    const API_SERVICES: Kind = Kind::new("apiregistration.k8s.io/v1", "APIService", "apiservices");
    let cluster = Cluster::private().await;
    let mut inspect = oarlock("inspect");
    inspect
        .args(["plugin/a", "--kubeconfig"])
        .arg(cluster.kubeconfig());
    assert_says_once(&mut inspect, &["CRD is not installed"]);

    // The Service does not exist, so the API server dials nothing.
    let spec = json!({
        "group": "usage.example.com",
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "insecureSkipTLSVerify": true,
        "service": {"name": "absent", "namespace": "default"},
    });
    let services = cluster.global(API_SERVICES);
    let name = "v1.usage.example.com";
    services.create(name, json!({"spec": spec})).await;
    let samples = Kind::new("usage.example.com/v1", "Sample", "samples");
    let probe = Probe::new("probe", "default").watch(samples, json!({}));
    let host = Host::spawn(cluster.kubeconfig(), Folder::with(&[&probe]));
    let cause = format!(
        "the API usage.example.com/v1 is unavailable (503): see `kubectl describe apiservice {name}`"
    );
    let refusal = line("cannot run the revision").with("reason", "WatchFailed");
    host.log.wait_for(&refusal.with("error", &cause)).await;
}
