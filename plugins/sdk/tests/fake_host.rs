//! The SDK's calls on the fake host, which must refuse what the real one does.
#![cfg(not(target_arch = "wasm32"))]

use oarlock_sdk::objects::{ConfigMap, Namespace};
use oarlock_sdk::pki::{self, Algorithm, CertificateRequest, Usage};
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets::{self, Fill};
use oarlock_sdk::telemetry::Level;
use oarlock_sdk::testing::{EtcdEntry, EtcdReply, EtcdRequest, FakeHost};
use oarlock_sdk::{etcd, http, reason, render};
use serde_json::{Value, json};

fn handle(bytes: impl AsRef<[u8]>) -> Handle {
    secrets::from_bytes(bytes).unwrap()
}

fn client() -> etcd::Client {
    etcd::Client::new("http://localhost:2379")
}

#[test]
fn a_range_says_whether_the_limit_cut_it() {
    let host = FakeHost::new();
    host.on_etcd(|_, request| {
        let EtcdRequest::Range { limit, .. } = request else {
            panic!("{request:?}")
        };
        let entry = EtcdEntry {
            key: "a".into(),
            value: "b25l".into(),
            ..Default::default()
        };
        Ok(EtcdReply {
            entries: vec![entry],
            more: *limit == 1,
            ..Default::default()
        })
    });
    let cut = client().range("a", 1).unwrap();
    let whole = client().range("a", 0).unwrap();
    assert!(cut.more);
    assert!(!whole.more);
    assert_eq!(cut.entries[0].value, b"one");
}

#[test]
fn a_swap_says_whether_it_happened() {
    let host = FakeHost::new();
    host.on_etcd(|_, request| {
        let EtcdRequest::CompareAndSwap {
            key,
            mod_revision,
            value,
            ..
        } = request
        else {
            panic!("{request:?}")
        };
        assert_eq!([key, value], ["a", "b25l"]);
        Ok(EtcdReply {
            changed: *mod_revision == 7,
            ..Default::default()
        })
    });
    assert!(client().compare_and_swap("a", 7, "one").unwrap());
    assert!(!client().compare_and_swap("a", 6, "one").unwrap());
}

#[test]
fn a_learner_gets_all_its_urls() {
    let host = FakeHost::new();
    host.on_etcd(|_, request| {
        let EtcdRequest::MemberAdd { peer_urls, .. } = request else {
            panic!("{request:?}")
        };
        let member = etcd::Member {
            peer_urls: peer_urls.clone(),
            ..Default::default()
        };
        Ok(EtcdReply {
            member: Some(member),
            ..Default::default()
        })
    });
    let urls = ["http://a:2380", "http://b:2380"];
    assert_eq!(client().add_learner(urls).unwrap().peer_urls, urls);
}

#[test]
fn a_server_sees_the_body_and_a_secret_header() {
    let host = FakeHost::new();
    host.on_http(|request, body| {
        let header = &request.headers[0];
        assert_eq!([&header.name, &header.value], ["authorization", "Bearer "]);
        let token = header.handle.unwrap().reveal().unwrap();
        Ok((201, [&token, body].concat()))
    });
    let request = http::Request::new("POST", "http://localhost/").body(" and body");
    let response = request
        .secret_header("authorization", "Bearer ", handle("token"))
        .send()
        .unwrap();
    assert_eq!(response.status, 201);
    assert_eq!(response.body.reveal().unwrap(), b"token and body");
}

#[test]
fn a_render_input_is_filled_only_at_places_that_it_has() {
    let host = FakeHost::new();
    host.on_render(|_, input| Ok(input.to_string().into()));
    let render = |fill| render::render("any", &json!({"a/b": "", "list": [""]}), fill);

    let rendered = render(vec![
        Fill::text("/a~1b", handle("one")),
        Fill::base64("/list/0", handle([255])),
    ])
    .unwrap();
    let input: Value = serde_json::from_slice(&rendered.data.reveal().unwrap()).unwrap();
    assert_eq!(input, json!({"a/b": "one", "list": ["/w=="]}));

    for (fill, cause) in [
        (Fill::text("/other", handle("one")), "nothing at /other"),
        (Fill::text("/list/1", handle("one")), "nothing at /list/1"),
        (Fill::text("/list/0", handle([255])), "is not text"),
    ] {
        let error = render(vec![fill]).unwrap_err();
        assert!(
            error.is(reason::INVALID) && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn a_leaf_certificate_needs_a_usage() {
    let _host = FakeHost::new();
    let ca = pki::new_ca(Algorithm::EcdsaP256, &CertificateRequest::default()).unwrap();
    let issue = |usages| {
        pki::issue(
            ca,
            Algorithm::EcdsaP256,
            &CertificateRequest {
                usages,
                ..Default::default()
            },
        )
    };
    assert!(issue(vec![Usage::Client]).is_ok());
    assert!(issue(vec![]).unwrap_err().is(reason::INVALID));
}

#[test]
fn an_issuer_must_be_a_current_ca() {
    let host = FakeHost::new();
    let request = CertificateRequest {
        usages: vec![Usage::Client],
        validity_seconds: 60,
        ..Default::default()
    };
    let issue = |issuer| pki::issue(issuer, Algorithm::EcdsaP256, &request);
    let ca = pki::new_ca(Algorithm::EcdsaP256, &request).unwrap();
    assert!(issue(issue(ca).unwrap()).unwrap_err().is(reason::INVALID));
    host.advance(std::time::Duration::from_secs(61));
    assert!(issue(ca).unwrap_err().is(reason::INVALID));
}

#[test]
fn telemetry_needs_no_fake_host_and_reaches_no_later_one() {
    oarlock_sdk::info!("from a pure function under test");
    oarlock_sdk::telemetry::count("calls", &[], 1);
    oarlock_sdk::telemetry::gauge("level", &[], 1.0);
    let host = FakeHost::new();
    assert_eq!(host.take_logs(), vec![]);
    assert_eq!(host.metric("calls"), None);
}

#[test]
fn base64_may_hold_white_space() {
    let _host = FakeHost::new();
    assert_eq!(
        handle("b2\r\n5l\n")
            .base64_decode()
            .unwrap()
            .reveal()
            .unwrap(),
        b"one"
    );
}

#[test]
fn log_lines_are_taken_once() {
    let host = FakeHost::new();
    oarlock_sdk::warn!("{} left", 2);
    assert_eq!(host.take_logs(), [(Level::Warn, "2 left".into())]);
    assert_eq!(host.take_logs(), []);
}

#[test]
fn a_watch_follows_every_owner_or_only_the_controller() {
    let watch = Watch::of::<ConfigMap>;
    let controller = Controller::of::<Namespace>()
        .watches(watch().by_owner())
        .watches(watch().by_controller());
    let watches = controller.into_description().watches;
    let triggers: Vec<_> = watches.into_iter().map(|watch| watch.trigger).collect();
    assert_eq!(
        json!(triggers),
        json!([{"by": "owner"}, {"by": "owner", "controller": true}])
    );
}

#[test]
fn a_config_map_keeps_its_binary_data() {
    let stored = json!({"metadata": {"name": "a"}, "binaryData": {"b": "/w=="}});
    assert_eq!(
        json!(serde_json::from_value::<ConfigMap>(stored.clone()).unwrap()),
        stored
    );
}
