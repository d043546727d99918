//! How the API server reaches this host, and the path of each webhook.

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

/// A webhook's path: `/ACTION/PLUGIN/NAME`.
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

    /// As the API server stores it.
    pub fn client_config(&self, route: Route, bundle: &str) -> Value {
        let mut config = self.location(route);
        config["caBundle"] = BASE64_STANDARD.encode(bundle).into();
        config
    }

    /// A CRD's `spec.conversion`, as the API server stores it.
    pub fn conversion(&self, plugin: &str, crd: &str, bundle: Option<&str>) -> Value {
        let route = Route {
            action: Action::Convert,
            plugin,
            name: crd,
        };
        let config = match bundle {
            Some(bundle) => self.client_config(route, bundle),
            None => self.location(route),
        };
        json!({"strategy": "Webhook", "webhook": {
            "conversionReviewVersions": ["v1"],
            "clientConfig": config,
        }})
    }

    /// A `clientConfig` with no CA.
    fn location(&self, route: Route) -> Value {
        match self {
            Self::Url(url) => {
                let base = url.as_str().trim_end_matches('/');
                json!({"url": format!("{base}{route}")})
            }
            Self::Service { namespace, name } => json!({"service": {
                "namespace": namespace,
                "name": name,
                "port": SERVICE_PORT,
                "path": route.to_string(),
            }}),
        }
    }

    /// Whether a stored `clientConfig` leads here.
    pub fn is_in(&self, config: &Value) -> bool {
        Route::in_client_config(config).is_some_and(|route| {
            let own = self.location(route);
            own["url"] == config["url"] && own["service"] == config["service"]
        })
    }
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
    /// What comes before the last three segments is left to a proxy.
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
        let path = config["url"]
            .as_str()
            .or(config["service"]["path"].as_str());
        Self::parse(path?)
    }
}

impl fmt::Display for Route<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/{}/{}", self.action.word(), self.plugin, self.name)
    }
}
