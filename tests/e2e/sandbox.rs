//! What a guest can and cannot do to the host.

use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::{Calls, Probe, Rig};
use crate::support::*;
use std::ops::RangeInclusive;
use std::time::SystemTime;

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

#[track_caller]
fn assert_within(seconds: &Value, span: RangeInclusive<u64>) {
    assert!(
        span.contains(&seconds.as_u64().unwrap()),
        "{seconds} is not in {span:?}"
    );
}

#[tokio::test]
async fn a_panic_a_loop_or_too_much_memory_fails_only_that_reconcile() {
    let rig =
        Rig::start(|probe| probe.spec(json!({"limits": {"cpuTime": "500ms", "memory": "16Mi"}})))
            .await;
    let faults = [
        ("panics", json!({"panic": "the oar snapped"}), "trap"),
        ("loops", json!("loop"), "cpuTime"),
        ("hoards", json!({"allocate": 32}), "memory"),
    ];
    for (name, step, cause) in faults {
        rig.set_script(name, &[step]).await;
        let failed = rig
            .host
            .log
            .wait_for(&rig.line("reconcile failed", name).plugin("probe"))
            .await;
        assert_contains(text(&failed["error"]), &[cause]);

        assert_eq!(
            rig.values([json!({"allocate": 4})]).await,
            [4 << 20],
            "others go on after one {name}"
        );
        let mended = rig.set_script(name, &[json!("now")]).await;
        rig.host.log.wait_for(&mended).await;
    }
    let panic = Line::default()
        .object(&rig.namespace, "panics")
        .containing("message", "the oar snapped");
    rig.host.log.wait_for(&panic.plugin("probe")).await;
}

#[tokio::test]
async fn a_reconcile_that_outlasts_its_timeout_fails() {
    let rig = Rig::start(|probe| {
        probe
            .watch(CONFIG_MAPS, json!({}))
            .spec(json!({"limits": {"timeout": "1s"}}))
    })
    .await;
    rig.set_script("waits", &[rig.calls(CONFIG_MAPS).wait_for("never")])
        .await;
    let failed = rig
        .host
        .log
        .wait_for(&rig.line("reconcile failed", "waits"))
        .await;
    assert_contains(text(&failed["error"]), &["timeout"]);
}

#[tokio::test]
async fn each_invocation_gets_a_fresh_instance_the_time_and_new_random_bytes() {
    let rig = Rig::start(|probe| probe).await;
    let start = now();
    let mut draws = Vec::new();
    for _ in 0..2 {
        let [first, second, seconds, random] = rig
            .values([
                json!("count"),
                json!("count"),
                json!("now"),
                json!({"random": 16}),
            ])
            .await;
        assert_eq!([first, second], [1, 2]);
        assert_within(&seconds, start..=now());
        assert_eq!(random.as_array().unwrap().len(), 16);
        draws.push(random);
    }
    assert_ne!(draws[0], draws[1]);
}

#[tokio::test]
async fn describe_has_no_capabilities() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let probe = Probe::new("probe", &namespace)
        .allow(CONFIG_MAPS.rule(&["list"]))
        .config(json!({"onDescribe": [Calls::new(CONFIG_MAPS, Some(&namespace)).list()]}))
        .describe(json!({"version": "$/replies/0/reason"}));
    let host = Host::start(&cluster, &[]).await;
    assert_eq!(host.swap(&probe).await["version"], "Denied");
}

#[tokio::test]
async fn a_wasi_guest_writes_to_the_log_and_sees_no_environment_or_files() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let grants = json!({"kube": [SERVICE_ACCOUNTS.rule(&["get", "list", "watch"])]});
    let guest = plugin(
        "wasi",
        dist("test-guests/wasi-user.wasm"),
        json!({"namespaces": [namespace], "grants": grants}),
    );
    let host = Host::start(&cluster, &[&guest]).await;
    let start = now();
    cluster
        .api(SERVICE_ACCOUNTS, &namespace)
        .create("one", json!({}))
        .await;

    let printed = Line::default()
        .with("source", "plugin")
        .plugin("wasi")
        .object(&namespace, "one");
    for message in [
        "one line in two writes",
        "stderr without a newline",
        "printed without a newline",
    ] {
        host.log
            .wait_for(&printed.clone().with("message", message))
            .await;
    }
    let seen = host
        .log
        .wait_for(&printed.containing("message", "environment"))
        .await;
    let seen: Value = serde_json::from_str(text(&seen["message"])).unwrap();
    assert_eq!(
        [&seen["environment"], &seen["folders"], &seen["stdin"]],
        [&json!([]), &json!(0), &json!([])]
    );
    assert_within(&seen["seconds"], start..=now());
    assert!(seen["sleptNanoseconds"].as_u64().unwrap() >= 1_000_000);
    assert_ne!(seen["random"], json!(vec![0; 16]));

    cluster
        .api(SERVICE_ACCOUNTS, &namespace)
        .create("two", json!({}))
        .await;
    let seen_by_crates = async |name| {
        let printed = Line::default()
            .object(&namespace, name)
            .containing("message", "chrono");
        let line = host.log.wait_for(&printed).await;
        serde_json::from_str::<Value>(text(&line["message"])).unwrap()
    };
    let first = seen_by_crates("one").await;
    let second = seen_by_crates("two").await;
    assert_within(&first["chrono"], start..=now());
    assert_within(&first["systemTime"], start..=now());
    assert!(first["sleptMicroseconds"].as_u64().unwrap() >= 1000);
    assert_ne!(first["uuid"], second["uuid"]);
    assert_ne!(first["rand"], second["rand"]);
}

#[test]
fn a_renderer_gets_the_real_time_and_fresh_random_bytes() {
    let folder = Folder::with(&[]);
    let settings = folder.write("settings.yaml", "fault: draw");
    let draw = || {
        let mut render = oarlock("render");
        render
            .arg(dist("test-guests/faulty-renderer.wasm"))
            .arg("--input")
            .arg(&settings)
            .arg("--config")
            .arg(&settings);
        serde_json::from_str::<Value>(&stdout_of(&mut render)).unwrap()
    };
    let before = jiff::Timestamp::now();
    let first = draw();
    let second = draw();
    assert_ne!(first["salt"], second["salt"]);
    assert!((before..jiff::Timestamp::now()).contains(&text(&first["time"]).parse().unwrap()));
}
