//! The flags for webhooks, and starting their server.

use super::listen::listen;
use super::name::{parse_dns_label, parse_object_name};
use crate::rollout::Environment;
use crate::webhook::{Address, CertificateSource, Serving, Settings, Webhooks};
use anyhow::{Result, ensure};
use oarlock_api::Span;
use oarlock_contract::reconcile::Key;
use oarlock_policy::secret::WEBHOOK_CA_PREFIX;
use std::net::SocketAddr;
use std::time::Duration;
use url::Url;

const DEFAULT_BIND_ADDRESS: &str = ":9443";
/// A rotation takes some seconds, and begins when a third is left.
const SHORTEST_CA_VALIDITY: Duration = Duration::from_secs(45);

/// Where the server listens, and how an API server reaches it from outside a cluster.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Webhooks")]
pub struct WebhookAddress {
    /// Where webhooks are served. An address with an IP is also their URL, unless that is given.
    /// [default: :9443 if there is a URL or a Service]
    #[arg(long, value_name = "ADDRESS")]
    webhook_bind_address: Option<String>,
    /// How the API server reaches this host, such as https://10.0.0.5:9443.
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    webhook_url: Option<Url>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Webhooks")]
pub struct WebhookOptions {
    #[command(flatten)]
    pub address: WebhookAddress,
    /// A Service in the host's namespace whose port 443 leads to the replicas, in place of a URL.
    #[arg(long, value_name = "NAME", conflicts_with = "webhook_url", value_parser = parse_dns_label)]
    webhook_service: Option<String>,
    /// A Secret in the host's namespace with tls.crt, tls.key and ca.crt, in place of the host's
    /// own CA.
    #[arg(long, value_name = "NAME", value_parser = parse_object_name)]
    webhook_secret: Option<String>,
    /// How long the host's own CA is valid. It is replaced after two thirds of that.
    #[arg(long, value_name = "DURATION", default_value = "8760h")]
    webhook_ca_validity: Span,
    /// How long a replica goes on answering after SIGTERM, while the API server turns to others.
    #[arg(long, value_name = "DURATION", default_value = "5s")]
    pub webhook_drain_delay: Span,
    /// Set for someone who is writing the plugin. Nothing is then stored or left behind.
    #[arg(skip)]
    pub is_temporary: bool,
}

pub fn parse_url(text: &str) -> Result<Url, &'static str> {
    let is_plain = |url: &Url| {
        let has_extras = url.query().is_some() || url.fragment().is_some();
        let has_login = !url.username().is_empty() || url.password().is_some();
        url.scheme() == "https" && !has_extras && !has_login
    };
    let url = text.parse().ok().filter(is_plain);
    url.ok_or("it must look like https://HOST:PORT, with no login, query or fragment")
}

impl WebhookAddress {
    /// For an API server on this machine.
    pub fn or_loopback(mut self) -> Self {
        if self.webhook_url.is_none() {
            self.webhook_bind_address
                .get_or_insert("127.0.0.1:0".into());
        }
        self
    }
}

impl WebhookOptions {
    pub fn are_on(&self) -> bool {
        match self.address.webhook_bind_address.as_deref() {
            Some(address) => address != "0",
            None => self.address.webhook_url.is_some() || self.webhook_service.is_some(),
        }
    }

    /// Whether, without `--namespace`, hooks might pass over a namespace that people work in. A
    /// host behind a Service is in that Service's.
    pub fn would_exempt_the_context(&self) -> bool {
        self.are_on() && !self.is_temporary && self.webhook_service.is_none()
    }

    /// Starts the server, if it is asked for. `installation` is the name that its replicas share.
    pub async fn start(
        &self,
        environment: &Environment,
        installation: &str,
        has_replicas: bool,
    ) -> Result<Option<Serving>> {
        ensure!(
            self.webhook_ca_validity.0 >= SHORTEST_CA_VALIDITY,
            "--webhook-ca-validity must be at least {SHORTEST_CA_VALIDITY:?}"
        );
        if !self.are_on() {
            return Ok(None);
        }
        let bind_address = self.address.webhook_bind_address.as_deref();
        let listening = listen("webhooks", bind_address.unwrap_or(DEFAULT_BIND_ADDRESS));
        let Some(listener) = listening.await? else {
            return Ok(None);
        };
        let namespace = &environment.sources.namespace;
        let key = |name: &str| Key::new(Some(namespace), name);
        let certificates = match &self.webhook_secret {
            Some(name) => CertificateSource::Given(key(name)),
            None if self.is_temporary => CertificateSource::Transient,
            None => CertificateSource::Own {
                secret: key(&format!("{WEBHOOK_CA_PREFIX}{installation}")),
                validity: self.webhook_ca_validity.0,
            },
        };
        let settings = Settings {
            address: self.reached_at(listener.local_addr()?, namespace)?,
            certificates,
            namespace: (!self.is_temporary).then(|| namespace.clone()),
            roster: has_replicas.then(|| key(&format!("{installation}-webhooks"))),
            is_temporary: self.is_temporary,
        };
        if let Some(namespace) = &settings.namespace {
            tracing::info!(
                namespace,
                "no hook is asked about writes in the host's own namespace"
            );
        }
        let cluster = environment.cluster.clone();
        Ok(Some(Webhooks::start(
            settings,
            listener,
            cluster,
            &environment.platform,
        )?))
    }

    fn reached_at(&self, bound: SocketAddr, namespace: &str) -> Result<Address> {
        if let Some(name) = &self.webhook_service {
            return Ok(Address::Service {
                namespace: namespace.to_owned(),
                name: name.clone(),
            });
        }
        if let Some(url) = &self.address.webhook_url {
            return Ok(Address::Url(url.clone()));
        }
        ensure!(
            !bound.ip().is_unspecified(),
            "the API server cannot reach webhooks at {bound}: give --webhook-url or \
             --webhook-service too"
        );
        Ok(Address::Url(format!("https://{bound}").parse()?))
    }
}
