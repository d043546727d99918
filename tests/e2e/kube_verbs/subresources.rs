//! Evicting and resizing pods, and approving certificate requests.

use super::*;
use crate::support::kind::REQUESTS;
use crate::support::openssl::OpenSsl;
use base64::prelude::{BASE64_STANDARD, Engine};

#[tokio::test]
async fn an_eviction_obeys_rules_and_budgets_and_a_refused_one_is_not_sent_again() {
    let rig = start(&[], |probe| {
        let selected = json!({"selector": "app"});
        probe
            .watch(PODS, json!({}))
            .allow(core_rule("pods/eviction", &["create"], selected))
            .allow(core_rule("pods/resize", &["patch", "update"], json!({})))
    })
    .await;
    let stored = rig.api(PODS);
    let cpu = |amount: &str| {
        let resources = json!({"requests": {"cpu": amount}});
        json!({"spec": {"containers": [{"name": "main", "image": "main", "resources": resources}]}})
    };
    let on_a_node = json!({"spec": {"nodeName": "absent"}});
    running_pod(&stored, "free", labelled("app", "free")).await;
    running_pod(&stored, "slow", merge(labelled("app", "free"), on_a_node)).await;
    running_pod(&stored, "guarded", labelled("app", "guarded")).await;
    running_pod(&stored, "twice", labelled("app", "twice")).await;
    stored.create("other", cpu("1")).await;
    // No controller counts the pods here, so these allow no disruption.
    for (name, app) in [("a", "guarded"), ("b", "twice"), ("c", "twice")] {
        let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": app}}});
        rig.api(BUDGETS).create(name, json!({"spec": spec})).await;
    }

    let pods = rig.calls(PODS);
    let resize = json!({"subresource": "resize", "patchType": "strategic"});
    let relabelled = merge(cpu("2"), labelled("app", "free"));
    let [blocked, _, _, _, slow, ..] = rig
        .expect([
            (pods.evict("guarded"), "DisruptionBudget"),
            (pods.evict("free"), OK),
            (pods.get("free"), NOT_FOUND),
            (pods.evict("slow"), OK),
            (pods.get("slow"), OK),
            (pods.evict("twice"), "DisruptionBudget"),
            (pods.evict("free"), NOT_FOUND),
            (pods.evict("guarded").options(json!({"uid": "1"})), CONFLICT),
            (pods.evict("other"), DENIED),
            (pods.delete("guarded"), DENIED),
            (rig.calls(CONFIG_MAPS).evict("a"), INVALID),
            (pods.patch("other", cpu("2")), DENIED),
            (pods.patch("other", relabelled).options(resize), OK),
        ])
        .await;
    assert_contains(text(&blocked["message"]), &["disruption budget a"]);
    assert!(slow["ok"]["metadata"]["deletionTimestamp"].is_string());
    assert!(stored.get("guarded").await.is_some());
    assert_eq!(answers(&rig, "guarded/eviction"), [429]);

    const CPU: &str = "/spec/containers/0/resources/requests/cpu";
    let mut resized = stored.get("other").await.unwrap();
    assert!(resized["metadata"]["labels"].is_null());
    assert_eq!(resized.pointer(CPU).unwrap(), "2");
    *resized.pointer_mut(CPU).unwrap() = json!("3");
    let whole = json!({"spec": resized["spec"]});
    let [resized] = rig
        .values([pods.update("other", whole).options(through("resize"))])
        .await;
    assert_eq!(resized.pointer(CPU).unwrap(), "3");
    rig.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn only_requests_to_the_named_signers_are_approved_and_signed() {
    let rig = start(&[], |probe| {
        let rule = |subresource: &str, signers: Value| {
            let resources = [format!("{}/{subresource}", REQUESTS.plural)];
            let fields = json!({"resources": resources, "signers": signers});
            merge(REQUESTS.rule(&["patch", "update"]), fields)
        };
        // RBAC allows more than the plugin needs, as another plugin's roles would.
        with_account(probe)
            .need(rule("approval", json!(["a.test/one", "b.test/*"])))
            .grant(rule("approval", json!(["a.test/*", "b.test/any"])))
            .allow(rule("status", json!(["a.test/one"])))
    })
    .await;
    let openssl = OpenSsl::new();
    let leaf = openssl.issue("client", "client", &[]);
    let request = BASE64_STANDARD.encode(std::fs::read(openssl.path("request")).unwrap());
    let stored = rig.cluster.global(REQUESTS);
    let name = |signer: &str| format!("{}-{}", rig.namespace, signer.replace('/', "-"));
    for signer in ["a.test/one", "a.test/two", "b.test/any"] {
        let spec = json!({"request": request, "signerName": signer, "usages": ["client auth"]});
        let object = merge(labelled("kept", "yes"), json!({"spec": spec}));
        stored.create(&name(signer), object).await;
    }

    let calls = Calls::new(REQUESTS, None);
    let approved = json!({"status": {"conditions": [{"type": "Approved", "status": "True"}]}});
    let approve =
        |signer| (calls.patch(&name(signer), approved.clone())).options(through("approval"));
    let signed = json!({"status": {"certificate": BASE64_STANDARD.encode(leaf.certificate)}});
    let sign = |signer| (calls.patch(&name(signer), signed.clone())).options(through("status"));
    let claims_another = merge(
        approved.clone(),
        json!({"spec": {"signerName": "a.test/one"}}),
    );
    let update =
        |signer| (calls.update(&name(signer), claims_another.clone())).options(through("approval"));
    let [refusal, ..] = rig
        .expect([
            (approve("a.test/two"), DENIED),
            (update("a.test/two"), DENIED),
            (approve("a.test/one"), OK),
            (update("b.test/any"), OK),
            (sign("a.test/one"), OK),
            (sign("b.test/any"), DENIED),
        ])
        .await;
    assert_contains(text(&refusal["message"]), &[r#""signers":["a.test/two"]"#]);
    for (signer, is_approved) in [
        ("a.test/one", true),
        ("a.test/two", false),
        ("b.test/any", true),
    ] {
        let after = stored.get(&name(signer)).await.unwrap();
        let approval = condition(&after["status"], "Approved");
        assert_eq!(approval["status"] == "True", is_approved, "{signer}");
        assert_eq!(after["metadata"]["labels"]["kept"], "yes");
    }
    rig.host.assert_nothing_was_forbidden();
}

#[test]
fn inspect_warns_of_what_each_amounts_to() {
    let rule = |group: &str, resource: &str, verb: &str| json!({"apiGroups": [group], "resources": [resource], "verbs": [verb]});
    let approval = rule(
        REQUESTS.group(),
        "certificatesigningrequests/approval",
        "update",
    );
    let table = [
        (rule("apps", "deployments", "update"), "writes deployments"),
        (rule("", "pods/eviction", "create"), "evicts pods"),
        (rule("", "pods/resize", "patch"), "resizes pods"),
        (
            rule("", "serviceaccounts/token", "create"),
            "requests tokens",
        ),
        (
            merge(approval, json!({"signers": ["a.test/b"]})),
            "approves certificate",
        ),
        (
            rule("authorization.k8s.io", "subjectaccessreviews", "create"),
            "reviews access",
        ),
        (
            rule("authentication.k8s.io", "tokenreviews", "create"),
            "reviews tokens",
        ),
    ];
    let mut probe = Probe::new("probe", "team");
    for (rule, _) in &table {
        probe = probe.need(rule.clone());
    }
    let folder = Folder::with(&[]);
    let config = folder.write("config.json", probe["spec"]["config"].to_string());
    let mut inspect = oarlock("inspect");
    inspect.arg(dist("test-guests/probe.wasm"));
    let printed = stdout_of(inspect.arg("--config").arg(config));
    assert_eq!(
        printed.matches("Warning: ").count(),
        table.len(),
        "{printed}"
    );
    for (_, words) in table {
        assert_contains(&printed, &[&format!("Warning: A plugin that {words}")]);
    }
}
