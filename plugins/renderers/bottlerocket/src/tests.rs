//! Renders inputs, and parses the settings that come out.

use super::*;
use etcdadm_render::base64;
use etcdadm_render::testing::*;
use serde_json::Value;

const ETCD_IMAGE: &str = "/spec/bottlerocketConfig/etcdImage";

/// Every field that Bottlerocket can take.
fn full() -> Input {
    let mut input = every_field();
    input.commands.post.clear();
    input.files.truncate(1);
    input
}

fn settings(input: &Input) -> Value {
    parse_toml(&render(input.clone(), &Config {}).unwrap())["settings"].take()
}

fn user_data(settings: &Value, container: &str) -> Vec<u8> {
    from_base64(
        settings["host-containers"][container]["user-data"]
            .as_str()
            .unwrap(),
    )
}

fn bootstrap_document(input: &Input) -> Value {
    parse_yaml(&user_data(&settings(input), "kubeadm-bootstrap"))
}

#[test]
fn what_is_unset_leaves_no_table() {
    let mut input = with(
        &init(),
        "/ntp",
        json!({"enabled": false, "servers": ["time"]}),
    );
    input = with(&input, "/proxy", json!({"httpProxy": "unused"}));
    input = with(
        &input,
        "/registryMirror",
        json!({"credentials": {"username": "user", "password": ""}}),
    );
    input = with(&input, "/spec/bottlerocketConfig/pauseImage", json!(""));
    input.users.clear();
    let settings = settings(&input);
    assert_eq!(
        settings["kubernetes"].get("pod-infra-container-image"),
        None
    );
    assert_eq!(
        settings.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["host-containers", "kubernetes", "network"]
    );
    assert_eq!(
        settings["host-containers"]["admin"],
        json!({"enabled": true, "superpowered": true})
    );
    assert_eq!(settings["network"], json!({"hostname": "demo-etcd-1"}));
}

#[test]
fn custom_containers_get_their_tables() {
    let settings = settings(&full());
    let agent = "registry.example.com/agent:v1";
    let disks = "registry.example.com/disks:v1";
    let expected =
        json!({"enabled": true, "superpowered": false, "source": agent, "user-data": "ZGF0YQ=="});
    assert_eq!(settings["host-containers"]["agent"], expected);
    let expected =
        json!({"essential": true, "mode": "once", "source": disks, "user-data": "ZGF0YQ=="});
    assert_eq!(settings["bootstrap-containers"], json!({"disks": expected}));
}

#[test]
fn the_bootstrap_container_gets_the_ca_and_the_users_files() {
    let document = bootstrap_document(&full());
    let files = document["write_files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| [&file["path"], &file["permissions"]]);
    let expected = json!([
        ["/var/lib/etcd/pki/ca.crt", "0640"],
        ["/var/lib/etcd/pki/ca.key", "0600"],
        ["/etc/motd", "0644"],
        ["/run/cluster-api/placeholder", "0640"],
    ]);
    assert_eq!(json!(files.collect::<Vec<_>>()), expected);
}

#[test]
fn the_image_is_cut_at_its_tag() {
    let input = with(
        &init(),
        ETCD_IMAGE,
        json!("registry:5000/etcd:v3.5.21-eks-1"),
    );
    let expected =
        "EtcdadmInit registry:5000/etcd 3.5.21-eks-1 TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256";
    assert_eq!(bootstrap_document(&input)["runcmd"], expected);
}

#[test]
fn a_mirrors_login_is_filed_under_its_host() {
    for (endpoint, hosts) in [
        ("mirror", &["public.ecr.aws", "mirror"][..]),
        ("mirror:443/", &["public.ecr.aws", "mirror:443"]),
        (
            "[fd00::1]:5000/v2/eks",
            &["public.ecr.aws", "[fd00::1]:5000"],
        ),
        ("public.ecr.aws/v2/team", &["public.ecr.aws"]),
    ] {
        let settings = settings(&with(&full(), "/registryMirror/endpoint", json!(endpoint)));
        let registry = &settings["container-registry"];
        let logins = registry["credentials"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(
                logins
                    .iter()
                    .map(|login| login["registry"].as_str().unwrap())
            ),
            hosts
        );
        assert_eq!(
            registry["mirrors"]["public.ecr.aws"],
            json!([format!("https://{endpoint}")])
        );
    }
}

#[test]
fn kernel_settings_are_sorted() {
    let text = String::from_utf8(render(full(), &Config {}).unwrap()).unwrap();
    for keys in [
        ["fs.file-max", "vm.swappiness"],
        ["console =", "quiet = []"],
    ] {
        assert!(
            keys.map(|key| text.find(key).unwrap()).is_sorted(),
            "{text}"
        );
    }
}

#[test]
fn a_spec_without_bottlerocket_config_is_refused() {
    assert_eq!(
        refused_at(render(with(&init(), "/spec", json!({})), &Config {})),
        "/spec/bottlerocketConfig"
    );
}

#[test]
fn bad_input_is_refused_at_its_path() {
    let images = [
        "",
        "etcd",
        "etcd:",
        "etcd:v",
        ":v3",
        "registry:5000/etcd",
        "etcd@sha256:ab",
        "etcd:v3@sha256:ab",
    ];
    let others = [
        ("/etcd/cipherSuites", ""),
        ("/etcd/cipherSuites", "A, B"),
        ("/etcd/joinAddress", "https://a, https://b"),
        ("/proxy/httpsProxy", "a\nb"),
        ("/registryMirror/endpoint", "https://mirror"),
        ("/certBundles/0/name", "a.b]"),
        ("/certBundles/0/name", "registry-mirror-ca"),
        ("/certBundles/0/name", "corp_ca"),
        ("/certBundles/0/name", &"a".repeat(77)),
        ("/hostname", &"a".repeat(64)),
        ("/certBundles/0/data", "Y2VydA=="),
        (
            "/registryMirror/caCert",
            "-----BEGIN CERTIFICATE-----\nY2VydA==",
        ),
        (
            "/spec/bottlerocketConfig/customHostContainers/0/userData",
            "abc",
        ),
        ("/hostname", "Upper"),
        ("/hostname", "a..b"),
        ("/spec/bottlerocketConfig/bootstrapImage", ""),
        (
            "/spec/bottlerocketConfig/customHostContainers/0/userData",
            "not base64!",
        ),
        (
            "/spec/bottlerocketConfig/customBootstrapContainers/0/userData",
            "YQ==YQ==",
        ),
        (
            "/spec/bottlerocketConfig/customHostContainers/0/name",
            "admin",
        ),
        (
            "/spec/bottlerocketConfig/customBootstrapContainers/0/name",
            "",
        ),
        (
            "/spec/bottlerocketConfig/customBootstrapContainers/0/mode",
            "twice",
        ),
    ];
    for (path, value) in images
        .map(|image| (ETCD_IMAGE, image))
        .into_iter()
        .chain(others)
    {
        assert_eq!(
            refused_at(render(with(&full(), path, json!(value)), &Config {})),
            path,
            "{value:?}"
        );
    }
}

#[test]
fn the_longest_names_are_taken_and_wrapped_user_data_is_joined() {
    let name = "a".repeat(76);
    let hostname = format!("{0}.{0}", "a".repeat(63));
    let container =
        json!({"name": name, "image": "agent", "superpowered": false, "userData": "ZGF0\nYQ==\n"});
    let input = with(
        &full(),
        "/spec/bottlerocketConfig/customHostContainers/0",
        container,
    );
    let settings = settings(&with(&input, "/hostname", json!(hostname)));
    assert_eq!(settings["host-containers"][&name]["user-data"], "ZGF0YQ==");
    assert_eq!(settings["network"]["hostname"], hostname);
}

#[test]
fn kernel_settings_that_bottlerocket_rejects_are_refused() {
    let sysctl = "kernel/sysctlSettings";
    let boot = "boot/bootKernelParameters";
    for (field, value) in [
        (sysctl, json!({"vm swappiness": "0"})),
        (sysctl, json!({"vm..swappiness": "0"})),
        (sysctl, json!({"/vm/swappiness": "0"})),
        (sysctl, json!({"a".repeat(129): "0"})),
        (boot, json!({"console=tty0": []})),
        (boot, json!({"console.": []})),
        (boot, json!({"console": ["é"]})),
        (boot, json!({"console": ["'\""]})),
    ] {
        let path = format!("{}/{field}", spec::PATH);
        assert_eq!(
            refused_at(render(with(&full(), &path, value), &Config {})),
            path
        );
    }
}

#[test]
fn what_bottlerocket_cannot_do_is_reported() {
    let files = every_field().files;
    for (path, value, reported) in [
        ("/commands/post", json!(["true"]), "/commands/post"),
        (
            "/spec/users",
            json!([{}, {"passwdFrom": {}}]),
            "/spec/users/1/passwdFrom",
        ),
        ("/files/0", json!(files[1]), "/files/0"),
        ("/files/0", json!(files[2]), "/files/0"),
        ("/files/0", json!(files[3]), "/files/0"),
        ("/files/0/owner", json!("admin"), "/files/0/owner"),
        ("/files/0/owner", json!("root:users"), "/files/0/owner"),
    ] {
        assert_eq!(
            refused_at(render(with(&full(), path, value), &Config {})),
            reported
        );
    }
}

#[test]
fn awkward_text_parses_back_and_stays_one_word() {
    for seed in SEEDS {
        let mut awkward = Awkward::new(seed);
        let mut input = awkward.input();
        input.commands.post.clear();
        input.etcd.cipher_suites = awkward.word();
        input.etcd.join_address = format!("https://{}", awkward.word());
        input.hostname = init().hostname;
        input.files[0].owner = "root".into();
        // Text may stand before a certificate.
        let certificate = &full().cert_bundles[0].data;
        input.cert_bundles[0].data += certificate;
        input.registry_mirror.as_mut().unwrap().ca_cert += certificate;
        let value = awkward.text();
        let spec = &mut input.spec["bottlerocketConfig"];
        spec["kernel"]["sysctlSettings"] = json!({"kernel.domainname": value});
        spec["pauseImage"] = json!(value);
        spec["customHostContainers"][0]["image"] = json!(value);

        let settings = settings(&input);
        let proxy = input.proxy.as_ref().unwrap();
        let mirror = input.registry_mirror.as_ref().unwrap();
        let login = mirror.credentials.as_ref().unwrap();
        let logins = ["public.ecr.aws", "mirror.example.com:5000"].map(|registry| {
            json!({
                "registry": registry,
                "username": login.username,
                "password": login.password,
            })
        });
        for (pointer, expected) in [
            ("/kernel/sysctl", json!({"kernel.domainname": value})),
            ("/kubernetes/pod-infra-container-image", json!(value)),
            ("/host-containers/agent/source", json!(value)),
            ("/network/https-proxy", json!(proxy.https_proxy)),
            ("/network/no-proxy", json!(proxy.no_proxy)),
            (
                "/ntp/time-servers",
                json!(input.ntp.as_ref().unwrap().servers),
            ),
            ("/container-registry/credentials", json!(logins)),
            (
                "/pki/registry-mirror-ca/data",
                json!(base64(&mirror.ca_cert)),
            ),
            (
                "/pki/corporate/data",
                json!(base64(&input.cert_bundles[0].data)),
            ),
        ] {
            assert_eq!(
                settings.pointer(pointer),
                Some(&expected),
                "seed {seed}: {pointer}"
            );
        }
        let admin: Value = serde_json::from_slice(&user_data(&settings, "admin")).unwrap();
        assert_eq!(
            admin,
            json!({"ssh": {"authorized-keys": input.users[0].ssh_authorized_keys}}),
            "seed {seed}"
        );

        let document = bootstrap_document(&input);
        let contents =
            [0, 1, 2].map(|index| document["write_files"][index]["content"].as_str().unwrap());
        assert_eq!(
            contents,
            [
                &input.ca.certificate,
                &input.ca.key,
                &input.files[0].content
            ],
            "seed {seed}"
        );
        let words: Vec<_> = document["runcmd"]
            .as_str()
            .unwrap()
            .split_whitespace()
            .collect();
        let etcd = &input.etcd;
        let expected = [
            "EtcdadmJoin",
            "registry.example.com/etcd",
            "3.5.21",
            &etcd.cipher_suites,
            &etcd.join_address,
        ];
        assert_eq!(words, expected, "seed {seed}");
    }
}
