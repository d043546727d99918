//! Lists of referrers that are long, or come in pages.

use super::fixture::{Fixture, compiled, digests, expect_refusal};
use super::hosted::{BUNDLE_TYPE, MANIFEST_TYPE, SIGNATURE, bundle, referrer};
use super::mock::{Mock, digest_of, with_header};
use crate::support::https::{Request, Response, respond};
use crate::support::probe::module;
use crate::support::*;
use rcgen::KeyPair;

/// Referrers whose manifests are gone, each with these fields.
fn crowd(name: &str, count: usize, fields: &Value) -> Vec<Value> {
    let entry = |number| {
        let digest = digest_of(format!("{name}-{number}").as_bytes());
        let descriptor = json!({"mediaType": MANIFEST_TYPE, "digest": digest, "size": 1});
        merge(descriptor, fields.clone())
    };
    (0..count).map(entry).collect()
}

fn index(entries: &[Value]) -> String {
    json!({"schemaVersion": 2, "manifests": entries}).to_string()
}

/// A repository's name says where its pages lead. The test puts a page at `REPOSITORY/last`.
fn paging(request: &Request, elsewhere: &str) -> Option<Response> {
    let path = request.uri().path().strip_prefix("/v2/")?;
    let (repository, _) = path.split_once("/referrers/")?;
    let host = request.headers()["host"].to_str().unwrap();
    let next = match (repository, request.uri().query()) {
        ("paged", None) => "?page=2".to_owned(),
        ("paged", Some("page=2")) => format!("https://{host}/v2/{path}?page=3"),
        ("paged", _) => "/v2/paged/last".to_owned(),
        ("endless", _) => "?more".to_owned(),
        ("leaving", _) => format!("https://{elsewhere}/v2/leaving/last"),
        _ => return None,
    };
    let fields = match repository {
        "paged" => json!({}),
        _ => json!({"artifactType": "application/spdx+json"}),
    };
    let count = if repository == "paged" { 200 } else { 10 };
    let entries = crowd(&request.uri().to_string(), count, &fields);
    let link = format!(r#"<{next}>; rel="next""#);
    Some(with_header(respond(200, index(&entries)), "link", &link))
}

#[tokio::test(flavor = "multi_thread")]
async fn every_page_of_referrers_is_read_within_bounds_and_within_the_registry() {
    let fixture = Fixture::new(Cluster::shared().await).await;
    let other = Mock::start(|_| None).await;
    let elsewhere = other.server.address.to_string();
    let mock = Mock::start(move |request| paging(request, &elsewhere)).await;
    let key = KeyPair::generate().unwrap();
    let host = fixture.host_of(&[], &[]);
    let start = |name: &str| {
        let keys = json!({"publicKeys": [key.public_key_pem()]});
        let source = merge(mock.source(name), keys);
        host.folder.put(&fixture.plugin(name, source));
    };
    let signature = |name: &str, digest: &str| {
        let content = bundle(&key, digest, SIGNATURE);
        let layer = mock.add(&format!("{name}/blobs"), BUNDLE_TYPE, content);
        referrer(&mock, name, SIGNATURE, layer)
    };

    let digest = mock.push(&module('1'), "paged");
    mock.put("paged/last", index(&[signature("paged", &digest)]));
    start("paged");
    fixture.expect_build("paged", '1').await;
    let opened = mock.gets("paged/manifests/sha256:");
    assert!(opened < 10, "{opened} manifests were read");

    let digest = mock.push(&module('1'), "unlabelled");
    let mut entries = crowd("unlabelled", 100, &json!({}));
    let mut unlabelled = signature("unlabelled", &digest);
    unlabelled["annotations"].take();
    entries.push(unlabelled);
    mock.put(&format!("unlabelled/referrers/{digest}"), index(&entries));
    start("unlabelled");
    fixture.expect_build("unlabelled", '1').await;

    let digest = mock.push(&module('2'), "flooded");
    let entries = crowd("flooded", 501, &json!({}));
    mock.put(&format!("flooded/referrers/{digest}"), index(&entries));
    mock.push(&module('2'), "endless");
    mock.push(&module('2'), "leaving");
    for (name, reason, cause) in [
        ("flooded", "VerificationFailed", "more than 500 signatures"),
        ("endless", "VerificationFailed", "more than 100 pages"),
        ("leaving", "FetchFailed", "leaves the registry"),
    ] {
        start(name);
        expect_refusal(&host.log, name, reason, cause).await;
    }
    assert_eq!(mock.gets("endless/manifests/sha256:"), 0);
    assert_eq!(other.server.connections(), 0);
    assert_eq!(compiled(&host), digests("1"));
}
