//! A transport, with what it takes to open another to the same server.

use super::config::Config;
use super::transport::{Home, Transport};
use std::sync::Arc;
use std::time::Duration;

pub struct Connection {
    /// Unset for another cluster, whose transport is made elsewhere.
    config: Option<Config>,
    ping_period: Duration,
    pub transport: Arc<dyn Transport>,
}

impl Connection {
    pub fn open(config: Config, ping_period: Duration) -> Self {
        Self {
            transport: Arc::new(Home::new(config.clone(), ping_period)),
            config: Some(config),
            ping_period,
        }
    }

    pub fn over(transport: Arc<dyn Transport>) -> Self {
        Self {
            config: None,
            ping_period: Duration::ZERO,
            transport,
        }
    }

    /// Another connection to the same server with the same credentials, whose tasks run on
    /// `runtime`.
    pub fn another(&self, runtime: &tokio::runtime::Handle) -> Self {
        let _entered = runtime.enter();
        match &self.config {
            Some(config) => Self::open(config.clone(), self.ping_period),
            None => Self::over(self.transport.clone()),
        }
    }

    pub fn may_compress(&self) -> bool {
        let config = self.config.as_ref();
        config.is_some_and(|config| !config.disable_compression)
    }
}
