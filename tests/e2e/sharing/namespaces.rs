//! Namespaces that are missing, forbidden, or selected by label.

use super::*;
use crate::resources::installation::{Installation, message, reason};
use crate::support::kind::NAMESPACES;
use crate::support::probe::watch;

fn unserved(status: &Value) -> Vec<&str> {
    let entries = status["unserved"].as_array().into_iter().flatten();
    entries.map(|entry| text(&entry["namespace"])).collect()
}

#[tokio::test]
async fn a_namespace_that_is_forbidden_or_gone_costs_only_itself_and_is_named() {
    let installation = Installation::new().await;
    let cluster = &installation.cluster;
    let forbidden = cluster.namespace().await;
    let proxy = Proxy::to(cluster).await;
    proxy.inject(
        usize::MAX,
        &[&format!("/namespaces/{forbidden}/")],
        Fault::Status(403),
    );
    let host = installation.host_behind(&proxy);
    cluster
        .api(SERVICE_ACCOUNTS, &forbidden)
        .create("waiting", json!({}))
        .await;

    let absent = format!("z-{}", installation.name);
    let listed = json!({"namespaces": [installation.name, forbidden, absent]});
    installation
        .establish(&installation.probe("1").spec(listed))
        .await;
    installation.settle(&host).await;
    let status = installation
        .status(|status| unserved(status) == [&forbidden, &absent])
        .await;
    assert_eq!(reason(&status), "Running");
    assert_contains(
        text(&condition(&status, "Degraded")["message"]),
        &["2 namespaces", &forbidden, "injected"],
    );
    assert_eq!(
        status["unserved"][1]["error"],
        "the namespace does not exist"
    );
    installation.event("Unserved").await;

    proxy.clear_faults();
    cluster.global(NAMESPACES).create(&absent, json!({})).await;
    host.log
        .wait_for(&Line::default().object(&forbidden, "waiting"))
        .await;
    let status = installation
        .status(|status| unserved(status).is_empty())
        .await;
    assert_eq!(condition(&status, "Degraded")["status"], "False");
}

#[tokio::test]
async fn a_selector_is_followed_with_no_restart_and_with_the_printed_roles() {
    let cluster = Cluster::shared().await;
    let namespaces = cluster.global(NAMESPACES);
    let mut names = Vec::new();
    for _ in 0..3 {
        let name = cluster.namespace().await;
        cluster
            .api(SERVICE_ACCOUNTS, &name)
            .create("one", json!({}))
            .await;
        names.push(name);
    }
    let [listed, selected, later] = &names[..] else {
        unreachable!()
    };
    let selector = json!({"namespaceSelector": format!("team={listed}")});
    let probe = Probe::new("probe", listed)
        .allow(CONFIG_MAPS.rule(&["list"]))
        .spec(selector.clone());
    let of_namespaces = Probe::new("of-namespaces", listed)
        .describe(json!({"primary": watch(NAMESPACES, json!({}))}))
        .allow(NAMESPACES.rule(&["watch"]))
        .spec(selector);
    namespaces.patch(selected, labelled("team", listed)).await;
    let host = Host::start_with_roles(&cluster, &[&probe, &of_namespaces]).await;
    let rig = Rig::new(cluster, listed.clone(), probe, host);
    let log = &rig.host.log;
    let reconciled = |namespace: &str| line("reconcile finished").object(namespace, "one");
    let reconciled_itself = |namespace: &str| line("reconcile finished").with("object", namespace);
    log.wait_for(&reconciled(selected)).await;
    log.wait_for(&reconciled_itself(selected)).await;
    let list_in = |namespace| Calls::new(CONFIG_MAPS, Some(namespace)).list();
    rig.expect([(list_in(selected), "ok"), (list_in(later), "Denied")])
        .await;
    assert_eq!(
        log.count(&reconciled(later)) + log.count(&reconciled_itself(later)),
        0
    );

    let since = log.after_now();
    namespaces
        .patch(selected, labelled("team", "another"))
        .await;
    namespaces.patch(later, labelled("team", listed)).await;
    since.wait_for(&reconciled(later)).await;
    since.wait_for(&reconciled_itself(later)).await;
    since
        .wait_for(&line("watch stopped").containing("watch", selected))
        .await;
    rig.expect([(list_in(selected), "Denied"), (list_in(later), "ok")])
        .await;
    assert_eq!(
        since.count(&line("revision is running")) + since.count(&reconciled(listed)),
        0
    );
    rig.host.assert_nothing_was_forbidden();
}

#[tokio::test]
async fn a_selector_that_matches_nothing_serves_nothing_and_a_faulty_one_is_refused() {
    let installation = Installation::new().await;
    let host = installation.host();
    installation.primaries.create("outside", json!({})).await;
    let selecting = |selector: &str| {
        let spec = json!({"namespaces": [], "namespaceSelector": selector});
        installation.probe("1").spec(spec)
    };
    installation
        .establish(&selecting(&format!("team={}", installation.name)))
        .await;
    assert_eq!(
        host.log
            .count(&line("watch started").containing("watch", "serviceaccounts")),
        0
    );

    for (selector, cause) in [(" ", "it is empty"), ("team in a", "")] {
        installation.apply(&selecting(selector)).await;
        let status = installation.becomes("InvalidSpec").await;
        assert_contains(message(&status), &["spec.namespaceSelector", cause]);
    }
    assert_eq!(host.log.count(&installation.saw("outside")), 0);
}
