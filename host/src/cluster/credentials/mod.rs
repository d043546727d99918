//! The host's credentials for the API server, and the CA that it trusts there. All connections
//! share them, so an exec plugin runs once, and again only when its answer expires or is refused.

mod error;
mod exec;
mod login;
mod oidc;
mod sources;

pub use error::Error;
pub use exec::{ExecPlugin, ExecVersion, InteractiveMode};
pub use login::Login;
pub use oidc::Oidc;
pub use sources::{KeyPair, Pem, Security, Sources};

use http::HeaderValue;
use jiff::Timestamp;
use parking_lot::RwLock;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{Mutex, OwnedMutexGuard, oneshot};

/// How long a failure or a refusal stands, so that many requests do not each run an exec plugin.
const RETRY_PERIOD: Duration = Duration::from_secs(1);

/// The credentials at one time.
pub struct Snapshot {
    pub authorization: Option<HeaderValue>,
    pub security: Arc<Security>,
    /// By the wall clock, which also runs while a laptop sleeps.
    expires_at: Option<Timestamp>,
    /// When the sources are due to be read again, while these credentials stay in use.
    refresh_at: Option<Instant>,
}

impl Snapshot {
    fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|end| end <= Timestamp::now())
    }

    fn is_same_login(&self, other: &Self) -> bool {
        self.authorization == other.authorization && Arc::ptr_eq(&self.security, &other.security)
    }
}

pub struct Credentials {
    current: RwLock<Arc<Snapshot>>,
    /// Held while the sources are read.
    renewal: Arc<Mutex<Renewal>>,
}

struct Renewal {
    sources: Sources,
    failure: Option<(Instant, Error)>,
    /// When the latest attempt to replace refused credentials ended.
    replaced_at: Option<Instant>,
}

impl Renewal {
    fn recent_failure(&self) -> Option<&Error> {
        let (then, error) = self.failure.as_ref()?;
        is_recent(*then).then_some(error)
    }
}

fn is_recent(then: Instant) -> bool {
    then.elapsed() < RETRY_PERIOD
}

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Due,
    Refused,
}

impl Credentials {
    pub async fn load(mut sources: Sources) -> Result<Arc<Self>, Error> {
        off_thread(async move {
            let first = sources.read(Occasion::Due).await?;
            Ok(Self::starting_with(first, sources))
        })
        .await
    }

    #[cfg(test)]
    pub fn none() -> Arc<Self> {
        let mut sources = Sources::default();
        let first = futures::executor::block_on(sources.read(Occasion::Due));
        Self::starting_with(first.unwrap(), sources)
    }

    fn starting_with(first: Snapshot, sources: Sources) -> Arc<Self> {
        let renewal = Renewal {
            sources,
            failure: None,
            replaced_at: None,
        };
        Arc::new(Self {
            current: RwLock::new(first.into()),
            renewal: Arc::new(renewal.into()),
        })
    }

    pub async fn current(self: &Arc<Self>) -> Result<Arc<Snapshot>, Error> {
        let known = self.latest();
        if known.has_expired() {
            return Box::pin(self.renew(&known, Occasion::Due)).await;
        }
        if known.refresh_at.is_some_and(|due| due <= Instant::now()) {
            self.refresh();
        }
        Ok(known)
    }

    /// Nobody waits for it, so a stalled mount or a slow exec plugin does not cost the Lease.
    fn refresh(self: &Arc<Self>) {
        let Ok(renewal) = self.renewal.clone().try_lock_owned() else {
            return;
        };
        if renewal.recent_failure().is_none() {
            let _tried_again_later = start_thread(self.clone().read(renewal, Occasion::Due));
        }
    }

    /// Returns whether there are now other credentials than those that the server refused.
    pub async fn replace(self: &Arc<Self>, refused: &Arc<Snapshot>) -> Result<bool, Error> {
        let latest = Box::pin(self.renew(refused, Occasion::Refused)).await?;
        Ok(!latest.is_same_login(refused))
    }

    fn latest(&self) -> Arc<Snapshot> {
        self.current.read().clone()
    }

    async fn renew(
        self: &Arc<Self>,
        known: &Arc<Snapshot>,
        occasion: Occasion,
    ) -> Result<Arc<Snapshot>, Error> {
        let renewal = self.renewal.clone().lock_owned().await;
        let latest = self.latest();
        let is_done = match occasion {
            Occasion::Due => !Arc::ptr_eq(known, &latest),
            Occasion::Refused => {
                !latest.is_same_login(known) || renewal.replaced_at.is_some_and(is_recent)
            }
        };
        if is_done {
            return Ok(latest);
        }
        if let Some(error) = renewal.recent_failure() {
            return Err(error.clone());
        }
        if occasion == Occasion::Refused {
            tracing::info!(parent: None, "the API server refused the credentials, so they are read again");
        }
        off_thread(self.clone().read(renewal, occasion)).await
    }

    async fn read(
        self: Arc<Self>,
        mut renewal: OwnedMutexGuard<Renewal>,
        occasion: Occasion,
    ) -> Result<Arc<Snapshot>, Error> {
        let outcome = renewal.sources.read(occasion).await.map(Arc::new);
        let now = Instant::now();
        match &outcome {
            Ok(snapshot) => *self.current.write() = snapshot.clone(),
            Err(error) => renewal.failure = Some((now, error.clone())),
        }
        if occasion == Occasion::Refused && outcome.is_ok() {
            renewal.replaced_at = Some(now);
        }
        outcome
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    start_thread(work)?.await.map_err(|_| Error::Thread)?
}

/// Does the work on a thread of its own. So it may block, the Lease does not wait for a busy
/// runtime's turn, and a person's login goes on after the request that began it has timed out.
fn start_thread<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<oneshot::Receiver<T>, Error> {
    let (sender, outcome) = oneshot::channel();
    let run = move || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        if let Ok(runtime) = runtime {
            let _nobody_waits = sender.send(runtime.block_on(work));
        }
    };
    std::thread::Builder::new()
        .name("credentials".into())
        .spawn(run)
        .map_err(|_| Error::Thread)?;
    Ok(outcome)
}
