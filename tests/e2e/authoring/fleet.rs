//! One test for the modules fleet.py and fleet.ts, which must behave alike.

use crate::support::https::{HttpsServer, respond};
use crate::support::kind::{CONFIG_MAPS, DEPLOYMENTS, PODS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::openssl::OpenSsl;
use crate::support::pki::Ca;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::path::Path;

const REQUESTS: Kind = Kind::new(
    "certificates.k8s.io/v1",
    "CertificateSigningRequest",
    "certificatesigningrequests",
);
const PASSWORD: &str = "p@ss";
/// HMAC-SHA1 of `message`, with the password as its key.
const MAC: &str = "d569db14f29bfabf5de9c9e5fd72e3be774e6402";

/// A CRD for the project's `crds.yaml`.
pub fn crd_in_a_file() -> Value {
    let oars = Kind::new("files.example.com/v1", "Oar", "oars");
    let kind = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"});
    merge(oars.crd("Namespaced"), kind)
}

pub async fn check(module: &Path, boats: Kind) {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    // The Plugin does not serve this one, so only a call with the kubeconfig gets there.
    let abroad = cluster.namespace().await;
    let ca = Ca::new("fleet");
    let web = HttpsServer::start(&ca.issue(&["127.0.0.1"]), |_| respond(200, "")).await;
    let view = ["config", "view", "--flatten", "--raw", "-o", "json"];
    let kubeconfig = stdout_of(cluster.kubectl().args(view));
    let parsed: Value = serde_json::from_str(&kubeconfig).unwrap();
    let config = json!({
        "server": parsed["clusters"][0]["cluster"]["server"],
        "abroad": abroad,
        "web": format!("https://{}", web.address),
    });

    install_crds(&cluster, module, boats).await;
    let here = json!({"metadata": {"name": "fleet"}, "spec": {"namespaces": [namespace]}});
    let plugins = Folder::with(&[&merge(printed_plugin(module, config), here)]);
    let flags = ["--metrics-bind-address=127.0.0.1:0", "--namespace", &abroad];
    let host = Host::spawn_with(cluster.kubeconfig(), plugins, flags);
    host.log.wait_for(&line("revision is running")).await;
    check_boats(&cluster.api(boats, &namespace), &host).await;

    let secrets = cluster.api(SECRETS, &namespace);
    let given = json!({
        "password": PASSWORD,
        "document": "port: 5432\nusers: {b: 1, a: 2}",
        "tls.crt": ca.certificate(),
        "tls.key": ca.key(),
    });
    for (name, data) in [
        ("given", given),
        ("edge", json!({"value": kubeconfig})),
        ("kept", json!({"stays": "old", "dropped": "old"})),
    ] {
        secrets.create(name, json!({"stringData": data})).await;
    }
    let far = json!({"stringData": {"word": "ahoy"}});
    cluster.api(SECRETS, &abroad).create("far", far).await;
    create_workloads_and_request(&cluster, &namespace).await;
    let accounts = cluster.api(SERVICE_ACCOUNTS, &namespace);
    accounts.create("errand", json!({})).await;

    assert_eq!(report(&cluster, &namespace, &host).await, expected_report());
    let base64 = |text: &str| BASE64_STANDARD.encode(text);
    assert_eq!(
        secrets.get("kept").await.unwrap()["data"],
        json!({"stays": base64("old"), "added": base64("new")})
    );
    assert_eq!(
        secrets.get("joined").await.unwrap()["data"]["url"],
        base64("db://app:p%40ss@db:5432")
    );
    assert_eq!(web.requests()[0].body(), &base64(PASSWORD));
}

/// The module carries one from types and one from a file.
async fn install_crds(cluster: &Cluster, module: &Path, boats: Kind) {
    // Only with these settings does it convert the third, which could otherwise not be printed.
    let scratch = Folder::with(&[]);
    let mut inspect = oarlock("inspect");
    inspect.arg(module).args(["-o", "crds", "--config"]);
    let printed = stdout_of(inspect.arg(scratch.write("config", "longest: 9")));
    let crds: Vec<Value> = serde_saphyr::from_multiple(&printed).unwrap();
    let named = |name: &str| crds.iter().find(|crd| name_of(crd) == name).unwrap();
    assert_eq!(
        named("oars.files.example.com")["spec"],
        crd_in_a_file()["spec"]
    );
    let crd = named(&format!("boats.{}", boats.group()));
    let version = &crd["spec"]["versions"][0];
    let pairs = json!({"rule": "self % 2 == 0", "message": "oars come in pairs"});
    let spec = json!({
        "type": "object",
        "description": "A rowing boat.",
        "required": ["oars"],
        "properties": {
            "oars": {
                "type": "integer",
                "format": "int64",
                "description": "How many it has.",
                "maximum": 8,
                "x-kubernetes-validations": [pairs],
            },
            "hull": {"type": "string", "enum": ["wood", "steel"], "default": "wood"},
            "berth": {"x-kubernetes-int-or-string": true},
            "crew": {"type": "array", "items": {"type": "string"}},
            "cargo": {"type": "object", "additionalProperties": {"type": "number"}},
            "notes": {"x-kubernetes-preserve-unknown-fields": true},
            "captain": {"type": "string", "nullable": true},
        },
    });
    assert_eq!(
        version["schema"]["openAPIV3Schema"]["properties"]["spec"],
        spec
    );
    assert_eq!(version["additionalPrinterColumns"][0]["name"], "Oars");
    assert_eq!(version["selectableFields"][0]["jsonPath"], ".spec.hull");
    cluster.install_crd(crd).await;
}

/// A condition, the filter, the timer and a finalizer.
async fn check_boats(boats: &Api, host: &Host) {
    let ready = |boat: &Value| condition(&boat["status"], "Ready").clone();
    boats.create("skiff", json!({"spec": {"oars": 2}})).await;
    let launched = boats
        .wait_for("skiff", |boat| ready(boat)["status"] == "True")
        .await;
    assert_eq!(launched["metadata"]["finalizers"][0], "example.com/moor");

    boats.patch("skiff", labelled("paint", "red")).await;
    host.log.wait_for(&line("declined")).await;
    boats.patch("skiff", json!({"spec": {"oars": 4}})).await;
    let refitted = boats
        .wait_for("skiff", |boat| ready(boat)["observedGeneration"] == 2)
        .await;
    assert_eq!(
        ready(&refitted),
        merge(ready(&launched), json!({"observedGeneration": 2}))
    );
    host.log.wait_for(&line("rowing with 4 oars, red")).await;
    assert_eq!(host.log.count(&line("rowing with 2 oars, red")), 0);

    let census = async |count: u32| {
        let gauge = format!(r#"oarlock_plugin_boats{{controller="fleet"}} {count}"#);
        host.metrics_with(&[&gauge]).await;
    };
    census(1).await;
    boats.delete("skiff").await;
    host.log.wait_for(&line("moored")).await;
    boats.wait_until_gone("skiff").await;
    census(0).await;
}

async fn create_workloads_and_request(cluster: &Cluster, namespace: &str) {
    let mut pod = pod_spec();
    pod["containers"][0]["resources"] = json!({"requests": {"cpu": "100m"}});
    let template = merge(labelled("app", "web"), json!({"spec": pod}));
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template});
    let deployments = cluster.api(DEPLOYMENTS, namespace);
    deployments.create("web", json!({"spec": spec})).await;
    cluster.api(PODS, namespace).create("web", template).await;

    let openssl = OpenSsl::new();
    openssl.issue("web", "web", &[]);
    let request = BASE64_STANDARD.encode(std::fs::read(openssl.path("request")).unwrap());
    let spec =
        json!({"request": request, "signerName": "example.com/web", "usages": ["server auth"]});
    let requests = cluster.global(REQUESTS);
    requests.create(namespace, json!({"spec": spec})).await;
}

/// The errands cannot be run twice, so the first failure ends the wait.
async fn report(cluster: &Cluster, namespace: &str, host: &Host) -> Value {
    let maps = cluster.api(CONFIG_MAPS, namespace);
    let failure = line("reconcile failed").object(namespace, "errand");
    let report = tokio::select! {
        report = maps.wait_for("report", |_| true) => report,
        failed = host.log.wait_for(&failure) => panic!("{failed}"),
    };
    serde_json::from_str(text(&report["data"]["report"])).unwrap()
}

fn expected_report() -> Value {
    json!({
        "update": [true, {"b": "2"}, "Conflict"],
        "discover": ["apps/v1", true, ["deployments"]],
        "subresources": [3, "200m", true, true],
        "review": [1, "errand", false, true, false, true],
        "abroad": [{"a": "1"}, true, "ahoy", "Denied"],
        "compute": [
            ["document", "password", "tls.crt", "tls.key"],
            ["a", "b"],
            [false, true, null],
            sha256(PASSWORD).trim_start_matches("sha256:"),
            MAC,
        ],
        "certify": [true, ["CN=web", "CN=fleet"], "EC", 64],
    })
}
