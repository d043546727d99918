//! Recording that a Plugin switches on. `node::recordings` fetches from real pods.

use super::*;

fn failing(message: &str) -> Value {
    scripted(json!([{"fail": message}]))
}

#[tokio::test]
async fn spec_record_keeps_one_recording_of_each_failure_with_no_restart_and_no_new_revision() {
    let fixture = Installation::new().await;
    let name = &fixture.name;
    let cache = fixture.modules.path().join("cache");
    let mut run = Command::new(dist("oarlock"));
    run.args(["run", "--cache-dir"]).arg(&cache);
    run.arg("--plugin-dir").arg(fixture.modules.path());
    let host = fixture.host_from(&mut run, fixture.cluster.kubeconfig());
    let before = fixture.establish(&fixture.probe("1")).await;
    let failed = |object| line("reconcile failed").object(name, object);
    let recorded = line("reconcile recorded");

    fixture
        .primaries
        .create("early", scripted(json!([{"failPermanently": "too early"}])))
        .await;
    host.log.wait_for(&failed("early")).await;
    assert!(!cache.join("recordings").exists());

    let after = fixture
        .establish(&fixture.probe("1").spec(json!({"record": true})))
        .await;
    assert_eq!(after["running"], before["running"]);
    for object in ["one", "two"] {
        fixture
            .primaries
            .create(object, failing(&format!("{object} has no oars")))
            .await;
        host.log.wait_for_many(3, &failed(object)).await;
    }
    fixture.primaries.create("three", failing("it leaks")).await;
    let last = host
        .log
        .wait_for(&recorded.clone().object(name, "three"))
        .await;
    let all = host.log.all(&recorded);
    let objects = Vec::from_iter(all.iter().map(|line| text(&line["object"])));
    assert_eq!(objects, [format!("{name}/one"), format!("{name}/three")]);

    let replayed = stdout_of(oarlock("replay").arg(text(&last["path"])));
    assert_contains(&replayed, &["it leaks", "is identical"]);

    let error = error_of(&mut command(
        &["recordings", name],
        fixture.cluster.kubeconfig(),
    ));
    assert_contains(
        &error,
        &["is no pod", cache.join("recordings").to_str().unwrap()],
    );
}
