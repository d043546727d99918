//! Installing a module that converts, from what `oarlock manifests` prints.

use super::rig::{Balancer, Fixture};
use crate::support::kind::CRDS;
use crate::support::*;

const MODULE: &str = "plugins/marina.wasm";
const CRD: &str = "boats.marina.example.com";
const V1: Kind = Kind::new("marina.example.com/v1", "Boat", "boats");
/// The one that is stored.
const V2: Kind = Kind::new("marina.example.com/v2", "Boat", "boats");

fn print_manifests(fixture: &Fixture, url_flag: &str) -> String {
    let edits = json!({
        "metadata": {"name": fixture.name},
        "spec": {"rollout": {"probation": "0s"}},
    });
    let plugin = fixture.labelled(&merge(read_yaml(&dist("plugins/marina.yaml")), edits));
    let folder = Folder::with(&[]);
    let file = folder.write("plugin.json", plugin.to_string());
    let mut command = oarlock("manifests");
    command.arg(dist(MODULE)).arg("-f").arg(file);
    stdout_of(command.args(["--namespace", &fixture.name, url_flag]))
}

// The balancer must go on while kubectl blocks the test.
#[tokio::test(flavor = "multi_thread")]
async fn an_older_version_is_refused_until_the_host_converts_and_applying_again_changes_nothing() {
    let fixture = Fixture::private().await;
    let balancer = Balancer::start().await;
    let url = balancer.flag();
    let manifests = print_manifests(&fixture, &url);
    let server_side = ["apply", "--server-side", "-f", "-"];
    fixture.kubectl(&server_side, &manifests);
    let crds = fixture.cluster.global(CRDS);
    let is_established = |crd: &Value| condition(&crd["status"], "Established")["status"] == "True";
    let printed = crds.wait_for(CRD, is_established).await;

    let v1 = fixture.api(V1);
    let v2 = fixture.api(V2);
    let skiff = json!({"spec": {"length": 5, "skipper": "ada"}});
    let early = v1.try_create("skiff", skiff.clone()).await;
    assert_contains(early.refusal(), &["conversion webhook"]);
    assert_eq!(v2.get("skiff").await, None);

    let host = fixture.serve(&[&url]);
    balancer.route_to(&[&host]).await;
    fixture.becomes("Running").await;
    eventually(async || {
        let attempt = v1.try_create("skiff", skiff.clone()).await;
        ensure(attempt.succeeded(), format!("{attempt:#?}"))
    })
    .await;
    let stored = v2.get("skiff").await.unwrap();
    assert_eq!(stored["spec"], json!({"metres": 5, "crew": ["ada"]}));

    let registered = crds.get(CRD).await.unwrap();
    let mut without_ca = registered["spec"].clone();
    let config = &mut without_ca["conversion"]["webhook"]["clientConfig"];
    assert!(config.as_object_mut().unwrap().remove("caBundle").is_some());
    assert_eq!(without_ca, printed["spec"]);

    for arguments in [&server_side[..], &["apply", "-f", "-"]] {
        fixture.kubectl(arguments, &manifests);
        let applied = crds.get(CRD).await.unwrap();
        assert_eq!(
            applied["metadata"]["generation"], registered["metadata"]["generation"],
            "{arguments:?}"
        );
    }
}

#[test]
fn inspect_prints_a_crd_with_the_conversion_that_manifests_has_by_default() {
    let plugin = dist("plugins/marina.yaml");
    let conversion_in = |command: &mut std::process::Command| {
        let objects: Vec<Value> = serde_saphyr::from_multiple(&stdout_of(command)).unwrap();
        let crd = objects.iter().find(|object| name_of(object) == CRD);
        crd.unwrap()["spec"]["conversion"].clone()
    };
    let mut inspect = oarlock("inspect");
    inspect.arg(dist(MODULE)).args(["-o", "crds", "--config"]);
    let printed = conversion_in(inspect.arg(&plugin));
    let mut manifests = oarlock("manifests");
    manifests.arg(dist(MODULE)).arg("-f").arg(&plugin);
    assert_eq!(printed["strategy"], "Webhook");
    assert_eq!(printed, conversion_in(&mut manifests));

    let built = read_yaml(&dist("plugins/marina.crds.yaml"));
    assert_eq!(built["spec"]["conversion"], printed);
}
