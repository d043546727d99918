//! kube's client over a transport of its own.

use super::config::Config;
use super::transport;
use std::sync::Arc;
use std::time::Duration;

pub struct Connection {
    /// Unset for another cluster, whose transport is made elsewhere.
    config: Option<Config>,
    ping_period: Duration,
    client: Arc<kube::Client>,
}

impl Connection {
    pub fn open(config: Config, ping_period: Duration) -> Self {
        let client = transport::client(config.clone(), ping_period);
        Self::over(client, config, ping_period)
    }

    pub fn over(client: kube::Client, config: Config, ping_period: Duration) -> Self {
        Self {
            config: Some(config),
            ping_period,
            client: client.into(),
        }
    }

    pub fn to_another_cluster(client: Arc<kube::Client>) -> Self {
        Self {
            config: None,
            ping_period: Duration::ZERO,
            client,
        }
    }

    /// Another connection to the same server with the same credentials, whose tasks run on
    /// `runtime`.
    pub fn another(&self, runtime: &tokio::runtime::Handle) -> Self {
        let _entered = runtime.enter();
        match &self.config {
            Some(config) => Self::open(config.clone(), self.ping_period),
            None => Self::to_another_cluster(self.client()),
        }
    }

    pub fn may_compress(&self) -> bool {
        let config = self.config.as_ref();
        config.is_some_and(|config| !config.disable_compression)
    }

    pub fn client(&self) -> Arc<kube::Client> {
        self.client.clone()
    }
}
