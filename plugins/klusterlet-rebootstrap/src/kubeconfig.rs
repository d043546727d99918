//! The hub that a kubeconfig points to. A kubeconfig holds tokens, so no error quotes any of its text.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use std::collections::BTreeSet;

/// The cluster of the current context.
#[derive(PartialEq)]
pub struct Target {
    pub name: String,
    pub server: String,
    pub proxy_url: String,
    pub authority: Vec<u8>,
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
}

#[derive(Deserialize)]
struct Context {
    cluster: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Cluster {
    server: Option<String>,
    proxy_url: Option<String>,
    certificate_authority_data: Option<String>,
}

impl Target {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let Kubeconfig { current_context, contexts, clusters, users } = decode(bytes)?;
        for (list, entries) in [("contexts", &contexts), ("clusters", &clusters), ("users", &users)] {
            let mut names = BTreeSet::new();
            if !entries.iter().flatten().all(|entry| names.insert(&entry.name)) {
                return Err(format!("two of its {list} have the same name"));
            }
        }
        let context = find(contexts, current_context).ok_or("its current-context names none of its contexts")?;
        let cluster = context.context.and_then(|context| context.cluster);
        let entry = find(clusters, cluster).ok_or("its current context names none of its clusters")?;
        let Cluster { server, proxy_url, certificate_authority_data } = entry.cluster.unwrap_or_default();
        let authority = certificate_authority_data.unwrap_or_default().replace(['\r', '\n'], "");
        Ok(Self {
            name: entry.name.unwrap_or_default(),
            server: server.unwrap_or_default(),
            proxy_url: proxy_url.unwrap_or_default(),
            authority: BASE64_STANDARD.decode(authority).map_err(|_| "its certificate-authority-data is not base64")?,
        })
    }

    /// The first field in which two targets differ.
    pub fn difference(&self, other: &Self, compare_name: bool) -> Option<&'static str> {
        let fields = [
            ("server", self.server != other.server),
            ("proxy-url", self.proxy_url != other.proxy_url),
            ("certificate-authority-data", self.authority != other.authority),
            ("cluster name", compare_name && self.name != other.name),
        ];
        fields.into_iter().find_map(|(field, differs)| differs.then_some(field))
    }
}

fn decode(bytes: &[u8]) -> Result<Kubeconfig, String> {
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text")?;
    if text.trim().is_empty() {
        return Err("it is missing or empty".into());
    }
    serde_json::from_str(text).or_else(|_| serde_saphyr::from_str(text)).map_err(|error| {
        let place = error.location().map(|at| format!(" (line {}, column {})", at.line(), at.column()));
        format!("it is not a kubeconfig in YAML or JSON{}", place.unwrap_or_default())
    })
}

fn find(entries: Option<Vec<Entry>>, name: Option<String>) -> Option<Entry> {
    let name = name.filter(|name| !name.is_empty())?;
    entries?.into_iter().find(|entry| entry.name.as_ref() == Some(&name))
}
