//! How the API server reaches this host, and the path of each webhook.

use super::password::Password;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::fmt;
use url::{Host, Url};

const SERVICE_PORT: u16 = 443;

#[derive(Clone)]
pub enum Address {
    /// Paths follow it as they are.
    Url(Url),
    Service {
        namespace: String,
        name: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Mutate,
    Validate,
    Convert,
}

/// A webhook's path: `/ACTION/PLUGIN/NAME`. That of an admission hook comes after `/PASSWORD`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Route<'a> {
    pub action: Action,
    pub plugin: &'a str,
    /// That of a hook, or of a CRD.
    pub name: &'a str,
}

impl Address {
    /// The name that the API server expects in the certificate.
    pub fn server_name(&self) -> String {
        match self {
            Self::Url(url) => match url.host() {
                Some(Host::Ipv6(address)) => address.to_string(),
                _ => url.host_str().unwrap_or_default().to_owned(),
            },
            Self::Service { namespace, name } => format!("{name}.{namespace}.svc"),
        }
    }

    /// An admission hook's `clientConfig`, as the API server stores it.
    pub(super) fn for_hook(&self, route: Route, password: &Password, bundle: &str) -> Value {
        let path = format!("/{}{route}", password.as_str());
        self.client_config(&path, Some(bundle))
    }

    /// A CRD's `spec.conversion`, as the API server stores it.
    pub fn conversion(&self, plugin: &str, crd: &str, bundle: Option<&str>) -> Value {
        let route = Route {
            action: Action::Convert,
            plugin,
            name: crd,
        };
        let config = self.client_config(&route.to_string(), bundle);
        json!({"strategy": "Webhook", "webhook": {
            "conversionReviewVersions": ["v1"],
            "clientConfig": config,
        }})
    }

    fn client_config(&self, path: &str, bundle: Option<&str>) -> Value {
        let mut config = match self {
            Self::Url(url) => {
                let base = url.as_str().trim_end_matches('/');
                json!({"url": format!("{base}{path}")})
            }
            Self::Service { namespace, name } => json!({"service": {
                "namespace": namespace,
                "name": name,
                "port": SERVICE_PORT,
                "path": path,
            }}),
        };
        if let Some(bundle) = bundle {
            config["caBundle"] = BASE64_STANDARD.encode(bundle).into();
        }
        config
    }

    /// Whether the stored `clientConfig` of an admission hook leads here.
    pub fn is_in(&self, config: &Value) -> bool {
        let path = path_in(config).unwrap_or_default();
        Route::parse(path).is_some_and(|route| {
            let own = self.client_config(&format!("/{}{route}", password_in(path)), None);
            own["url"] == config["url"] && own["service"] == config["service"]
        })
    }
}

/// What stands in the password's place in the path of an admission hook.
pub fn password_in(path: &str) -> &str {
    path.rsplit('/').nth(3).unwrap_or_default()
}

fn path_in(client_config: &Value) -> Option<&str> {
    let url = client_config["url"].as_str();
    url.or(client_config["service"]["path"].as_str())
}

impl Action {
    pub fn of_hook(mutating: bool) -> Self {
        if mutating {
            Self::Mutate
        } else {
            Self::Validate
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
            Self::Convert => "convert",
        }
    }
}

impl<'a> Route<'a> {
    /// It takes the last three segments. A proxy may put more of its own in front.
    pub fn parse(path: &'a str) -> Option<Self> {
        let mut segments = path.rsplit('/');
        let name = segments.next()?;
        let plugin = segments.next()?;
        let word = segments.next()?;
        let mut actions = [Action::Mutate, Action::Validate, Action::Convert].into_iter();
        Some(Self {
            action: actions.find(|action| action.word() == word)?,
            plugin,
            name,
        })
    }

    pub fn in_client_config(config: &'a Value) -> Option<Self> {
        Self::parse(path_in(config)?)
    }
}

impl fmt::Display for Route<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/{}/{}", self.action.word(), self.plugin, self.name)
    }
}
