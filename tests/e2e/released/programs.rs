//! What was compiled, written or stored with a release still runs.

use super::{releases, repository};
use crate::resources::installation::{Installation, ready_and_serving};
use crate::support::kind::{CONFIG_MAPS, NAMESPACES};
use crate::support::*;
use std::path::Path;
use std::process::Command;

fn text_of(release: &Path, file: &str) -> String {
    std::fs::read_to_string(release.join(file)).unwrap()
}

/// Of the release's Plugin, its module and the namespace that it serves.
fn plugin_name(release: &Path) -> String {
    name_of(&read_yaml(&release.join("plugin.yaml"))).into()
}

#[tokio::test]
async fn each_controller_runs_from_its_plugin_document() {
    let cluster = Cluster::shared().await;
    for release in releases() {
        let name = plugin_name(&release);
        let folder = Folder::with(&[]);
        cluster.global(NAMESPACES).create(&name, json!({})).await;
        for file in ["plugin.yaml".into(), format!("{name}.wasm")] {
            folder.write(&file, std::fs::read(release.join(&file)).unwrap());
        }
        let host = Host::spawn(cluster.kubeconfig(), folder);
        let published = cluster
            .api(CONFIG_MAPS, &name)
            .wait_for("greeting", |_| true)
            .await;
        assert_eq!(published["data"], json!({"message": "hello"}));
        host.assert_no_failures();
    }
}

#[tokio::test]
async fn each_stored_plugin_opens_whole_and_gives_back_its_last_good_revision_and_its_metrics() {
    for release in releases() {
        let fixture = Installation::new().await;
        let stored = read_yaml(&release.join("stored-plugin.json"));
        fixture.apply(&json!({"spec": stored["spec"]})).await;
        let opened = fixture
            .plugins
            .patch(
                &format!("{}/status", fixture.name),
                json!({"status": stored["status"]}),
            )
            .await;
        assert_eq!(
            [&opened["spec"], &opened["status"]],
            [&stored["spec"], &stored["status"]]
        );

        // Only the status still names the module.
        let module = format!("{}.wasm", plugin_name(&release));
        fixture
            .modules
            .write(&module, std::fs::read(release.join(&module)).unwrap());
        let broken = json!({"module": {"file": "absent.wasm"}, "namespaces": [fixture.name]});
        fixture
            .plugins
            .patch(&fixture.name, json!({"spec": broken}))
            .await;
        let mut command = oarlock("run");
        command.arg("--plugin-dir").arg(fixture.modules.path());
        let host = fixture.host_from(&mut command, fixture.cluster.kubeconfig());
        let status = fixture
            .status(|status| ready_and_serving(status) == ["False", "True"])
            .await;
        assert_eq!(
            status["running"]["revision"],
            stored["status"]["lastGood"]["revision"]
        );
        fixture
            .cluster
            .api(CONFIG_MAPS, &fixture.name)
            .wait_for("greeting", |_| true)
            .await;
        host.metrics_with(&Vec::from_iter(text_of(&release, "metrics.txt").lines()))
            .await;
    }
}

#[test]
fn each_renderer_gives_what_it_gave_and_takes_the_input_of_today() {
    for release in releases() {
        let render = |input| {
            stdout_of(
                oarlock("render")
                    .arg(release.join("renderer.wasm"))
                    .arg("--input")
                    .arg(input),
            )
        };
        assert_eq!(
            render(release.join("input.json")),
            text_of(&release, "rendered.txt")
        );
        assert_contains(
            &render(repository().join("plugins/etcdadm-input/samples/join.json")),
            &["etcdadm join"],
        );
    }
}

#[test]
fn each_recording_replays_identically() {
    for release in releases() {
        let module = release.join(format!("{}.wasm", plugin_name(&release)));
        let shown = stdout_of(
            oarlock("replay")
                .arg(release.join("recording.json"))
                .arg("--module")
                .arg(module),
        );
        assert_contains(&shown, &["identical to the recording"]);
    }
}

#[test]
fn each_flag_is_still_there() {
    for release in releases() {
        for line in text_of(&release, "flags.txt").lines() {
            let mut words = line.split_whitespace();
            let help = stdout_of(Command::new(dist("oarlock")).args([words.next().unwrap(), "-h"]));
            let options = help
                .lines()
                .filter(|line| line.trim_start().starts_with('-'));
            let flags = Vec::from_iter(
                options.flat_map(|line| line.trim_start().split([' ', ',', '[']).take(3)),
            );
            let gone = Vec::from_iter(words.filter(|flag| !flags.contains(flag)));
            assert!(gone.is_empty(), "gone from {line}: {gone:?}");
        }
    }
}
