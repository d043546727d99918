//! A plugin that writes Roles.

use super::*;

const ROLES: Kind = Kind::new("rbac.authorization.k8s.io/v1", "Role", "roles");

#[tokio::test]
async fn a_plugin_gives_only_what_its_account_holds() {
    let rig = start(&[], |probe| {
        let probe = with_account(probe).allow(ROLES.rule(&["create"]));
        probe.allow(CONFIG_MAPS.rule(&["get"]))
    })
    .await;
    let give = |name, rule: Value| rig.calls(ROLES).create(name, json!({"rules": [rule]}));
    let [held, other] = rig
        .run([
            give("held", CONFIG_MAPS.rule(&["get"])),
            give("other", SECRETS.rule(&["get"])),
        ])
        .await;
    assert_eq!(name_of(&held["ok"]), "held");
    let account = account_user("default", &rig.namespace);
    assert_contains(text(&other["message"]), &[&account, "not currently held"]);
}
