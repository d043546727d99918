//! Calls to k3s.

use super::*;
use crate::layout::sha256;
use oarlock_sdk::testing::HttpRequest;

type Requests = Rc<RefCell<Vec<HttpRequest>>>;

/// Server 1 is terminating. k3s answers each path that it knows with 200, and others with 401.
fn world(config: Value, token: &str, replies: &[(&str, String)]) -> (World, Requests) {
    let world = World {
        config,
        ..World::new()
    };
    world.secret("k3k-my-demo-token", "token", token);
    world.delete_pod(1);
    let replies: Vec<(String, String)> = replies
        .iter()
        .map(|(path, body)| (path.to_string(), body.clone()))
        .collect();
    let requests = Requests::default();
    let seen = requests.clone();
    world.host.on_http(move |request, _| {
        seen.borrow_mut().push(request.clone());
        let path = request
            .url
            .strip_prefix("https://k3k-my-demo-service.team.svc:443")
            .unwrap();
        let reply = replies.iter().find(|(known, _)| known == path);
        Ok(reply.map_or((401, bootstrap().1.into()), |(_, body)| {
            (200, body.clone().into())
        }))
    });
    (world, requests)
}

fn bootstrap() -> (&'static str, String) {
    let mut files = Secret::default();
    files.set_value("ca", ca("served"));
    let reply = json!({
        "ETCDServerCA": {"Content": files.data["ca"]},
        "ETCDServerCAKey": {"Content": "a2V5"},
    });
    ("/v1-k3s/server-bootstrap", reply.to_string())
}

fn from_endpoint(k3s: Value) -> Value {
    json!({"caSources": ["endpoint"], "k3s": k3s})
}

/// The credentials and the trusted roots of the last request.
fn last(requests: &Requests) -> (String, Option<String>) {
    let request = requests.borrow().last().unwrap().clone();
    assert_eq!(request.tls.unverified, request.tls.roots.is_none());
    let auth = request.basic_auth.unwrap();
    (
        format!("{}:{}", auth.user, text(auth.password)),
        request.tls.roots.map(text),
    )
}

#[test]
fn the_bootstrap_secret_is_preferred_and_the_endpoint_is_a_fallback() {
    let config = json!({"caSources": ["secret", "endpoint"], "k3s": {"trust": "unverified"}});
    let (world, requests) = world(config, "pass", &[bootstrap()]);
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.held(), [0, 2]);
    assert_eq!(requests.borrow().len(), 0);

    world
        .host
        .remove(&Kind::of::<Secret>(), &key("k3k-my-demo-bootstrap"));
    world.delete_pod(2);
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.held(), [0]);
    assert_eq!(last(&requests), ("server:pass".into(), None));
}

#[test]
fn the_token_goes_only_to_a_server_verified_against_a_known_ca() {
    let named = json!({"trust": {"secret": {"name": "{cluster}-ca", "key": "ca.crt"}}});
    for (k3s, roots) in [(json!({}), "server CA"), (named, "own CA")] {
        let (world, requests) = world(from_endpoint(k3s), "unused", &[bootstrap()]);
        world.secret("my-demo-ca", "ca.crt", "own CA");
        world.secret("chosen", "token", "pass");
        world.set(
            &clusters(),
            "my-demo",
            "spec.tokenSecretRef",
            json!({"name": "chosen", "namespace": "elsewhere"}),
        );
        assert_eq!(world.reconcile(), done());
        assert_eq!(last(&requests), ("server:pass".into(), Some(roots.into())));
    }
}

#[test]
fn only_the_password_of_a_k10_token_is_sent() {
    let (world, requests) = world(
        from_endpoint(json!({"splitToken": true})),
        "K10::server:pa:ss",
        &[bootstrap()],
    );
    assert_eq!(world.reconcile(), done());
    assert_eq!(last(&requests).0, "server:pa:ss");
}

#[test]
fn a_tokens_hash_pins_a_single_ca_or_only_the_root_of_a_chain() {
    let single = ca("root");
    let chain = ca("planted") + &ca("root");
    for (hash, bundle, roots) in [
        (sha256(single.as_bytes()), &single, &*single),
        (sha256(b"root"), &chain, "root PEM"),
    ] {
        let replies = [bootstrap(), ("/cacerts", bundle.clone())];
        let token = format!("K10{hash}::server:pass");
        let (world, requests) = world(
            from_endpoint(json!({"trust": "tokenHash"})),
            &token,
            &replies,
        );
        assert_eq!(world.reconcile(), done());
        assert_eq!(last(&requests), ("server:pass".into(), Some(roots.into())));
    }
}

#[test]
fn a_wrong_missing_or_malformed_hash_keeps_the_token_from_being_sent() {
    let wrong = format!("K10{}::server:pass", sha256(b"other"));
    for (token, cause) in [
        (&*wrong, "does not match"),
        ("pass", "no CA hash"),
        ("K10abc::server:pass", "the form"),
    ] {
        let replies = [bootstrap(), ("/cacerts", ca("root"))];
        let (world, requests) = world(
            from_endpoint(json!({"trust": "tokenHash"})),
            token,
            &replies,
        );
        assert_eq!(world.reconcile(), retry(10));
        world.assert_warning("RemovalBlocked", cause);
        assert!(
            requests
                .borrow()
                .iter()
                .all(|request| request.basic_auth.is_none())
        );
    }
}

#[test]
fn an_error_status_or_an_incomplete_reply_is_not_used_as_data() {
    let reply = |body: &str| vec![(bootstrap().0, body.to_owned())];
    for (replies, cause) in [
        (vec![], "answered 401"),
        (reply("<html>"), "cannot find ETCDServerCA"),
        (
            reply(&bootstrap().1.replace("ETCDServerCAKey", "Other")),
            "cannot find ETCDServerCAKey",
        ),
        (
            reply(&bootstrap().1.replace("a2V5", "")),
            "ETCDServerCAKey is empty",
        ),
    ] {
        let (world, _) = world(from_endpoint(json!({})), "pass", &replies);
        assert_eq!(world.reconcile(), retry(10));
        assert_eq!(world.etcd_calls(), [""; 0]);
        world.assert_warning("RemovalBlocked", cause);
    }
}

#[test]
fn pods_are_not_held_when_k3s_reports_an_external_datastore() {
    let replies = [("/v1-k3s/config", json!({"ClusterInit": false}).to_string())];
    let (world, requests) = world(
        json!({"k3s": {"askAboutDatastore": true}}),
        "pass",
        &replies,
    );
    world.set_pod(0, "metadata.finalizers", json!([]));
    world
        .host
        .on_etcd(|_, _| Err(Failure::unavailable("connection refused")));
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.held(), Vec::<u8>::new());
    assert_eq!(last(&requests).0, "node:pass");
}

#[test]
fn a_failed_or_denied_k3s_call_blocks_nothing() {
    for failure in [
        Failure::unavailable("no answer"),
        Failure::denied("no grant"),
    ] {
        let (world, _) = world(json!({"k3s": {"askAboutDatastore": true}}), "pass", &[]);
        world.host.on_http(move |_, _| Err(failure.clone()));
        world.set_pod(0, "metadata.finalizers", json!([]));
        assert_eq!(world.reconcile(), done());
        assert_eq!(world.held(), [0, 2]);
        assert_eq!(world.etcd_calls(), ["list", "remove 1"]);
    }
}
