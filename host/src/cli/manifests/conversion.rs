//! Gives the CRDs that a module converts the host's own setting, but for the CA.
//!
//! Without it, the API server would store an object of another version with its fields dropped
//! until the host has registered. With it, such a write fails.

use crate::cli::module::Described;
use crate::cli::name::parse_dns_label;
use crate::cli::rbac::{DEFAULT_INSTALLATION, DEFAULT_NAMESPACE, RoleOptions};
use crate::cli::webhooks::parse_url;
use crate::crds::{self, Crd};
use crate::webhook::Address;
use oarlock_sandbox::digest;
use url::Url;

/// With its suffix, a longer one would not fit the 63 characters of a Service's name.
const LONGEST_WHOLE_NAME: usize = 54;
const KEPT_OF_NAME: usize = 45;
const KEPT_OF_DIGEST: usize = 8;

#[derive(clap::Args)]
pub struct ConversionOptions {
    /// The host's own --webhook-url, for the CRDs that the module converts.
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    webhook_url: Option<Url>,
    /// The host's own --webhook-service, likewise. [default: the chart's for the installation]
    #[arg(long, value_name = "NAME", conflicts_with = "webhook_url", value_parser = parse_dns_label)]
    webhook_service: Option<String>,
}

impl ConversionOptions {
    pub fn address(&self, roles: &RoleOptions) -> Address {
        if let Some(url) = &self.webhook_url {
            return Address::Url(url.clone());
        }
        let given = self.webhook_service.clone();
        Address::Service {
            namespace: roles.namespace.clone(),
            name: given.unwrap_or_else(|| service_in_chart(&roles.installation)),
        }
    }
}

/// Where a host is that the chart has installed with its default names.
pub fn default_address() -> Address {
    Address::Service {
        namespace: DEFAULT_NAMESPACE.into(),
        name: service_in_chart(DEFAULT_INSTALLATION),
    }
}

/// Returns a note on each CRD that it changed. Fails if one that is not converted would lose fields.
pub fn set(
    crds: &mut [Crd],
    described: &Described,
    plugin: &str,
    address: &Address,
) -> Result<Vec<String>, crds::Error> {
    let mut notes = Vec::new();
    for crd in crds {
        if !described.converts(crd.name()) {
            crd.check_unconverted()?;
            continue;
        }
        let setting = address.conversion(plugin, crd.name(), None);
        crd.set_conversion(setting);
        notes.push(format!(
            "note: the CRD {} is converted by the host at {}: until that has added its CA, only \
             the stored version can be used",
            crd.name(),
            address.server_name()
        ));
    }
    Ok(notes)
}

/// As the chart's template `oarlock.webhooks` names it. An installation's name is ASCII.
fn service_in_chart(installation: &str) -> String {
    if installation.len() <= LONGEST_WHOLE_NAME {
        return format!("{installation}-webhooks");
    }
    let start = &installation[..KEPT_OF_NAME];
    let hash = digest(installation.as_bytes());
    format!("{start}-{}-webhooks", &hash[..KEPT_OF_DIGEST])
}
