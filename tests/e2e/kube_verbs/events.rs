//! Events about other objects than the reconciled one.

use super::*;
use crate::resources::installation::event;
use crate::support::kind::EVENTS;
use crate::support::probe::record_event;

#[tokio::test]
async fn an_event_may_be_about_any_object_in_the_namespaces_that_the_plugin_serves() {
    let rig = start(&[], |probe| probe.allow(EVENTS.rule(&["create"]))).await;
    let elsewhere = rig.cluster.namespace().await;
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "namespace": rig.namespace,
        "name": "web",
        "uid": "1234",
    });
    let about = |regarding: Value, action: &str| {
        record_event(
            json!({"reason": "Seen", "message": "", "regarding": regarding, "action": action}),
        )
    };
    let with = |fields: Value| about(merge(pod.clone(), fields), "Look");
    let node = json!({"apiVersion": "v1", "kind": "Node", "name": "a"});
    rig.expect([
        (about(pod.clone(), "Look"), OK),
        (with(json!({"namespace": elsewhere})), DENIED),
        (about(node, "Look"), DENIED),
        (with(json!({"namespace": "a/b"})), INVALID),
        (with(json!({"name": "x".repeat(513)})), INVALID),
        (with(json!({"kind": ""})), INVALID),
        (about(pod.clone(), &"x".repeat(129)), INVALID),
    ])
    .await;
    let stored = event(&rig.api(EVENTS), "web", "Seen").await;
    assert_eq!(stored["regarding"], pod);
    assert_eq!(stored["action"], "Look");
}
