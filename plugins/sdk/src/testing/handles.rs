//! The fake host's handles, and the interfaces that use them.

use super::with_state;
use crate::{Key, Kind};
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::render::{RenderOptions, Rendered};
use oarlock_contract::secrets::{Fill, Handle};
use oarlock_contract::{Failure, etcd, http, reason};
use serde_json::{Value, json};
use std::rc::Rc;

type Answer<T> = Result<T, Failure>;
type EtcdServer = dyn Fn(&etcd::Connection, &etcd::Request) -> Answer<etcd::Reply>;
type HttpServer = dyn Fn(&http::Request, &[u8]) -> Answer<(u16, Vec<u8>)>;
type Renderer = dyn Fn(&str, &Value) -> Answer<Vec<u8>>;

#[derive(Default)]
pub struct Handles {
    values: Vec<Vec<u8>>,
    pub etcd: Option<Rc<EtcdServer>>,
    pub http: Option<Rc<HttpServer>>,
    pub renderer: Option<Rc<Renderer>>,
}

fn keep(bytes: impl Into<Vec<u8>>) -> Handle {
    with_state(|state| {
        state.handles.values.push(bytes.into());
        Handle(state.handles.values.len() as u32 - 1)
    })
}

pub fn value(handle: Handle) -> Answer<Vec<u8>> {
    with_state(|state| state.handles.values.get(handle.0 as usize).cloned())
        .ok_or_else(|| Failure::invalid("no such handle"))
}

/// Puts each value into a Secret's data.
pub fn fill_secret(secret: &mut Value, fills: &[Fill]) -> Answer<()> {
    for fill in fills {
        let data = secret
            .as_object_mut()
            .and_then(|secret| secret.entry("data").or_insert(json!({})).as_object_mut());
        let data = data.ok_or_else(|| {
            Failure::invalid("a value can be filled only into an object whose data is one too")
        })?;
        let key = fill
            .pointer
            .strip_prefix("/data/")
            .expect("`Api::fill` made the pointer");
        data.insert(
            key.into(),
            BASE64_STANDARD.encode(value(fill.handle)?).into(),
        );
    }
    Ok(())
}

fn fill_input(input: &mut Value, fills: &[Fill]) -> Answer<()> {
    for Fill {
        pointer,
        handle,
        base64,
        ..
    } in fills
    {
        let bytes = value(*handle)?;
        let text = if *base64 {
            Ok(BASE64_STANDARD.encode(bytes))
        } else {
            String::from_utf8(bytes)
        };
        let place = input
            .pointer_mut(pointer)
            .ok_or_else(|| Failure::invalid(format!("the input has nothing at {pointer}")))?;
        *place = text
            .map_err(|_| {
                Failure::invalid(format!(
                    "the value for {pointer} is not text: fill it in as base64"
                ))
            })?
            .into();
    }
    Ok(())
}

pub mod secrets {
    use super::*;
    use oarlock_contract::secrets::FieldOptions;

    pub use super::value as reveal;

    pub fn read(namespace: &str, name: &str, key: &str) -> Answer<Handle> {
        let Kind {
            api_version,
            plural,
        } = Kind::of::<crate::objects::Secret>();
        let collection = oarlock_contract::kube::Collection {
            api_version,
            plural,
            namespace: Some(namespace.into()),
        };
        let secret = keep(crate::testing::kube::get(
            &collection,
            name,
            &Default::default(),
        )?);
        let missing = |_| {
            Failure::new(
                reason::NOT_FOUND,
                format!(
                    "the Secret {} has no key {key}",
                    Key::new(Some(namespace), name)
                ),
            )
        };
        base64_decode(
            json_field(secret, &format!("/data/{key}"), &FieldOptions::default())
                .map_err(missing)?,
        )
    }

    pub fn from_bytes(bytes: &[u8]) -> Answer<Handle> {
        Ok(keep(bytes))
    }

    pub fn length(handle: Handle) -> Answer<u64> {
        Ok(value(handle)?.len() as u64)
    }

    pub fn json_field(handle: Handle, pointer: &str, options: &FieldOptions) -> Answer<Handle> {
        let bytes = value(handle)?;
        let document = if options.yaml {
            serde_saphyr::from_slice(&bytes)
                .map_err(|_| Failure::invalid("the value is not YAML"))?
        } else {
            serde_json::from_slice(&bytes).map_err(|_| Failure::invalid("the value is not JSON"))?
        };
        options
            .find(&document, pointer)
            .map(keep)
            .ok_or_else(|| Failure::new(reason::NOT_FOUND, "no such field"))
    }

    pub fn base64_decode(handle: Handle) -> Answer<Handle> {
        let mut text = value(handle)?;
        text.retain(|byte| !byte.is_ascii_whitespace());
        BASE64_STANDARD
            .decode(text)
            .map(keep)
            .map_err(|_| Failure::invalid("the value is not base64"))
    }
}

/// No cryptography: a key is a word, and a certificate is the JSON of its facts.
pub mod pki {
    use super::*;
    use oarlock_contract::pki::{Certificate, CertificateRequest, KeyRequest};
    use oarlock_contract::secrets::Identity;

    pub fn generate_key(request: &KeyRequest) -> Answer<Handle> {
        Ok(keep(format!(
            "{} key {}",
            request.algorithm,
            crate::host::random(1)[0]
        )))
    }

    pub fn self_sign(_: Handle, request: &CertificateRequest) -> Answer<Handle> {
        Ok(sign(request, None))
    }

    pub fn issue(_: Handle, issuer: Identity, request: &CertificateRequest) -> Answer<Handle> {
        if request.usages.is_empty() {
            return Err(Failure::invalid(
                "a leaf certificate needs at least one usage",
            ));
        }
        let issuer = certificates(issuer.certificate)?.remove(0);
        if !issuer.is_ca || issuer.not_after < crate::host::now().as_second() {
            return Err(Failure::invalid("the issuer is not a CA, or has expired"));
        }
        Ok(sign(request, Some(issuer.subject)))
    }

    pub fn certificates(handle: Handle) -> Answer<Vec<Certificate>> {
        let found = serde_json::Deserializer::from_slice(&value(handle)?)
            .into_iter()
            .collect::<Result<Vec<_>, _>>();
        found
            .ok()
            .filter(|found| !found.is_empty())
            .ok_or_else(|| Failure::invalid("the value holds no certificate"))
    }

    fn sign(request: &CertificateRequest, issuer: Option<String>) -> Handle {
        let (now, subject) = (
            crate::host::now().as_second(),
            format!("CN={}", request.common_name),
        );
        keep(crate::testing::certificate(&Certificate {
            is_ca: issuer.is_none(),
            issuer: issuer.unwrap_or_else(|| subject.clone()),
            subject,
            alternative_names: request.alternative_names.clone(),
            not_before: request.not_before.unwrap_or(now - 300),
            not_after: now.saturating_add_unsigned(request.validity_seconds),
            ..Certificate::default()
        }))
    }
}

fn server<T: ?Sized>(pick: impl FnOnce(&Handles) -> Option<Rc<T>>) -> Answer<Rc<T>> {
    with_state(|state| pick(&state.handles))
        .ok_or_else(|| Failure::unavailable("the test set up nothing to answer this"))
}

pub fn etcd_call(connection: &etcd::Connection, request: &etcd::Request) -> Answer<etcd::Reply> {
    server(|handles| handles.etcd.clone())?(connection, request)
}

pub fn http_send(request: &http::Request, body: &[u8]) -> Answer<http::Response> {
    let (status, body) = server(|handles| handles.http.clone())?(request, body)?;
    Ok(http::Response {
        status,
        headers: vec![],
        body: keep(body),
    })
}

pub fn render(renderer: &str, input: &str, options: &RenderOptions) -> Answer<Rendered> {
    let mut input =
        serde_json::from_str(input).map_err(|_| Failure::invalid("the input is not JSON"))?;
    fill_input(&mut input, &options.fill)?;
    let data = server(|handles| handles.renderer.clone())?(renderer, &input)?;
    Ok(Rendered {
        format: renderer.into(),
        data: keep(data),
    })
}
