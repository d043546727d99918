//! The hub that a kubeconfig points to. A kubeconfig holds tokens, so no error quotes any of its
//! text.

use crate::config::Config;
use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

/// Go does not mind the unused bits of the last character.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

/// The cluster and the user of the current context.
pub struct Target {
    pub name: String,
    pub server: String,
    pub proxy_url: String,
    pub authority: Vec<u8>,
    /// Whether the user logs in by other means than a certificate file.
    pub has_own_login: bool,
}

/// Why a kubeconfig is unusable. No variant can hold text from it.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it is missing or empty")]
    Empty,
    #[error("it is not a kubeconfig in YAML or JSON")]
    Unreadable,
    #[error("it is not a kubeconfig in YAML or JSON (line {line}, column {column})")]
    Malformed { line: u64, column: u64 },
    #[error("two of its {list} have the same name")]
    DuplicateName { list: &'static str },
    #[error("its current-context names none of its contexts")]
    NoContext,
    #[error("its current context names none of its clusters")]
    NoCluster,
    #[error("its current cluster has no server")]
    NoServer,
    #[error("its certificate-authority-data is not base64")]
    BadAuthority,
}

// Every field and every item is an `Option`, since kubectl writes `null` for what is empty.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Kubeconfig {
    current_context: Option<String>,
    contexts: Entries<NamedContext>,
    clusters: Entries<NamedCluster>,
    users: Entries<NamedUser>,
}

type Entries<E> = Option<Vec<Option<E>>>;

#[derive(Deserialize)]
struct NamedContext {
    name: Option<String>,
    context: Option<Context>,
}

#[derive(Deserialize)]
struct NamedCluster {
    name: Option<String>,
    cluster: Option<Cluster>,
}

#[derive(Deserialize)]
struct NamedUser {
    name: Option<String>,
    user: Option<User>,
}

#[derive(Default, Deserialize)]
struct Context {
    cluster: Option<String>,
    user: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Cluster {
    server: Option<String>,
    proxy_url: Option<String>,
    certificate_authority_data: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct User {
    client_certificate: Option<String>,
}

impl Target {
    /// Reads a kubeconfig as client-go does, which is what the agent reads it with.
    pub fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let Kubeconfig {
            current_context,
            contexts,
            clusters,
            users,
        } = decode(bytes)?;
        let mut contexts = by_name("contexts", contexts, |entry| (entry.name, entry.context))?;
        let mut clusters = by_name("clusters", clusters, |entry| (entry.name, entry.cluster))?;
        let mut users = by_name("users", users, |entry| (entry.name, entry.user))?;

        let context = current_context.and_then(|name| contexts.remove(&name));
        let context = context.ok_or(Fault::NoContext)?;
        let name = context.cluster.unwrap_or_default();
        let user = context.user.and_then(|name| users.remove(&name));
        let Cluster {
            server,
            proxy_url,
            certificate_authority_data,
        } = clusters.remove(&name).ok_or(Fault::NoCluster)?;
        let authority = certificate_authority_data
            .unwrap_or_default()
            .replace(['\r', '\n'], "");
        Ok(Self {
            name,
            server: server
                .filter(|server| !server.is_empty())
                .ok_or(Fault::NoServer)?,
            proxy_url: proxy_url.unwrap_or_default(),
            authority: BASE64.decode(authority).map_err(|_| Fault::BadAuthority)?,
            has_own_login: user
                .is_some_and(|user| user.client_certificate.unwrap_or_default().is_empty()),
        })
    }

    /// The name and the value of each field that tells one hub from another.
    fn compared_fields(&self, config: &Config) -> Vec<(&'static str, &[u8])> {
        let mut fields = vec![
            ("server", self.server.as_bytes()),
            ("proxy-url", self.proxy_url.as_bytes()),
            ("certificate-authority-data", self.authority.as_slice()),
        ];
        if config.compare_cluster_name {
            fields.push(("cluster name", self.name.as_bytes()));
        }
        fields
    }

    /// The first field in which two targets differ.
    pub fn difference(&self, other: &Self, config: &Config) -> Option<&'static str> {
        let ours = self.compared_fields(config);
        let theirs = other.compared_fields(config);
        let (name, _) = ours.into_iter().find(|field| !theirs.contains(field))?;
        Some(name)
    }

    /// A digest that two targets share if they have no [`Self::difference`].
    pub fn digest(&self, config: &Config) -> String {
        let mut digest = Sha256::new();
        for (_, value) in self.compared_fields(config) {
            // Each is hashed by itself, so that none can run into the next.
            digest.update(Sha256::digest(value));
        }
        hex::encode(digest.finalize())
    }
}

/// Only the first document counts, and of two equal keys the last.
fn decode(mut bytes: &[u8]) -> Result<Kubeconfig, Fault> {
    let options = serde_saphyr::options! {
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
    };
    // JSON is YAML too, and the reader tells UTF-16 by its byte order mark.
    let mut documents = serde_saphyr::read_with_options(&mut bytes, options);
    let first = documents.next().ok_or(Fault::Empty)?;
    // The parser's own message would quote the file.
    first.map_err(|error| match error.location() {
        Some(place) => Fault::Malformed {
            line: place.line(),
            column: place.column(),
        },
        None => Fault::Unreadable,
    })
}

fn by_name<E, T: Default>(
    list: &'static str,
    entries: Entries<E>,
    split: fn(E) -> (Option<String>, Option<T>),
) -> Result<BTreeMap<String, T>, Fault> {
    let mut named = BTreeMap::new();
    for (name, value) in entries.into_iter().flatten().flatten().map(split) {
        let earlier = named.insert(name.unwrap_or_default(), value.unwrap_or_default());
        if earlier.is_some() {
            return Err(Fault::DuplicateName { list });
        }
    }
    Ok(named)
}
