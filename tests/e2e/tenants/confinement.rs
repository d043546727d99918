//! A TenantPlugin has its namespace and its name, and runs only under a policy.

use super::fixture::{ACCOUNT, POLICIES};
use super::*;
use crate::capabilities::steps::read_in;
use crate::resources::installation::{event, upgrade};
use crate::support::kind::{CONFIG_MAPS, EVENTS, NAMESPACES};
use crate::support::probe::{Calls, WithOptions, record_event};

#[tokio::test]
async fn it_sees_only_its_namespace_and_takes_nothing_of_a_plugin_with_its_name() {
    let estate = Estate::start(json!({}), &[]).await;
    let tenant = estate.tenant().await;
    let Tenant { namespace, .. } = &tenant;
    let name = &estate.name;
    let count = json!({"counter": ["runs", [], 1]});
    let namesake = estate.probe("1").config(json!({"onReconcile": [count]}));
    estate.first_version(&estate.host, &namesake).await;
    estate
        .cluster
        .api(CONFIG_MAPS, name)
        .create("foreign", json!({}))
        .await;

    let probe = tenant.probe(name).allow_everything();
    let status = tenant.establish(&probe).await;
    assert_eq!(status["tenantPolicy"], *name);
    let abroad = Calls::new(CONFIG_MAPS, Some(name));
    let about_a_node = json!({"apiVersion": "v1", "kind": "Node", "name": "a"});
    let [written, listed, _, refused @ ..] = estate
        .run(
            &tenant,
            [
                Calls::new(CONFIG_MAPS, Some(namespace)).apply("own", data("key", "value")),
                Calls::new(CONFIG_MAPS, None)
                    .list()
                    .options(json!({"labelSelector": "!oarlock.dev/module-of"})),
                count,
                abroad.get("foreign"),
                abroad.get("absent"),
                abroad.apply("planted", json!({})),
                read_in(name, "any", "key"),
                Calls::new(NAMESPACES, None).list(),
                Calls::new(NAMESPACES, None).get(name),
                Calls::new(POLICIES, None).get(name),
                Calls::new(POLICIES, None).delete(name),
                record_event(
                    json!({"reason": "Planted", "message": "", "regarding": about_a_node}),
                ),
            ],
        )
        .await;
    assert_eq!(written["ok"]["data"]["key"], "value", "{written}");
    assert!(!listed["ok"].to_string().contains("foreign"), "{listed}");
    assert!(names(&listed["ok"]).contains(&"own"));
    for reply in refused {
        assert!(
            ["Denied", "Forbidden"].contains(&text(&reply["reason"])),
            "{reply}"
        );
    }

    let id = format!("{name}.{namespace}");
    let own = tenant.maps.get("own").await.unwrap();
    assert_eq!(
        own["metadata"]["managedFields"][0]["manager"],
        format!("oarlock/{id}")
    );
    let series = format!(r#"oarlock_tenant_runs_total{{controller="{id}"}} 1"#);
    let metrics = estate.host.metrics_with(&[&series]).await;
    let of_plugin = metrics
        .lines()
        .filter(|line| line.starts_with("oarlock_plugin_runs"));
    assert_eq!(of_plugin.count(), 1, "{metrics}");

    let elsewhere = merge(CONFIG_MAPS.rule(&["get"]), json!({"namespaces": [name]}));
    let account = json!({"namespace": name, "name": "default"});
    let conversion = json!({"conversion": [{"crds": ["boats.example.com"]}]});
    for (beyond, field) in [
        (
            probe.clone().grant(elsewhere),
            "spec.grants.kube[4].namespaces",
        ),
        (
            probe.clone().spec(json!({"namespaces": [name]})),
            "spec.namespaces",
        ),
        (
            probe.clone().spec(json!({"namespaceSelector": "a"})),
            "spec.namespaceSelector",
        ),
        (
            probe.clone().spec(json!({"serviceAccount": account})),
            "spec.serviceAccount.namespace",
        ),
        (
            probe.clone().spec(json!({"grants": conversion})),
            "spec.grants.conversion",
        ),
    ] {
        assert_contains(&tenant.failure(&beyond, "InvalidSpec").await, &[field]);
    }
    let watching = tenant.probe("watcher").watch(NAMESPACES, json!({}));
    let message = tenant.failure(&watching, "MissingRBAC").await;
    assert_contains(&message, &["only the objects in its own namespace"]);
}

#[tokio::test]
async fn it_has_a_plugins_rollout_for_as_long_as_a_policy_selects_its_namespace() {
    let estate = Estate::start(json!({"maxPlugins": 1}), &[]).await;
    let tenant = estate.tenant().await;
    let namespace = &tenant.namespace;
    let events = estate.cluster.api(EVENTS, namespace);
    let probe = tenant.probe("first");
    let good = tenant.establish(&probe).await;

    tenant
        .apply(&upgrade(probe.clone(), json!([{"panic": "a bug"}])))
        .await;
    let status = tenant
        .status("first", |status| status["rejected"].is_object())
        .await;
    assert_eq!(status["running"]["revision"], good["running"]["revision"]);
    assert_contains(&status["rejected"].to_string(), &["a bug", ACCOUNT]);
    let started = event(&events, "first", "Started").await;
    assert_eq!(started["regarding"]["kind"], "TenantPlugin");
    tenant.establish(&probe).await;

    let message = tenant.failure(&tenant.probe("second"), "Refused").await;
    estate.assert_refuses(&message, "more TenantPlugins", "its maxPlugins is 1");
    tenant.plugins.delete("second").await;

    let meanwhile = estate.host.log.after_now();
    estate.select(namespace, false).await;
    let status = tenant.stopped("first", "NoPolicy").await;
    assert_contains(
        super::message(&status),
        &["no TenantPolicy selects", namespace],
    );
    let its_watch =
        line("watch stopped").containing("watch", &format!("serviceaccounts in {namespace}"));
    meanwhile.wait_for(&its_watch).await;
    estate.select(namespace, true).await;
    let status = tenant.settled("first").await;
    assert_eq!(status["running"]["revision"], good["running"]["revision"]);
}
