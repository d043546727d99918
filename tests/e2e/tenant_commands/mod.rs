//! The command line for TenantPlugins, with a tenant's rights and with an administrator's.

mod fixture;

use crate::capabilities::steps::fingerprint;
use crate::support::kind::{CONFIG_MAPS, NAMESPACES, SECRETS, SERVICE_ACCOUNTS};
use crate::support::probe::{self, Calls, Probe};
use crate::support::*;
use fixture::{Person, TENANT_PLUGINS, Tenancy};
use std::fs;

/// It writes its version to the ConfigMap `note`.
fn tenant_plugin(team: &str, file: &str, version: &str) -> Value {
    let note = Calls::new(CONFIG_MAPS, Some(team)).apply("note", data("version", version));
    let steps = json!([note, {"expect": ["$/replies/0/message", null]}]);
    let probe = Probe::new("my", team)
        .allow(CONFIG_MAPS.rule(&["get", "create", "patch"]))
        .allow(SECRETS.rule(&["get"]))
        .describe(json!({"version": version}))
        .config(json!({"onReconcile": steps}))
        .spec(json!({
            "module": {"file": file},
            "serviceAccount": {"name": "robot"},
            "rollout": {"probation": "0s"},
        }));
    let kind = json!({"kind": TENANT_PLUGINS.name, "metadata": {"namespace": team}});
    merge(Value::clone(&probe), kind)
}

#[tokio::test]
async fn a_tenant_follows_steers_and_debugs_a_plugin_with_only_a_tenants_rights() {
    let tenancy = Tenancy::new().await;
    let tenant = tenancy.person("ann", &["admin", "edit", "view"]).await;
    let version = |version| {
        let file = format!("{}.wasm", tenancy.installation.name);
        tenant_plugin(&tenancy.team, &file, version)
    };
    follows_the_advice(&tenancy, &tenant, &version("1")).await;
    steers_a_rollout(&tenancy, &tenant, &version("2")).await;
    debugs_a_failure(&tenancy, &tenant).await;
    previews_as_others(&tenancy, &tenant).await;
    gets_nothing_of_an_administrators(&tenancy, &version("3")).await;
}

async fn follows_the_advice(tenancy: &Tenancy, tenant: &Person, plugin: &Value) {
    let team = &tenancy.team;
    tenant.sees("status", &["has no TenantPlugins"]).await;
    tenancy.plugins.apply("my", plugin.clone()).await;
    let no_policy = ["NoPolicy", "Fix: ask an administrator for a TenantPolicy"];
    tenant.sees("status", &no_policy).await;
    tenancy.admit(json!({})).await;
    let edit = format!("`kubectl edit tenantplugin/my -n {team}`");
    tenant.sees("status my", &["Refused", &edit]).await;

    let limits = json!({"cpuTime": "60s", "timeout": "120s"});
    tenancy.admit(limits).await;
    let rbac = format!("rbac tenantplugin/my.{team}");
    let advice = format!("`oarlock {rbac}`");
    tenant.sees("status", &["MissingRBAC", &advice]).await;
    let printed = tenant.run(&rbac, 0, &[]);
    tenant.apply(&printed);
    let settled = "rollout status tenantplugin/my --watch=false";
    tenant.sees(settled, &["(version 1) is rolled out"]).await;

    let details = [
        "cannot tell whether a host is alive: you may not read its Lease",
        "Running",
        &format!("Account: {team}/robot"),
        "TenantPolicy: teams",
    ];
    tenant.run("status tenantplugin/my", 0, &details);
    tenant.run("status -A", 1, &["forbidden"]);
    tenant.run("status plugin/my", 1, &["forbidden"]);
    let elsewhere = format!("status my.{team} -n default");
    tenant.run(&elsewhere, 1, &["is not in the namespace default"]);
}

async fn steers_a_rollout(tenancy: &Tenancy, tenant: &Person, plugin: &Value) {
    let team = &tenancy.team;
    let staged = json!({"spec": {"rollout": {"steps": [{"percent": 100}]}}});
    let plugin = merge(plugin.clone(), staged);
    tenancy.plugins.apply("my", plugin).await;
    let advice = format!("`oarlock rollout promote my.{team}`");
    tenant.sees("status", &["AwaitingPromotion", &advice]).await;
    tenant.run(&format!("rollout promote my.{team}"), 0, &["is promoted"]);
    let wait = format!("rollout status my -n {team} --timeout 2m");
    tenant.run(&wait, 0, &["(version 2) is rolled out"]);
    let history = tenant.run("rollout history my", 0, &["GOOD SINCE"]);
    assert_eq!(history.lines().count(), 3, "{history}");

    let at_once = json!({"spec": {"rollout": {"steps": null}}});
    tenancy.plugins.patch("my", at_once).await;
    // The first revision had more watches than the policy allows from now on.
    let limits = json!({"cpuTime": "60s", "timeout": "120s", "watches": 10});
    tenancy.admit(limits).await;
    let is_lowered = |plugin: &Value| plugin["status"]["lastGood"]["limits"]["watches"] == 10;
    tenancy.plugins.wait_for("my", is_lowered).await;
    tenant.run(&wait, 0, &["(version 2) is rolled out"]);
    let undo = "rollout undo tenantplugin/my --to-revision 1";
    tenant.run(undo, 0, &["(version 1)"]);
    tenant.run(&wait, 0, &["(version 1) is rolled out"]);
}

async fn debugs_a_failure(tenancy: &Tenancy, tenant: &Person) {
    let team = &tenancy.team;
    tenancy.api(SECRETS).create("db", json!({})).await;
    let steps = json!([
        fingerprint("db", &[]),
        {"expect": ["$/replies/0/message", null]},
        {"echo": "a clue"},
        {"failPermanently": "it broke"},
    ]);
    let scripted = json!({"metadata": {"annotations": {"script": steps.to_string()}}});
    let accounts = tenancy.api(SERVICE_ACCOUNTS);
    accounts.create("broken", scripted).await;
    let diff = format!("diff tenantplugin/my.{team} --log-level debug --record recordings");
    let advice = format!("`oarlock {diff}`");
    tenant.sees("status", &["it broke", &advice]).await;
    tenant.run("recordings my", 1, &["make a recording yourself"]);

    // With the host's namespace, the key for fingerprints is not missing but forbidden.
    let with_host = format!("{diff} -n {}", tenancy.installation.name);
    tenant.run(
        &with_host,
        2,
        &["a clue", "it broke", "may not read the key"],
    );
    let files = fs::read_dir(tenant.folder.path().join("recordings")).unwrap();
    let mut paths = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let recording = paths.find(|path| path.ends_with(".json")).unwrap();
    let replay = format!("replay recordings/{recording}");
    tenant.run(&replay, 0, &["a clue", "it broke"]);
    tenant.run(&format!("{replay} --module tenantplugin/my"), 0, &[]);
    tenant.run(
        "inspect tenantplugin/my",
        0,
        &["grants all that is required"],
    );
    accounts.delete("broken").await;
    // The field manager is the host's, so there is no conflict and no change.
    tenant.run(&format!("diff tenantplugin/my -n {team}"), 0, &[]);
}

async fn previews_as_others(tenancy: &Tenancy, tenant: &Person) {
    let team = &tenancy.team;
    let viewer = tenancy.person("bob", &["view"]).await;
    let bob = format!("system:serviceaccount:{team}:bob");
    viewer.sees("status", &["Running"]).await;
    let as_bob = format!("diff tenantplugin/my --as {team}/bob");
    tenant.run(&as_bob, 2, &[&bob, "cannot patch resource"]);
    viewer.run(&as_bob, 2, &[&bob, "cannot patch resource"]);
    viewer.run("diff tenantplugin/my", 2, &["may not act as its account"]);
    tenant.run("diff tenantplugin/my --as eve", 2, &["may not act as eve"]);
    tenant.run("diff tenantplugin/my --as a/b/c", 2, &["NAMESPACE/NAME"]);

    // A Plugin is an administrator's, and goes on with the caller's rights.
    let account = json!({"serviceAccount": {"namespace": team, "name": "robot"}});
    let plugin = Probe::new("theirs", team).spec(account);
    viewer.folder.write("plugin.json", plugin.to_string());
    viewer.run("diff -f plugin.json", 0, &["runs with your own rights"]);
    let as_eve = "diff -f plugin.json --as eve";
    let administrator = tenancy.administrator();
    administrator
        .folder
        .write("plugin.json", plugin.to_string());
    administrator.run(as_eve, 2, &["eve", "serviceaccounts"]);
}

async fn gets_nothing_of_an_administrators(tenancy: &Tenancy, plugin: &Value) {
    let team = &tenancy.team;
    let administrator = tenancy.administrator();
    let id = format!("my.{team}");
    administrator.run("status", 0, &["The cluster has no Plugins."]);
    administrator.run("status -A", 0, &[&id, "a host is alive: "]);

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/my.wasm", listener.local_addr().unwrap());
    let download = json!({"url": {"href": url}, "sha256": sha256("")});
    let outside = json!({"file": dist("test-guests/probe.wasm")});
    let with_module = |module: Value| {
        let mut plugin = merge(plugin.clone(), json!({"metadata": {"name": "other"}}));
        plugin["spec"]["module"] = module;
        plugin
    };
    let beside = with_module(json!({"file": "my.wasm"}));
    administrator.folder.write("my.wasm", probe::module('1'));
    let http = json!({"spec": {"grants": {"http": [{"urls": [url], "methods": ["GET"]}]}}});
    let calling = merge(beside.clone(), http);
    for (document, flags, code, said) in [
        (&with_module(download.clone()), "", 2, "pass --fetch-source"),
        (
            &with_module(outside),
            "",
            2,
            "no file within the document's",
        ),
        (&calling, "", 2, "pass --grant-network"),
        (&calling, " --grant-network --object none", 2, "is none of"),
    ] {
        administrator.folder.write("my.json", document.to_string());
        administrator.run(&format!("diff -f my.json{flags}"), code, &[said]);
    }

    // Its grants name the finalizers of what is not its own.
    let cluster = &tenancy.installation.cluster;
    let held = json!({"metadata": {"finalizers": ["a.test/held"]}});
    cluster.global(NAMESPACES).patch(team, held.clone()).await;
    let others = cluster.api(CONFIG_MAPS, &tenancy.installation.name);
    others.create("foreign", held.clone()).await;
    tenancy.api(CONFIG_MAPS).create("own", held).await;
    let rule = json!({
        "apiGroups": [""],
        "resources": ["configmaps", "namespaces"],
        "namespaces": ["*"],
        "verbs": ["get"],
        "finalizers": ["a.test/held"],
    });
    let greedy = json!({"spec": {"grants": {"kube": [rule]}}});
    let greedy = merge(with_module(download), greedy);
    tenancy.plugins.apply("other", greedy).await;
    let other = format!("tenantplugin/other -n {team}");
    administrator.run(&format!("inspect {other}"), 1, &["pass --fetch-source"]);
    assert!(listener.accept().is_err(), "the tenant's URL was contacted");
    let released = administrator.run(&format!("finalizers {other} --remove"), 0, &[]);
    assert_eq!(
        released,
        format!("released configmaps {team}/own (a.test/held)\n")
    );
}

#[tokio::test]
async fn a_status_that_a_tenant_wrote_cannot_drive_a_terminal() {
    let cluster = Cluster::shared().await;
    cluster.install_tenant_crds().await;
    let team = cluster.namespace().await;
    let plugins = cluster.api(TENANT_PLUGINS, &team);
    let plugin = tenant_plugin(&team, "my.wasm", "1");
    plugins.apply("my", plugin).await;
    let text = "\u{1b}[2J\u{9b}2J\u{202e}\r$(id)";
    let pinned = json!({"revision": "0a", "version": text, "module": {"file": text}});
    let status = json!({"status": {
        "observedGeneration": 1,
        "tenantPolicy": text,
        "running": {"revision": "0a", "version": "1".repeat(70_000), "onProbation": false},
        "history": [merge(pinned, json!({"number": 1, "config": {text: text}}))],
        "conditions": [{
            "type": "Ready", "status": "False", "reason": "Refused", "message": text,
            "observedGeneration": 1, "lastTransitionTime": text,
        }],
    }});
    let mut kubectl = cluster.kubectl();
    kubectl.args(["patch", "tenantplugin/my", "-n", &team, "--type=merge"]);
    stdout_of(kubectl.args(["--subresource=status", "-p", &status.to_string()]));

    let administrator = Person::with_kubeconfig(cluster.kubeconfig());
    for line in [
        "status",
        "status -o json",
        "rollout history",
        "rollout history --revision 1",
        "rollout history -o json",
    ] {
        let printed = administrator.run(&format!("{line} my.{team}"), 0, &["$(id)"]);
        let is_plain = |c: char| c == '\n' || c == ' ' || c.is_ascii_graphic();
        assert!(printed.chars().all(is_plain), "{line}: {printed:?}");
    }
}

#[test]
fn a_project_whose_document_is_a_tenant_plugin_is_tested() {
    let author = Person::with_kubeconfig("no-cluster".as_ref());
    let project = &author.folder;
    project.write(
        "oarlock.yaml",
        "{name: my, language: rust, kind: controller}",
    );
    project.write("my.wasm", probe::module('1'));
    let plugin = tenant_plugin("team", "my.wasm", "1");
    project.write("plugin.yaml", plugin.to_string());
    let named = |kind: Kind, name| json!({"apiVersion": "v1", "kind": kind.name, "metadata": {"name": name}});
    let note = merge(named(CONFIG_MAPS, "note"), data("version", "1"));
    let scenario = json!({
        "given": [named(SERVICE_ACCOUNTS, "a")],
        "steps": [{"expect": {"objects": [note]}}],
    });
    fs::create_dir(project.path().join("scenarios")).unwrap();
    project.write("scenarios/all.yaml", scenario.to_string());
    author.run("test --no-build", 0, &["ok  "]);
}
