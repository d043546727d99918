//! The Plugin's `spec.config`.

use oarlock_sdk::Kind;
use oarlock_sdk::names::{is_data_key, is_dns_subdomain, is_label_key};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::ops::Deref;

/// Settings that are checked, and in which `{domain}` is replaced.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Settings")]
pub struct Config(Settings);

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    domain: String,
    pub control_plane_label: String,
    pub retry_seconds: NonZeroU64,
    pub poll_seconds: NonZeroU64,
    pub node_secret: NodeSecret,
    pub couchdb: CouchDb,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NodeSecret {
    pub label: String,
    pub managed_label: String,
    pub keys: Vec<KeyMapping>,
    pub prefixes: Vec<PrefixMapping>,
}

/// One key of the Secret, from the first source that has a value.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyMapping {
    pub key: String,
    pub from: Vec<Source>,
    #[serde(default)]
    pub required: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    Name,
    Role,
    Label(String),
}

/// One key for each label that starts with a prefix.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PrefixMapping {
    pub label: String,
    pub key: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct CouchDb {
    pub enabled: bool,
    pub secret_label: String,
    pub role_label: String,
    pub default_role: String,
    pub roles: Vec<String>,
    pub control_plane_server: String,
    pub touchpoint_server_prefix: String,
    api_version: String,
    plural: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            domain: "oarlock.dev".into(),
            control_plane_label: "node-role.kubernetes.io/control-plane".into(),
            retry_seconds: const { NonZeroU64::new(10).unwrap() },
            poll_seconds: const { NonZeroU64::new(300).unwrap() },
            node_secret: NodeSecret::default(),
            couchdb: CouchDb::default(),
        }
    }
}

impl Default for NodeSecret {
    fn default() -> Self {
        let label = |key: &str| Source::Label(key.into());
        let required = |key: &str, from| KeyMapping {
            key: key.into(),
            from,
            required: true,
        };
        let optional = |key: &str, from| KeyMapping {
            key: key.into(),
            from,
            required: false,
        };
        Self {
            label: "injector.{domain}/node-secret".into(),
            managed_label: "injector.{domain}/managed".into(),
            keys: vec![
                required("NODE_NAME", vec![Source::Name]),
                required(
                    "NODE_HOSTNAME",
                    vec![label("kubernetes.io/hostname"), Source::Name],
                ),
                required("NODE_ROLE", vec![Source::Role]),
                optional("NODE_CLASS", vec![label("node.{domain}/class")]),
                optional("NODE_LANE", vec![label("node.{domain}/lane")]),
            ],
            prefixes: vec![PrefixMapping {
                label: "custom.node.{domain}/".into(),
                key: "NODE_LABEL_".into(),
            }],
        }
    }
}

impl Default for CouchDb {
    fn default() -> Self {
        Self {
            enabled: true,
            secret_label: "injector.{domain}/couchdb-secret".into(),
            role_label: "injector.{domain}/couchdb-role".into(),
            default_role: "reader".into(),
            roles: vec!["reader".into(), "writer".into()],
            control_plane_server: "couchdb".into(),
            touchpoint_server_prefix: "couchdb-".into(),
            api_version: "datasync.{domain}/v1alpha1".into(),
            plural: "couchdbusers".into(),
        }
    }
}

impl Deref for Config {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.0
    }
}

impl TryFrom<Settings> for Config {
    type Error = String;

    fn try_from(mut settings: Settings) -> Result<Self, String> {
        let domain = &settings.domain;
        require(
            is_dns_subdomain(domain),
            "domain",
            domain,
            "a lower-case DNS name",
        )?;
        resolve_label(
            "controlPlaneLabel",
            &mut settings.control_plane_label,
            domain,
        )?;
        settings.node_secret.resolve(domain)?;
        settings.couchdb.resolve(domain)?;
        Ok(Self(settings))
    }
}

impl NodeSecret {
    fn resolve(&mut self, domain: &str) -> Result<(), String> {
        const KEY: &str = "made of letters, digits, '-', '_' and '.'";
        resolve_label("nodeSecret.label", &mut self.label, domain)?;
        resolve_label("nodeSecret.managedLabel", &mut self.managed_label, domain)?;
        let mut seen = BTreeSet::new();
        for KeyMapping { key, from, .. } in &mut self.keys {
            require(is_data_key(key), "nodeSecret.keys", key, KEY)?;
            let is_new = seen.insert(key.clone());
            require(is_new, "nodeSecret.keys", key, "listed only once")?;
            require(
                !from.is_empty(),
                "nodeSecret.keys",
                key,
                "given a source in `from`",
            )?;
            for source in from {
                if let Source::Label(label) = source {
                    resolve_label("nodeSecret.keys", label, domain)?;
                }
            }
        }
        for PrefixMapping { label, key } in &mut self.prefixes {
            *label = label.replace("{domain}", domain);
            require(
                is_label_key(&format!("{label}x")),
                "nodeSecret.prefixes",
                label,
                "the start of a label key",
            )?;
            require(
                is_data_key(&format!("{key}X")),
                "nodeSecret.prefixes",
                key,
                KEY,
            )?;
        }
        Ok(())
    }
}

impl CouchDb {
    pub fn kind(&self) -> Kind {
        Kind::new(&self.api_version, &self.plural)
    }

    fn resolve(&mut self, domain: &str) -> Result<(), String> {
        resolve_label("couchdb.secretLabel", &mut self.secret_label, domain)?;
        resolve_label("couchdb.roleLabel", &mut self.role_label, domain)?;
        self.api_version = self.api_version.replace("{domain}", domain);
        let Self {
            api_version,
            plural,
            default_role,
            control_plane_server: server,
            touchpoint_server_prefix: prefix,
            ..
        } = &*self;
        let is_version = api_version
            .split_once('/')
            .is_some_and(|(group, version)| is_dns_subdomain(group) && is_dns_subdomain(version));
        require(
            is_version,
            "couchdb.apiVersion",
            api_version,
            "of the form GROUP/VERSION",
        )?;
        require(
            is_dns_subdomain(plural),
            "couchdb.plural",
            plural,
            "a lower-case plural",
        )?;
        require(
            self.roles.contains(default_role),
            "couchdb.defaultRole",
            default_role,
            "one of couchdb.roles",
        )?;

        require(
            is_dns_subdomain(server),
            "couchdb.controlPlaneServer",
            server,
            "a lower-case DNS name",
        )?;
        require(
            is_dns_subdomain(&format!("{prefix}x")),
            "couchdb.touchpointServerPrefix",
            prefix,
            "the start of a DNS name",
        )
    }
}

/// Replaces `{domain}` in a label key, and checks the result.
fn resolve_label(field: &str, label: &mut String, domain: &str) -> Result<(), String> {
    *label = label.replace("{domain}", domain);
    require(
        is_label_key(label),
        field,
        label,
        "a label key, such as example.com/name",
    )
}

fn require(holds: bool, field: &str, value: &str, rule: &str) -> Result<(), String> {
    if holds {
        Ok(())
    } else {
        Err(format!("{field}: {value:?} must be {rule}"))
    }
}
