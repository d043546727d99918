//! Evidence that a cluster has an etcd already. A second `etcdadm init` would split it, or replace
//! it with an empty one.

use crate::capi::{CLUSTER_LABEL, Cluster, Machine, owning_machine};
use crate::config::Config;
use crate::join;
use crate::spec::EtcdadmConfig;
use oarlock_sdk::prelude::*;

/// One is enough to rule out init.
#[derive(Debug, PartialEq)]
pub enum Evidence {
    /// The Cluster's status has this field or condition.
    ClusterStatus(&'static str),
    JoinSecret,
    /// This config has handed out data.
    Config(String),
    /// This etcd Machine has taken data. Unlike a status, that outlasts a move or a restore.
    Machine(String),
}

impl Evidence {
    /// What was seen, as a clause.
    pub fn fact(&self) -> String {
        match self {
            Self::ClusterStatus(field) => format!("the Cluster's status has {field}"),
            Self::JoinSecret => "the join Secret exists".into(),
            Self::Config(name) => format!("EtcdadmConfig {name} has bootstrap data"),
            Self::Machine(name) => format!("Machine {name} has had bootstrap data"),
        }
    }

    /// How a person withdraws it, as an imperative.
    pub fn remedy(&self) -> String {
        match self {
            Self::ClusterStatus(field) => {
                format!("remove {field} from that status, or make the Cluster anew")
            }
            Self::JoinSecret => "delete that Secret".into(),
            Self::Config(name) => format!("delete EtcdadmConfig {name} and its Machine"),
            Self::Machine(name) => format!("delete Machine {name}"),
        }
    }
}

/// What Cluster API leaves once the first member is up.
pub fn of_cluster(cluster: &Cluster, cx: &Context<Config>) -> Result<Option<Evidence>> {
    if let Some(field) = cluster.status.evidence_of_etcd() {
        return Ok(Some(Evidence::ClusterStatus(field)));
    }
    let secret = join::secret(cluster, cx)?;
    Ok(secret.map(|_| Evidence::JoinSecret))
}

/// The Machines and configs of a cluster.
pub struct Members<'a> {
    cluster: &'a Cluster,
    machines: Api<Machine>,
    configs: Api<EtcdadmConfig>,
}

impl<'a> Members<'a> {
    pub fn cached(cluster: &'a Cluster, cx: &Context<Config>) -> Self {
        let namespace = cluster.namespace();
        let selector = format!("{CLUSTER_LABEL}={}", cluster.name());
        Self {
            cluster,
            machines: Machine::api(namespace, cx).labels(selector),
            configs: cx.api(namespace),
        }
    }

    pub fn live(cluster: &'a Cluster, cx: &Context<Config>) -> Self {
        let cached = Self::cached(cluster, cx);
        Self {
            cluster,
            machines: cached.machines.live(),
            configs: cached.configs.live(),
        }
    }

    /// A member that may run etcd. One that is being deleted still counts.
    pub fn evidence(&self) -> Result<Option<Evidence>> {
        let configs = self
            .configs
            .list()
            .context("cannot list the EtcdadmConfigs")?;
        for config in configs {
            if config.status.has_data() && self.may_include(&config)? {
                return Ok(Some(Evidence::Config(config.name().into())));
            }
        }
        let machines = self.machines.list().context("cannot list the Machines")?;
        let member = machines
            .iter()
            .find(|machine| machine.is_for_etcd() && machine.has_had_data());
        Ok(member.map(|machine| Evidence::Machine(machine.name().into())))
    }

    /// A config is left out only if it is known to belong to another cluster.
    fn may_include(&self, config: &EtcdadmConfig) -> Result<bool> {
        let machine = match owning_machine(config) {
            Some(name) => self
                .machines
                .get(name)
                .found()
                .context("cannot read a config's Machine")?,
            None => None,
        };
        let by_machine = machine.as_ref().and_then(Machine::cluster_name);
        let cluster_name = by_machine.or(config.metadata.label(CLUSTER_LABEL));
        Ok(cluster_name.is_none_or(|name| name == self.cluster.name()))
    }
}
