//! OTLP traces. The collector is the test's own, and decodes with OpenTelemetry's message types.

use super::*;
use crate::support::probe::{DENIED, OK};
use crate::support::proxy::Proxy;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper_util::rt::TokioIo;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};
use prost::Message;
use std::sync::{Arc, Mutex};
use tokio::net::TcpListener;

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

type Received = Arc<Mutex<Vec<ResourceSpans>>>;

async fn start_collector() -> (String, Received) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let received = Received::default();
    let shared = received.clone();
    let service = hyper::service::service_fn(move |request: http::Request<Incoming>| {
        let received = shared.clone();
        async move {
            assert_eq!(request.uri().path(), "/v1/traces");
            let body = request.into_body().collect().await?.to_bytes();
            let export = ExportTraceServiceRequest::decode(body).unwrap();
            received.lock().unwrap().extend(export.resource_spans);
            hyper::Result::Ok(http::Response::new(Full::<Bytes>::default()))
        }
    });
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let server = hyper::server::conn::http1::Builder::new();
            tokio::spawn(server.serve_connection(TokioIo::new(stream), service.clone()));
        }
    });
    (url, received)
}

async fn start_host(endpoint: Option<&str>) -> (Rig, Proxy) {
    let cluster = Cluster::shared().await;
    let proxy = Proxy::to(&cluster).await;
    let namespace = cluster.namespace().await;
    let probe = Probe::new("probe", &namespace).allow(CONFIG_MAPS.rule(&["create"]));
    let folder = Folder::with(&[&probe]);
    let kubeconfig = folder.write("kubeconfig", proxy.kubeconfig.to_string());
    let mut command = Host::command(&kubeconfig, &folder);
    command.env(ENDPOINT, endpoint.unwrap_or_default());
    command
        .env("OTEL_BSP_SCHEDULE_DELAY", "100")
        .env("NO_PROXY", "*");
    let host = Host::spawn_command(&mut command, folder);
    host.log.wait_for(&line("revision is running")).await;
    (Rig::new(cluster, namespace, probe, host), proxy)
}

fn attribute<'a>(attributes: &'a [KeyValue], name: &str) -> &'a str {
    let found = attributes.iter().find(|attribute| attribute.key == name);
    match found.and_then(|attribute| attribute.value.as_ref()?.value.as_ref()) {
        Some(any_value::Value::StringValue(text)) => text,
        _ => "",
    }
}

fn failure_of(span: &Span) -> &str {
    span.status.as_ref().map_or("", |status| &status.message)
}

#[tokio::test]
async fn a_reconcile_is_a_span_with_one_for_each_host_call_which_its_request_names() {
    let (url, received) = start_collector().await;
    let (mut rig, proxy) = start_host(Some(&url)).await;
    let maps = rig.calls(CONFIG_MAPS);
    let steps = [
        maps.create("note", data("text", "private words")),
        maps.delete("note"),
        json!({"failPermanently": "gave up"}),
    ];
    rig.set_script("traced", &steps).await;
    rig.host
        .log
        .wait_for(&rig.line("reconcile failed", "traced"))
        .await;
    // What is left is sent on the way out.
    rig.host.terminate();
    rig.host.exit_status().await;

    let received = received.lock().unwrap();
    let resource = received[0].resource.as_ref().unwrap();
    assert_eq!(attribute(&resource.attributes, "service.name"), "oarlock");
    let scopes = received.iter().flat_map(|each| &each.scope_spans);
    let spans = Vec::from_iter(scopes.flat_map(|scope| &scope.spans));
    let [create, delete, reconcile] = spans[..] else {
        panic!("the spans are {spans:#?}")
    };
    let namespace = &rig.namespace;
    assert_eq!(
        (&*reconcile.name, failure_of(reconcile)),
        ("reconcile probe", "gave up")
    );
    assert_eq!(
        attribute(&reconcile.attributes, "oarlock.object"),
        format!("{namespace}/traced")
    );
    assert_eq!((&*create.name, failure_of(create)), ("kube create", ""));
    assert_eq!((&*delete.name, failure_of(delete)), ("kube delete", DENIED));
    assert_eq!(
        attribute(&delete.attributes, "oarlock.target"),
        format!("configmaps {namespace}/note")
    );
    for call in [create, delete] {
        assert_eq!(
            (&call.trace_id, &call.parent_span_id),
            (&reconcile.trace_id, &reconcile.span_id)
        );
    }
    assert!(!format!("{spans:?}").contains("private words"));

    let parent = format!(
        "00-{}-{}-01",
        hex::encode(&create.trace_id),
        hex::encode(&create.span_id)
    );
    assert_eq!(proxy.count(&["POST ", "/configmaps", &parent]), 1);
    assert_eq!(proxy.count(&["traceparent"]), 1);
}

#[tokio::test]
async fn with_no_endpoint_nothing_is_traced_and_a_dead_collector_is_only_logged() {
    let closed = url_of(&std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let with_login = closed.replace("//", "//me:s3cret@");
    for (endpoint, traced) in [(None, 0), (Some(&*with_login), 1)] {
        let (rig, proxy) = start_host(endpoint).await;
        rig.expect([(rig.calls(CONFIG_MAPS).create("note", json!({})), OK)])
            .await;
        assert_eq!(proxy.count(&["POST ", "traceparent"]), traced);
        let complaint = line("cannot send traces, so they are dropped");
        assert_eq!(
            rig.host.log.wait_for_many(traced, &complaint).await.len(),
            traced
        );
        assert!(!rig.host.log.mentions("s3cret"));
    }
}

#[test]
fn settings_that_cannot_work_are_named() {
    let run = |variables: &[(&str, &str)]| error_of(oarlock("run").envs(variables.iter().copied()));
    assert_contains(
        &run(&[(ENDPOINT, "localhost:4318")]),
        &[ENDPOINT, "http://"],
    );
    let grpc = [
        (ENDPOINT, "http://localhost:4317"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
    ];
    assert_contains(
        &run(&grpc),
        &["OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf", "4318"],
    );
}
