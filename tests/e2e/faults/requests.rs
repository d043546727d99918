//! Requests that are refused, delayed or left without a reply.

use super::*;
use crate::configmap_publisher::{publisher, says};
use crate::support::kind::{EVENTS, SECRETS};
use crate::support::probe::{OK, WithOptions, record_event};

const UNAVAILABLE: &str = "Unavailable";
const NOT_FOUND: &str = "NotFound";
const FINALIZER: &str = "example.com/hold";
const ROLE_BINDINGS: Kind = Kind::new(
    "rbac.authorization.k8s.io/v1",
    "RoleBinding",
    "rolebindings",
);

fn writer(probe: Probe) -> Probe {
    let finalize = merge(
        CONFIG_MAPS.rule(&["finalize"]),
        json!({"finalizers": [FINALIZER]}),
    );
    probe
        .allow(CONFIG_MAPS.rule(&["create", "patch", "delete"]))
        .allow(finalize)
}

/// The fault hits discovery, a list, a watch and a write, each this many times.
async fn a_controller_converges_through(fault: Fault, times: usize) {
    let cluster = Cluster::shared().await;
    let proxy = Proxy::to(&cluster).await;
    let namespace = cluster.namespace().await;
    for request in [&["GET /api/v1"], LIST, WATCH, &["PATCH ", "/configmaps/"]] {
        proxy.inject(times, request, fault);
    }
    let _host = spawn(
        &proxy.kubeconfig,
        &publisher(&[&namespace], "hello"),
        &["--request-timeout=3s"],
    );
    proxy.wait_until_all_have_hit().await;
    let maps = cluster.api(CONFIG_MAPS, &namespace);
    maps.wait_for("greeting", says("hello")).await;
    maps.patch("greeting", json!({"data": {"message": "edited"}}))
        .await;
    maps.wait_for("greeting", says("hello")).await;
}

#[tokio::test]
async fn a_controller_converges_through_429_500_and_timeouts() {
    tokio::join!(
        a_controller_converges_through(Fault::Status(429), 3),
        a_controller_converges_through(Fault::Status(500), 2),
        a_controller_converges_through(Fault::Hang, 1),
    );
}

#[tokio::test]
async fn a_throttled_write_is_sent_again_and_one_that_may_have_happened_is_not() {
    let (rig, proxy) = proxied(&[], writer).await;
    let maps = rig.calls(CONFIG_MAPS);
    for (code, reason, requests) in [(429, OK, 2), (500, UNAVAILABLE, 1), (504, UNAVAILABLE, 1)] {
        let name = format!("code-{code}");
        proxy.inject(1, &["PATCH ", &name], Fault::Status(code));
        rig.expect([(maps.apply(&name, json!({})), reason)]).await;
        assert_eq!(proxy.count(&["PATCH ", &name]), requests, "{code}");
    }
}

#[tokio::test]
async fn a_plugins_list_that_expires_between_pages_is_an_outage() {
    let (rig, proxy) = proxied(&[], |probe| probe).await;
    let maps = rig.api(CONFIG_MAPS);
    let calls = rig.calls(CONFIG_MAPS);
    for name in ["a", "b", "c"] {
        maps.create(name, json!({})).await;
    }
    proxy.inject(1, &["continue="], Fault::Status(410));
    proxy.inject(3, LIST, Fault::ShortPages);
    let live = calls.list().options(json!({"live": true}));
    let [_, second] = rig.expect([(live.clone(), UNAVAILABLE), (live, OK)]).await;
    assert_eq!(names(&second["ok"]), ["a", "b", "c"]);
}

#[tokio::test]
async fn a_plugin_reads_a_write_whose_reply_was_lost_though_the_cache_has_not_heard_of_it() {
    let (rig, proxy) = proxied(&[], writer).await;
    let maps = rig.api(CONFIG_MAPS);
    let calls = rig.calls(CONFIG_MAPS);
    for name in ["applied", "deleted", "held"] {
        maps.create(name, json!({})).await;
    }
    maps.create("released", json!({"metadata": {"finalizers": [FINALIZER]}}))
        .await;
    maps.delete("released").await;
    wait_until_cache_is_current(&rig).await;
    proxy.mute_watches("configmaps");
    for (method, times) in [("POST ", 2), ("PATCH ", 3), ("DELETE ", 1)] {
        proxy.inject(times, &[method, "/configmaps"], Fault::LoseReply);
    }

    let generated = calls.create("", json!({"metadata": {"generateName": "generated-"}}));
    let [_, list] = rig
        .expect([(generated, UNAVAILABLE), (calls.list(), OK)])
        .await;
    assert!(
        names(&list["ok"])
            .iter()
            .any(|name| name.starts_with("generated-")),
        "{list}"
    );
    let [.., applied, _, held] = rig
        .expect([
            (calls.create("created", json!({})), UNAVAILABLE),
            (calls.get("created"), OK),
            (calls.delete("deleted"), UNAVAILABLE),
            (calls.get("deleted"), NOT_FOUND),
            (calls.remove_finalizer("released", FINALIZER), UNAVAILABLE),
            (calls.get("released"), NOT_FOUND),
            (
                calls.apply("applied", json!({"data": {"a": "b"}})),
                UNAVAILABLE,
            ),
            (calls.get("applied"), OK),
            (calls.add_finalizer("held", FINALIZER), UNAVAILABLE),
            (calls.get("held"), OK),
        ])
        .await;
    assert_eq!(applied["ok"]["data"], json!({"a": "b"}));
    assert_eq!(held["ok"]["metadata"]["finalizers"], json!([FINALIZER]));

    // A later reconcile sees the same. The stale cache would say that there is no finalizer to
    // remove.
    rig.expect([
        (calls.get("created"), OK),
        (calls.get("deleted"), NOT_FOUND),
        (calls.create("created", json!({})), "AlreadyExists"),
        (calls.remove_finalizer("held", FINALIZER), OK),
    ])
    .await;
    assert_eq!(
        maps.get("held").await.unwrap()["metadata"]["finalizers"],
        Value::Null
    );
}

#[tokio::test]
async fn a_rotated_token_is_read_as_soon_as_the_old_one_is_refused() {
    let cluster = Cluster::shared().await;
    let proxy = Proxy::to(&cluster).await;
    let home = cluster.namespace().await;
    let folder = Folder::with(&[]);
    cluster
        .api(SERVICE_ACCOUNTS, &home)
        .create("host", json!({}))
        .await;
    let secrets = cluster.api(SECRETS, &home);
    // A token ends with the Secret that it is bound to.
    let issue = async |secret| {
        secrets.create(secret, json!({})).await;
        let bound = [
            "--bound-object-kind",
            "Secret",
            "--bound-object-name",
            secret,
        ];
        stdout_of(
            cluster
                .kubectl()
                .args(["create", "token", "host", "-n", &home])
                .args(bound),
        )
        .trim()
        .to_owned()
    };
    let old = issue("old").await;
    let new = issue("new").await;
    let subject = json!({"kind": "ServiceAccount", "name": "host", "namespace": home});
    let binding =
        json!({"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [subject]});
    cluster
        .api(ROLE_BINDINGS, &home)
        .create("host", binding)
        .await;

    let mut kubeconfig = proxy.kubeconfig.clone();
    kubeconfig["users"][0]["user"] = json!({"tokenFile": folder.write("token", &old)});
    let probe = writer(watcher(Probe::new("probe", &home)));
    let host = spawn(&kubeconfig, &probe, &[]);
    host.log.wait_for(&line("revision is running")).await;
    let rig = Rig::new(cluster, home, probe, host);
    let maps = rig.api(CONFIG_MAPS);
    let calls = rig.calls(CONFIG_MAPS);

    folder.write("token", &new);
    secrets.delete("old").await;
    let client = rig.cluster.anonymous_client().await;
    eventually(async || {
        let request = http::Request::get("/api").header("authorization", format!("Bearer {old}"));
        let status = client
            .send(request.body(kube::client::Body::empty()).unwrap())
            .await
            .unwrap()
            .status();
        ensure(status == 401, format!("the old token still gets {status}"))
    })
    .await;

    rig.values([calls.create("at-the-first-try", json!({}))])
        .await;
    // Open watches outlive their token, so they are made to reconnect.
    proxy.reopen();
    maps.create("later", json!({})).await;
    wait_until_cache_is_current(&rig).await;
    assert_eq!(
        rig.host
            .log
            .count(&line("watch failed").containing("error", "Unauthorized")),
        0
    );
    assert!(!rig.host.log.mentions(&old) && !rig.host.log.mentions(&new));
}

#[tokio::test]
async fn a_short_burst_of_one_event_gets_its_count() {
    let rig = Rig::start(|probe| probe.allow(EVENTS.rule(&["create"]))).await;
    let event = record_event(json!({"reason": "Synced", "message": "all is well"}));
    rig.values([event.clone(), event.clone(), event]).await;
    eventually(async || match rig.api(EVENTS).list().await.as_slice() {
        [event] if event["series"]["count"] == 3 => Ok(()),
        events => Err(format!("the Events are {events:#?}")),
    })
    .await;
}

#[test]
fn a_timeout_of_less_than_a_second_is_refused() {
    for flag in ["--request-timeout", "--watch-idle-timeout"] {
        let output = oarlock("run").args([flag, "0s"]).output().unwrap();
        assert_contains(
            &String::from_utf8_lossy(&output.stderr),
            &[flag, "at least 1s"],
        );
        assert!(!output.status.success());
    }
}
