//! Modules outlive the host's pods, and their own sources.

use super::installation::{Installation, message, ready_and_serving, reason, upgrade};
use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::{self, Calls, Probe};
use crate::support::proxy::{Fault, Proxy};
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

const GOOD_FILE: &str = "good.wasm";

/// Version 1, from a file of its own.
fn from_file(fixture: &Installation, module: &[u8]) -> Probe {
    fixture.modules.write(GOOD_FILE, module);
    fixture
        .probe("1")
        .spec(json!({"module": {"file": GOOD_FILE}}))
}

/// The probe, with a custom section of this many bytes that do not compress.
fn padded(size: usize) -> Vec<u8> {
    let noise = (0_u32..).flat_map(|index| Sha256::digest(index.to_le_bytes()));
    // The section's size in four bytes of LEB128. Its name is empty.
    let length = [0, 7, 14, 21].map(|shift| ((size + 1) >> shift) as u8 & 0x7f);
    let header = [
        0,
        length[0] | 0x80,
        length[1] | 0x80,
        length[2] | 0x80,
        length[3],
        0,
    ];
    let mut module = probe::module('1');
    module.extend(header.into_iter().chain(noise.take(size)));
    module
}

async fn kept(fixture: &Installation, wanted: &str) -> Value {
    fixture
        .status(|status| condition(status, "ModuleKept")["reason"] == wanted)
        .await
}

async fn copies(fixture: &Installation) -> Vec<Value> {
    fixture.cluster.api(CONFIG_MAPS, &fixture.name).list().await
}

#[tokio::test]
async fn a_new_pod_runs_the_last_good_module_while_its_source_is_gone_or_overwritten() {
    let fixture = Installation::new().await;
    let mut host = fixture.host();
    let good = fixture
        .first_version(&host, &from_file(&fixture, &padded(2_500_000)))
        .await;
    kept(&fixture, "Kept").await;
    assert_eq!(copies(&fixture).await.len(), 3);

    fixture.modules.remove(GOOD_FILE);
    fixture.replace_pod(&mut host).await;
    assert_eq!(fixture.settle(&host).await, good["running"]["revision"]);
    let is_serving =
        |status: &Value| reason(status) == "FetchFailed" && status["running"].is_object();
    assert_eq!(
        ready_and_serving(&fixture.status(is_serving).await),
        ["False", "True"]
    );

    fixture.modules.write(GOOD_FILE, "not a module");
    fixture.replace_pod(&mut host).await;
    assert_eq!(fixture.settle(&host).await, good["running"]["revision"]);
}

#[tokio::test]
async fn a_copy_goes_when_its_module_is_replaced_or_its_plugin_deleted() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    fixture
        .first_version(&host, &from_file(&fixture, &probe::module('g')))
        .await;
    kept(&fixture, "Kept").await;
    let status = fixture.establish(&fixture.probe("2")).await;
    let digest = &text(&status["lastGood"]["module"]["sha256"])[..12];
    let copy = eventually(async || match &copies(&fixture).await[..] {
        [only] if name_of(only).contains(digest) => Ok(only.clone()),
        all => Err(format!("{} copies", all.len())),
    })
    .await;
    let plugin = fixture.plugins.get(&fixture.name).await.unwrap();
    assert_eq!(
        copy["metadata"]["ownerReferences"][0]["uid"],
        plugin["metadata"]["uid"]
    );

    fixture.plugins.delete(&fixture.name).await;
    let maps = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    maps.wait_until_gone(name_of(&copy)).await;
}

#[tokio::test]
async fn a_copy_is_downloaded_for_a_check_only_if_it_has_changed_and_is_made_again_if_it_is_gone() {
    let fixture = Installation::new().await;
    let proxy = Proxy::to(&fixture.cluster).await;
    let _host = fixture.host_behind(&proxy);
    let first = from_file(&fixture, &probe::module('g'));
    fixture.establish(&first).await;
    kept(&fixture, "Kept").await;

    // While the old copy cannot be removed, the checks come every few seconds.
    let removal = ["DELETE ", "/configmaps/"];
    proxy.inject(usize::MAX, &removal, Fault::Status(500));
    let wait_for_checks = async |count| {
        eventually(async || ensure(proxy.count(&removal) >= count, "too few checks")).await;
    };
    let status = fixture.establish(&fixture.probe("2")).await;
    let digest = &text(&status["lastGood"]["module"]["sha256"])[..12];
    let downloads = || proxy.count(&["GET ", "/configmaps/", digest]);
    wait_for_checks(2).await;
    let after_first_look = downloads();
    wait_for_checks(3).await;
    assert_eq!(downloads(), after_first_look);

    let all = copies(&fixture).await;
    let mut names = all.iter().map(name_of);
    let name = names.find(|name| name.contains(digest)).unwrap();
    let maps = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    maps.delete(name).await;
    maps.wait_for(name, |_| true).await;
}

#[tokio::test]
async fn status_says_when_a_module_is_too_large_to_keep() {
    let fixture = Installation::new().await;
    let _host = fixture.host();
    fixture
        .establish(&from_file(&fixture, &padded(32_000_000)))
        .await;
    let status = kept(&fixture, "TooLarge").await;
    assert_contains(
        text(&condition(&status, "ModuleKept")["message"]),
        &["32000000", "volume"],
    );
    assert_eq!(copies(&fixture).await, [] as [Value; 0]);
}

#[tokio::test]
async fn a_forged_copy_is_not_run_and_the_rejected_revision_serves_until_the_good_one_can() {
    let fixture = Installation::new().await;
    let mut host = fixture.host();
    let module = probe::module('g');
    let good = fixture
        .first_version(&host, &from_file(&fixture, &module))
        .await;
    kept(&fixture, "Kept").await;
    let name = name_of(&copies(&fixture).await[0]).to_owned();
    fixture
        .apply(&upgrade(
            fixture.probe("1"),
            json!([{"panic": "off by one"}]),
        ))
        .await;
    let rejected = fixture.becomes("RolledBack").await["rejected"].take();

    fixture.replace_pod(&mut host).await;
    assert_eq!(fixture.settle(&host).await, good["running"]["revision"]);
    assert_eq!(host.log.count(&line("reconcile failed")), 0);

    let maps = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    let mut forged = maps.get(&name).await.unwrap();
    let other = fixture.modules.write("other.wasm", probe::module('x'));
    let gzip = std::process::Command::new("gzip")
        .arg("-c")
        .arg(other)
        .output();
    forged["binaryData"]["module.wasm.gz"] = BASE64_STANDARD.encode(gzip.unwrap().stdout).into();
    forged["metadata"]["resourceVersion"].take();
    maps.delete(&name).await;
    maps.create(&name, forged).await;
    fixture.modules.remove(GOOD_FILE);
    fixture.replace_pod(&mut host).await;
    assert_eq!(fixture.settle(&host).await, rejected["revision"]);
    let status = fixture
        .status(|status| status["running"]["version"] == "2")
        .await;
    assert_eq!(ready_and_serving(&status), ["False", "True"]);
    assert_contains(
        message(&status),
        &["off by one", "the last good revision cannot run", GOOD_FILE],
    );
    assert_eq!(
        [&status["lastGood"], &status["rejected"]],
        [&good["lastGood"], &rejected]
    );

    fixture.modules.write(GOOD_FILE, &module);
    fixture
        .status(|status| status["running"] == good["running"])
        .await;
    assert_eq!(fixture.settle(&host).await, good["running"]["revision"]);
}

#[tokio::test]
async fn a_rejected_revision_that_stands_in_deletes_nothing_unasked() {
    let fixture = Installation::new().await;
    let mut host = fixture.host();
    let deletes = CONFIG_MAPS.rule(&["delete"]);
    let good = from_file(&fixture, &probe::module('g')).allow(deletes.clone());
    fixture.first_version(&host, &good).await;
    kept(&fixture, "Kept").await;
    let delete = Calls::new(CONFIG_MAPS, Some(&fixture.name)).delete("precious");
    let steps = json!([delete, {"panic": "off by one"}]);
    let candidate = upgrade(fixture.probe("1").allow(deletes), steps);
    fixture.apply(&candidate).await;
    let rejected = fixture.becomes("RolledBack").await["rejected"].take();

    let maps = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    fixture.modules.remove(GOOD_FILE);
    host.terminate();
    host.exit_status().await;
    for copy in copies(&fixture).await {
        maps.delete(name_of(&copy)).await;
    }
    maps.create("precious", json!({})).await;
    let host = fixture.new_pod();
    let failure = host.log.wait_for(&line("reconcile failed")).await;
    assert_eq!(failure["revision"], rejected["revision"]);
    assert!(maps.get("precious").await.is_some());
}
