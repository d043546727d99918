//! Limits on watches, queues, Events and input.

use super::*;
use crate::support::kind::EVENTS;
use std::process::Command;

const METRICS: &[&str] = &["--metrics-bind-address=127.0.0.1:0"];

#[tokio::test]
async fn a_plugin_with_too_many_watches_is_refused_and_starts_none() {
    let rig = Rig::start(|probe| probe).await;
    let spec = json!({"namespaces": ["a", "b", "c"], "limits": {"watches": 5}});
    rig.host.folder.put(
        &Probe::new("wide", "a")
            .watch(CONFIG_MAPS, json!({}))
            .spec(spec),
    );
    let refusal = rig
        .host
        .log
        .wait_for(&line("cannot run the revision"))
        .await;
    assert_contains(
        text(&refusal["error"]),
        &["needs 6 watches", "limits.watches is 5"],
    );
    assert_eq!(rig.host.log.count(&line("watch started")), 1);
}

#[tokio::test]
async fn a_cache_past_its_limit_is_freed_and_reported_and_returns_with_a_higher_one() {
    let small = json!({"limits": {"cache": "1Mi"}});
    let (rig, _proxy) = Rig::proxied(METRICS, |probe| writer(probe, json!({})).spec(small)).await;
    for name in ["one", "two"] {
        rig.api(CONFIG_MAPS)
            .create(name, data("bulk", &"x".repeat(600_000)))
            .await;
    }
    let refusal = rig
        .host
        .log
        .wait_for(&line("cannot run the revision"))
        .await;
    assert_contains(text(&refusal["error"]), &["configmaps", "limits.cache"]);
    let bytes = r#"oarlock_watch_bytes{watch="v1 configmaps"#;
    assert_eq!(metric(&rig.host, bytes).await, 0.0);
    let [counted] = rig
        .values([json!({"bulk": {"list": [rig.namespace, ""]}})])
        .await;
    assert_eq!(counted, 2);

    rig.host
        .swap(&rig.probe.clone().spec(json!({"limits": {"cache": "2Mi"}})))
        .await;
    assert!(metric(&rig.host, bytes).await > 1_200_000.0);
}

#[tokio::test]
async fn indexes_count_towards_the_limit_of_the_plugin_that_asked_for_them() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let [indexer, neighbour] =
        [("indexer", json!(["/data/bulk"])), ("neighbour", json!([]))].map(|(name, indexes)| {
            Probe::new(name, &namespace)
                .watch(CONFIG_MAPS, json!({"indexes": indexes}))
                .spec(json!({"limits": {"cache": "1Mi"}}))
        });
    let host = Host::start(&cluster, &[&indexer, &neighbour]).await;
    let bulk = data("bulk", &"x".repeat(600_000));
    cluster
        .api(CONFIG_MAPS, &namespace)
        .create("one", bulk)
        .await;

    let refused = line("cannot run the revision");
    let refusal = host.log.wait_for(&refused.clone().plugin("indexer")).await;
    assert_contains(text(&refusal["error"]), &["configmaps", "limits.cache"]);
    host.swap(&indexer.spec(json!({"limits": {"cache": "2Mi"}})))
        .await;
    assert_eq!(host.log.count(&refused.plugin("neighbour")), 0);
}

#[tokio::test]
async fn changes_that_wait_for_map_give_way_to_a_full_pass() {
    let rig = Rig::start(|probe| writer(probe, json!({"trigger": {"by": "map"}}))).await;
    let maps = rig.api(CONFIG_MAPS);
    rig.primaries.create("bystander", json!({})).await;
    rig.set_script("busy", &[rig.calls(CONFIG_MAPS).wait_for("go")])
        .await;
    rig.host
        .log
        .wait_for(&rig.line("reconcile started", "busy"))
        .await;

    // Twelve of these are more than may wait, though they are far fewer than objects may be.
    maps.create("large", data("bulk", &"x".repeat(900_000)))
        .await;
    for round in 0..12 {
        maps.patch("large", labelled("round", &round.to_string()))
            .await;
    }
    maps.create("go", json!({})).await;
    rig.host
        .log
        .wait_for_many(2, &rig.line("reconcile finished", "bystander"))
        .await;
}

#[tokio::test]
async fn thousands_of_objects_that_keep_failing_get_one_event_each() {
    const OBJECTS: usize = 4200;
    let failing =
        json!({"config": {"onReconcile": [{"fail": "the quota is used up"}]}, "logLevel": "error"});
    let fast = json!({"limits": {"writesPerSecond": 10_000, "concurrency": 8}});
    let cluster = Cluster::private().await;
    let kubeconfig = read_yaml(cluster.kubeconfig());
    let rig = Rig::start_on(cluster, &kubeconfig, METRICS, |probe| {
        probe.spec(failing).spec(fast)
    })
    .await;
    let create = async |first| {
        for index in (first..OBJECTS).step_by(8) {
            rig.primaries
                .create(&format!("object-{index}"), json!({}))
                .await;
        }
    };
    futures::future::join_all((0..8).map(create)).await;

    // New objects go before retries, so all have failed once the last one has, and then each again.
    let events = rig.api(EVENTS);
    patiently(async || {
        let count = events.list().await.len();
        ensure(count >= OBJECTS, format!("{count} Events"))
    })
    .await;
    let errors = async || metric(&rig.host, "controller_runtime_reconcile_errors_total").await;
    let enough = errors().await + 1000.0;
    patiently(async || ensure(errors().await > enough, "too few retries")).await;
    assert_eq!(events.list().await.len(), OBJECTS);
}

#[test]
fn input_past_its_limit_is_refused() {
    let folder = Folder::with(&[]);
    let config = json!({"bulk": "x".repeat(1 << 20)});
    let bulky = plugin("bulky", "absent.wasm", json!({"config": config}));
    let bulky = folder.write("bulky.json", bulky.to_string());
    let config = folder.write("config.json", config.to_string());
    let renderer = dist("plugins/cloud-config.wasm");
    let [bulky, config, renderer] = [&bulky, &config, &renderer].map(|path| path.to_str().unwrap());
    for (arguments, cause) in [
        (vec!["run", "-f", "/dev/zero"], "limit of 16 MiB"),
        (vec!["rbac", "-f", "/dev/zero"], "limit of 16 MiB"),
        (vec!["run", "--kubeconfig", "/dev/zero"], "limit of 16 MiB"),
        (
            vec!["render", renderer, "--input", "/dev/zero"],
            "limit of 16 MiB",
        ),
        (vec!["replay", "/dev/zero"], "limit of 256 MiB"),
        (
            vec!["run", "-f", bulky],
            "spec.config: the configuration is larger than the limit of 1 MiB",
        ),
        (
            vec!["inspect", renderer, "--config", config],
            "limit of 1 MiB",
        ),
    ] {
        let output = Command::new(dist("oarlock"))
            .args(&arguments)
            .output()
            .unwrap();
        assert!(!output.status.success(), "{arguments:?}");
        assert_contains(&String::from_utf8_lossy(&output.stderr), &[cause]);
    }
}
