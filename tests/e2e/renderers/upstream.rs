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

#[test]
#[ignore = "needs OARLOCK_UPSTREAM"]
fn bottlerocket_matches_all_nine_cases() {
    let folder = upstream_path("etcdadm/bottlerocket");
    for name in CASES {
        let case = read_json(folder.join(format!("{name}.input.json")));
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

        let expected = std::fs::read(folder.join(format!("{name}.expected.toml"))).unwrap();
        assert_eq!(
            actual,
            toml::from_slice::<Value>(&expected).unwrap(),
            "{name}"
        );
    }
}
