//! kube's client, made anew when the API server refuses its credentials.
//!
//! kube reads a token file once in 50 s and runs an exec plugin only when its token is due to
//! expire, whatever the server answers. A new client does both at once.

use super::transport;
use parking_lot::RwLock;
use std::sync::Arc;
use std::time::{Duration, Instant};

const SHORTEST_LIFE: Duration = Duration::from_secs(1);

pub struct Connection {
    pub config: kube::Config,
    ping_period: Duration,
    /// Where the client's own task runs, whoever renews it.
    runtime: tokio::runtime::Handle,
    client: RwLock<Arc<kube::Client>>,
    renewed_at: tokio::sync::Mutex<Option<Instant>>,
}

impl Connection {
    pub fn open(config: kube::Config, ping_period: Duration) -> Result<Self, kube::Error> {
        let client = transport::client(&config, ping_period)?;
        Ok(Self::over(client, config, ping_period))
    }

    pub fn over(client: kube::Client, config: kube::Config, ping_period: Duration) -> Self {
        Self {
            config,
            ping_period,
            runtime: tokio::runtime::Handle::current(),
            client: RwLock::new(client.into()),
            renewed_at: Default::default(),
        }
    }

    /// Another connection to the same server, whose tasks run on `runtime`.
    pub fn another(&self, runtime: &tokio::runtime::Handle) -> Result<Self, kube::Error> {
        let _entered = runtime.enter();
        Self::open(self.config.clone(), self.ping_period)
    }

    pub fn client(&self) -> Arc<kube::Client> {
        self.client.read().clone()
    }

    /// Returns whether there is now a newer client than the one that was refused.
    pub async fn renew(&self, refused: &Arc<kube::Client>) -> bool {
        let mut renewed_at = self.renewed_at.lock().await;
        if !Arc::ptr_eq(refused, &self.client()) {
            return true;
        }
        if renewed_at.is_some_and(|then| then.elapsed() < SHORTEST_LIFE) {
            return false;
        }
        *renewed_at = Some(Instant::now());
        tracing::info!(parent: None, "the API server refused the credentials, so they are read again");
        let config = self.config.clone();
        let ping_period = self.ping_period;
        // The error is not logged, since it can quote what an exec plugin printed.
        let Ok(Ok(client)) = self
            .runtime
            .spawn_blocking(move || transport::client(&config, ping_period))
            .await
        else {
            tracing::warn!(parent: None, "cannot read the credentials: check the token file or the exec plugin");
            return false;
        };
        *self.client.write() = client.into();
        true
    }
}
