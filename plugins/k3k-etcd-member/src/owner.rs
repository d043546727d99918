//! From a StatefulSet to its Cluster, and to that Cluster's Secrets.

use crate::cluster::Cluster;
use crate::config::Config;
use crate::layout::Layout;
use crate::objects::StatefulSet;
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets;

pub enum Owner {
    /// The StatefulSet is not k3k's.
    Foreign,
    /// The StatefulSet or its Cluster is gone or terminating.
    Leaving,
    Live(Box<Site>),
}

/// A live Cluster, with the namespace of its servers.
pub struct Site {
    pub cluster: Cluster,
    pub namespace: String,
    layout: Layout,
}

pub fn find(set: &StatefulSet, cx: &Context<Config>) -> Result<Owner> {
    let layout = cx.config().layout;
    let Some((name, uid)) = claim(set, layout) else {
        return Ok(Owner::Foreign);
    };
    if set.metadata.is_terminating() {
        return Ok(Owner::Leaving);
    }
    let clusters = || {
        cx.api_of(
            &layout.cluster_kind(),
            Some(set.namespace()).filter(|_| layout.is_namespaced()),
        )
    };
    let read = |clusters: Api<Cluster>| -> Result<Option<Cluster>> {
        let cluster = clusters
            .get(name)
            .found()
            .context(format_args!("cannot read the Cluster {name}"))?;
        Ok(cluster.filter(|cluster| uid.is_none() || cluster.metadata.uid.as_deref() == uid))
    };
    // The cache may not have heard of a new Cluster yet.
    let cluster = match read(clusters())? {
        None => read(clusters().live())?,
        cached => cached,
    };
    Ok(
        match cluster.filter(|cluster| !cluster.metadata.is_terminating()) {
            Some(cluster) => Owner::Live(Box::new(Site {
                cluster,
                namespace: set.namespace().into(),
                layout,
            })),
            None => Owner::Leaving,
        },
    )
}

/// The name of the Cluster that a StatefulSet is for, and its UID if an owner reference gives that.
fn claim(set: &StatefulSet, layout: Layout) -> Option<(&str, Option<&str>)> {
    let (name, uid) = match set.metadata.controller() {
        Some(owner) => owner
            .is("k3k.io", "Cluster")
            .then_some((owner.name.as_str(), Some(owner.uid.as_str())))?,
        None => (
            set.cluster_label()
                .filter(|cluster| layout.stateful_set(cluster) == set.name())?,
            None,
        ),
    };
    layout
        .may_host(name, set.namespace())
        .then_some((name, uid))
}

impl Site {
    pub fn name(&self) -> &str {
        &self.cluster.metadata.name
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
