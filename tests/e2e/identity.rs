//! Plugins that act as accounts of their own. Each has grants that allow everything, on a host that
//! may do anything, so only the account's roles can stop it.

use crate::capabilities::steps::read_in;
use crate::resources::installation::{Installation, message, reason};
use crate::support::kind::{CONFIG_MAPS, EVENTS, NAMESPACES, PODS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::probe::{Calls, OK, Probe, Rig, WithOptions, record_event, reports};
use crate::support::*;
use std::time::Duration;

const FORBIDDEN: &str = "Forbidden";
const READ: [&str; 3] = ["get", "list", "watch"];

/// The probe serves `home` and `abroad`, and watches ConfigMaps in both. Another plugin, which has
/// no account, keeps the same watches running.
struct Neighbours {
    rig: Rig,
    abroad: String,
}

impl Neighbours {
    async fn start(cluster: &Cluster, host: &Account<'_>, own: &Account<'_>, home: &str) -> Self {
        let abroad = cluster.namespace().await;
        host.allow_everything().await;
        own.allow_in(&abroad, &[SERVICE_ACCOUNTS.rule(&READ)]).await;
        let watching = |name| {
            Probe::new(name, home)
                .spec(json!({"namespaces": [home, abroad]}))
                .watch(CONFIG_MAPS, json!({"trigger": {"by": "map"}}))
                .config(json!({"onMap": [{"echo": "$/object/metadata/name"}]}))
        };
        let insider = watching("insider").describe(json!({"primary": {"labelSelector": "none"}}));
        let probe = watching("probe")
            .allow_everything()
            .spec(json!({"serviceAccount": own.reference()}));

        let folder = Folder::with(&[&probe, &insider]);
        let kubeconfig = folder.write("kubeconfig", host.kubeconfig().to_string());
        let host = Host::spawn_with(&kubeconfig, folder, ["--namespace", home]);
        host.log
            .wait_for_many(2, &line("revision is running"))
            .await;
        let rig = Rig::new(cluster.another_client().await, home.to_owned(), probe, host);
        Self { rig, abroad }
    }

    fn mapped(&self, plugin: &str, name: &str) -> Line {
        let echo = format!(r#""ok":"{name}""#);
        Line::default().plugin(plugin).containing("message", &echo)
    }

    /// Creates a ConfigMap abroad and then one at home, and tells whether the probe heard of both.
    async fn hears_abroad(&self, name: &str) -> bool {
        let log = &self.rig.host.log;
        let abroad = self.rig.cluster.api(CONFIG_MAPS, &self.abroad);
        abroad.create(name, data("key", "foreign")).await;
        log.wait_for(&self.mapped("insider", name)).await;
        let barrier = format!("after-{name}");
        self.rig.api(CONFIG_MAPS).create(&barrier, json!({})).await;
        log.wait_for(&self.mapped("probe", &barrier)).await;
        log.count(&self.mapped("probe", name)) > 0
    }
}

fn rules_at_home() -> [Value; 3] {
    [
        SERVICE_ACCOUNTS.rule(&READ),
        CONFIG_MAPS.rule(&["get", "list", "watch", "create", "patch"]),
        EVENTS.rule(&["create", "patch"]),
    ]
}

#[tokio::test]
async fn no_call_and_no_shared_watch_leads_past_the_account_and_the_audit_log_names_it() {
    let cluster = Cluster::shared().await;
    let home = cluster.namespace().await;
    let host = Account::create(&cluster, &home, "host").await;
    let own = Account::create(&cluster, &home, "own").await;
    own.allow_in(&home, &rules_at_home()).await;
    let neighbours = Neighbours::start(&cluster, &host, &own, &home).await;
    let Neighbours { rig, abroad } = &neighbours;

    assert!(!neighbours.hears_abroad("cached").await);
    let secret = json!({"stringData": {"key": "foreign"}});
    cluster.api(SECRETS, abroad).create("login", secret).await;
    let pod = json!({"spec": merge(pod_spec(), json!({"serviceAccountName": "runner"}))});
    Account::create(&cluster, abroad, "runner").await;
    cluster.api(PODS, abroad).create("web", pod).await;

    let at_home = rig.calls(CONFIG_MAPS);
    let [maps, secrets, pods, accounts] =
        [CONFIG_MAPS, SECRETS, PODS, SERVICE_ACCOUNTS].map(|kind| Calls::new(kind, Some(abroad)));
    let status = json!({"subresource": "status"});
    let fingerprint = json!({"outside": {"fingerprint": [abroad, "login", {}]}});
    let replies = rig
        .expect([
            (maps.get("cached"), FORBIDDEN),
            (maps.get("absent"), FORBIDDEN),
            (maps.list(), FORBIDDEN),
            (Calls::new(CONFIG_MAPS, None).list(), FORBIDDEN),
            (maps.create("new", json!({})), FORBIDDEN),
            (maps.apply("cached", json!({})), FORBIDDEN),
            (maps.patch("cached", json!({})), FORBIDDEN),
            (
                maps.patch("cached", json!({}))
                    .options(json!({"dryRun": true})),
                FORBIDDEN,
            ),
            (
                maps.update("cached", json!({"metadata": {"name": "cached"}})),
                FORBIDDEN,
            ),
            (maps.add_finalizer("cached", "example.com/hold"), FORBIDDEN),
            (maps.delete("cached"), FORBIDDEN),
            (secrets.get("login"), FORBIDDEN),
            (read_in(abroad, "login", "key"), FORBIDDEN),
            (fingerprint, FORBIDDEN),
            (
                pods.patch("web", json!({"status": {}})).options(status),
                FORBIDDEN,
            ),
            (pods.evict("web"), FORBIDDEN),
            (accounts.request_token("runner"), FORBIDDEN),
            (Calls::new(NAMESPACES, None).get(abroad), FORBIDDEN),
            (at_home.delete("after-cached"), FORBIDDEN),
            (at_home.get("after-cached"), OK),
            (at_home.apply("written", json!({})), OK),
            (
                record_event(json!({"reason": "Tried", "message": "all"})),
                OK,
            ),
        ])
        .await;
    assert_contains(text(&replies[0]["message"]), &[&own.user()]);
    let seen = json!(reports(&rig.host.log, &Line::default().plugin("probe")));
    assert!(!seen.to_string().contains("foreign"), "{seen}");

    let mut of_probe = host.audit_log().events();
    of_probe.retain(|event| text(&event["userAgent"]).contains("plugin/probe"));
    assert!(of_probe.len() >= 20, "{of_probe:#?}");
    for event in of_probe {
        assert_eq!(event["impersonatedUser"]["username"], own.user(), "{event}");
    }
}

#[tokio::test]
async fn a_watch_is_joined_when_a_role_comes_and_left_when_it_goes() {
    let cluster = Cluster::shared().await;
    let home = cluster.namespace().await;
    let host = Account::create(&cluster, &home, "host").await;
    let own = Account::create(&cluster, &home, "own").await;
    own.allow_in(&home, &rules_at_home()).await;
    let neighbours = Neighbours::start(&cluster, &host, &own, &home).await;
    let Neighbours { rig, abroad } = &neighbours;
    let log = &rig.host.log;
    assert!(!neighbours.hears_abroad("early").await);

    // With no `get`, only the cache can answer one.
    let rules = [CONFIG_MAPS, SERVICE_ACCOUNTS].map(|kind| kind.rule(&["list", "watch"]));
    own.allow_in(abroad, &rules).await;
    log.wait_for(&neighbours.mapped("probe", "early")).await;
    assert!(neighbours.hears_abroad("allowed").await);
    let get = Calls::new(CONFIG_MAPS, Some(abroad)).get("early");
    rig.expect([(get.clone(), OK)]).await;

    own.revoke_in(abroad).await;
    let next_read = async || {
        let [reply] = rig.run([get.clone()]).await;
        ensure(reply["reason"] == FORBIDDEN, reply.to_string())
    };
    // The promise is a minute.
    wait_as_long_as(Duration::from_secs(60), next_read).await;
    assert!(!neighbours.hears_abroad("revoked").await);
}

#[tokio::test]
async fn status_says_what_an_account_lacks_and_one_that_is_deleted_stops_its_plugin() {
    let installation = Installation::new().await;
    let Installation { cluster, name, .. } = &installation;
    let host = installation.host();
    let probe = installation.probe("1");
    installation.first_version(&host, &probe).await;

    let account = json!({"serviceAccount": {"namespace": name, "name": "own"}});
    installation.apply(&probe.spec(account)).await;
    let lacks = async |cause: &str| {
        let says_so =
            |status: &Value| reason(status) == "MissingRBAC" && message(status).contains(cause);
        installation.status(says_so).await
    };
    lacks(&format!("the ServiceAccount {name}/own does not exist")).await;
    let own = Account::create(cluster, name, "own").await;
    lacks(&format!(
        "{} may not list serviceaccounts in {name}",
        own.user()
    ))
    .await;
    own.allow_in(name, &[SERVICE_ACCOUNTS.rule(&READ)]).await;
    installation.becomes("Running").await;
    installation.settle(&host).await;

    // Its role stays, so the API server would go on allowing everything.
    installation.primaries.delete("own").await;
    let status = lacks("does not exist").await;
    assert_contains(message(&status), &["oarlock rbac"]);
}
