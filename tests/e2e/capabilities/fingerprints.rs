//! What a fingerprint tells, and that it confirms no guess.

use super::*;
use crate::support::probe::{Calls, WithOptions};
use std::collections::BTreeSet;

const KEY: &str = "oarlock-fingerprint-key";

#[tokio::test]
async fn a_fingerprint_follows_the_data_and_matches_no_guess_and_its_key_is_out_of_reach() {
    // The host's namespace is `default`.
    let mut all = SECRETS.rule(&["get", "list", "create", "patch"]);
    let own_namespace = all.clone();
    all["namespaces"] = json!(["default"]);
    all["reveal"] = json!(true);
    let fixture = Fixture::granted(json!({"kube": [own_namespace, all]})).await;
    let api = fixture.rig.api(SECRETS);
    let secrets = fixture.rig.calls(SECRETS);
    let data = [("pin", "1234"), ("user", "ann")];
    fixture.secret("db", &data).await;
    fixture.secret("twin", &data).await;
    let take = async || {
        fixture
            .values([fingerprint("db", &[]), fingerprint("db", &["pin", "later"])])
            .await
    };

    let first = take().await;
    api.patch("db", labelled("a", "b")).await;
    assert_eq!(take().await, first);
    api.patch("db", json!({"stringData": {"user": "bob"}}))
        .await;
    let second = take().await;
    assert!(second[0] != first[0] && second[1] == first[1]);
    api.patch("db", json!({"stringData": {"later": ""}})).await;
    assert_ne!(take().await[1], first[1]);

    // Each of these is the right guess.
    let pin = |secret| fingerprint(secret, &["pin"]);
    let guess = json!({"stringData": {"pin": "1234"}});
    let wrong = json!({"stringData": {"pin": "0"}});
    let copy = secrets
        .create("copy", json!({}))
        .options(fill(&[("pin", "pin")]));
    let replies = fixture
        .values([
            read("db", "pin"),
            pin("db"),
            pin("twin"),
            secrets.create("guess", guess.clone()),
            pin("guess"),
            copy,
            pin("copy"),
            secrets.patch("copy", wrong.clone()),
            secrets.patch("copy", guess.clone()),
            pin("copy"),
            secrets.patch("db", wrong),
            secrets.patch("db", guess.clone()),
            pin("db"),
        ])
        .await;
    api.delete("twin").await;
    let apply = secrets.apply("twin", guess);
    let apply = apply.options(json!({"managerSuffix": "other"}));
    let replaced = fixture.values([apply, pin("twin")]).await;
    let fingerprints = replies.iter().chain(&replaced).filter_map(Value::as_str);
    assert_eq!(BTreeSet::from_iter(fingerprints).len(), 7);

    let hosts = Calls::new(SECRETS, Some("default"));
    let [listed, ..] = fixture
        .expect([
            (hosts.list(), OK),
            (hosts.get(KEY), DENIED),
            (read_in("default", KEY, "key"), DENIED),
            (hosts.patch(KEY, labelled("a", "b")), DENIED),
            (secrets.create(KEY, json!({})), DENIED),
            (fingerprint("absent", &[]), NOT_FOUND),
        ])
        .await;
    assert!(!names(&listed).contains(&KEY));
    let stored = fixture.rig.cluster.api(SECRETS, "default").get(KEY).await;
    assert!(
        !fixture
            .rig
            .host
            .log
            .mentions(text(&stored.unwrap()["data"]["key"]))
    );
}
