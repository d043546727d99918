//! kube's client over a transport of its own.

use super::config::Config;
use super::transport;
use std::sync::Arc;
use std::time::Duration;

pub struct Connection {
    pub config: Config,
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
            config,
            ping_period,
            client: client.into(),
        }
    }

    /// Another connection to the same server with the same credentials, whose tasks run on
    /// `runtime`.
    pub fn another(&self, runtime: &tokio::runtime::Handle) -> Self {
        let _entered = runtime.enter();
        Self::open(self.config.clone(), self.ping_period)
    }

    pub fn client(&self) -> Arc<kube::Client> {
        self.client.clone()
    }
}
