//! Other clusters, reached with a kubeconfig that the plugin need not see. They have no watches.
//!
//! ```
//! use oarlock_sdk::objects::ConfigMap;
//! use oarlock_sdk::prelude::*;
//! use oarlock_sdk::remote::{Cluster, ClusterRule};
//! use oarlock_sdk::secrets;
//!
//! fn need() -> ClusterRule {
//!     ClusterRule {
//!         servers: vec!["https://*.clusters.example:6443".into()],
//!         kubeconfigs: vec!["{namespace}/*-kubeconfig".into()],
//!         kube: vec![Rule::of::<ConfigMap>([Verb::Get]).into()],
//!         ..Default::default()
//!     }
//! }
//!
//! fn cluster_info(namespace: &str) -> Result<ConfigMap> {
//!     let kubeconfig = secrets::read(namespace, "edge-kubeconfig", "value")?;
//!     let edge = Cluster::new(kubeconfig);
//!     edge.api::<ConfigMap>("kube-public").get("cluster-info")
//! }
//! ```

use crate::discovery::{self, Discovered, DiscoveryQuery};
use crate::secrets::Handle;
use crate::{Api, Kind, Resource, Result, host};
use oarlock_contract::remote::{ReadOptions, RemoteCluster};
use std::time::Duration;

pub use oarlock_contract::remote::ClusterRule;

/// Another cluster. Like its handle, it lasts for one call.
#[derive(Clone, Debug)]
#[must_use]
pub struct Cluster(RemoteCluster);

impl Cluster {
    /// The cluster of a kubeconfig's current context. Nothing is checked or sent until it is used.
    pub fn new(kubeconfig: Handle) -> Self {
        Self(RemoteCluster {
            kubeconfig,
            context: None,
            timeout_ms: None,
        })
    }

    /// Uses another context of the kubeconfig.
    pub fn context(mut self, name: impl Into<String>) -> Self {
        self.0.context = Some(name.into());
        self
    }

    /// The deadline of each request.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout_ms = Some(crate::time::millis(timeout));
        self
    }

    /// Objects of a type in one namespace there.
    pub fn api<T: Resource>(&self, namespace: &str) -> Api<T> {
        self.api_of(&Kind::of::<T>(), Some(namespace))
    }

    /// Objects of a cluster-scoped type there, or lists across namespaces.
    pub fn cluster_api<T: Resource>(&self) -> Api<T> {
        self.api_of(&Kind::of::<T>(), None)
    }

    /// Objects of a kind that is known only at run time.
    pub fn api_of<T>(&self, kind: &Kind, namespace: Option<&str>) -> Api<T> {
        Api::new(kind, namespace).in_cluster(self.0.clone())
    }

    /// Every version of every kind there that matches.
    pub fn discover(&self, query: &DiscoveryQuery) -> Result<Discovered> {
        discovery::find(&DiscoveryQuery {
            cluster: Some(self.0.clone()),
            ..query.clone()
        })
    }

    /// One key of a Secret there. It needs `get` on that Secret.
    pub fn read_secret(&self, namespace: &str, name: &str, key: &str) -> Result<Handle> {
        let options = ReadOptions {
            cluster: Some(self.0.clone()),
        };
        Ok(host::secrets::read_with(namespace, name, key, &options)?)
    }
}
