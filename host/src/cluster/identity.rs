//! Whom a plugin's requests are made as, and where they may go.

use super::error::Error;
use http::{HeaderMap, HeaderName, HeaderValue};
use parking_lot::RwLock;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

pub(super) const IMPERSONATE_USER: HeaderName = HeaderName::from_static("impersonate-user");

/// All clients of one plugin share it, so that a change reaches invocations in flight.
#[derive(Default)]
pub struct Identity {
    /// The only namespace in a tenant's reach, whatever its grants and its account allow.
    home: Option<String>,
    requires_user: AtomicBool,
    state: RwLock<State>,
}

#[derive(Default)]
struct State {
    /// Unset for the host's own user.
    user: Option<Arc<str>>,
    /// The API server lets an account that was deleted be impersonated, so the host has to refuse.
    deleted: Option<Error>,
}

impl Identity {
    pub fn within(home: Option<&str>) -> Self {
        Self {
            home: home.map(str::to_owned),
            ..Self::default()
        }
    }

    pub fn of(user: &Arc<str>) -> Self {
        let identity = Self::default();
        identity.set_user(Some(user.clone()));
        identity
    }

    pub fn user(&self) -> Option<Arc<str>> {
        self.state.read().user.clone()
    }

    pub fn set_user(&self, user: Option<Arc<str>>) {
        *self.state.write() = State {
            user,
            deleted: None,
        };
    }

    /// While this is set, every request fails with it.
    pub fn set_deleted(&self, deleted: Option<Error>) {
        self.state.write().deleted = deleted;
    }

    /// From now on, with no user it makes no request.
    pub fn require_user(&self) {
        self.requires_user.store(true, SeqCst);
    }

    pub fn check_may_be_host(&self) -> Result<(), Error> {
        if self.requires_user.load(SeqCst) {
            return Err(Error::forbidden("the plugin has no account to act as"));
        }
        Ok(())
    }

    /// With no namespace, it is asked about cluster-scoped objects or about all namespaces.
    pub fn check_reach(&self, namespace: Option<&str>) -> Result<(), Error> {
        match &self.home {
            Some(home) if namespace != Some(home) => Err(Error::forbidden(format!(
                "a TenantPlugin reaches only the objects in its own namespace, {home}"
            ))),
            _ => Ok(()),
        }
    }

    /// Names the user in a request's headers, unless the request may not be made.
    pub fn sign(&self, path: &str, headers: &mut HeaderMap) -> Result<(), Error> {
        if self.home.is_some()
            && let Target::Objects { namespace } = Target::of(path)
        {
            self.check_reach(namespace)?;
        }
        let state = self.state.read();
        if let Some(deleted) = &state.deleted {
            return Err(deleted.clone());
        }
        let Some(user) = &state.user else {
            return self.check_may_be_host();
        };
        let value = HeaderValue::from_bytes(user.as_bytes());
        let value = value.map_err(|_| Error::invalid(format!("{user:?} is no user's name")))?;
        headers.insert(IMPERSONATE_USER, value);
        Ok(())
    }
}

/// What a path of the API server leads to.
enum Target<'a> {
    Discovery,
    Objects { namespace: Option<&'a str> },
}

impl<'a> Target<'a> {
    fn of(path: &'a str) -> Self {
        // `/api/VERSION`, or `/apis/GROUP/VERSION`.
        let root_length = if path.starts_with("/apis") { 3 } else { 2 };
        let mut segments = path.split('/').skip(1 + root_length);
        match segments.next() {
            None => Self::Discovery,
            Some("namespaces") => Self::Objects {
                namespace: segments.next(),
            },
            Some(_) => Self::Objects { namespace: None },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_that_requires_a_user_never_falls_back_on_the_host() {
        let identity = Identity::of(&"someone".into());
        identity.require_user();
        let sign = || identity.sign("/api/v1/pods", &mut HeaderMap::new());
        assert_eq!(sign(), Ok(()));
        identity.set_user(None);
        assert!(matches!(sign(), Err(Error::Forbidden(_))));
    }

    #[test]
    fn a_tenant_reaches_discovery_and_its_own_namespace() {
        let identity = Identity::within(Some("team"));
        identity.set_user(Some("someone".into()));
        let reaches = |path| identity.sign(path, &mut HeaderMap::new()).is_ok();
        for path in [
            "/version",
            "/api/v1",
            "/apis/apps/v1",
            "/api/v1/namespaces/team/pods",
            "/apis/apps/v1/namespaces/team/deployments/web/scale",
        ] {
            assert!(reaches(path), "{path}");
        }
        for path in [
            "/api/v1/pods",
            "/api/v1/nodes/team",
            "/api/v1/namespaces",
            "/api/v1/namespaces/team-b/pods",
            "/apis/apps/v1/deployments",
            "/apis/apps/v1/namespaces/other/deployments/team",
        ] {
            assert!(!reaches(path), "{path}");
        }
    }
}
