//! The hub that a kubeconfig points to. A kubeconfig holds tokens, so no error quotes any of its
//! text.

use crate::config::Config;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;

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

// Every field is an `Option`, since kubectl writes `null` for what is empty.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Kubeconfig {
    current_context: Option<String>,
    contexts: Option<Vec<Entry>>,
    clusters: Option<Vec<Entry>>,
    users: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
struct Entry {
    name: Option<String>,
    context: Option<Context>,
    cluster: Option<Cluster>,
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

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct User {
    client_certificate: Option<IgnoredAny>,
}

impl Target {
    /// Reads a kubeconfig in YAML or JSON.
    pub fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let Kubeconfig {
            current_context,
            contexts,
            clusters,
            users,
        } = decode(bytes)?;
        check_names("contexts", &contexts)?;
        check_names("clusters", &clusters)?;
        check_names("users", &users)?;

        let context = find(contexts, current_context)
            .ok_or(Fault::NoContext)?
            .context
            .unwrap_or_default();
        let entry = find(clusters, context.cluster).ok_or(Fault::NoCluster)?;
        let user = find(users, context.user).and_then(|entry| entry.user);
        let Cluster {
            server,
            proxy_url,
            certificate_authority_data,
        } = entry.cluster.unwrap_or_default();
        let authority = certificate_authority_data
            .unwrap_or_default()
            .replace(['\r', '\n'], "");
        Ok(Self {
            name: entry.name.unwrap_or_default(),
            server: server
                .filter(|server| !server.is_empty())
                .ok_or(Fault::NoServer)?,
            proxy_url: proxy_url.unwrap_or_default(),
            authority: BASE64_STANDARD
                .decode(authority)
                .map_err(|_| Fault::BadAuthority)?,
            has_own_login: user.is_some_and(|user| user.client_certificate.is_none()),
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

fn decode(bytes: &[u8]) -> Result<Kubeconfig, Fault> {
    if bytes.trim_ascii().is_empty() {
        return Err(Fault::Empty);
    }
    // JSON is YAML too. The parser's own message would quote the file.
    serde_saphyr::from_slice(bytes).map_err(|error| match error.location() {
        Some(place) => Fault::Malformed {
            line: place.line(),
            column: place.column(),
        },
        None => Fault::Unreadable,
    })
}

fn check_names(list: &'static str, entries: &Option<Vec<Entry>>) -> Result<(), Fault> {
    let mut names = BTreeSet::new();
    for entry in entries.as_deref().unwrap_or_default() {
        let is_new = names.insert(&entry.name);
        if !is_new {
            return Err(Fault::DuplicateName { list });
        }
    }
    Ok(())
}

fn find(entries: Option<Vec<Entry>>, name: Option<String>) -> Option<Entry> {
    let name = name.filter(|name| !name.is_empty())?;
    entries?
        .into_iter()
        .find(|entry| entry.name.as_ref() == Some(&name))
}
