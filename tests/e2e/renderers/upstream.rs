//! The upstream provider's expected Bottlerocket output.

use super::*;
use base64::prelude::{BASE64_STANDARD, Engine};

const CASES: [&str; 9] = [
    "boot",
    "bootstrap-containers",
    "cert-bundles",
    "hostname",
    "minimum",
    "mirror-auth",
    "ntp",
    "proxy-mirror",
    "sysctl",
];

/// A case has no CA, etcd image or cipher suites, since it covers only the outer document.
fn input_of(case: &Value) -> Value {
    let spec = &case["spec"];
    let mut input = sample("init");
    input["hostname"] = case["hostname"].clone();
    input["spec"] = merge(
        spec.clone(),
        json!({"bottlerocketConfig": {"etcdImage": "etcd:v3.5.21"}}),
    );
    for field in ["users", "ntp", "proxy", "registryMirror", "certBundles"] {
        if let Some(value) = spec.get(field) {
            input[field] = value.clone();
        }
    }
    if case["registryCredentials"].is_object() {
        input["registryMirror"]["credentials"] = case["registryCredentials"].clone();
    }
    input
}

/// The cases have placeholders that would keep a machine from booting. This gives an input and its
/// expected output a valid value in place of each.
fn make_bootable(mut input: String, mut expected: String) -> (Value, Value) {
    let mut replace = |given: [&str; 2], written: [&str; 2]| {
        input = input.replace(&json!(given[0]).to_string(), &json!(given[1]).to_string());
        expected = expected.replace(
            &json!(written[0]).to_string(),
            &json!(written[1]).to_string(),
        );
    };
    for user_data in ["abc", "xyz"] {
        let change = [user_data, &BASE64_STANDARD.encode(user_data)];
        replace(change, change);
    }
    for placeholder in ["cacert", "123456", "ABCDEF"] {
        let encoded = BASE64_STANDARD.encode(placeholder);
        let pem = format!("-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n");
        replace(
            [placeholder, &pem],
            [&encoded, &BASE64_STANDARD.encode(&pem)],
        );
    }
    (input.parse().unwrap(), toml::from_str(&expected).unwrap())
}

#[test]
#[ignore = "needs OARLOCK_UPSTREAM"]
fn bottlerocket_matches_all_nine_cases() {
    let folder = upstream_path("etcdadm/bottlerocket");
    for name in CASES {
        let read =
            |ending| std::fs::read_to_string(folder.join(format!("{name}.{ending}"))).unwrap();
        let (case, expected) = make_bootable(read("input.json"), read("expected.toml"));
        let mut actual: Value =
            toml::from_slice(&render("bottlerocket", &input_of(&case), &json!({}))).unwrap();

        // The cases have a stand-in for the inner document.
        let inner = &mut actual["settings"]["host-containers"]["kubeadm-bootstrap"]["user-data"];
        let document: Value =
            serde_saphyr::from_slice(&BASE64_STANDARD.decode(text(inner)).unwrap()).unwrap();
        assert!(
            text(&document["runcmd"]).starts_with("EtcdadmInit etcd 3.5.21 "),
            "{name}: {document}"
        );
        *inner = BASE64_STANDARD
            .encode(text(&case["bootstrapContainerUserData"]))
            .into();

        assert_eq!(actual, expected, "{name}");
    }
}
