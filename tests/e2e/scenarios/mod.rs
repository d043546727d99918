//! `oarlock test`, with the probe as a project's module. `authoring` runs the templates' scenarios.

use crate::capabilities::steps::fingerprint;
use crate::support::kind::REQUESTS;
use crate::support::openssl::OpenSsl;
use crate::support::probe::{Calls, Probe, WithOptions};
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::process::{Pid, Signal, kill_process, test_kill_process_group};
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

const PLUGIN: &str = include_str!("plugin.yaml");
const CONTROLLER: &str = include_str!("controller.yaml");
const HOOKS: &str = include_str!("hooks.yaml");
const RENDERER: &str = include_str!("renderer.yaml");
const WIDGETS: Kind = Kind::new("example.com/v1", "Widget", "widgets");

fn project(kind: &str, module: &str, scenarios: &str) -> Folder {
    let folder = Folder::with(&[]);
    let settings = format!("{{name: tested, language: rust, kind: {kind}}}");
    folder.write("oarlock.yaml", settings);
    fs::copy(dist(module), folder.path().join("tested.wasm")).unwrap();
    fs::create_dir(folder.path().join("scenarios")).unwrap();
    folder.write("scenarios/all.yaml", scenarios);
    folder
}

fn command(project: &Folder) -> Command {
    let mut command = oarlock("test");
    command.arg("--no-build").current_dir(project.path());
    command.env("KUBECONFIG", project.path().join("no-cluster"));
    command
}

/// Its exit code, and all that it prints.
fn run(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

/// A scenario with comments `# says: TEXT` must fail and say so. Any other must pass.
fn assert_verdicts(scenarios: &str, printed: &str) {
    let marked = printed
        .replace("\nok  ", "\0ok  ")
        .replace("\nFAIL", "\0FAIL");
    let reports = Vec::from_iter(marked.split('\0'));
    let documents = Vec::from_iter(scenarios.split("\n---\n"));
    assert_eq!(reports.len(), documents.len(), "{printed}");
    for (document, report) in documents.into_iter().zip(reports) {
        let after = |prefix| {
            document
                .lines()
                .filter_map(move |line| line.strip_prefix(prefix))
        };
        let name = after("name: ").next().unwrap();
        let texts = Vec::from_iter(after("# says: "));
        let verdict = if texts.is_empty() { "ok  " } else { "FAIL" };
        assert_contains(report, &[&format!("{verdict} scenarios/all.yaml: {name}")]);
        assert_contains(report, &texts);
    }
}

#[test]
fn a_controllers_scenarios_pass_and_fail_as_they_should() {
    let project = project("controller", "test-guests/probe.wasm", CONTROLLER);
    project.write("plugin.yaml", PLUGIN);
    let mut crd = WIDGETS.crd("Namespaced");
    crd["apiVersion"] = json!(kind::CRDS.api_version);
    crd["kind"] = json!(kind::CRDS.name);
    crd["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    project.write("crds.yaml", crd.to_string());
    let account = "apiVersion: v1\r\nkind: ServiceAccount\r\nmetadata: {name: a}\r\n";
    project.write("a.yaml", format!("\u{feff}{account}"));

    let (code, printed) = run(command(&project).arg("--timeout=2m"));
    assert_verdicts(CONTROLLER, &printed);
    assert_eq!(code, 1);
    assert!(!printed.contains("sesame"), "{printed}");
}

#[test]
fn the_host_of_a_scenario_may_approve_requests_and_take_fingerprints() {
    let openssl = OpenSsl::new();
    openssl.issue("client", "client", &[]);
    let pem = fs::read(openssl.path("request")).unwrap();
    let named = |api_version: &str, kind: &str| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}});
    let request = named(REQUESTS.api_version, REQUESTS.name);
    let spec = json!({
        "request": BASE64_STANDARD.encode(pem),
        "signerName": "a.test/one",
        "usages": ["client auth"],
    });
    let approved = json!({"status": {"conditions": [{"type": "Approved", "status": "True"}]}});
    let approve = Calls::new(REQUESTS, None).patch("a", approved.clone());
    let steps = [
        fingerprint("a", &[]),
        json!({"expect": ["$/replies/0/reason", null]}),
        approve.options(json!({"subresource": "approval"})),
    ];
    let approval =
        json!({"resources": ["certificatesigningrequests/approval"], "signers": ["a.test/one"]});
    let probe = Probe::new("tested", "default")
        .allow(merge(REQUESTS.rule(&["patch"]), approval))
        .allow(kind::SECRETS.rule(&["get"]))
        .config(json!({"onReconcile": steps}));
    let scenario = json!({
        "config": probe["spec"]["config"],
        "given": [
            merge(request.clone(), json!({"spec": spec})),
            named("v1", "Secret"),
            named("v1", "ServiceAccount"),
        ],
        "steps": [{"expect": {"objects": [merge(request, approved)]}}],
    });
    let project = project(
        "controller",
        "test-guests/probe.wasm",
        &scenario.to_string(),
    );
    let (code, printed) = run(&mut command(&project));
    assert_eq!(code, 0, "{printed}");
}

#[test]
fn refusals_and_warnings_pass_and_fail_as_they_should() {
    let project = project("controller", "test-guests/doorman.wasm", HOOKS);
    let (code, printed) = run(&mut command(&project));
    assert_verdicts(HOOKS, &printed);
    assert_eq!(code, 1);
    assert!(!printed.contains("sesame"), "{printed}");
}

/// Runs a file of an example's scenarios, with its Plugin as it is shipped.
fn assert_example_passes(name: &str, file: &str) {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("plugins/examples");
    let scenarios = fs::read_to_string(examples.join(name).join("scenarios").join(file)).unwrap();
    let project = project("controller", &format!("plugins/{name}.wasm"), &scenarios);
    let shipped = read_yaml(&dist(&format!("plugins/{name}.yaml")));
    let module = json!({"spec": {"module": {"file": "tested.wasm"}}});
    project.write("plugin.yaml", merge(shipped, module).to_string());
    let (code, printed) = run(command(&project).arg("--timeout=2m"));
    assert_eq!(code, 0, "{printed}");
}

#[test]
fn the_scenarios_of_require_labels_pass() {
    assert_example_passes("require-labels", "labels.yaml");
}

#[test]
fn the_scenarios_of_marina_pass() {
    assert_example_passes("marina", "boats.yaml");
}

#[test]
fn a_renderers_scenarios_pass_and_fail_as_they_should() {
    let project = project("renderer", "plugins/template.wasm", RENDERER);
    let (code, printed) = run(&mut command(&project));
    assert_verdicts(RENDERER, &printed);
    assert_eq!(code, 1);

    let (code, printed) = run(command(&project).args(["--filter", "any JSON"]));
    assert_contains(&printed, &["\n1 passed, 0 failed"]);
    assert_eq!(code, 0);
}

#[test]
fn what_could_test_nothing_is_an_error() {
    let project = project("controller", "test-guests/probe.wasm", "");
    let refusal = |arguments: &[&str]| {
        let (code, printed) = run(command(&project).args(arguments));
        assert_eq!(code, 2, "{printed}");
        printed
    };
    let absent = |fields: &str| {
        format!("steps: [{{expect: {{absent: [{{apiVersion: v1, kind: Pod, {fields}}}]}}}}]")
    };
    for (scenario, text) in [
        ("# nothing", "holds no scenario"),
        ("given: []", "needs `steps`"),
        ("steps: [{wait: 1s}]", "the last has an `expect`"),
        ("steps: [{expcet: {}}]", "unknown field `expcet`"),
        ("steps: [{expect: }]", "steps[0].expect: invalid type: null"),
        ("steps: [{expect: {objects: []}}]", "`expect` is empty"),
        ("steps: [{expect: {errors: ['']}}]", "would fit any error"),
        ("steps: [{expect: {events: [{}]}}]", "would fit any Event"),
        ("steps: [{expect: {refusals: [a]}}]", "step's own writes"),
        ("steps: [{wait: 1s, config: {}}]", "only one of"),
        ("given: [{kind: Pod}]", "given[0]: an object needs"),
        ("given: [lost.yaml]", "lost.yaml"),
        ("{apiVersion: v1, kind: Pod}", "no scenario"),
        (&absent("metadata: {nmae: a}"), "unknown field `nmae`"),
    ] {
        project.write("scenarios/all.yaml", scenario);
        assert_contains(&refusal(&[]), &["scenarios/all.yaml", text]);
    }

    project.write("scenarios/all.yaml", absent("metadata: {name: a}"));
    assert_contains(&refusal(&["--filter", "other"]), &["no scenario has"]);
    assert_contains(&refusal(&["other"]), &["--filter"]);
    project.remove("scenarios/all.yaml");
    assert_contains(&refusal(&[]), &["there is no scenario"]);
}

#[test]
fn with_no_plugin_the_needs_are_granted_and_an_interrupt_ends_every_process() {
    let plugin: Value = serde_saphyr::from_str(PLUGIN).unwrap();
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a"}});
    let scenario = |wait: &str| {
        json!({
            "config": plugin["spec"]["config"],
            "given": [account],
            "steps": [{"wait": wait, "expect": {"objects": [account]}}],
        })
    };
    let scenarios = format!("{}\n---\n{}", scenario("1ms"), scenario("10m"));
    let project = project("controller", "test-guests/probe.wasm", &scenarios);

    let mut command = command(&project);
    command.process_group(0).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let first = lines.next();
    let leader = Pid::from_child(&child);
    kill_process(leader, Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(2));

    assert_contains(&first.unwrap().unwrap(), &["ok  ", "(1 reconcile)"]);
    assert!(test_kill_process_group(leader).is_err());
    let left = fs::read_dir(project.path().join(".oarlock/test")).unwrap();
    assert_eq!(left.count(), 0);
}
