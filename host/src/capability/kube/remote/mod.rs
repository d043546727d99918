//! A host call that goes to another cluster: which rules hold there, and the client for it.

mod transport;

use crate::capability::error::Error;
use crate::capability::invocation::Session;
use crate::capability::net::{self, Pool, Route};
use crate::cluster::{Client, InlineKubeconfig};
use http::HeaderValue;
use oarlock_contract::remote::RemoteCluster;
use oarlock_contract::secrets::{Fill, Handle};
use oarlock_policy::{ClusterAccess, Form, Kubeconfig, Policy, Sources};
use oarlock_text::{clip, plain};
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// The cluster that a host call may go to, with the rules that hold there.
pub struct Permit {
    pub policy: Policy,
    remote: Option<Box<Remote>>,
}

/// All that decides whether two host calls of a plugin may share a client.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Remote {
    kubeconfig: InlineKubeconfig,
    /// What errors call it. It quotes nothing of the kubeconfig.
    label: String,
    is_assembled: bool,
    timeout: Duration,
    /// It names the revision.
    user_agent: HeaderValue,
}

impl Permit {
    /// `sent` are the values that the request would carry. Nothing is sent yet.
    pub fn new(
        policy: Policy,
        session: &Session,
        cluster: Option<&RemoteCluster>,
        sent: &[Fill],
    ) -> Result<Self, Error> {
        let Some(cluster) = cluster else {
            let remote = None;
            return Ok(Self { policy, remote });
        };
        let handles = &session.handles;
        let held = handles.get_to_pass_on(cluster.kubeconfig)?;
        let is_joined = held.sources.form() != Form::Original;
        let place = handles.place_of(cluster.kubeconfig).filter(|_| !is_joined);
        let mut filled = Vec::new();
        for handle in BTreeSet::from_iter(sent.iter().map(|fill| fill.handle.0)) {
            filled.push(&handles.get_any(Handle(handle))?.sources);
        }
        let filled = Sources::combine(filled, Form::Original);
        let mut access = ClusterAccess {
            kubeconfig: match place {
                Some((secret, _)) => Kubeconfig::Stored(secret),
                None => Kubeconfig::Assembled(&held.sources),
            },
            sent: filled.origins(),
            server: None,
            is_unverified: false,
        };
        policy.permit_cluster(access)?;

        let mut label = match place {
            Some((secret, key)) => format!("the cluster of {secret}:{key}"),
            None => "the cluster of an assembled kubeconfig".into(),
        };
        let context = cluster.context.as_deref();
        if let Some(context) = context {
            label += &format!(" (context {})", plain(clip(context, 253)));
        }
        let kubeconfig = InlineKubeconfig::parse(&held.bytes, context)
            .map_err(|error| Error::from(error).in_cluster(&label))?;
        // An API server's refusal repeats the path, and who was impersonated.
        if is_joined && (kubeconfig.impersonates() || kubeconfig.server.path() != "/") {
            return Err(Error::denied(
                "a kubeconfig that was joined from hidden values can neither impersonate nor have \
                 a path in its server",
            ));
        }
        access.is_unverified = kubeconfig.is_unverified;
        let policy = policy.in_cluster(access, &kubeconfig.server)?;
        let remote = Remote {
            kubeconfig,
            label,
            is_assembled: place.is_none(),
            timeout: net::timeout(cluster.timeout_ms),
            user_agent: session.client.user_agent().clone(),
        };
        let remote = Some(remote.into());
        Ok(Self { policy, remote })
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// The plugin's client for that cluster.
    pub fn client(&self, session: &Session) -> Result<Arc<Client>, Error> {
        match &self.remote {
            Some(remote) => remote.client(session).map(Arc::new),
            None => Ok(session.client.clone()),
        }
    }

    /// Says of an error where it happened, if that was in another cluster.
    pub fn locate(&self, error: Error) -> Error {
        match &self.remote {
            Some(remote) => error.in_cluster(&remote.label),
            None => error,
        }
    }
}

impl Remote {
    /// Each plugin has a pool of its own, so none can push another's clients out.
    fn client(&self, session: &Session) -> Result<Client, Error> {
        let pool: Pool<Self, Client> = session.plugin.shared();
        let client = match pool.get(self) {
            Some(client) => client,
            None => {
                let route = Route::to_cluster(session, &self.kubeconfig)?;
                let dialer = route.dialer(&session.plugin)?;
                let transport = transport::open(dialer, self.kubeconfig.clone());
                (session.client).elsewhere(transport, self.name().into(), self.timeout)
            }
        };
        let for_this_call = client.without_writes();
        // The transport itself drops a connection that has failed.
        pool.give_back(self.clone(), client, true);
        Ok(for_this_call)
    }

    /// What `oarlock diff` and a trial's count of deletes call it. They must tell clusters apart.
    fn name(&self) -> String {
        static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        if !self.is_assembled {
            return self.label.clone();
        }
        let tag = KEY.hash_one(&self.kubeconfig.server);
        format!("{} #{:08x}", self.label, tag >> 32)
    }
}
