//! `/healthz`, `/readyz` and `/metrics`.

use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::{DENIED, OK, Probe, Rig};
use crate::support::*;
use std::path::Path;
use std::process::Command;

/// All of the host's, and the two that a test's plugin reports.
const FAMILIES: [&str; 46] = [
    "controller_runtime_active_workers",
    "controller_runtime_max_concurrent_reconciles",
    "controller_runtime_reconcile_errors_total",
    "controller_runtime_reconcile_time_seconds",
    "controller_runtime_reconcile_total",
    "controller_runtime_terminal_reconcile_errors_total",
    "leader_election_master_status",
    "oarlock_build_info",
    "oarlock_condition",
    "oarlock_denials_total",
    "oarlock_failing_objects",
    "oarlock_forgotten_deletions_total",
    "oarlock_guest_memory_bytes",
    "oarlock_host_calls_total",
    "oarlock_log_lines_dropped_total",
    "oarlock_log_lines_lost_total",
    "oarlock_metrics_dropped_total",
    "oarlock_plugin_pace",
    "oarlock_plugin_strokes_total",
    "oarlock_revision_info",
    "oarlock_rollbacks_total",
    "oarlock_skipped_applies_total",
    "oarlock_suspended",
    "oarlock_swaps_total",
    "oarlock_throttled_objects",
    "oarlock_throttles_total",
    "oarlock_traps_total",
    "oarlock_trial_objects",
    "oarlock_trial_reconciles_total",
    "oarlock_watch_bytes",
    "oarlock_watch_objects",
    "oarlock_watch_silence_seconds",
    "process_cpu_seconds_total",
    "process_max_fds",
    "process_open_fds",
    "process_resident_memory_bytes",
    "process_start_time_seconds",
    "process_threads",
    "process_virtual_memory_bytes",
    "workqueue_adds_total",
    "workqueue_depth",
    "workqueue_longest_running_processor_seconds",
    "workqueue_queue_duration_seconds",
    "workqueue_retries_total",
    "workqueue_unfinished_work_seconds",
    "workqueue_work_duration_seconds",
];

fn command(kubeconfig: &Path) -> Command {
    let mut command = oarlock("run");
    command
        .arg("--kubeconfig")
        .arg(kubeconfig)
        .args(["--log-format=json", "--log-level=debug"]);
    command.args([
        "--metrics-bind-address=127.0.0.1:0",
        "--health-probe-bind-address=127.0.0.1:0",
    ]);
    command
}

#[tokio::test]
async fn a_host_that_cannot_read_its_plugins_is_alive_but_not_ready() {
    let cluster = Cluster::shared().await;
    let mut kubeconfig = read_yaml(cluster.kubeconfig());
    kubeconfig["users"][0]["user"]["as"] = json!("user-without-roles");
    let folder = Folder::with(&[]);
    let host = Host::spawn_command(
        &mut command(&folder.write("kubeconfig", kubeconfig.to_string())),
        folder,
    );
    host.log.wait_for(&line("cannot watch Plugins")).await;

    for (path, expected) in [("/healthz", 200), ("/readyz", 503), ("/metrics", 404)] {
        let (status, _) = host.get("probes", path).await;
        assert_eq!(status, expected, "{path}");
    }
}

#[tokio::test]
async fn a_standby_is_ready_even_with_a_broken_plugin_and_only_the_leader_reports_that_it_leads() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let mut hosts = Vec::new();
    for (awaited, leads) in [
        ("cannot run the revision", 1),
        ("cannot prepare the revision on standby", 0),
    ] {
        let folder = Folder::with(&[&plugin("broken", "absent.wasm", json!({}))]);
        let mut command = command(cluster.kubeconfig());
        command.args([
            "--leader-elect",
            "--leader-elect-lease-duration=1h",
            "--namespace",
            &namespace,
        ]);
        let host = Host::spawn_command(command.arg("-f").arg(folder.path()), folder);
        host.log.wait_for(&line(awaited)).await;

        assert_eq!(host.get("probes", "/readyz").await, (200, "ok\n".into()));
        host.metrics_with(&[&format!(
            r#"leader_election_master_status{{name="oarlock"}} {leads}"#
        )])
        .await;
        hosts.push(host);
    }
}

#[tokio::test]
async fn metrics_count_what_a_plugin_does_carry_its_own_counters_and_gauges_and_satisfy_promtool() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let probe = Probe::new("probe", &namespace);
    let folder = Folder::with(&[&probe]);
    let mut command = command(cluster.kubeconfig());
    command.args([
        "--leader-elect",
        "--leader-elect-lease-duration=1h",
        "--namespace",
        &namespace,
    ]);
    let host = Host::spawn_command(command.arg("-f").arg(folder.path()), folder);
    host.log.wait_for(&line("revision is running")).await;
    let rig = Rig::new(cluster, namespace, probe, host);

    let count = |amount| json!({"counter": ["strokes", [["side", "a \"b\" \\"]], amount]});
    let gauge = |value| json!({"gauge": ["pace", [], value]});
    let denied = rig.calls(CONFIG_MAPS).list();
    rig.expect([
        (count(2), OK),
        (count(3), OK),
        (gauge(9.0), OK),
        (gauge(1.5), OK),
        (denied, DENIED),
    ])
    .await;
    let wanted = [
        "# TYPE oarlock_plugin_strokes_total counter",
        r#"oarlock_plugin_strokes_total{controller="probe",side="a \"b\" \\"} 5"#,
        "# TYPE oarlock_plugin_pace gauge",
        r#"oarlock_plugin_pace{controller="probe"} 1.5"#,
        // Two barriers, the script, and the script's removal.
        r#"controller_runtime_reconcile_total{controller="probe",result="success"} 4"#,
        r#"controller_runtime_reconcile_time_seconds_count{controller="probe"} 4"#,
        r#"controller_runtime_active_workers{controller="probe"} 0"#,
        r#"controller_runtime_max_concurrent_reconciles{controller="probe"} 1"#,
        r#"workqueue_depth{controller="probe",name="probe"} 0"#,
        r#"workqueue_queue_duration_seconds_count{controller="probe",name="probe"} 4"#,
        r#"oarlock_host_calls_total{controller="probe",interface="kube"} 1"#,
        r#"oarlock_denials_total{controller="probe"} 1"#,
        r#"oarlock_traps_total{controller="probe"} 0"#,
        r#"oarlock_swaps_total{controller="probe"} 0"#,
    ];
    let body = rig.host.metrics_with(&wanted).await;
    assert_eq!(value_of(&body, "oarlock_watch_objects{"), 3.0);
    assert!(value_of(&body, "oarlock_watch_silence_seconds{") > 0.0);

    rig.set_script("panics", &[json!({"panic": "the oar snapped"})])
        .await;
    rig.host
        .log
        .wait_for(&rig.line("reconcile failed", "panics"))
        .await;
    rig.host
        .log
        .wait_for(&rig.set_script("panics", &[json!("now")]).await)
        .await;

    // A swap keeps the counts.
    rig.host
        .swap(&rig.probe.clone().describe(json!({"version": "2"})))
        .await;
    let after_swap = [
        wanted[1],
        r#"oarlock_swaps_total{controller="probe"} 1"#,
        "# TYPE oarlock_trial_objects gauge",
        "# TYPE oarlock_trial_reconciles_total counter",
    ];
    let body = rig.host.metrics_with(&after_swap).await;
    for series in [
        "oarlock_traps_total{",
        "controller_runtime_reconcile_errors_total{",
        "workqueue_retries_total{",
    ] {
        assert!(value_of(&body, series) >= 1.0, "{series} in:\n{body}");
    }
    let families = Vec::from_iter(
        body.lines()
            .filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()),
    );
    assert_eq!(families, FAMILIES);
    assert_promtool_accepts(&body);

    rig.host.folder.remove("probe.json");
    eventually(async || {
        let (_, body) = rig.host.get("metrics", "/metrics").await;
        if body.contains("probe") {
            Err(format!("the removed plugin is still in:\n{body}"))
        } else {
            Ok(())
        }
    })
    .await;
}

#[track_caller]
fn assert_promtool_accepts(metrics: &str) {
    let folder = Folder::with(&[]);
    let input = std::fs::File::open(folder.write("metrics", metrics)).unwrap();
    let output = Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(input)
        .output();
    let output = output.expect("cannot run promtool: run the tests with `make test`");
    assert!(output.status.success(), "{output:?} for:\n{metrics}");
}

#[track_caller]
pub fn value_of(metrics: &str, prefix: &str) -> f64 {
    let Some(series) = metrics.lines().find(|line| line.starts_with(prefix)) else {
        panic!("{prefix} is not in:\n{metrics}")
    };
    series.rsplit(' ').next().unwrap().parse().unwrap()
}
