//! Keeps the published schemas equal to the types.

use crate::{describe, etcd, http, kube, pki, reconcile, render, secrets, webhook};
use schemars::schema_for;
use std::path::Path;

#[test]
fn published_schemas_match_the_types() {
    let schemas = [
        ("admission-reply", schema_for!(webhook::AdmissionReply)),
        ("admission-request", schema_for!(webhook::AdmissionRequest)),
        ("certificate", schema_for!(pki::Certificate)),
        ("certificate-request", schema_for!(pki::CertificateRequest)),
        (
            "conversion-request",
            schema_for!(webhook::ConversionRequest),
        ),
        ("delete-options", schema_for!(kube::DeleteOptions)),
        ("description", schema_for!(describe::Description)),
        ("discovered", schema_for!(crate::discovery::Discovered)),
        (
            "discovery-query",
            schema_for!(crate::discovery::DiscoveryQuery),
        ),
        ("etcd-connection", schema_for!(etcd::Connection)),
        ("etcd-reply", schema_for!(etcd::Reply)),
        ("etcd-request", schema_for!(etcd::Request)),
        ("event", schema_for!(kube::Event)),
        ("field-options", schema_for!(secrets::FieldOptions)),
        ("finalizer-change", schema_for!(kube::FinalizerChange)),
        ("fingerprint", schema_for!(secrets::Fingerprint)),
        (
            "fingerprint-options",
            schema_for!(secrets::FingerprintOptions),
        ),
        ("get-options", schema_for!(kube::GetOptions)),
        ("hash-options", schema_for!(secrets::HashOptions)),
        ("http-request", schema_for!(http::Request)),
        ("http-response", schema_for!(http::Response)),
        ("join-request", schema_for!(secrets::JoinRequest)),
        ("key", schema_for!(reconcile::Key)),
        ("key-request", schema_for!(pki::KeyRequest)),
        ("list-options", schema_for!(kube::ListOptions)),
        ("map-request", schema_for!(reconcile::MapRequest)),
        ("outcome", schema_for!(reconcile::Outcome)),
        ("public-key", schema_for!(pki::PublicKey)),
        ("read-options", schema_for!(crate::remote::ReadOptions)),
        ("render-error", schema_for!(render::RenderError)),
        ("render-options", schema_for!(render::RenderOptions)),
        ("rendered", schema_for!(render::Rendered)),
        (
            "renderer-description",
            schema_for!(render::RendererDescription),
        ),
        ("request", schema_for!(reconcile::Request)),
        ("sign-options", schema_for!(secrets::SignOptions)),
        ("signing-request", schema_for!(pki::SigningRequest)),
        ("token", schema_for!(kube::Token)),
        ("token-request", schema_for!(kube::TokenRequest)),
        ("write-options", schema_for!(kube::WriteOptions)),
    ];
    for (name, schema) in schemas {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schemas/{name}.json"));
        let expected = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, &expected).unwrap();
        }
        let published = std::fs::read_to_string(&path).unwrap_or_default();
        assert!(
            published == expected,
            "{} is out of date: run the tests with UPDATE_SCHEMAS=1",
            path.display()
        );
    }
}
