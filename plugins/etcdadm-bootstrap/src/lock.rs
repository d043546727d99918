//! The ConfigMap that lets only one Machine of a cluster run `etcdadm init`.

use crate::capi::{Cluster, Machine};
use crate::config::Config;
use crate::problem::{Problem, Reason};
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
        let namespace = cluster.namespace();
        // A holder that the cache has not seen yet must not look deleted.
        Self {
            name: format!("{}{SUFFIX}", cluster.name()),
            cluster,
            api: cx.api(namespace).live(),
            machines: Machine::api(namespace, cx).live(),
        }
    }

    /// Fails if another Machine holds the lock. It writes nothing.
    pub fn ensure_available(&self, machine: &str) -> Result<(), Problem> {
        self.state_for(machine)?;
        Ok(())
    }

    pub fn acquire(&self, machine: &str) -> Result<(), Problem> {
        match self.state_for(machine)? {
            State::Held => return Ok(()),
            State::Abandoned(lock) => self.delete(&lock)?,
            State::Free => {}
        }
        let information = Information {
            machine_name: machine.into(),
        };
        let information = serde_json::to_string(&information).map_err(Error::from)?;
        let metadata = self
            .cluster
            .part_metadata(&self.name, self.cluster.owner_reference());
        let lock = ConfigMap {
            metadata,
            data: [(KEY.into(), information)].into(),
            ..Default::default()
        };
        let created = self.api.create(&lock);
        match created.context("cannot create the init lock") {
            Ok(_) => Ok(()),
            Err(error) if error.is(reason::ALREADY_EXISTS) => Err(waiting_for("Another Machine")),
            Err(error) => Err(error.into()),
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

    fn state_for(&self, machine: &str) -> Result<State, Problem> {
        let Some(lock) = self.read()? else {
            return Ok(State::Free);
        };
        let holder = holder(&lock).ok_or_else(|| self.unreadable())?;
        if holder == machine {
            return Ok(State::Held);
        }
        let holding_machine = self
            .machines
            .get(&holder)
            .found()
            .context("cannot read the init lock's holder")?;
        match holding_machine {
            Some(_) => Err(waiting_for(&format!("Machine {holder}"))),
            None => Ok(State::Abandoned(Box::new(lock))),
        }
    }

    /// A failure is only logged.
    fn remove_if(&self, should_remove: impl FnOnce(&ConfigMap) -> bool) {
        let removed = match self.read() {
            Ok(Some(lock)) if should_remove(&lock) => self.delete(&lock),
            Ok(_) => Ok(()),
            Err(error) => Err(error),
        };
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

    fn unreadable(&self) -> Problem {
        let name = &self.name;
        Reason::InvalidInitLock.because(format!(
            "ConfigMap {name} names no Machine in {KEY}; delete it if no Machine has been given \
             init data"
        ))
    }
}

fn holder(lock: &ConfigMap) -> Option<String> {
    let Information { machine_name } = serde_json::from_str(lock.data.get(KEY)?).ok()?;
    if machine_name.is_empty() {
        return None;
    }
    Some(machine_name)
}

fn waiting_for(holder: &str) -> Problem {
    Reason::WaitingForInitLock.because(format!(
        "{holder} holds the init lock; this one joins once etcd is initialized. If the holder has \
         failed, delete it"
    ))
}
