//! What lies beneath kube's client: it gives each request its address and the current credentials,
//! and sends it over the pool that has the current certificates.

mod dialer;
mod pool;

pub use pool::NotTaken;

use super::config::Config;
use super::credentials::{Security, Snapshot};
use super::identity::IMPERSONATE_USER;
use super::lease_guard::LeaseGuard;
use crate::net;
use futures::future::BoxFuture;
use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderValue, Request, StatusCode};
use kube::client::Body;
use parking_lot::Mutex;
use pool::{Pool, Reply};
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::Handle;
use tower::BoxError;

/// An extension of a 401 reply: there are other credentials now, so another try may succeed.
#[derive(Clone)]
pub struct Renewed;

/// A client whose connections run on the current runtime. One that is silent for `ping_period` is
/// pinged, and closed after as long again.
pub fn client(config: Config, ping_period: Duration) -> kube::Client {
    let namespace = config.default_namespace.clone();
    let transport = Arc::new(Transport {
        config,
        runtime: Handle::current(),
        ping_period,
        pool: Mutex::default(),
    });
    let send =
        move |request| -> BoxFuture<'static, _> { Box::pin(transport.clone().send(request)) };
    kube::Client::new(tower::service_fn(send), namespace)
}

struct Transport {
    config: Config,
    runtime: Handle,
    ping_period: Duration,
    /// With the generation of the certificates that it uses.
    pool: Mutex<Option<(u64, Arc<Pool>)>>,
}

impl Transport {
    async fn send(self: Arc<Self>, mut request: Request<Body>) -> Result<Reply, BoxError> {
        let credentials = &self.config.credentials;
        let used = credentials.current().await?;
        self.complete(&mut request, &used)?;
        // Getting the credentials may have taken longer than the Lease lasts.
        if let Some(lease_guard) = request.extensions().get::<LeaseGuard>() {
            lease_guard.check()?;
        }
        let mut reply = self.pool(&used.security).send(request).await?;
        if reply.status() == StatusCode::UNAUTHORIZED {
            match credentials.replace(&used).await {
                Ok(true) => {
                    reply.extensions_mut().insert(Renewed);
                }
                Ok(false) => {}
                Err(error) => tracing::warn!(%error, "cannot get new credentials"),
            }
        }
        Ok(reply)
    }

    fn complete(&self, request: &mut Request<Body>, login: &Snapshot) -> Result<(), http::Error> {
        *request.uri_mut() = self.config.endpoint.locate(request.uri())?;
        let headers = request.headers_mut();
        headers
            .entry(USER_AGENT)
            .or_insert(const { HeaderValue::from_static(net::USER_AGENT) });
        if let Some(authorization) = &login.authorization {
            headers.insert(AUTHORIZATION, authorization.clone());
        }
        // A plugin's account must not get the groups of whom the kubeconfig impersonates.
        if !headers.contains_key(IMPERSONATE_USER) {
            for (name, value) in &self.config.impersonation {
                headers.append(name, value.clone());
            }
        }
        Ok(())
    }

    /// A client certificate belongs to a connection, so a new one needs a new pool. The connections
    /// of the old one close once their requests have ended.
    fn pool(&self, security: &Security) -> Arc<Pool> {
        let mut current = self.pool.lock();
        if let Some((generation, pool)) = &*current
            && *generation >= security.generation
        {
            return pool.clone();
        }
        let pool = Arc::new(Pool::new(
            &self.config.endpoint,
            &security.tls,
            self.runtime.clone(),
            self.ping_period,
        ));
        *current = Some((security.generation, pool.clone()));
        pool
    }
}

#[cfg(test)]
mod tests;
