//! `oarlock diff`.

use crate::capabilities::steps::{Keep, etcd_call, fill, generate, read, send};
use crate::support::https::{HttpsServer, respond};
use crate::support::kind::{
    CONFIG_MAPS, DEPLOYMENTS, EVENTS, NAMESPACES, PODS, SECRETS, SERVICE_ACCOUNTS,
};
use crate::support::probe::{Calls, Probe, WithOptions, record_event};
use crate::support::*;

const KINDS: [Kind; 6] = [
    CONFIG_MAPS,
    DEPLOYMENTS,
    EVENTS,
    PODS,
    SECRETS,
    SERVICE_ACCOUNTS,
];
const FINALIZER: &str = "example.com/hold";

struct Fixture {
    cluster: Cluster,
    namespace: String,
}

struct Printed {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Fixture {
    /// It has one primary object, `web`.
    async fn open() -> Self {
        let cluster = Cluster::shared().await;
        let fixture = Self {
            namespace: cluster.namespace().await,
            cluster,
        };
        fixture.api(SERVICE_ACCOUNTS).create("web", json!({})).await;
        fixture
    }

    fn api(&self, kind: Kind) -> Api {
        self.cluster.api(kind, &self.namespace)
    }

    fn calls(&self, kind: Kind) -> Calls {
        Calls::new(kind, Some(&self.namespace))
    }

    fn probe(&self, steps: &[Value]) -> Probe {
        let verbs = ["get", "list", "create", "patch", "delete", "finalize"];
        let resources = ["*", "deployments/scale", "deployments/status"];
        let all = json!({
            "apiGroups": ["*"],
            "resources": resources,
            "verbs": verbs,
            "finalizers": [FINALIZER],
        });
        Probe::new("probe", &self.namespace)
            .watch(CONFIG_MAPS, json!({}))
            .allow(all)
            .config(json!({"onReconcile": steps}))
    }

    async fn everything(&self) -> Vec<Vec<Value>> {
        futures::future::join_all(KINDS.map(async |kind| self.api(kind).list().await)).await
    }

    /// Fails if any object is different afterwards.
    async fn diff(&self, plugin: &Value, arguments: &[&str]) -> Printed {
        let before = self.everything().await;
        let folder = Folder::with(&[plugin]);
        let mut command = oarlock("diff");
        command
            .arg("-f")
            .arg(folder.path())
            .arg("--kubeconfig")
            .arg(self.cluster.kubeconfig())
            .args(arguments);
        let output = tokio::process::Command::from(command)
            .output()
            .await
            .unwrap();
        assert_eq!(self.everything().await, before);
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Printed {
            code: output.status.code().unwrap(),
            stdout,
            stderr,
        }
    }

    /// The lines that start with `#`, without the namespace.
    fn headings(&self, printed: &Printed) -> Vec<String> {
        let lines = printed
            .stdout
            .lines()
            .filter_map(|line| line.strip_prefix("# "));
        lines
            .map(|line| line.replace(&format!("{}/", self.namespace), ""))
            .collect()
    }
}

#[tokio::test]
async fn updates_and_evictions_are_shown_reviews_are_answered_and_no_token_is_requested() {
    let fixture = Fixture::open().await;
    for name in ["updated", "tried"] {
        let maps = fixture.api(CONFIG_MAPS);
        maps.create(name, data("key", "old")).await;
    }
    for name in ["evicted", "resized"] {
        crate::kube_verbs::running_pod(&fixture.api(PODS), name, json!({})).await;
    }
    let maps = fixture.calls(CONFIG_MAPS);
    let pods = fixture.calls(PODS);
    let reviews = Kind::new("authorization.k8s.io/v1", "", "subjectaccessreviews");
    let attributes = json!({"verb": "get", "resource": "pods"});
    let question =
        json!({"spec": {"groups": ["system:masters"], "resourceAttributes": attributes}});
    let container = json!({"name": "main", "resources": {"requests": {"cpu": "7"}}});
    let steps = [
        Calls::new(reviews, None)
            .create("", question)
            .keep("review"),
        json!({"expect": ["$/review/status/allowed", true]}),
        maps.update("updated", data("first", "new")),
        pods.evict("evicted"),
        maps.delete("tried").options(json!({"dryRun": true})),
        maps.update("updated", data("second", "new")),
        pods.patch("resized", labelled("a", "b")),
        pods.patch("resized", json!({"spec": {"containers": [container]}}))
            .options(json!({"subresource": "resize", "patchType": "strategic"})),
        fixture.calls(SERVICE_ACCOUNTS).request_token("web"),
    ];
    let resources = [
        "configmaps",
        "pods/eviction",
        "pods/resize",
        "serviceaccounts/token",
    ];
    let rule =
        json!({"apiGroups": [""], "resources": resources, "verbs": ["create", "patch", "update"]});

    let printed = fixture.diff(&fixture.probe(&steps).allow(rule), &[]).await;
    let expected = [
        "change configmaps updated",
        "delete pods evicted",
        "change pods resized",
        "not sent (unverified): kube a token of the service account web",
    ];
    let headings = fixture.headings(&printed);
    assert_eq!(
        headings.len(),
        expected.len(),
        "{headings:?} {}",
        printed.stderr
    );
    for (heading, expected) in headings.iter().zip(expected) {
        assert_contains(heading, &[expected]);
    }
    assert_contains(&printed.stdout, &["-  key: old\n+  second: new\n", "cpu:"]);
}

#[tokio::test]
async fn every_kind_of_write_is_shown_and_none_happens() {
    let fixture = Fixture::open().await;
    for name in ["patched", "applied", "deleted", "same"] {
        fixture
            .api(CONFIG_MAPS)
            .create(name, data("key", "old"))
            .await;
    }
    let template = json!({
        "metadata": {"labels": {"a": "b"}},
        "spec": {"containers": [{"name": "c", "image": "c"}]},
    });
    let deployment =
        json!({"spec": {"selector": {"matchLabels": {"a": "b"}}, "template": template}});
    for name in ["scaled", "reported"] {
        fixture
            .api(DEPLOYMENTS)
            .create(name, deployment.clone())
            .await;
    }
    let maps = fixture.calls(CONFIG_MAPS);
    let deployments = fixture.calls(DEPLOYMENTS);
    let probe = fixture.probe(&[
        maps.create("created", data("key", "new")),
        maps.patch("patched", data("key", "line\u{1b}[2J")),
        maps.apply("applied", data("key", "new"))
            .options(json!({"force": true})),
        maps.patch("same", data("key", "old")),
        maps.delete("deleted"),
        deployments
            .patch("scaled", json!({"spec": {"replicas": 0}}))
            .options(json!({"subresource": "scale"})),
        deployments
            .patch("reported", json!({"status": {"replicas": 7}}))
            .options(json!({"subresource": "status"})),
        fixture
            .calls(SERVICE_ACCOUNTS)
            .add_finalizer("web", FINALIZER),
        record_event(json!({"reason": "Synced", "message": "all is well"})),
    ]);

    let printed = fixture.diff(&probe, &[]).await;
    assert_eq!(
        fixture.headings(&printed),
        [
            "change deployments.apps reported",
            "change deployments.apps scaled",
            "change configmaps applied",
            "create configmaps created",
            "delete configmaps deleted",
            "change configmaps patched",
            "change serviceaccounts web",
            "not sent: event Normal Synced on ServiceAccount web: all is well",
        ],
        "{}",
        printed.stderr
    );
    assert_contains(
        &printed.stdout,
        &[
            "-  key: old\n+  key: new\n",
            "-  replicas: 1\n+  replicas: 0\n",
            FINALIZER,
        ],
    );
    assert!(printed.code == 1 && !printed.stdout.contains('\u{1b}'));
    assert_contains(
        &fixture.diff(&probe, &["--color", "always"]).await.stdout,
        &["\u{1b}[32m+  key: new\u{1b}[0m"],
    );

    let report: Value =
        serde_json::from_str(&fixture.diff(&probe, &["-o", "json"]).await.stdout).unwrap();
    let created = &report["differences"][3];
    assert_eq!(
        [
            &created["action"],
            &created["before"],
            &created["after"]["data"]["key"]
        ],
        [&json!("create"), &json!(null), &json!("new")]
    );
}

#[tokio::test]
async fn a_step_that_rests_on_an_unsent_write_sees_it_and_is_marked() {
    let fixture = Fixture::open().await;
    fixture
        .api(CONFIG_MAPS)
        .create("doomed", data("key", "old"))
        .await;
    let maps = fixture.calls(CONFIG_MAPS);
    let new_namespace = format!("{}-new", fixture.namespace);
    let probe = fixture.probe(&[
        maps.create("first", data("key", "one")),
        maps.delete("doomed"),
        maps.list().keep("all"),
        json!({"expect": ["$/all/0/metadata/name", "first"]}),
        json!({"expect": ["$/all/1", null]}),
        maps.get("first").keep("first"),
        maps.create("second", data("key", "$/first/data/key")),
        maps.patch("second", json!({"data": {"more": "two"}})),
        Calls::new(NAMESPACES, None).create(&new_namespace, json!({})),
        Calls::new(CONFIG_MAPS, Some(&new_namespace)).create("inside", data("key", "three")),
    ]);
    let printed = fixture
        .diff(
            &probe.spec(json!({"namespaces": [fixture.namespace, new_namespace]})),
            &[],
        )
        .await;
    let expected = [
        format!("create namespaces {new_namespace} (unverified)"),
        "delete configmaps doomed".into(),
        "create configmaps first".into(),
        "create configmaps second (unverified)".into(),
        format!("create configmaps {new_namespace}/inside (unverified)"),
    ];
    assert_eq!(fixture.headings(&printed), expected);
    assert_contains(&printed.stdout, &["+  key: one\n+  more: two\n"]);
    assert_eq!(
        fixture.cluster.global(NAMESPACES).get(&new_namespace).await,
        None
    );
}

#[tokio::test]
async fn secret_values_are_masked() {
    let fixture = Fixture::open().await;
    let copy = json!({"kubectl.kubernetes.io/last-applied-configuration": "canary"});
    for name in ["changed", "deleted"] {
        let values = json!({"kept": "canary", "replaced": "canary"});
        fixture
            .api(SECRETS)
            .create(
                name,
                json!({"metadata": {"annotations": copy}, "stringData": values}),
            )
            .await;
    }
    let secrets = fixture.calls(SECRETS);
    let rules = json!({"pki": [{"operations": ["generate"]}]});
    let probe = fixture.probe(&[
        generate("ecdsa-p256").keep("key"),
        secrets
            .patch("changed", json!({}))
            .options(fill(&[("replaced", "key")])),
        secrets.delete("deleted"),
        secrets
            .create("created", json!({}))
            .options(fill(&[("tls.key", "key")])),
        secrets.patch("created", json!({"stringData": {"added": "canary"}})),
        read("created", "tls.key"),
        json!({"expect": ["$/tls.key", 2]}),
    ]);
    let probe = probe
        .describe(json!({"needs": rules}))
        .spec(json!({"grants": rules}));
    let text = fixture.diff(&probe, &[]).await;
    assert_contains(
        &text.stdout,
        &[
            "*** (before)",
            "*** (after)",
            "tls.key: ",
            "added: ",
            "# delete secrets",
        ],
    );
    for Printed {
        code,
        stdout,
        stderr,
    } in [text, fixture.diff(&probe, &["-o", "json"]).await]
    {
        assert_eq!(code, 1, "{stdout}");
        // In base64 too, and the start of any PEM.
        for value in ["canary", "Y2FuYXJ5", "LS0tLS1CRUdJT"] {
            assert!(
                !stdout.contains(value) && !stderr.contains(value),
                "{stdout}{stderr}"
            );
        }
    }
}

#[tokio::test]
async fn etcd_changes_and_unsafe_requests_are_listed_and_not_sent() {
    let fixture = Fixture::open().await;
    let ca = pki::Ca::new("web");
    let server = HttpsServer::start(&ca.issue(&["127.0.0.1"]), |_| respond(200, "")).await;
    let etcd_stand_in = HttpsServer::start(&ca.issue(&["127.0.0.1"]), |_| respond(200, "")).await;
    fixture
        .api(SECRETS)
        .create("trust", json!({"stringData": {"ca.crt": ca.certificate()}}))
        .await;
    let url = format!("https://{}/users", server.address);
    let endpoint = format!("https://{}", etcd_stand_in.address);
    let rules = json!({
        "http": [{"urls": [format!("{url}*")], "methods": ["GET", "POST"]}],
        "etcd": [{"endpoints": [endpoint], "operations": ["put"]}],
    });
    let probe = fixture.probe(&[
        read("trust", "ca.crt"),
        send(&url, json!({}), ""),
        send(
            &format!("{url}?token=canary"),
            json!({"method": "POST"}),
            "body",
        ),
        send(&url, json!({"method": "DELETE"}), ""),
        etcd_call(
            &json!({"endpoint": endpoint}),
            json!({"operation": "put", "key": "/a", "value": "Y2FuYXJ5"}),
        ),
        fixture
            .calls(CONFIG_MAPS)
            .create("afterwards", data("key", "new")),
    ]);
    let printed = fixture
        .diff(
            &probe
                .describe(json!({"needs": rules}))
                .spec(json!({"grants": rules})),
            &[],
        )
        .await;
    let expected = [
        "create configmaps afterwards (unverified)".into(),
        format!("not sent: http POST {url}"),
        format!("not sent (unverified): etcd put /a on {endpoint}"),
    ];
    assert_eq!(fixture.headings(&printed), expected);
    assert_contains(&printed.stderr, &["call denied", "DELETE"]);
    assert_eq!(
        Vec::from_iter(
            server
                .requests()
                .iter()
                .map(|request| request.method().to_string())
        ),
        ["GET"]
    );
    assert_eq!(etcd_stand_in.connections(), 0);
}

#[tokio::test]
async fn exit_codes_follow_kubectl_diff() {
    let fixture = Fixture::open().await;
    fixture
        .api(SERVICE_ACCOUNTS)
        .create("other", json!({}))
        .await;
    let quiet = fixture.diff(&fixture.probe(&[]), &[]).await;
    assert_eq!((quiet.code, &*quiet.stdout), (0, ""));

    let copier = fixture.probe(&[fixture
        .calls(CONFIG_MAPS)
        .apply("$/name", data("key", "new"))]);
    let one = fixture
        .diff(
            &copier,
            &["--object", &format!("{}/web", fixture.namespace)],
        )
        .await;
    assert_eq!(
        (one.code, fixture.headings(&one)),
        (1, vec!["create configmaps web".into()])
    );

    let ungranted = fixture.probe(&[]).spec(json!({"grants": {"kube": []}}));
    for (plugin, arguments, cause) in [
        (
            &fixture.probe(&[json!({"panic": "no way"})]),
            &[][..],
            "no way",
        ),
        (&copier, &["--object", "web"], "NAMESPACE/NAME"),
        (&ungranted, &[], "add to spec.grants"),
    ] {
        let Printed {
            code,
            stdout,
            stderr,
        } = fixture.diff(plugin, arguments).await;
        assert_eq!(code, 2);
        assert_contains(&(stdout + &stderr), &[cause]);
    }
}

#[tokio::test]
async fn finalizers_replacements_and_new_labels_are_followed() {
    let fixture = Fixture::open().await;
    let stored = fixture.api(CONFIG_MAPS);
    let maps = fixture.calls(CONFIG_MAPS);
    for name in ["held", "released"] {
        stored
            .create(name, json!({"metadata": {"finalizers": [FINALIZER]}}))
            .await;
    }
    stored.delete("released").await;
    for name in ["adopted", "replaced"] {
        stored.create(name, data("key", "same")).await;
    }
    let probe = fixture.probe(&[
        maps.remove_finalizer("released", FINALIZER),
        maps.delete("held"),
        maps.patch("adopted", json!({"metadata": {"labels": {"app": "web"}}})),
        maps.list()
            .options(json!({"labelSelector": "app=web"}))
            .keep("ours"),
        json!({"expect": ["$/ours/0/metadata/name", "adopted"]}),
        maps.get("held").keep("held"),
        json!({"expect": ["$/held/metadata/finalizers/0", FINALIZER]}),
        maps.delete("replaced"),
        maps.create("replaced", data("key", "same")),
    ]);
    let printed = fixture.diff(&probe, &[]).await;
    let expected = [
        "change configmaps adopted",
        "delete configmaps held",
        "delete configmaps released",
        "replace configmaps replaced (unverified)",
    ];
    assert_eq!(fixture.headings(&printed), expected);
    assert_contains(&printed.stdout, &["+  deletionTimestamp: "]);
}

#[tokio::test]
async fn a_later_reconcile_gets_its_object_as_an_earlier_one_left_it() {
    let fixture = Fixture::open().await;
    fixture
        .api(SERVICE_ACCOUNTS)
        .create("worker", json!({}))
        .await;
    let probe = fixture.probe(&[
        fixture.calls(CONFIG_MAPS).create(
            "$/name",
            json!({"metadata": {"labels": "$/object/metadata/labels"}}),
        ),
        fixture
            .calls(SERVICE_ACCOUNTS)
            .patch("worker", json!({"metadata": {"labels": {"seen": "yes"}}})),
    ]);
    let report: Value =
        serde_json::from_str(&fixture.diff(&probe, &["-o", "json"]).await.stdout).unwrap();
    let later = &report["differences"][1];
    assert_eq!(
        [
            &later["after"]["metadata"]["labels"]["seen"],
            &later["verified"]
        ],
        [&json!("yes"), &json!(false)]
    );
}
