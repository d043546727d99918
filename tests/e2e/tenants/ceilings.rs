//! Each ceiling refuses, and names its policy.

use super::fixture::POLICIES;
use super::*;
use crate::capabilities::steps::{Keep, etcd_call, fetch, kept, read};
use crate::limits::handmade::Guest;
use crate::limits::modules::slow_to_compile;
use crate::support::https::{HttpsServer, respond};
use crate::support::kind::{CONFIG_MAPS, SECRETS};
use crate::support::pki::Ca;
use crate::support::probe::Calls;
use crate::webhooks::rig::{grant_for, validating};

fn network_rules() -> [(&'static str, Value); 4] {
    let anywhere = ["https://*:*/*", "https://*.*.*.*:*/*"];
    let clusters =
        json!({"servers": anywhere, "kubeconfigs": ["*/*"], "kube": [CONFIG_MAPS.rule(&["get"])]});
    [
        ("http", json!({"urls": anywhere, "methods": ["GET"]})),
        (
            "etcd",
            json!({"endpoints": ["http://*.*.*.*:*"], "operations": ["status"]}),
        ),
        ("clusters", clusters),
        ("render", json!({"renderers": ["*"]})),
    ]
}

fn render(renderer: &str) -> Value {
    json!({"bulk": {"render": [renderer, [["{}", 1]]]}})
}

#[tokio::test]
async fn a_spec_beyond_the_policy_is_refused() {
    let modules = json!({"files": ["probe.wasm", "own-*"], "compileTime": "1s"});
    let policy =
        json!({"maxPlugins": 30, "modules": modules, "limits": {"watches": 2, "cache": "16Ki"}});
    let mut estate = Estate::start(
        merge(policy.clone(), json!({"modules": {"compileTime": "5m"}})),
        &[],
    )
    .await;
    let tenant = estate.tenant().await;
    let namespace = &tenant.namespace;
    estate.modules.write("own-slow", slow_to_compile(namespace));
    estate
        .modules
        .write("own-renderer", Guest::default().renderer());

    // These are compiled first, so that a second is no limit for them.
    let renderer = tenant.probe_from("renderer", json!({"file": "own-renderer"}));
    let message = tenant.failure(&renderer, "Refused").await;
    estate.assert_refuses(
        &message,
        "a TenantPlugin that is a renderer",
        "ownRenderers",
    );
    let status = tenant.establish(&tenant.probe("modest")).await;
    assert_eq!(status["lastGood"]["limits"]["cache"], "16Ki");
    estate.set_policy(policy).await;
    estate.stop_host().await;
    estate.start_host(&[]);

    let spec = |name, fields| (*tenant.probe(name).spec(fields)).clone();
    let hook = grant_for(&validating("check", CONFIG_MAPS, &["create"]));
    let download = json!({"url": {"href": "http://127.0.0.1:1/a"}, "sha256": sha256("")});
    let mut cases = vec![
        (
            tenant.probe_from("file", json!({"file": "other.wasm"})),
            "the file".to_owned(),
            "modules.files has only probe.wasm, own-*",
        ),
        (
            tenant.probe_from("map", json!({"configMap": {"name": "a", "key": "a"}})),
            "a module in a ConfigMap".into(),
            "modules.configMaps",
        ),
        (
            tenant.probe_from("oci", json!({"oci": {"ref": "127.0.0.1:1/a:1"}})),
            "the repository 127.0.0.1:1/a".into(),
            "modules.registries is empty",
        ),
        (
            tenant.probe_from("url", download),
            "a download of http://127.0.0.1:1/a".into(),
            "modules.urls is empty",
        ),
        (
            tenant.probe_from("slow", json!({"file": "own-slow"})),
            "the time that compiling".into(),
            "compileTime is 1s",
        ),
        (
            spec("hooks", json!({"grants": {"admission": [hook]}})),
            "spec.grants.admission[0]".into(),
            "admission is empty",
        ),
        (
            spec("record", json!({"record": true})),
            "spec.record".into(),
            "recordings",
        ),
        (
            spec("memory", json!({"limits": {"memory": "65Mi"}})),
            "a limits.memory of 65Mi".into(),
            "the most is 64Mi",
        ),
        (
            spec("writes", json!({"limits": {"writesPerSecond": 21}})),
            "a limits.writesPerSecond".into(),
            "the most is 20",
        ),
    ];
    for (list, rule) in network_rules() {
        let plugin = spec(list, json!({"grants": {list: [rule]}}));
        cases.push((plugin, format!("spec.grants.{list}"), "is empty"));
    }
    for (plugin, _, _) in &cases {
        tenant.apply(plugin).await;
    }
    for (plugin, what, rule) in &cases {
        estate.assert_refuses(&tenant.failure(plugin, "Refused").await, what, rule);
    }

    let policy_allows = |most| format!("the TenantPolicy {} allows at most {most}", estate.name);
    let watchful = tenant.probe("watchful").watch(CONFIG_MAPS, json!({}));
    let too_watchful = watchful.clone().watch(SECRETS, json!({}));
    let message = tenant.failure(&too_watchful, "InvalidSpec").await;
    assert_contains(&message, &["needs 3 watches", &policy_allows("2")]);
    tenant
        .maps
        .create("large", data("key", &"x".repeat(20_000)))
        .await;
    let message = tenant.failure(&watchful, "WatchFailed").await;
    assert_contains(&message, &["limits.cache", &policy_allows("16Ki")]);

    let steered = json!({"maxPlugins": 1, "namespaces": [], "modules": {"registries": ["{namespace}.svc/*"]}});
    let policies = estate.cluster.global(POLICIES);
    let attempt = policies.dry_run("steered", json!({"spec": steered})).await;
    assert_contains(attempt.refusal(), &["spec.modules.registries[0]"]);
}

#[tokio::test]
async fn wide_grants_reach_only_the_servers_and_renderers_that_the_policy_names() {
    let ca = Ca::new("web");
    let leaf = ca.issue(&["127.0.0.1", "localhost"]);
    let allowed = HttpsServer::start(&leaf, |_| respond(200, "")).await;
    let other = HttpsServer::start(&leaf, |_| respond(200, "")).await;
    let port = allowed.address.port();
    let policy = json!({
        "modules": {"files": ["*"]},
        "http": [format!("https://127.0.0.1:{port}/{{namespace}}/*"), format!("https://localhost:{port}/*")],
        "etcd": ["http://127.0.0.1:1"],
        "clusters": ["https://127.0.0.1:1"],
        "renderers": ["*-listed"],
        "ownRenderers": true,
    });
    let estate = Estate::start(policy, &[]).await;
    let tenant = estate.tenant().await;
    let stranger = estate.tenant().await;
    let namespace = &tenant.namespace;

    estate
        .modules
        .write("renderer", Guest::default().renderer());
    let source = json!({"file": "renderer"});
    let [listed, unlisted] = ["listed", "hidden"].map(|end| format!("{}-{end}", estate.name));
    for name in [&listed, &unlisted] {
        let renderer = estate.labelled(&plugin(name, "renderer", json!({})));
        estate.plugins.apply(name, renderer).await;
    }
    for owner in [&tenant, &stranger] {
        owner
            .establish(&owner.probe_from("own", source.clone()))
            .await;
    }
    let rules = Value::from_iter(network_rules().map(|(list, rule)| (list, json!([rule]))));
    let probe = tenant.probe("caller").allow(SECRETS.rule(&["get"]));
    tenant.establish(&probe.allow_outside(rules)).await;

    let kubeconfig = json!({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": format!("https://{}", other.address)}}],
        "users": [{"name": "a", "user": {"token": "t"}}],
    });
    let values = json!({"ca.crt": ca.certificate(), "kubeconfig": kubeconfig.to_string()});
    let secrets = estate.cluster.api(SECRETS, namespace);
    secrets.create("files", json!({"stringData": values})).await;
    let mut remote = Calls::new(CONFIG_MAPS, Some("default")).get("a");
    remote["kube"]["options"]["cluster"] = json!({"kubeconfig": kept("kubeconfig")});
    let etcd = json!({"endpoint": format!("http://{}", other.address)});
    let get = |url: String| fetch(&url, json!({})).keep("response");
    let [
        _,
        _,
        own_path,
        own_renderer,
        shared_renderer,
        by_name,
        foreign_renderer,
        refused @ ..,
    ] = estate
        .run(
            &tenant,
            [
                read("files", "ca.crt"),
                read("files", "kubeconfig"),
                get(format!("https://127.0.0.1:{port}/{namespace}/a")),
                render(&format!("own.{namespace}")),
                render(&listed),
                get(format!("https://localhost:{port}/a")),
                render(&format!("own.{}", stranger.namespace)),
                get(format!("https://127.0.0.1:{port}/{}/a", stranger.namespace)),
                get(format!("https://{}/{namespace}/a", other.address)),
                etcd_call(&etcd, json!({"operation": "status"})),
                remote,
                render(&unlisted),
            ],
        )
        .await;
    for reply in [own_path, own_renderer, shared_renderer] {
        assert!(reply.get("ok").is_some(), "{reply}");
    }
    assert_contains(text(&by_name["message"]), &["loopback"]);
    assert_contains(text(&foreign_renderer["message"]), &["its own namespace"]);
    for (reply, field) in refused
        .iter()
        .zip(["http", "http", "etcd", "clusters", "renderers"])
    {
        assert_eq!(reply["reason"], "Denied", "{reply}");
        estate.assert_refuses(
            text(&reply["message"]),
            "",
            &format!("its {field} has only"),
        );
    }
    assert_eq!((allowed.requests().len(), other.connections()), (1, 0));

    // A Plugin's pattern does not reach a tenant's renderer either.
    let rules = json!({"render": [{"renderers": ["*"]}]});
    let steps = json!({"onReconcile": [render(&format!("own.{namespace}"))]});
    estate.primaries.create("machine", json!({})).await;
    estate
        .apply(&estate.probe("1").allow_outside(rules).config(steps))
        .await;
    let denial = Line::default()
        .plugin(&estate.name)
        .containing("message", "its own namespace");
    estate.host.log.wait_for(&denial).await;
}
