//! From a StatefulSet to its Cluster, and to that Cluster's Secrets.

use crate::cluster::{Cluster, ClusterSpec};
use crate::config::Config;
use crate::layout::Layout;
use crate::objects::StatefulSet;
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets;

/// The state of the Cluster that a StatefulSet is for.
pub enum Owner {
    /// The StatefulSet is not k3k's.
    Foreign,
    /// The StatefulSet or its Cluster is gone or terminating.
    Leaving,
    Live(Box<VirtualCluster>),
}

/// A live Cluster, with the namespace of its servers.
pub struct VirtualCluster {
    name: String,
    pub spec: ClusterSpec,
    pub namespace: String,
    layout: Layout,
}

pub fn find(set: &StatefulSet, cx: &Context<Config>) -> Result<Owner> {
    let layout = cx.config().layout;
    let Some(reference) = ClusterReference::of(set, layout) else {
        return Ok(Owner::Foreign);
    };
    if !layout.may_host(reference.name, set.namespace()) {
        return Ok(Owner::Foreign);
    }
    if set.metadata.is_terminating() {
        return Ok(Owner::Leaving);
    }
    let namespace = if layout.is_namespaced() {
        Some(set.namespace())
    } else {
        None
    };
    let clusters = || cx.api_of(&layout.cluster_kind(), namespace);
    let mut cluster = reference.read(clusters())?;
    // The cache may not have heard of a new Cluster yet.
    if cluster.is_none() {
        cluster = reference.read(clusters().live())?;
    }
    let Some(cluster) = cluster.filter(|cluster| !cluster.metadata.is_terminating()) else {
        return Ok(Owner::Leaving);
    };
    Ok(Owner::Live(Box::new(VirtualCluster {
        name: cluster.metadata.name,
        spec: cluster.spec,
        namespace: set.namespace().into(),
        layout,
    })))
}

/// The Cluster that a StatefulSet is for.
struct ClusterReference<'a> {
    name: &'a str,
    /// Only an owner reference gives it.
    uid: Option<&'a str>,
}

impl<'a> ClusterReference<'a> {
    fn of(set: &'a StatefulSet, layout: Layout) -> Option<Self> {
        if let Some(owner) = set.metadata.controller() {
            if !owner.is("k3k.io", "Cluster") {
                return None;
            }
            return Some(Self {
                name: &owner.name,
                uid: Some(&owner.uid),
            });
        }
        let name = set.cluster_label()?;
        if layout.stateful_set(name) != set.name() {
            return None;
        }
        Some(Self { name, uid: None })
    }

    /// Unset if the Cluster is gone, or another has taken its name.
    fn read(&self, clusters: Api<Cluster>) -> Result<Option<Cluster>> {
        let cluster = clusters
            .get(self.name)
            .found()
            .context(format_args!("cannot read the Cluster {}", self.name))?;
        let has_uid =
            |cluster: &Cluster| self.uid.is_none() || cluster.metadata.uid.as_deref() == self.uid;
        Ok(cluster.filter(has_uid))
    }
}

impl VirtualCluster {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn secret(&self, name: &str, key: &str) -> Result<Handle> {
        secrets::read(&self.namespace, name, key)
            .context(format_args!("cannot read {key} in the Secret {name}"))
    }

    /// k3k's copy of the k3s bootstrap data.
    pub fn stored_files(&self) -> Result<Handle> {
        self.secret(&self.layout.bootstrap_secret(self.name()), "bootstrap")
    }

    /// One PEM file of that copy.
    pub fn stored_file(&self, file: &str) -> Result<Handle> {
        let name = self.layout.bootstrap_secret(self.name());
        bootstrap_file(self.stored_files()?, file).context(format_args!("the Secret {name}"))
    }
}

/// Generations of k3k and k3s differ in the case of these names.
pub fn bootstrap_file(data: Handle, file: &str) -> Result<Handle> {
    let content = data.json_field_ignoring_case(&format!("/{file}/Content"));
    let content = content.context(format_args!("cannot find {file}"))?;
    if content.length()? == 0 {
        Err(Error::new(format!("{file} is empty")))
    } else {
        Ok(content)
    }
}
