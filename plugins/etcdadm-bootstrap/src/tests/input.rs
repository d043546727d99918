//! What a renderer is given.

use super::*;

fn mirrored() -> Value {
    json!({"etcdadmBuiltin": true, "registryMirror": {"endpoint": "mirror.test"}})
}

#[test]
fn the_input_carries_the_spec_and_the_values_that_it_names() {
    let world = World::new();
    let spec = json!({
        "etcdadmInstallCommands": ["install"],
        "preEtcdadmCommands": ["{{ pre }}"],
        "postEtcdadmCommands": ["post"],
        "cipherSuites": "A,B",
        "cloudInitConfig": {
            "version": "3.5.9",
            "etcdReleaseURL": "https://releases.test",
            "installDir": "/opt",
        },
        "files": [
            {"path": "/a", "content": "inline", "append": true},
            {"path": "/b", "contentFrom": {"secret": {"name": "extra", "key": "file"}}},
        ],
        "users": [
            {
                "name": "ops",
                "inactive": false,
                "passwdFrom": {"secret": {"name": "extra", "key": "hash"}},
            },
        ],
        "ntp": {"enabled": false, "servers": ["time.test"]},
        "proxy": {"httpProxy": "http://a.test", "httpsProxy": "http://b.test", "noProxy": ["c"]},
        "certBundles": [{"name": "corp", "data": "PEM"}],
        "bottlerocketConfig": {
            "customHostContainers": [{"name": "agent", "image": "agent", "superpowered": false}],
        },
    });
    world.member("a", spec.clone());
    assert_eq!(world.reconcile("a"), after(5));
    assert!(
        world
            .held_up("a", "WaitingForSecret")
            .contains("spec.files[1].contentFrom needs the key file")
    );

    world.put_secret("extra", &[("file", "abc"), ("hash", "$6$hash")]);
    let input = world.rendered("a");
    let etcd = json!({
        "joinAddress": "",
        "builtin": false,
        "version": "3.5.9",
        "releaseUrl": "https://releases.test",
        "installDir": "/opt",
        "cipherSuites": "A,B",
    });
    for (pointer, expected) in [
        ("/hostname", json!("a-machine")),
        ("/clusterName", json!("main")),
        ("/etcd", etcd),
        (
            "/commands",
            json!({"pre": ["{{ pre }}"], "install": ["install"], "post": ["post"]}),
        ),
        ("/files/0/content", json!("inline")),
        ("/files/0/append", json!(true)),
        ("/files/1/contentBase64", json!("YWJj")),
        ("/users/0/passwd", json!("$6$hash")),
        ("/users/0/inactive", json!(false)),
        ("/ntp", spec["ntp"].clone()),
        ("/proxy", spec["proxy"].clone()),
        ("/certBundles", spec["certBundles"].clone()),
        ("/spec", spec.clone()),
    ] {
        assert_eq!(input.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn a_format_is_refused_without_what_it_needs() {
    for (spec, named) in [
        (json!({}), "spec.etcdadmBuiltin"),
        (json!({"format": "bottlerocket"}), "spec.bottlerocketConfig"),
        (
            json!({"format": "ignition"}),
            "`cloud-config` or `bottlerocket`",
        ),
    ] {
        let world = World::new();
        world.member("a", spec);
        assert_eq!(world.reconcile("a"), Ok(Action::await_change()));
        assert!(world.held_up("a", "InvalidSpec").contains(named));
        assert_eq!(world.host.take_writes(), ["patch etcdadmconfigs team/a"]);
    }
}

#[test]
fn cloud_config_needs_no_section_of_its_own_and_bottlerocket_no_installer() {
    let world = World::initialized();
    world.member("a", builtin());
    world.member(
        "b",
        json!({"format": "bottlerocket", "bottlerocketConfig": {}}),
    );
    assert_eq!(world.rendered("a")["etcd"]["version"], "");
    assert_eq!(world.rendered("b")["commands"]["install"], json!([]));
}

#[test]
fn a_mirror_goes_without_a_login_only_if_the_secret_is_absent() {
    let world = World::initialized();
    world.member("a", mirrored());
    assert_eq!(
        world.rendered("a")["registryMirror"].get("credentials"),
        None
    );

    world.member("b", mirrored());
    world.put_secret("registry-credentials", &[("username", "puller")]);
    assert_eq!(world.reconcile("b"), after(5));
    assert!(
        world
            .held_up("b", "WaitingForSecret")
            .contains("key password")
    );

    world.put_secret(
        "registry-credentials",
        &[("username", "puller"), ("password", "open sesame")],
    );
    world.fail_next("get", "secrets");
    assert!(world.reconcile("b").is_err());
    world.held_up("b", "RequestFailed");
    let login = json!({"username": "puller", "password": "open sesame"});
    assert_eq!(world.rendered("b")["registryMirror"]["credentials"], login);
}

#[test]
fn the_join_address_is_the_client_urls_or_else_the_address() {
    for (urls, address, expected) in [
        (
            "https://a:2379,https://b:2379",
            "10.0.0.1",
            "https://a:2379,https://b:2379",
        ),
        ("", "10.0.0.1", "https://10.0.0.1:2379"),
        ("", "etcd.test\n", "https://etcd.test:2379"),
        ("", "fd00::1", "https://[fd00::1]:2379"),
        ("", "[fd00::1]", "https://[fd00::1]:2379"),
    ] {
        let world = World::initialized();
        world.put_secret(INIT, &[("clientUrls", urls), ("address", address)]);
        world.member("a", builtin());
        assert_eq!(world.rendered("a")["etcd"]["joinAddress"], expected);
    }
}

#[test]
fn a_join_waits_for_an_address() {
    let world = World::initialized();
    world.member("a", builtin());
    world.put_secret(INIT, &[("clientUrls", ""), ("address", "")]);
    assert_eq!(world.reconcile("a"), after(5));
    world.held_up("a", "WaitingForJoinAddress");

    world.host.remove(&Kind::of::<Secret>(), &key(INIT));
    assert_eq!(world.reconcile("a"), after(5));
    world.held_up("a", "WaitingForJoinAddress");
    assert_eq!(world.status("a")["conditions"][0]["severity"], "Warning");
}
