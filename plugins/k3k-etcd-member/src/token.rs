//! A Cluster's k3s token.

use crate::config::Config;
use crate::layout::{current_name, sha256};
use crate::owner::VirtualCluster;
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets;

const KEY: &str = "token";

pub struct Token {
    pub password: Handle,
    /// Of the CA bundle, in hex.
    pub ca_hash: Option<String>,
}

impl Token {
    pub fn of(cluster: &VirtualCluster, config: &Config) -> Result<Self> {
        let spec = &cluster.spec;
        if !config.layout.has_token_secret() {
            let Some(token) = &spec.token else {
                return Err(Error::new("the Cluster has no spec.token"));
            };
            return Self::parse(token);
        }
        let secret = match &spec.token_secret_ref {
            Some(chosen) if !chosen.name.is_empty() => chosen.name.clone(),
            _ => current_name(cluster.name(), KEY),
        };
        let token = cluster.secret(&secret, KEY)?;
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
        let Some(rest) = token.strip_prefix("K10") else {
            return Ok(Self {
                password: secrets::from_bytes(token)?,
                ca_hash: None,
            });
        };
        let malformed = || {
            Error::new("the token starts with K10, but is not of the form K10HASH::USER:PASSWORD")
        };
        let (hash, credentials) = rest.split_once("::").ok_or_else(malformed)?;
        let (_user, password) = credentials.split_once(':').ok_or_else(malformed)?;
        let is_sha256 = hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        let ca_hash = match hash {
            "" => None,
            _ if is_sha256 => Some(hash.to_lowercase()),
            _ => return Err(malformed()),
        };
        Ok(Self {
            password: secrets::from_bytes(password)?,
            ca_hash,
        })
    }
}

/// The certificates of a bundle that a token's hash vouches for.
pub fn pinned_roots(bundle: Handle, hash: &str) -> Result<Handle> {
    let certificates = bundle.certificates()?;
    if certificates.len() == 1 {
        if sha256(&bundle.reveal()?) == hash {
            return Ok(bundle);
        }
    } else if let Some(root) = certificates.iter().find(|root| root.sha256 == hash) {
        // The hash is the root's. Anyone could have added the others, so they are not trusted.
        return secrets::from_bytes(&root.pem);
    }
    Err(Error::new(
        "the CA that k3s serves does not match the hash in the token",
    ))
}
