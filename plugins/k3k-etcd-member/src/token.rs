//! A Cluster's k3s token.

use crate::config::Config;
use crate::layout::{current_name, sha256};
use crate::owner::Site;
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets;

const KEY: &str = "token";

pub struct Token {
    pub password: Handle,
    /// Of the CA bundle, in hex.
    pub ca_hash: Option<String>,
}

impl Token {
    pub fn of(site: &Site, config: &Config) -> Result<Self> {
        let spec = &site.cluster.spec;
        if !config.layout.has_token_secret() {
            return Self::parse(
                spec.token
                    .as_deref()
                    .ok_or_else(|| Error::new("the Cluster has no spec.token"))?,
            );
        }
        let chosen = spec
            .token_secret_ref
            .as_ref()
            .map(|secret| secret.name.clone())
            .filter(|name| !name.is_empty());
        let token = site.secret(
            &chosen.unwrap_or_else(|| current_name(site.name(), KEY)),
            KEY,
        )?;
        if config.reads_token() {
            Self::parse(&String::from_utf8(token.reveal()?).context("the token")?)
        } else {
            Ok(Self {
                password: token,
                ca_hash: None,
            })
        }
    }

    /// `K10HASH::USER:PASSWORD`, or a bare password.
    fn parse(token: &str) -> Result<Self> {
        let split = |full| {
            let (hash, credentials) = str::split_once(full, "::")?;
            let is_hash = hash.is_empty()
                || (hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()));
            is_hash.then_some((hash, credentials.split_once(':')?.1))
        };
        let (hash, password) = (token.strip_prefix("K10").map_or(Some(("", token)), split))
            .ok_or_else(|| {
                Error::new(
                    "the token starts with K10, but is not of the form K10HASH::USER:PASSWORD",
                )
            })?;
        Ok(Self {
            password: secrets::from_bytes(password)?,
            ca_hash: (!hash.is_empty()).then(|| hash.to_lowercase()),
        })
    }
}

/// The certificates of a bundle that a token's hash vouches for.
pub fn pinned_roots(bundle: Handle, hash: &str) -> Result<Handle> {
    let certificates = bundle.certificates()?;
    let roots = match certificates.as_slice() {
        [_] => (sha256(&bundle.reveal()?) == hash).then_some(bundle),
        // The hash is the root's. Anyone could have added the others, so they are not trusted.
        several => {
            let root = several
                .iter()
                .find(|certificate| certificate.sha256 == hash);
            root.map(|root| secrets::from_bytes(&root.pem))
                .transpose()?
        }
    };
    roots.ok_or_else(|| Error::new("the CA that k3s serves does not match the hash in the token"))
}
