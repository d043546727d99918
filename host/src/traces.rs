//! OpenTelemetry traces, sent by OTLP over HTTP. They are off unless an endpoint is set.
//!
//! A span travels in a [`Context`]. A request to the API server carries on the one in which its
//! future is polled.

use crate::net::{self, tls::Trust};
use http::HeaderMap;
use oarlock_text::{clip, plain};
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_otlp::{ExporterBuildError, Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider, SpanData, SpanExporter};
use std::pin::Pin;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const ENDPOINT_VARIABLES: [&str; 2] = [
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_EXPORTER_OTLP_ENDPOINT",
];
const PROTOCOL_VARIABLES: [&str; 2] = [
    "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL",
    "OTEL_EXPORTER_OTLP_PROTOCOL",
];
const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);
const FLUSH_PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_ERROR: usize = 512;

static TRACER: OnceLock<SdkTracer> = OnceLock::new();

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} must be a URL such as http://collector:4318")]
    Endpoint(&'static str),
    #[error(
        "{variable} is {value:?}, but traces are sent only as http/protobuf: unset it, and use the \
         collector's HTTP port, which is usually 4318"
    )]
    Protocol {
        variable: &'static str,
        value: String,
    },
    #[error("cannot set up traces: {0}")]
    Exporter(ExporterBuildError),
    #[error("cannot start the client that sends traces")]
    Client,
}

/// Sends the spans that are left when it is dropped.
pub struct Export(SdkTracerProvider);

impl Drop for Export {
    fn drop(&mut self) {
        // The exporter logs its own failures.
        let _ = self.0.shutdown_with_timeout(FLUSH_PATIENCE);
    }
}

/// Starts to trace, if OpenTelemetry's environment variables ask for it.
pub fn start() -> Result<Option<Export>, Error> {
    let is = |name, wanted: &str| {
        first_set(&[name]).is_some_and(|(_, value)| value.eq_ignore_ascii_case(wanted))
    };
    if is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none") {
        return Ok(None);
    }
    let Some((variable, endpoint)) = first_set(&ENDPOINT_VARIABLES) else {
        return Ok(None);
    };
    if !url::Url::parse(&endpoint).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        return Err(Error::Endpoint(variable));
    }
    if let Some((variable, value)) = first_set(&PROTOCOL_VARIABLES)
        && value != "http/protobuf"
    {
        return Err(Error::Protocol { variable, value });
    }

    let otlp = opentelemetry_otlp::SpanExporter::builder()
        .with_http()
        .with_http_client(http_client()?)
        .with_protocol(Protocol::HttpBinary)
        .build()
        .map_err(Error::Exporter)?;
    let exporter = Exporter {
        otlp,
        is_failing: AtomicBool::new(false),
    };
    let provider = SdkTracerProvider::builder()
        .with_resource(resource())
        .with_batch_exporter(exporter)
        .build();
    TRACER.get_or_init(|| provider.tracer("oarlock"));
    Ok(Some(Export(provider)))
}

/// A blocking client cannot be made on a thread of tokio's.
fn http_client() -> Result<reqwest::blocking::Client, Error> {
    let settings = net::http_client(Trust::System);
    let build = || {
        let builder = reqwest::blocking::ClientBuilder::from(settings);
        builder.timeout(EXPORT_TIMEOUT).build().ok()
    };
    let built = std::thread::spawn(build).join();
    built.ok().flatten().ok_or(Error::Client)
}

fn first_set(variables: &[&'static str]) -> Option<(&'static str, String)> {
    let with_value = |name: &&'static str| Some((*name, std::env::var(name).ok()?));
    let mut set = variables.iter().filter_map(with_value);
    set.find(|(_, value)| !value.is_empty())
}

fn resource() -> Resource {
    let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
    let builder = Resource::builder().with_attribute(version);
    let name = Resource::builder().build().get(&"service.name".into());
    match name {
        Some(name) if !name.as_str().starts_with("unknown_service") => builder.build(),
        _ => builder.with_service_name("oarlock").build(),
    }
}

/// Begins a span beneath `parent`. `describe` gives its name and attributes, and is called only
/// while traces are on.
pub fn begin(
    parent: &Context,
    kind: SpanKind,
    describe: impl FnOnce() -> (String, Vec<KeyValue>),
) -> Context {
    let Some(tracer) = TRACER.get() else {
        return parent.clone();
    };
    let (name, attributes) = describe();
    let span = tracer
        .span_builder(name)
        .with_kind(kind)
        .with_attributes(attributes)
        .start_with_context(tracer, parent);
    parent.with_span(span)
}

/// Polls the work in this context. It is pinned, since moving it would copy kilobytes.
pub fn within<'a, F: Future>(
    context: &'a Context,
    mut work: Pin<&'a mut F>,
) -> impl Future<Output = F::Output> + 'a {
    std::future::poll_fn(move |waker| {
        let _attached = TRACER.get().map(|_| context.clone().attach());
        work.as_mut().poll(waker)
    })
}

/// A span that is not ended by this ends when its context is dropped.
pub fn end(context: &Context, failure: Option<impl std::fmt::Display>) {
    let span = context.span();
    if let Some(failure) = failure.filter(|_| span.is_recording()) {
        let text = plain(clip(&failure.to_string(), LONGEST_ERROR));
        span.set_status(Status::error(text));
    }
    span.end();
}

/// Names the current span in a request, as W3C Trace Context has it.
pub fn propagate(headers: &mut HeaderMap) {
    if TRACER.get().is_none() {
        return;
    }
    let ids = Context::map_current(|context| context.span().span_context().clone());
    if !ids.is_valid() {
        return;
    }
    let flags = u8::from(ids.is_sampled());
    let parent = format!("00-{}-{}-{flags:02x}", ids.trace_id(), ids.span_id());
    if let Ok(value) = parent.try_into() {
        headers.insert("traceparent", value);
    }
}

/// Logs when sending begins to fail, and when it works again. The library's own log is silenced.
#[derive(Debug)]
struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    is_failing: AtomicBool,
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let result = self.otlp.export(batch).await;
        let was_failing = self.is_failing.swap(result.is_err(), Relaxed);
        match (&result, was_failing) {
            (Err(error), false) => {
                let error = plain(clip(&error.to_string(), LONGEST_ERROR));
                tracing::warn!(error, "cannot send traces, so they are dropped");
            }
            (Ok(()), true) => tracing::info!("traces are sent again"),
            _ => {}
        }
        result
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.otlp.shutdown_with_timeout(timeout)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}
