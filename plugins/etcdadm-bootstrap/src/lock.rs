//! The ConfigMap that lets only one Machine of a cluster run `etcdadm init`.

use crate::capi::{Cluster, Machine};
use crate::config::Config;
use crate::setback::{Reason, Setback};
use oarlock_sdk::DeleteOptions;
use oarlock_sdk::objects::ConfigMap;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use serde::{Deserialize, Serialize};

pub const SUFFIX: &str = "-etcd-lock";
const KEY: &str = "lock-information";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Information {
    machine_name: String,
}

/// The lock, as a Machine that may have it finds it.
enum State {
    Free,
    Held,
    /// Its holder is gone.
    Abandoned(Box<ConfigMap>),
}

pub struct Lock<'a> {
    name: String,
    cluster: &'a Cluster,
    api: Api<ConfigMap>,
    machines: Api<Machine>,
}

impl<'a> Lock<'a> {
    pub fn of(cluster: &'a Cluster, cx: &Context<Config>) -> Self {
        let (name, namespace) = (format!("{}{SUFFIX}", cluster.name()), cluster.namespace());
        // A holder that the cache has not seen yet must not look deleted.
        Self {
            name,
            cluster,
            api: cx.api(namespace).live(),
            machines: Machine::api(namespace, cx).live(),
        }
    }

    /// Fails if another Machine holds the lock. It writes nothing.
    pub fn ensure_available(&self, machine: &str) -> Result<(), Setback> {
        self.state_for(machine).map(drop)
    }

    pub fn acquire(&self, machine: &str) -> Result<(), Setback> {
        match self.state_for(machine)? {
            State::Held => return Ok(()),
            State::Abandoned(lock) => self.delete(&lock)?,
            State::Free => {}
        }
        let information = serde_json::to_string(&Information {
            machine_name: machine.into(),
        })
        .map_err(Error::from)?;
        let metadata = self
            .cluster
            .part(&self.name, self.cluster.owner_reference());
        match self.api.create(&ConfigMap {
            metadata,
            data: [(KEY.into(), information)].into(),
            ..Default::default()
        }) {
            Err(error) if error.is(reason::ALREADY_EXISTS) => Err(waiting_for("Another Machine")),
            created => Ok(created.map(drop).context("cannot create the init lock")?),
        }
    }

    /// Lets another Machine try, after this one's init has failed.
    pub fn release(&self, machine: &str) {
        self.remove_if(|lock| holder(lock).as_deref() == Some(machine));
    }

    /// For when etcd is initialized, and the lock has done its job.
    pub fn discard(&self) {
        self.remove_if(|_| true);
    }

    fn state_for(&self, machine: &str) -> Result<State, Setback> {
        let Some(lock) = self.read()? else {
            return Ok(State::Free);
        };
        let holder = holder(&lock).ok_or_else(|| self.unreadable())?;
        if holder == machine {
            return Ok(State::Held);
        }
        match self
            .machines
            .get(&holder)
            .found()
            .context("cannot read the init lock's holder")?
        {
            Some(_) => Err(waiting_for(&format!("Machine {holder}"))),
            None => Ok(State::Abandoned(Box::new(lock))),
        }
    }

    fn remove_if(&self, is_wanted: impl FnOnce(&ConfigMap) -> bool) {
        let removed = self.read().and_then(|lock| {
            lock.filter(is_wanted)
                .map_or(Ok(()), |lock| self.delete(&lock))
        });
        if let Err(error) = removed {
            oarlock_sdk::warn!("{error}");
        }
    }

    fn read(&self) -> Result<Option<ConfigMap>> {
        self.api
            .get(&self.name)
            .found()
            .context("cannot read the init lock")
    }

    /// Deletes this very lock, and not one that another Machine has made since.
    fn delete(&self, lock: &ConfigMap) -> Result<()> {
        let options = DeleteOptions {
            uid: lock.metadata.uid.clone(),
            ..DeleteOptions::default()
        };
        match self.api.delete_with(&self.name, &options) {
            Err(error) if error.is(reason::NOT_FOUND) || error.is(reason::CONFLICT) => Ok(()),
            deleted => deleted.context("cannot delete the init lock"),
        }
    }

    fn unreadable(&self) -> Setback {
        let name = &self.name;
        Reason::InvalidInitLock.because(format!(
            "ConfigMap {name} names no Machine in {KEY}; delete it if no Machine has been given init data"
        ))
    }
}

fn holder(lock: &ConfigMap) -> Option<String> {
    let Information { machine_name } = serde_json::from_str(lock.data.get(KEY)?).ok()?;
    Some(machine_name).filter(|name| !name.is_empty())
}

fn waiting_for(holder: &str) -> Setback {
    Reason::WaitingForInitLock.because(format!(
        "{holder} holds the init lock; this one joins once etcd is initialized. If the holder has failed, delete it"
    ))
}
