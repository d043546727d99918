//! A plugin reads its own writes from the cache, and other reads at its own pace.

use super::*;
use crate::support::kind::SECRETS;
use std::time::{Duration, Instant};

const PARENT: &str = "/metadata/labels/parent";

fn by_parent(calls: &Calls, parent: &str) -> Value {
    calls
        .list()
        .options(json!({"index": {"path": PARENT, "value": parent}}))
}

#[tokio::test]
async fn writes_are_laid_over_a_cache_that_has_seen_none_of_them() {
    for filter in [
        json!({}),
        json!({"metadataOnly": true}),
        json!({"labelSelector": "parent"}),
    ] {
        let settings = merge(json!({"indexes": [PARENT]}), filter.clone());
        let (rig, proxy) = Rig::proxied(&[], |probe| writer(probe, settings)).await;
        let calls = rig.calls(CONFIG_MAPS);
        let children = |parent| {
            let mut list = by_parent(&calls, parent);
            list["kube"]["options"] = merge(list["kube"]["options"].take(), filter.clone());
            list
        };
        for name in ["deleted", "moved", "unlabelled"] {
            rig.api(CONFIG_MAPS)
                .create(name, labelled("parent", "a"))
                .await;
        }
        eventually(async || {
            let [listed] = rig.values([children("a")]).await;
            ensure(names(&listed).len() == 3, listed.to_string())
        })
        .await;

        proxy.mute_watches("configmaps");
        let child = merge(labelled("parent", "a"), data("key", "value"));
        let [.., of_a, of_b] = rig
            .values([
                calls.create("new", child),
                calls.patch("moved", labelled("parent", "b")),
                calls.patch("unlabelled", json!({"metadata": {"labels": null}})),
                calls.delete("deleted"),
                children("a"),
                children("b"),
            ])
            .await;
        assert_eq!(
            [names(&of_a), names(&of_b)],
            [["new"], ["moved"]],
            "{filter}"
        );
        assert_eq!(of_a[0]["data"].is_null(), filter["metadataOnly"] == true);
        assert_eq!(proxy.count(LIST), 1, "{filter}");
        assert_eq!(proxy.count(&["GET ", "/configmaps/"]), 0, "{filter}");
    }
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_costs_one_get_and_no_list() {
    let (rig, proxy) = Rig::proxied(&[], |probe| writer(probe, json!({}))).await;
    let calls = rig.calls(CONFIG_MAPS);
    proxy.mute_watches("configmaps");
    proxy.inject(1, &["POST ", "/configmaps"], Fault::LoseReply);
    let [lost, first, second] = rig
        .run([calls.create("lost", json!({})), calls.list(), calls.list()])
        .await;
    assert_eq!(lost["reason"], "Unavailable");
    assert_eq!([names(&first["ok"]), names(&second["ok"])], [["lost"]; 2]);
    assert_eq!(
        [
            proxy.count(LIST),
            proxy.count(&["GET ", "/configmaps/lost"])
        ],
        [1, 1]
    );
}

#[tokio::test]
async fn many_writes_that_failed_at_the_server_cost_no_list() {
    let (rig, proxy) = Rig::proxied(&[], |probe| writer(probe, json!({}))).await;
    let calls = rig.calls(CONFIG_MAPS);
    proxy.inject(20, &["POST ", "/configmaps"], Fault::Status(500));
    let creates: [Value; 20] =
        std::array::from_fn(|index| calls.create(&format!("a{index}"), json!({})));
    rig.run(creates).await;
    assert_eq!(
        rig.values([calls.list(), calls.list()]).await,
        [json!([]), json!([])]
    );
    assert_eq!(
        [proxy.count(LIST), proxy.count(&["GET ", "/configmaps/"])],
        [1, 20]
    );
}

#[tokio::test]
async fn an_object_that_takes_a_deleted_one_s_name_is_not_hidden() {
    let rig = Rig::start(|probe| writer(probe, json!({}))).await;
    let calls = rig.calls(CONFIG_MAPS);
    rig.values([calls.create("reused", json!({})), calls.delete("reused")])
        .await;
    let successor = rig.api(CONFIG_MAPS).create("reused", json!({})).await;
    eventually(async || {
        let [listed] = rig.values([calls.list()]).await;
        ensure(
            listed[0]["metadata"]["uid"] == successor["metadata"]["uid"],
            listed.to_string(),
        )
    })
    .await;
}

#[tokio::test]
async fn a_secret_that_a_write_revealed_is_hidden_again_in_a_list() {
    let revealing = merge(SECRETS.rule(&["get"]), json!({"reveal": true}));
    let (rig, proxy) = Rig::proxied(&[], |probe| {
        probe
            .watch(SECRETS, json!({}))
            .allow(SECRETS.rule(&["create"]))
            .allow(revealing)
    })
    .await;
    proxy.mute_watches("secrets");
    let calls = rig.calls(SECRETS);
    let [created, listed] = rig
        .values([calls.create("own", data("key", "dmFsdWU=")), calls.list()])
        .await;
    assert_eq!(created["data"]["key"], "dmFsdWU=");
    assert_eq!(
        (&listed[0]["data"], &listed[0]["hiddenKeys"]),
        (&Value::Null, &json!(["key"]))
    );
}

#[tokio::test]
async fn reads_from_the_server_are_paced_and_those_from_the_cache_are_not() {
    let slow = json!({"limits": {"readsPerSecond": 2}});
    let rig = Rig::start(|probe| writer(probe, json!({})).spec(slow)).await;
    let calls = rig.calls(CONFIG_MAPS);
    rig.values([calls.create("one", json!({}))]).await;
    let live = json!({"live": true});
    let repeat = |rounds: u32, step: Value| json!({"repeat": [rounds, step]});

    let began = Instant::now();
    let reads = [
        calls.get("one").options(live.clone()),
        calls.list().options(live),
    ];
    rig.values(reads.map(|read| repeat(4, read))).await;
    assert!(began.elapsed() >= Duration::from_secs(3));

    // At that rate, these would outlast the reconcile's time limit.
    let [cached] = rig.values([repeat(1000, calls.get("one"))]).await;
    assert_eq!(cached["rounds"], 1000);
}
