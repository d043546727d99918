//! The fake host's `secrets` interface. It hides no value, and does no cryptography: a digest, a
//! MAC or a signature is only some bytes that depend on all its inputs.

use super::handles::{new_handle, value_of};
use super::kube;
use crate::Key;
use crate::objects::Secret;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use oarlock_contract::remote::ReadOptions;
use oarlock_contract::secrets::*;
use oarlock_contract::{Failure, reason};
use serde_json::{Value, json};
use std::hash::{DefaultHasher, Hash, Hasher};

pub fn read(namespace: &str, name: &str, key: &str) -> Result<Handle, Failure> {
    read_with(namespace, name, key, &ReadOptions::default())
}

pub fn read_with(
    namespace: &str,
    name: &str,
    key: &str,
    options: &ReadOptions,
) -> Result<Handle, Failure> {
    let secret = kube::secret(namespace, name, options.cluster.as_ref())?.to_string();
    let pointer = format!("/data/{key}");
    let Ok(encoded) = json_field(new_handle(secret), &pointer, &FieldOptions::default()) else {
        let secret = Key::new(Some(namespace), name);
        let message = format!("the Secret {secret} has no key {key}");
        return Err(Failure::new(reason::NOT_FOUND, message));
    };
    base64_decode(encoded)
}

pub fn from_bytes(bytes: &[u8]) -> Result<Handle, Failure> {
    Ok(new_handle(bytes))
}

pub fn length(handle: Handle) -> Result<u64, Failure> {
    Ok(value_of(handle)?.len() as u64)
}

pub fn json_field(
    handle: Handle,
    pointer: &str,
    options: &FieldOptions,
) -> Result<Handle, Failure> {
    match options.locate(&parse(handle, options)?, pointer) {
        Some((_, Value::String(text))) => Ok(new_handle(text.as_str())),
        Some((_, other)) if options.any_type => Ok(new_handle(other.to_string())),
        _ => Err(Failure::new(reason::NOT_FOUND, "no such field")),
    }
}

pub fn keys(handle: Handle, pointer: &str, options: &FieldOptions) -> Result<Vec<String>, Failure> {
    let keys = options.keys(&parse(handle, options)?, pointer);
    keys.ok_or_else(|| Failure::new(reason::NOT_FOUND, "no such object or array"))
}

fn parse(handle: Handle, options: &FieldOptions) -> Result<Value, Failure> {
    let bytes = value_of(handle)?;
    if options.yaml {
        serde_saphyr::from_slice(&bytes).map_err(|_| Failure::invalid("the value is not YAML"))
    } else {
        serde_json::from_slice(&bytes).map_err(|_| Failure::invalid("the value is not JSON"))
    }
}

pub fn base64_decode(handle: Handle) -> Result<Handle, Failure> {
    let mut text = value_of(handle)?;
    text.retain(|byte| !byte.is_ascii_whitespace());
    match BASE64_STANDARD.decode(text) {
        Ok(bytes) => Ok(new_handle(bytes)),
        Err(_) => Err(Failure::invalid("the value is not base64")),
    }
}

pub fn reveal(handle: Handle) -> Result<Vec<u8>, Failure> {
    value_of(handle)
}

pub fn fingerprint(
    namespace: &str,
    name: &str,
    options: &FingerprintOptions,
) -> Result<Fingerprint, Failure> {
    let secret = kube::secret(namespace, name, None)?;
    let Secret { mut data, .. } =
        serde_json::from_value(secret).map_err(|_| Failure::invalid("the Secret is malformed"))?;
    data.retain(|key, _| options.keys.is_empty() || options.keys.contains(key));
    let digest = hex(&scramble((namespace, name, data), 16));
    Ok(Fingerprint(format!("00000000-{digest}")))
}

pub fn join(request: &JoinRequest) -> Result<Handle, Failure> {
    let parts: Result<String, Failure> = request.parts.iter().map(part_as_text).collect();
    Ok(new_handle(parts?))
}

fn part_as_text(part: &Part) -> Result<String, Failure> {
    let whole = match part.handle {
        None => part.text.clone().into_bytes(),
        Some(handle) if part.text.is_empty() => value_of(handle)?,
        Some(_) => return Err(Failure::invalid("a part has either text or a handle")),
    };
    let bytes = if part.trim {
        whole.trim_ascii()
    } else {
        &whole
    };
    let text = || str::from_utf8(bytes).map_err(|_| Failure::invalid("a part is not text"));
    Ok(match part.encoding {
        Some(Encoding::Base64) => BASE64_STANDARD.encode(bytes),
        Some(Encoding::Base64Url) => BASE64_URL_SAFE_NO_PAD.encode(bytes),
        Some(Encoding::Hex) => hex(bytes),
        Some(Encoding::Url) => bytes.iter().copied().map(percent_encoded).collect(),
        Some(Encoding::Json) => {
            let quoted = json!(text()?).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        }
        _ => text()?.to_owned(),
    })
}

fn percent_encoded(byte: u8) -> String {
    if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        char::from(byte).to_string()
    } else {
        format!("%{byte:02X}")
    }
}

fn hex(bytes: &[u8]) -> String {
    let pairs: Vec<String> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    pairs.concat()
}

pub fn digest(handle: Handle, options: &HashOptions) -> Result<Handle, Failure> {
    Ok(hash(value_of(handle)?, options.algorithm))
}

pub fn hmac(key: Handle, message: Handle, options: &HashOptions) -> Result<Handle, Failure> {
    Ok(hash(
        (value_of(key)?, value_of(message)?),
        options.algorithm,
    ))
}

pub fn sign(key: Handle, message: Handle, options: &SignOptions) -> Result<Handle, Failure> {
    let length = match options.algorithm {
        SignatureAlgorithm::Es256 => 64,
        SignatureAlgorithm::Es384 => 96,
        _ => 256,
    };
    let inputs = (options.algorithm, value_of(key)?, value_of(message)?);
    Ok(new_handle(scramble(inputs, length)))
}

fn hash(inputs: impl Hash, algorithm: HashAlgorithm) -> Handle {
    let length = match algorithm {
        HashAlgorithm::Sha1 => 20,
        HashAlgorithm::Sha384 => 48,
        HashAlgorithm::Sha512 => 64,
        _ => 32,
    };
    new_handle(scramble((algorithm, inputs), length))
}

pub(super) fn scramble(inputs: impl Hash, length: usize) -> Vec<u8> {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    let next_byte = |position| {
        hasher.write_usize(position);
        hasher.finish() as u8
    };
    (0..length).map(next_byte).collect()
}
