//! Setting the version back in the middle of an upgrade.

use super::fixture::{Fixture, ctr, members};
use super::writer::Writer;
use super::{CURRENT, PREVIOUS};
use crate::support::*;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const POLICIES: Kind = Kind::new(
    ADMISSION,
    "ValidatingAdmissionPolicy",
    "validatingadmissionpolicies",
);
const BINDINGS: Kind = Kind::new(
    ADMISSION,
    "ValidatingAdmissionPolicyBinding",
    "validatingadmissionpolicybindings",
);
const REFUSAL: &str = "the test holds this member back";

/// Has the API server refuse one pod the new version, so that the upgrade stops there however slow
/// the test is.
async fn hold_back(fixture: &Fixture, member: &str) {
    let name = &fixture.namespace;
    let pods = json!({
        "apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["pods"],
        "resourceNames": [member],
    });
    let expression = format!("!object.spec.containers[0].image.endsWith('{CURRENT}')");
    let policy = json!({
        "matchConstraints": {"resourceRules": [pods]},
        "validations": [{"expression": expression, "message": REFUSAL}],
    });
    fixture
        .release
        .cluster
        .global(POLICIES)
        .create(name, json!({"spec": policy}))
        .await;
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    fixture
        .release
        .cluster
        .global(BINDINGS)
        .create(name, json!({"spec": binding}))
        .await;

    let image = format!("etcd=localhost/etcd:v{CURRENT}");
    patiently(async || {
        let tried = fixture
            .kubectl()
            .args(["set", "image", "pod", member, &image, "--dry-run=server"])
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&tried.stderr).into_owned();
        ensure(
            said.contains(REFUSAL),
            format!("the policy is not in force: {said}"),
        )
    })
    .await;
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn an_upgrade_is_undone_while_one_member_is_on_the_old_release_even_to_a_tag_with_a_suffix() {
    let fixture = Fixture::new().await;
    let suffixed = format!("{PREVIOUS}-vendor.01");
    ctr(&[
        "images",
        "tag",
        &format!("localhost/etcd:v{PREVIOUS}"),
        &format!("localhost/etcd:v{suffixed}"),
    ]);
    fixture
        .create(json!({"size": 3, "version": PREVIOUS}))
        .await;
    let before = fixture.settled(3, PREVIOUS).await;
    let writer = Writer::start(&fixture).await;

    // The last on etcd's list is never the first to be upgraded.
    let list: Value =
        serde_json::from_str(&fixture.ctl(&["member", "list", "--write-out=json"]).await).unwrap();
    hold_back(&fixture, text(&list["members"][2]["name"])).await;
    fixture.edit(json!({"version": CURRENT})).await;
    let held = fixture
        .status(|status| text(&status["reason"]).contains(REFUSAL))
        .await;
    assert!(
        members(&held)
            .iter()
            .any(|member| held["memberDetails"][member]["version"] == CURRENT),
        "{held:#}"
    );

    fixture.edit(json!({"version": suffixed})).await;
    let after = writer
        .during("going back", fixture.settled(3, &suffixed))
        .await;
    assert_eq!(members(&after), members(&before));
    for pod in fixture.pods.list().await {
        assert_eq!(
            pod["spec"]["containers"][0]["image"],
            format!("localhost/etcd:v{suffixed}")
        );
    }
    writer.assert_nothing_lost(&fixture, &members(&after)).await;
    fixture.wait_for_events(&["Member Rolled Back"]).await;
}
