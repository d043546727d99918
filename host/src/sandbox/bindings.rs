//! A thin adapter from the WIT imports to [`Call`]s.

use super::instance::Instance;
use crate::effect::{Call, KubeCall, Level, MetricKind, PkiCall, Reply, Sample, SecretsCall, check_json, clip, plain};
use generated::oarlock::plugin as wit;
use oarlock_contract::kube::{Collection, Event};
use oarlock_contract::secrets::{Handle, Identity};
use oarlock_contract::{Failure, reason};
use serde::de::DeserializeOwned;
use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker};

/// The API server takes no more.
const LARGEST_BODY: usize = 3 << 20;

mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        interfaces: "
            import oarlock:plugin/kube@0.1.0;
            import oarlock:plugin/secrets@0.1.0;
            import oarlock:plugin/pki@0.1.0;
            import oarlock:plugin/etcd@0.1.0;
            import oarlock:plugin/http@0.1.0;
            import oarlock:plugin/render@0.1.0;
            import oarlock:plugin/telemetry@0.1.0;
        ",
        imports: { default: async | trappable },
    });
}

/// What each world may import.
pub struct Linkers {
    pub controller: Linker<Instance>,
    pub renderer: Linker<Instance>,
}

impl Linkers {
    pub fn new(engine: &Engine) -> wasmtime::Result<Self> {
        type Data = HasSelf<Instance>;
        let mut renderer = Linker::new(engine);
        super::wasi::add_to_linker(&mut renderer)?;
        wit::telemetry::add_to_linker::<_, Data>(&mut renderer, |instance| instance)?;
        let mut controller = renderer.clone();
        wit::kube::add_to_linker::<_, Data>(&mut controller, |instance| instance)?;
        wit::secrets::add_to_linker::<_, Data>(&mut controller, |instance| instance)?;
        wit::pki::add_to_linker::<_, Data>(&mut controller, |instance| instance)?;
        wit::etcd::add_to_linker::<_, Data>(&mut controller, |instance| instance)?;
        wit::http::add_to_linker::<_, Data>(&mut controller, |instance| instance)?;
        wit::render::add_to_linker::<_, Data>(&mut controller, |instance| instance)?;
        Ok(Self { controller, renderer })
    }
}

/// The outer error traps the guest; the inner one is its to handle.
type Answer<T> = wasmtime::Result<Result<T, wit::types::Failure>>;

trait FromReply: Sized {
    fn from_reply(reply: Reply) -> Option<Self>;
}

macro_rules! from_reply {
    ($($type:ty: $pattern:pat => $value:expr,)*) => {$(
        impl FromReply for $type {
            fn from_reply(reply: Reply) -> Option<Self> {
                if let $pattern = reply { Some($value) } else { None }
            }
        }
    )*};
}
from_reply! {
    (): Reply::Nothing => (),
    u32: Reply::Handle(handle) => handle.0,
    u64: Reply::Number(number) => number,
    Vec<u8>: Reply::Bytes(bytes) => bytes,
    String: Reply::Json(json) => json.to_string(),
    Vec<String>: Reply::List(items) => items.iter().map(|item| item.to_string()).collect(),
}

pub fn mismatch() -> wasmtime::Error {
    wasmtime::format_err!("a host call got a reply of the wrong type")
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Failure> {
    check_json(json)?;
    serde_json::from_str(json)
        .map_err(|error| Failure::invalid(format!("an argument: {}", clip(&error.to_string(), 512))))
}

/// Arguments are charged as they arrive, since those that do not parse make no [`Call`].
fn size(texts: &[&str]) -> usize {
    texts.iter().map(|text| text.len()).sum()
}

fn check_body(call: KubeCall) -> Result<KubeCall, Failure> {
    if let KubeCall::Create { body, .. } | KubeCall::Apply { body, .. } | KubeCall::Patch { body, .. } = &call {
        if body.len() > LARGEST_BODY {
            return Err(Failure::new(reason::TOO_LARGE, format!("the body is larger than {} MiB", LARGEST_BODY >> 20)));
        }
        check_json(body)?;
    }
    Ok(call)
}

fn plain_event(event: Event) -> Call {
    Call::Event(Event { reason: plain(clip(&event.reason, 1024)), message: plain(clip(&event.message, 4096)), ..event })
}

impl Instance {
    async fn answer<T: FromReply>(&mut self, size: usize, call: Result<Call, Failure>) -> Answer<T> {
        match self.perform(call, size).await? {
            Ok(reply) => T::from_reply(reply).map(Ok).ok_or_else(mismatch),
            Err(Failure { reason, message }) => Ok(Err(wit::types::Failure { reason, message })),
        }
    }

    async fn kube<T: FromReply>(
        &mut self,
        arguments: usize,
        of: wit::kube::Collection,
        call: Result<KubeCall, Failure>,
    ) -> Answer<T> {
        let size = arguments + size(&[&of.api_version, &of.plural, of.namespace.as_deref().unwrap_or_default()]);
        let collection = Collection { api_version: of.api_version, plural: of.plural, namespace: of.namespace };
        self.answer(size, call.and_then(check_body).map(|request| Call::Kube { collection, request })).await
    }

    async fn metric(&mut self, sample: Sample) -> wasmtime::Result<()> {
        let texts: usize = sample.labels.iter().map(|(name, value)| size(&[name, value])).sum();
        let size = sample.name.len() + size_of_val(&sample.labels[..]) + texts;
        self.answer::<()>(size, Ok(Call::Metric(sample))).await.map(drop)
    }
}

impl wit::types::Host for Instance {}

impl wit::kube::Host for Instance {
    async fn get(&mut self, of: wit::kube::Collection, name: String, options: String) -> Answer<String> {
        self.kube(size(&[&name, &options]), of, parse(&options).map(|options| KubeCall::Get { name, options })).await
    }

    async fn list(&mut self, of: wit::kube::Collection, options: String) -> Answer<Vec<String>> {
        self.kube(options.len(), of, parse(&options).map(|options| KubeCall::List { options })).await
    }

    async fn create(&mut self, of: wit::kube::Collection, body: String, options: String) -> Answer<String> {
        let size = size(&[&body, &options]);
        self.kube(size, of, parse(&options).map(|options| KubeCall::Create { body, options })).await
    }

    async fn apply(
        &mut self,
        of: wit::kube::Collection,
        name: String,
        body: String,
        options: String,
    ) -> Answer<String> {
        let size = size(&[&name, &body, &options]);
        self.kube(size, of, parse(&options).map(|options| KubeCall::Apply { name, body, options })).await
    }

    async fn patch(
        &mut self,
        of: wit::kube::Collection,
        name: String,
        body: String,
        options: String,
    ) -> Answer<String> {
        let size = size(&[&name, &body, &options]);
        self.kube(size, of, parse(&options).map(|options| KubeCall::Patch { name, body, options })).await
    }

    async fn delete(&mut self, of: wit::kube::Collection, name: String, options: String) -> Answer<()> {
        self.kube(size(&[&name, &options]), of, parse(&options).map(|options| KubeCall::Delete { name, options })).await
    }

    async fn finalize(&mut self, of: wit::kube::Collection, name: String, change: String) -> Answer<()> {
        self.kube(size(&[&name, &change]), of, parse(&change).map(|change| KubeCall::Finalize { name, change })).await
    }

    async fn record_event(&mut self, event: String) -> Answer<()> {
        self.answer(event.len(), parse(&event).map(plain_event)).await
    }
}

impl wit::secrets::Host for Instance {
    async fn read(&mut self, namespace: String, name: String, key: String) -> Answer<u32> {
        let size = size(&[&namespace, &name, &key]);
        self.answer(size, Ok(Call::Secrets(SecretsCall::Read { namespace, name, key }))).await
    }

    async fn from_bytes(&mut self, bytes: Vec<u8>) -> Answer<u32> {
        self.answer(bytes.len(), Ok(Call::Secrets(SecretsCall::FromBytes(bytes)))).await
    }

    async fn length(&mut self, value: u32) -> Answer<u64> {
        self.answer(0, Ok(Call::Secrets(SecretsCall::Length(Handle(value))))).await
    }

    async fn json_field(&mut self, value: u32, pointer: String, options: String) -> Answer<u32> {
        let size = size(&[&pointer, &options]);
        let call = parse(&options).map(|options| SecretsCall::JsonField { value: Handle(value), pointer, options });
        self.answer(size, call.map(Call::Secrets)).await
    }

    async fn base64_decode(&mut self, value: u32) -> Answer<u32> {
        self.answer(0, Ok(Call::Secrets(SecretsCall::Base64Decode(Handle(value))))).await
    }

    async fn reveal(&mut self, value: u32) -> Answer<Vec<u8>> {
        self.answer(0, Ok(Call::Secrets(SecretsCall::Reveal(Handle(value))))).await
    }
}

impl wit::pki::Host for Instance {
    async fn generate_key(&mut self, request: String) -> Answer<u32> {
        self.answer(request.len(), parse(&request).map(PkiCall::GenerateKey).map(Call::Pki)).await
    }

    async fn self_sign(&mut self, key: u32, request: String) -> Answer<u32> {
        let call = parse(&request).map(|request| PkiCall::SelfSign { key: Handle(key), request });
        self.answer(request.len(), call.map(Call::Pki)).await
    }

    async fn issue(&mut self, key: u32, issuer: u32, issuer_key: u32, request: String) -> Answer<u32> {
        let issuer = Identity { certificate: Handle(issuer), key: Handle(issuer_key) };
        let call = parse(&request).map(|request| PkiCall::Issue { key: Handle(key), issuer, request });
        self.answer(request.len(), call.map(Call::Pki)).await
    }

    async fn certificates(&mut self, value: u32) -> Answer<String> {
        self.answer(0, Ok(Call::Pki(PkiCall::Certificates(Handle(value))))).await
    }
}

impl wit::etcd::Host for Instance {
    async fn call(&mut self, connection: String, request: String) -> Answer<String> {
        let call = parse(&connection).and_then(|connection| Ok(Call::Etcd { connection, request: parse(&request)? }));
        self.answer(size(&[&connection, &request]), call).await
    }
}

impl wit::http::Host for Instance {
    async fn send(&mut self, request: String, body: Vec<u8>) -> Answer<String> {
        self.answer(request.len() + body.len(), parse(&request).map(|request| Call::Http { request, body })).await
    }
}

impl wit::render::Host for Instance {
    async fn render(&mut self, renderer: String, input: String, options: String) -> Answer<String> {
        let size = size(&[&renderer, &input, &options]);
        self.answer(size, parse(&options).map(|options| Call::Render { renderer, input, options })).await
    }
}

impl wit::telemetry::Host for Instance {
    async fn log(&mut self, level: wit::telemetry::Level, message: String) -> wasmtime::Result<()> {
        let level = match level {
            wit::telemetry::Level::Trace => Level::Trace,
            wit::telemetry::Level::Debug => Level::Debug,
            wit::telemetry::Level::Info => Level::Info,
            wit::telemetry::Level::Warn => Level::Warn,
            wit::telemetry::Level::Error => Level::Error,
        };
        Instance::log(self, level, &message).await;
        Ok(self.give_way().await?)
    }

    async fn add_to_counter(
        &mut self,
        name: String,
        labels: Vec<(String, String)>,
        amount: u64,
    ) -> wasmtime::Result<()> {
        self.metric(Sample { name, labels, kind: MetricKind::Counter, value: amount as f64 }).await
    }

    async fn set_gauge(&mut self, name: String, labels: Vec<(String, String)>, value: f64) -> wasmtime::Result<()> {
        self.metric(Sample { name, labels, kind: MetricKind::Gauge, value }).await
    }
}
