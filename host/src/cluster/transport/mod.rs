//! Carries requests to the API server: it gives each its address and the current credentials, and
//! sends it over the pool that has the current certificates.

mod channel;
mod dialer;
mod pool;

pub use channel::NotTaken;

use super::config::Config;
use super::credentials::{Security, Snapshot};
use super::identity::IMPERSONATE_USER;
use super::lease_guard::LeaseGuard;
use crate::net;
use bytes::Bytes;
use futures::future::BoxFuture;
use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use parking_lot::Mutex;
use pool::Pool;
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::Handle;
use tower::BoxError;

pub type ReplyBody = UnsyncBoxBody<Bytes, BoxError>;
pub type Reply = Response<ReplyBody>;

/// The way to one API server. It is no `kube::Client`, since that passes each request through a task.
#[async_trait::async_trait]
pub trait Transport: Send + Sync {
    /// The request's URI has only a path and a query. The caller has just checked the guard.
    async fn send(&self, request: Request<Bytes>, guard: &LeaseGuard) -> Result<Reply, BoxError>;
}

/// An extension of a 401 reply: there are other credentials now, so another try may succeed.
#[derive(Clone)]
pub struct Renewed;

pub fn reply_of<B>(response: Response<B>) -> Reply
where
    B: hyper::body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    response.map(|body| body.map_err(Into::into).boxed_unsync())
}

/// For kube's typed calls.
pub fn kube_client(transport: Arc<dyn Transport>) -> kube::Client {
    let send = move |request: Request<kube::client::Body>| -> BoxFuture<'static, _> {
        let transport = transport.clone();
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let request = Request::from_parts(head, body.collect_bytes().await?);
            transport.send(request, &LeaseGuard::default()).await
        })
    };
    kube::Client::new(tower::service_fn(send), "default")
}

/// To the host's own cluster.
pub struct Home {
    config: Config,
    runtime: Handle,
    ping_period: Duration,
    /// With the generation of the certificates that it uses.
    pool: Mutex<Option<(u64, Arc<Pool>)>>,
}

#[async_trait::async_trait]
impl Transport for Home {
    async fn send(
        &self,
        mut request: Request<Bytes>,
        guard: &LeaseGuard,
    ) -> Result<Reply, BoxError> {
        let credentials = &self.config.credentials;
        let used = credentials.current().await?;
        self.complete(&mut request, &used)?;
        // Getting the credentials may have taken longer than the Lease lasts.
        guard.check()?;
        let mut reply = self.pool(&used.security).send(request).await?;
        if reply.status() == StatusCode::UNAUTHORIZED {
            match Box::pin(credentials.replace(&used)).await {
                Ok(true) => {
                    reply.extensions_mut().insert(Renewed);
                }
                Ok(false) => {}
                Err(error) => tracing::warn!(%error, "cannot get new credentials"),
            }
        }
        Ok(reply)
    }
}

impl Home {
    /// Its connections run on the current runtime.
    pub fn new(config: Config, ping_period: Duration) -> Self {
        Self {
            config,
            runtime: Handle::current(),
            ping_period,
            pool: Mutex::default(),
        }
    }

    fn complete(&self, request: &mut Request<Bytes>, login: &Snapshot) -> Result<(), http::Error> {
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
