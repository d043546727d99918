//! A plugin's text stays inert wherever people read it.

use super::*;
use crate::resources::installation::{Installation, event, message, scripted};
use crate::support::kind::EVENTS;
use crate::support::probe::record_event;

const HOSTILE: &str = "start\r\nINFO forged plugin=other \u{1b}[2J\u{9b}\u{202e}\u{2028}end";
const PLAIN: &str = "start  INFO forged plugin=other \u{fffd}[2J\u{fffd}\u{fffd} end";

#[track_caller]
fn assert_inert(output: &str) {
    assert!(
        !output.contains(['\r', '\u{1b}', '\u{9b}', '\u{202e}', '\u{2028}']),
        "{output:?}"
    );
    assert!(
        !output
            .lines()
            .any(|line| line.trim_start().starts_with("INFO forged")),
        "{output:?}"
    );
}

#[tokio::test]
async fn log_text_stays_one_field_in_both_formats() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    cluster
        .api(SERVICE_ACCOUNTS, &namespace)
        .create("one", json!({}))
        .await;
    let steps = json!([bulk("log", short(HOSTILE)), {"panic": HOSTILE}]);
    let probe = Probe::new("probe", &namespace).config(json!({"onReconcile": steps}));
    for format in ["json", "text"] {
        let folder = Folder::with(&[&probe]);
        let mut command = oarlock("run");
        command
            .arg("-f")
            .arg(folder.path())
            .arg("--kubeconfig")
            .arg(cluster.kubeconfig());
        let host = Host::spawn_command(command.args(["--log-format", format]), folder);
        if format == "json" {
            assert_eq!(host.log.wait_for(&line(HOSTILE)).await["plugin"], "probe");
            assert_contains(
                text(&host.log.wait_for(&line("reconcile failed")).await["error"]),
                &[PLAIN],
            );
            assert_eq!(
                host.log.count(&Line::default().containing("text", "")),
                0,
                "every line is JSON"
            );
        } else {
            host.log
                .wait_for(&Line::default().containing("text", "reconcile failed"))
                .await;
            let quoted = r#" "start\r\nINFO forged plugin=other \u001b[2J\u009b\u202e\u2028end" "#;
            assert_contains(
                text(
                    &host
                        .log
                        .wait_for(&Line::default().containing("text", quoted))
                        .await["text"],
                ),
                &["plugin=probe"],
            );
            for line in host.log.all(&Line::default()) {
                assert_inert(text(&line["text"]));
            }
        }
    }
}

#[tokio::test]
async fn status_and_events_get_plain_text() {
    let fixture = Installation::new().await;
    let _host = fixture.host();
    let probe = fixture.probe(HOSTILE).allow(EVENTS.rule(&["create"]));
    // The API server reads an apply as YAML, which cannot hold these characters.
    fixture
        .plugins
        .create(&fixture.name, fixture.labelled(&probe))
        .await;
    assert_eq!(
        fixture.becomes("Running").await["running"]["version"],
        PLAIN
    );

    let denied = Calls::new(Kind::new("v1", "", HOSTILE), Some(&fixture.name)).list();
    let steps = json!([
        record_event(json!({"reason": "Said", "message": HOSTILE})),
        denied,
        {"fail": HOSTILE},
    ]);
    fixture.primaries.create("one", scripted(steps)).await;
    for reason in ["Said", "ReconcileFailed"] {
        assert_eq!(
            event(&fixture.cluster.api(EVENTS, &fixture.name), "one", reason).await["note"],
            PLAIN
        );
    }
    assert_inert(text(&fixture.event("Denied").await["note"]));
    assert_eq!(
        fixture.status(|status| status["failingObjects"] == 1).await["failures"][0]["error"],
        PLAIN
    );

    fixture
        .plugins
        .patch(&fixture.name, json!({"spec": {"config": {HOSTILE: true}}}))
        .await;
    assert_contains(message(&fixture.becomes("InvalidConfig").await), &[PLAIN]);
}

#[test]
fn inspect_prints_plain_text() {
    let folder = Folder::with(&[]);
    let named = merge(CONFIG_MAPS.rule(&["get"]), json!({"names": [HOSTILE]}));
    let probe = Probe::new("probe", "default")
        .describe(json!({"version": HOSTILE}))
        .need(named);
    let failing = [
        json!({HOSTILE: true}),
        json!({"onDescribe": [{"fail": HOSTILE}]}),
    ];
    let runs = ["text", "json", "plugin"].map(|format| (format, json!({}), true));
    for (format, config, succeeds) in runs
        .into_iter()
        .chain(failing.map(|config| ("text", config, false)))
    {
        let config = merge(probe["spec"]["config"].clone(), config)
            .to_string()
            .replace('\u{9b}', r"\u009b");
        let mut inspect = oarlock("inspect");
        inspect
            .arg(dist("test-guests/probe.wasm"))
            .args(["-o", format, "--config"]);
        let output = inspect
            .arg(folder.write("config.json", config))
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.success(), succeeds, "{printed}");
        // A Plugin document also repeats the administrator's own configuration.
        let printed = if format == "plugin" {
            printed.split_once("\n  grants:").unwrap().1
        } else {
            &printed
        };
        assert_contains(printed, &["forged"]);
        assert_inert(printed);
    }
}
