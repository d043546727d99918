//! Adapts the contract's types to the WIT imports.

use super::Level;
use super::bindings::controller::oarlock::plugin as wit;
use super::bindings::controller::wasi;
use jiff::Timestamp;
use oarlock_contract::render::{RenderOptions, Rendered};
use oarlock_contract::{Failure, etcd, http};
use serde::Serialize;

pub use wit::telemetry::{add_to_counter, set_gauge};

pub fn log(level: Level, message: &str) {
    let level = match level {
        Level::Trace => wit::telemetry::Level::Trace,
        Level::Debug => wit::telemetry::Level::Debug,
        Level::Info => wit::telemetry::Level::Info,
        Level::Warn => wit::telemetry::Level::Warn,
        Level::Error => wit::telemetry::Level::Error,
    };
    wit::telemetry::log(level, message);
}

pub fn now() -> Timestamp {
    let now = wasi::clocks::wall_clock::now();
    Timestamp::new(now.seconds.cast_signed(), now.nanoseconds.cast_signed())
        .expect("the host's clock is in range")
}

pub fn random(length: usize) -> Vec<u8> {
    wasi::random::random::get_random_bytes(length as u64)
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the contract's types serialize")
}

fn failure(failure: wit::types::Failure) -> Failure {
    Failure {
        reason: failure.reason,
        message: failure.message,
    }
}

pub mod kube {
    use super::{Failure, failure, json, wit};
    use oarlock_contract::discovery::DiscoveryQuery;
    use oarlock_contract::kube::*;

    fn to_wit(collection: &Collection) -> wit::kube::Collection {
        let Collection {
            api_version,
            plural,
            namespace,
        } = collection.clone();
        wit::kube::Collection {
            api_version,
            plural,
            namespace,
        }
    }

    pub fn get(
        collection: &Collection,
        name: &str,
        options: &GetOptions,
    ) -> Result<String, Failure> {
        wit::kube::get(&to_wit(collection), name, &json(options)).map_err(failure)
    }

    pub fn list(collection: &Collection, options: &ListOptions) -> Result<Vec<String>, Failure> {
        wit::kube::list(&to_wit(collection), &json(options)).map_err(failure)
    }

    pub fn create(
        collection: &Collection,
        object: &str,
        options: &WriteOptions,
    ) -> Result<String, Failure> {
        wit::kube::create(&to_wit(collection), object, &json(options)).map_err(failure)
    }

    pub fn apply(
        collection: &Collection,
        name: &str,
        object: &str,
        options: &WriteOptions,
    ) -> Result<String, Failure> {
        wit::kube::apply(&to_wit(collection), name, object, &json(options)).map_err(failure)
    }

    pub fn patch(
        collection: &Collection,
        name: &str,
        patch: &str,
        options: &WriteOptions,
    ) -> Result<String, Failure> {
        wit::kube::patch(&to_wit(collection), name, patch, &json(options)).map_err(failure)
    }

    pub fn delete(
        collection: &Collection,
        name: &str,
        options: &DeleteOptions,
    ) -> Result<(), Failure> {
        wit::kube::delete(&to_wit(collection), name, &json(options)).map_err(failure)
    }

    pub fn finalize(
        collection: &Collection,
        name: &str,
        change: &FinalizerChange,
    ) -> Result<(), Failure> {
        wit::kube::finalize(&to_wit(collection), name, &json(change)).map_err(failure)
    }

    pub fn update(
        collection: &Collection,
        name: &str,
        object: &str,
        options: &WriteOptions,
    ) -> Result<String, Failure> {
        wit::kube::update(&to_wit(collection), name, object, &json(options)).map_err(failure)
    }

    pub fn evict(
        collection: &Collection,
        name: &str,
        options: &DeleteOptions,
    ) -> Result<(), Failure> {
        wit::kube::evict(&to_wit(collection), name, &json(options)).map_err(failure)
    }

    pub fn request_token(
        collection: &Collection,
        name: &str,
        request: &TokenRequest,
    ) -> Result<String, Failure> {
        wit::kube::request_token(&to_wit(collection), name, &json(request)).map_err(failure)
    }

    pub fn discover(query: &DiscoveryQuery) -> Result<String, Failure> {
        wit::kube::discover(&json(query)).map_err(failure)
    }

    pub fn record_event(event: &Event) -> Result<(), Failure> {
        wit::kube::record_event(&json(event)).map_err(failure)
    }
}

fn parse<T: serde::de::DeserializeOwned>(
    reply: Result<String, wit::types::Failure>,
) -> Result<T, Failure> {
    serde_json::from_str(&reply.map_err(failure)?)
        .map_err(|error| Failure::invalid(format!("the host's reply: {error}")))
}

pub mod secrets {
    use super::{Failure, failure, json, parse, wit};
    use oarlock_contract::secrets::*;

    pub fn read(namespace: &str, name: &str, key: &str) -> Result<Handle, Failure> {
        wit::secrets::read(namespace, name, key)
            .map(Handle)
            .map_err(failure)
    }

    pub fn read_with(
        namespace: &str,
        name: &str,
        key: &str,
        options: &oarlock_contract::remote::ReadOptions,
    ) -> Result<Handle, Failure> {
        wit::secrets::read_with(namespace, name, key, &json(options))
            .map(Handle)
            .map_err(failure)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Handle, Failure> {
        wit::secrets::from_bytes(bytes).map(Handle).map_err(failure)
    }

    pub fn length(value: Handle) -> Result<u64, Failure> {
        wit::secrets::length(value.0).map_err(failure)
    }

    pub fn json_field(
        value: Handle,
        pointer: &str,
        options: &FieldOptions,
    ) -> Result<Handle, Failure> {
        wit::secrets::json_field(value.0, pointer, &json(options))
            .map(Handle)
            .map_err(failure)
    }

    pub fn base64_decode(value: Handle) -> Result<Handle, Failure> {
        wit::secrets::base64_decode(value.0)
            .map(Handle)
            .map_err(failure)
    }

    pub fn reveal(value: Handle) -> Result<Vec<u8>, Failure> {
        wit::secrets::reveal(value.0).map_err(failure)
    }

    pub fn fingerprint(
        namespace: &str,
        name: &str,
        options: &FingerprintOptions,
    ) -> Result<Fingerprint, Failure> {
        parse(wit::secrets::fingerprint(namespace, name, &json(options)))
    }

    pub fn keys(
        value: Handle,
        pointer: &str,
        options: &FieldOptions,
    ) -> Result<Vec<String>, Failure> {
        wit::secrets::keys(value.0, pointer, &json(options)).map_err(failure)
    }

    pub fn join(request: &JoinRequest) -> Result<Handle, Failure> {
        wit::secrets::join(&json(request))
            .map(Handle)
            .map_err(failure)
    }

    pub fn digest(value: Handle, options: &HashOptions) -> Result<Handle, Failure> {
        wit::secrets::digest(value.0, &json(options))
            .map(Handle)
            .map_err(failure)
    }

    pub fn hmac(key: Handle, message: Handle, options: &HashOptions) -> Result<Handle, Failure> {
        wit::secrets::hmac(key.0, message.0, &json(options))
            .map(Handle)
            .map_err(failure)
    }

    pub fn sign(key: Handle, message: Handle, options: &SignOptions) -> Result<Handle, Failure> {
        wit::secrets::sign(key.0, message.0, &json(options))
            .map(Handle)
            .map_err(failure)
    }
}

pub mod pki {
    use super::{Failure, failure, json, parse, wit};
    use oarlock_contract::pki::{
        Certificate, CertificateRequest, KeyRequest, PublicKey, SigningRequest,
    };
    use oarlock_contract::secrets::{Handle, Identity};

    pub fn generate_key(request: &KeyRequest) -> Result<Handle, Failure> {
        wit::pki::generate_key(&json(request))
            .map(Handle)
            .map_err(failure)
    }

    pub fn self_sign(key: Handle, request: &CertificateRequest) -> Result<Handle, Failure> {
        wit::pki::self_sign(key.0, &json(request))
            .map(Handle)
            .map_err(failure)
    }

    pub fn issue(
        key: Handle,
        issuer: Identity,
        request: &CertificateRequest,
    ) -> Result<Handle, Failure> {
        wit::pki::issue(key.0, issuer.certificate.0, issuer.key.0, &json(request))
            .map(Handle)
            .map_err(failure)
    }

    pub fn certificates(value: Handle) -> Result<Vec<Certificate>, Failure> {
        parse(wit::pki::certificates(value.0))
    }

    pub fn signing_request(value: Handle) -> Result<SigningRequest, Failure> {
        parse(wit::pki::signing_request(value.0))
    }

    pub fn issue_for(
        signing_request: Handle,
        issuer: Identity,
        request: &CertificateRequest,
    ) -> Result<Handle, Failure> {
        let Identity { certificate, key } = issuer;
        wit::pki::issue_for(signing_request.0, certificate.0, key.0, &json(request))
            .map(Handle)
            .map_err(failure)
    }

    pub fn public_key(key: Handle) -> Result<PublicKey, Failure> {
        parse(wit::pki::public_key(key.0))
    }
}

pub fn etcd_call(
    connection: &etcd::Connection,
    request: &etcd::Request,
) -> Result<etcd::Reply, Failure> {
    parse(wit::etcd::call(&json(connection), &json(request)))
}

pub fn http_send(request: &http::Request, body: &[u8]) -> Result<http::Response, Failure> {
    parse(wit::http::send(&json(request), body))
}

pub fn render(renderer: &str, input: &str, options: &RenderOptions) -> Result<Rendered, Failure> {
    parse(wit::render::render(renderer, input, &json(options)))
}
