//! From a StatefulSet to its Cluster, and to that Cluster's addresses.

use crate::config::Config;
use crate::layout::Layout;
use crate::objects::{Cluster, Service, StatefulSet};
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets::{self, Tls};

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

/// One port of a Cluster's Service.
pub struct Address {
    pub url: String,
    server_name: String,
}

pub fn find(set: &StatefulSet, cx: &Context<Config>) -> Result<Owner> {
    let layout = cx.config().layout;
    let Some((name, uid)) = claim(set, layout) else { return Ok(Owner::Foreign) };
    if set.metadata.is_terminating() {
        return Ok(Owner::Leaving);
    }
    let clusters = || cx.api_of(&layout.cluster_kind(), Some(set.namespace()).filter(|_| layout.is_namespaced()));
    let read = |clusters: Api<Cluster>| -> Result<Option<Cluster>> {
        let cluster = clusters.get(name).found().context(format_args!("cannot read the Cluster {name}"))?;
        Ok(cluster.filter(|cluster| uid.is_none() || cluster.metadata.uid.as_deref() == uid))
    };
    // The cache may not have heard of a new Cluster yet.
    let cluster = match read(clusters())? {
        None => read(clusters().live())?,
        cached => cached,
    };
    Ok(match cluster.filter(|cluster| !cluster.metadata.is_terminating()) {
        Some(cluster) => Owner::Live(Box::new(Site { cluster, namespace: set.namespace().into(), layout })),
        None => Owner::Leaving,
    })
}

/// The name of the Cluster that a StatefulSet is for, and its UID if an owner reference gives that.
fn claim(set: &StatefulSet, layout: Layout) -> Option<(&str, Option<&str>)> {
    let (name, uid) = match set.metadata.controller() {
        Some(owner) => owner.is("k3k.io", "Cluster").then_some((owner.name.as_str(), Some(owner.uid.as_str())))?,
        None => (set.cluster_label().filter(|cluster| layout.stateful_set(cluster) == set.name())?, None),
    };
    layout.may_host(name, set.namespace()).then_some((name, uid))
}

impl Site {
    pub fn name(&self) -> &str {
        &self.cluster.metadata.name
    }

    pub fn address(&self, port_name: &str, cx: &Context<Config>) -> Result<Address> {
        let name = self.layout.service(self.name());
        let service = cx.api::<Service>(&self.namespace).get(&name);
        let port = service.context(format_args!("cannot read the Service {name}"))?.port(port_name);
        let port = port.ok_or_else(|| {
            Error::new(format!("the Service {name} has no port {port_name}: check the Cluster's spec.expose"))
        })?;
        // k3k's certificates lack the `.svc` form, but without it the name could resolve outside the cluster.
        let server_name = format!("{name}.{}", self.namespace);
        Ok(Address { url: format!("https://{server_name}.svc:{port}"), server_name })
    }

    pub fn secret(&self, name: &str, key: &str) -> Result<Handle> {
        secrets::read(&self.namespace, name, key).context(format_args!("cannot read {key} in the Secret {name}"))
    }

    /// One PEM file of k3k's copy of the k3s bootstrap data.
    pub fn stored_file(&self, file: &str) -> Result<Handle> {
        let name = self.layout.bootstrap_secret(self.name());
        bootstrap_file(self.secret(&name, "bootstrap")?, file).context(format_args!("the Secret {name}"))
    }
}

/// Generations of k3k and k3s differ in the case of these names.
pub fn bootstrap_file(data: Handle, file: &str) -> Result<Handle> {
    let content = data.json_field_ignoring_case(&format!("/{file}/Content"));
    let content = content.context(format_args!("cannot find {file}"))?;
    if content.length()? == 0 { Err(Error::new(format!("{file} is empty"))) } else { Ok(content) }
}

impl Address {
    pub fn trusting(&self, roots: Handle) -> Tls {
        Tls { roots: Some(roots), server_name: Some(self.server_name.clone()), ..Tls::default() }
    }
}
