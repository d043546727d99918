//! Each typed call reaches the host as the call that it stands for, on the fake host.
#![cfg(not(target_arch = "wasm32"))]

use oarlock_sdk::http::Request;
use oarlock_sdk::objects::ConfigMap;
use oarlock_sdk::pki::{self, Algorithm, CertificateRequest, SigningRequest, Usage};
use oarlock_sdk::prelude::*;
use oarlock_sdk::reviews::TokenReview;
use oarlock_sdk::secrets::{self, Encoding, HashAlgorithm, SignatureAlgorithm};
use oarlock_sdk::testing::{FakeHost, certificate_signing_request};
use oarlock_sdk::{Api, TokenRequest, discovery};
use serde_json::{Value, json};
use std::sync::mpsc::{Sender, channel};

/// Only a reconcile is given an `Api`, so one passes it out.
fn api<T>(host: &FakeHost, kind: &Kind, namespace: Option<&str>) -> Api<T> {
    type Wish<'a, T> = (&'a Kind, Option<&'a str>, Sender<Api<T>>);
    fn pass_out<T>(_: ConfigMap, cx: &Context<Wish<T>>) -> Result<Action> {
        let (kind, namespace, sender) = cx.config();
        sender.send(cx.api_of(kind, *namespace)).unwrap();
        Ok(Action::await_change())
    }
    host.insert::<ConfigMap>(json!({"metadata": {"namespace": "team", "name": "driver"}}));
    let (sender, receiver) = channel();
    let driver = Key::new(Some("team"), "driver");
    host.reconcile(pass_out, (kind, namespace, sender), &driver)
        .unwrap();
    receiver.recv().unwrap()
}

#[test]
fn a_dry_run_stores_nothing_and_a_subresource_changes_only_its_own_fields() {
    let host = FakeHost::new();
    let kind = Kind::new("v1", "pods");
    let pod = |image: &str, cpu: &str| {
        let resources = json!({"requests": {"cpu": cpu}});
        json!({
            "metadata": {"namespace": "team", "name": "a"},
            "spec": {"containers": [{"name": "app", "image": image, "resources": resources}]},
        })
    };
    host.insert_of(&kind, pod("app:1", "1"));
    let pods = || api::<Value>(&host, &kind, Some("team"));
    let change = Patch::Strategic(pod("app:2", "2"));
    let tried = pods().resize().dry_run().patch("a", &change).unwrap();
    assert_eq!(tried["spec"], pod("app:1", "2")["spec"]);
    assert_eq!(pods().get("a").unwrap()["spec"], pod("app:1", "1")["spec"]);

    let kind = Kind::new("certificates.k8s.io/v1", "certificatesigningrequests");
    host.insert_of(&kind, json!({"metadata": {"name": "a"}}));
    let conditions = json!([{"type": "Approved", "status": "True"}]);
    let approve = |request: &mut Value| request["status"] = json!({"conditions": conditions});
    let requests = api::<Value>(&host, &kind, None).approval();
    let approved = requests.update("a", approve).unwrap();
    assert_eq!(approved["status"]["conditions"][0]["type"], "Approved");
}

#[test]
fn a_requested_token_can_be_reviewed_and_sent_as_a_body() {
    let host = FakeHost::new();
    let served = discovery::by_kind("", "ServiceAccount").unwrap().unwrap();
    let kind = Kind::new(&served.api_version, &served.plural);
    let account = json!({"metadata": {"namespace": "team", "name": "robot"}});
    host.insert_of(&kind, account);
    let accounts = api::<Value>(&host, &kind, Some("team"));
    let token = accounts.request_token("robot", &TokenRequest::default());
    let token = token.unwrap().handle;

    host.on_review(
        |review| json!({"authenticated": review["spec"]["token"] == "token of team/robot"}),
    );
    let reviews = api::<TokenReview>(&host, &Kind::of::<TokenReview>(), None).token(token);
    let review = reviews.create(&TokenReview::default()).unwrap();
    assert!(review.status.authenticated);

    host.on_http(|_, body| Ok((200, body.to_vec())));
    let request = Request::new("POST", "https://a.test/").secret_body(token);
    let echoed = request.send().unwrap().body.reveal().unwrap();
    assert_eq!(echoed, b"token of team/robot");
}

#[test]
fn the_algorithm_and_the_issuer_are_passed_on() {
    let _host = FakeHost::new();
    let [key, message] = ["key", "message"].map(|text| secrets::from_bytes(text).unwrap());
    let results = [
        message.digest(HashAlgorithm::Sha1),
        key.hmac(HashAlgorithm::Sha384, message),
        key.sign(SignatureAlgorithm::Es256, message),
    ];
    let in_hex = results.map(|result| result.unwrap().encode(Encoding::Hex).unwrap());
    assert_eq!(in_hex.map(|text| text.length().unwrap()), [40, 96, 128]);

    let named = |name: &str| CertificateRequest {
        common_name: name.into(),
        usages: vec![Usage::Server],
        validity_seconds: 60,
        ..Default::default()
    };
    let ca = pki::new_ca(Algorithm::EcdsaP256, &named("ca")).unwrap();
    let asked = certificate_signing_request(&SigningRequest::default());
    let chain = pki::issue_for(ca, secrets::from_bytes(asked).unwrap(), &named("web"));
    let leaf = chain.unwrap().certificates().unwrap().remove(0);
    assert_eq!([leaf.subject, leaf.issuer], ["CN=web", "CN=ca"]);
}
