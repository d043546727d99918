//! The lock, the CA and the data Secret, with the shipped cloud-config renderer.

use super::*;
use futures::future::join_all;
use std::process::Command;

pub async fn start(fixture: &Fixture, config: Value) -> Host {
    Host::start_with_roles(
        &fixture.cluster,
        &[
            &shipped("cloud-config", json!({})),
            &fixture.controller(config),
        ],
    )
    .await
}

pub fn file_in(data: &str, path: &str) -> String {
    let document: Value = serde_saphyr::from_str(data).unwrap();
    let file = document["write_files"]
        .as_array()
        .unwrap()
        .iter()
        .find(|file| file["path"] == path)
        .unwrap();
    match file["encoding"].as_str() {
        Some("b64" | "base64") => {
            String::from_utf8(BASE64_STANDARD.decode(text(&file["content"])).unwrap()).unwrap()
        }
        _ => text(&file["content"]).to_owned(),
    }
}

#[tokio::test]
async fn of_ten_configs_made_at_once_one_inits_and_all_share_one_ca() {
    let fixture = Fixture::open(V1BETA1).await;
    let mut controller = fixture.controller(json!({}));
    controller["spec"]["limits"] = json!({"concurrency": 10});
    let host = Host::start_with_roles(
        &fixture.cluster,
        &[&shipped("cloud-config", json!({})), &controller],
    )
    .await;
    let members = Vec::from_iter((0..10).map(|index| format!("etcd-{index}")));
    join_all(members.iter().map(|name| fixture.member(name, builtin()))).await;

    let ready = eventually(async || {
        let configs = fixture.api(CONFIGS).list().await;
        let is_settled = |config: &Value| {
            is_ready(config)
                || condition(&config["status"], "Ready")["reason"] == "WaitingForInitLock"
        };
        ensure(
            configs.iter().all(is_settled),
            format!("the configs are {configs:?}"),
        )?;
        let ready = configs.iter().filter(|config| is_ready(config));
        Ok(ready
            .map(|config| name_of(config).to_owned())
            .collect::<Vec<_>>())
    })
    .await;
    let [first] = ready.as_slice() else {
        panic!("{ready:?} are ready")
    };
    assert_eq!(
        names(&json!(fixture.api(SECRETS).list().await)),
        [first, CA]
    );
    let lock = fixture.api(CONFIG_MAPS).get(LOCK).await.unwrap();
    assert_eq!(
        lock["data"],
        json!({"lock-information": format!(r#"{{"machineName":"{first}-machine"}}"#)})
    );

    fixture.initialize().await;
    let certificate = fixture.value(CA, "tls.crt").await;
    let key = fixture.value(CA, "tls.key").await;
    for name in &members {
        let data = fixture.data(name).await;
        assert_eq!(data.contains("etcdadm init"), name == first);
        assert_eq!(
            data.contains(&format!("etcdadm join {JOIN_ADDRESS}")),
            name != first
        );
        assert_eq!(file_in(&data, "/etc/etcd/pki/ca.crt"), certificate);
        assert_eq!(file_in(&data, "/etc/etcd/pki/ca.key"), key);
    }
    fixture.api(CONFIG_MAPS).wait_until_gone(LOCK).await;
    host.assert_no_failures();
    fixture
        .assert_nothing_leaked(host, &["etcdadm init", "etcdadm join"])
        .await;
}

#[tokio::test]
async fn openssl_reads_the_ca_as_rsa_in_pkcs1_and_the_cluster_owns_it() {
    let fixture = Fixture::open(V1BETA2).await;
    let _host = start(&fixture, json!({})).await;
    fixture.member("a", builtin()).await;
    fixture.data("a").await;

    let folder = Folder::with(&[]);
    let key = fixture.value(CA, "tls.key").await;
    folder.write("key", &key);
    folder.write("crt", fixture.value(CA, "tls.crt").await);
    let openssl = |line: &str| {
        stdout_of(
            Command::new("openssl")
                .args(line.split(' '))
                .current_dir(folder.path()),
        )
    };
    assert!(key.starts_with("-----BEGIN RSA PRIVATE KEY-----\n"));
    // PKCS#1 is a version and eight numbers, with none of PKCS#8's wrapping.
    assert_eq!(
        openssl("asn1parse -in key")
            .matches("prim: INTEGER")
            .count(),
        9
    );
    assert_contains(&openssl("rsa -in key -check -noout"), &["RSA key ok"]);
    assert_eq!(
        openssl("pkey -in key -pubout"),
        openssl("x509 -in crt -pubkey -noout")
    );
    assert_contains(&openssl("verify -CAfile crt crt"), &["OK"]);
    let facts = [
        "Subject: CN=kubernetes",
        "(2048 bit)",
        "CA:TRUE, pathlen:0",
        "Digital Signature, Key Encipherment, Certificate Sign",
    ];
    assert_contains(
        &openssl("x509 -in crt -text -noout -nameopt RFC2253"),
        &facts,
    );
    assert_contains(
        &openssl(&format!(
            "x509 -in crt -noout -checkend {}",
            3649 * 24 * 3600
        )),
        &["will not expire"],
    );

    let cluster = fixture.api(clusters(V1BETA2)).get("main").await.unwrap();
    let owners = json!([{
        "apiVersion": V1BETA2,
        "kind": "Cluster",
        "name": "main",
        "uid": cluster["metadata"]["uid"],
    }]);
    let config = fixture.api(CONFIGS).get("a").await.unwrap();
    for (kind, name, owners) in [
        (SECRETS, CA, &owners),
        (CONFIG_MAPS, LOCK, &owners),
        (SECRETS, "a", &controlled_by(&config)),
    ] {
        let metadata = fixture.api(kind).get(name).await.unwrap()["metadata"].take();
        assert_eq!(
            (&metadata["ownerReferences"], &metadata["labels"]),
            (owners, &json!({CLUSTER_LABEL: "main"}))
        );
    }
    let secret = fixture.api(SECRETS).get("a").await.unwrap();
    assert_eq!(secret["type"], "cluster.x-k8s.io/secret");
    assert_eq!(
        Vec::from_iter(secret["data"].as_object().unwrap().keys()),
        ["value"]
    );
}

#[tokio::test]
async fn the_lock_passes_on_when_its_holder_is_deleted() {
    let fixture = Fixture::open(V1BETA2).await;
    let host = start(&fixture, json!({})).await;
    fixture.member("a", builtin()).await;
    let first = fixture.data("a").await;
    fixture.member("b", builtin()).await;
    fixture
        .has_no_data("b", "WaitingForInitLock", "Machine a-machine")
        .await;

    fixture.api(machines(V1BETA2)).delete("a-machine").await;
    fixture
        .has_no_data("b", "WaitingForJoinAddress", "delete EtcdadmConfig a")
        .await;
    // Cluster API deletes a Machine's config with it.
    fixture.api(CONFIGS).delete("a").await;
    let second = fixture.data("b").await;
    assert_contains(&second, &["etcdadm init"]);
    assert_eq!(
        file_in(&second, "/etc/etcd/pki/ca.key"),
        file_in(&first, "/etc/etcd/pki/ca.key")
    );
    let lock = fixture.api(CONFIG_MAPS).get(LOCK).await.unwrap();
    assert_contains(text(&lock["data"]["lock-information"]), &["b-machine"]);
    host.assert_no_failures();
}

/// Neither a pause nor an invalid spec is polled, so only a watch can end them.
#[tokio::test]
async fn a_config_goes_on_when_its_cluster_is_unpaused_and_when_its_spec_is_mended() {
    let fixture = Fixture::open(V1BETA1).await;
    let pause = async |paused| {
        fixture
            .api(clusters(V1BETA1))
            .patch("main", json!({"spec": {"paused": paused}}))
            .await
    };
    pause(true).await;
    fixture.member("a", json!({"spec": {}})).await;
    let host = start(&fixture, json!({})).await;
    host.log
        .wait_for(&line("reconcile finished").object(&fixture.namespace, "a"))
        .await;
    assert_eq!(
        fixture.api(CONFIGS).get("a").await.unwrap().get("status"),
        None
    );

    pause(false).await;
    fixture
        .has_no_data("a", "InvalidSpec", "spec.etcdadmBuiltin")
        .await;
    fixture
        .api(CONFIGS)
        .patch(
            "a",
            json!({"spec": {"etcdadmInstallCommands": ["install-etcdadm"]}}),
        )
        .await;
    assert_contains(&fixture.data("a").await, &["install-etcdadm"]);
}

#[tokio::test]
async fn data_over_the_budget_gives_a_condition_until_the_budget_is_raised() {
    let fixture = Fixture::open(V1BETA1).await;
    let host = start(&fixture, json!({"maxDataBytes": 16384})).await;
    let file = json!({"path": "/etc/large", "content": "x".repeat(16384)});
    fixture
        .member(
            "large",
            merge(builtin(), json!({"spec": {"files": [file]}})),
        )
        .await;
    fixture
        .has_no_data("large", "DataTooLarge", "maxDataBytes is 16384")
        .await;

    // The next retry is later than this wait ends, so it also shows that the status is watched.
    fixture.set_initialized_condition().await;
    fixture
        .has_no_data("large", "WaitingForJoinAddress", "main-etcd-init")
        .await;
    fixture.publish_address().await;
    fixture.member("small", builtin()).await;
    assert!(fixture.data("small").await.len() <= 16384);
    fixture
        .has_no_data("large", "DataTooLarge", "maxDataBytes is 16384")
        .await;

    host.swap(&fixture.controller(json!({"maxDataBytes": 65536})))
        .await;
    assert_eq!(
        file_in(&fixture.data("large").await, "/etc/large").len(),
        16384
    );
}

#[tokio::test]
async fn values_from_secrets_reach_the_machine_and_nothing_else() {
    let fixture = Fixture::open(V1BETA1).await;
    let values = json!({"file": "text from a Secret", "hash": "hash-from-a-secret"});
    fixture
        .api(SECRETS)
        .create("extra", json!({"stringData": values}))
        .await;
    let granted = fixture.controller(json!({}));
    let mut narrowed = granted.clone();
    let is_for_any_secret =
        |rule: &Value| rule["resources"] == json!(["secrets"]) && rule["names"].is_null();
    narrowed["spec"]["grants"]["kube"]
        .as_array_mut()
        .unwrap()
        .retain(|rule| !is_for_any_secret(rule));
    let host = Host::start_with_roles(
        &fixture.cluster,
        &[&shipped("cloud-config", json!({})), &narrowed],
    )
    .await;

    let from = |key| json!({"secret": {"name": "extra", "key": key}});
    let spec = json!({
        "files": [{"path": "/etc/extra", "contentFrom": from("file")}],
        "users": [{"name": "ops", "passwdFrom": from("hash")}],
        "postEtcdadmCommands": ["run-afterwards"],
    });
    fixture
        .member("a", merge(builtin(), json!({"spec": spec})))
        .await;
    fixture
        .has_no_data("a", "SecretNotGranted", "spec.files[0].contentFrom")
        .await;
    fixture.member("plain", builtin()).await;
    fixture.data("plain").await;

    fixture.initialize().await;
    host.swap(&granted).await;
    let data = fixture.data("a").await;
    assert_eq!(file_in(&data, "/etc/extra"), "text from a Secret");
    assert_contains(&data, &["hash-from-a-secret", "run-afterwards"]);
    fixture
        .assert_nothing_leaked(host, &["text from a Secret", "hash-from-a-secret"])
        .await;
}

#[tokio::test]
async fn a_leftover_secret_is_replaced_unless_another_object_controls_it() {
    let fixture = Fixture::open(V1BETA1).await;
    let other = fixture.api(CONFIG_MAPS).create("other", json!({})).await;
    let leftover = json!({"type": "cluster.x-k8s.io/secret", "stringData": {"value": "old"}});
    let taken = merge(
        leftover.clone(),
        json!({"metadata": {"ownerReferences": controlled_by(&other)}}),
    );
    let taken = fixture.api(SECRETS).create("taken", taken).await;
    fixture.api(SECRETS).create("free", leftover).await;
    let host = start(&fixture, json!({})).await;

    fixture.member("free", builtin()).await;
    assert_contains(&fixture.data("free").await, &["etcdadm init"]);
    fixture.initialize().await;
    fixture.member("taken", builtin()).await;
    fixture
        .held_up("taken", "SecretConflict", "ConfigMap other")
        .await;
    assert_eq!(fixture.api(SECRETS).get("taken").await, Some(taken));
    host.assert_no_failures();
}
