//! Charges the memory of shared caches to those who use them.
//!
//! Each user is charged the whole cache, so what it may have does not depend on its neighbours. A
//! cache may grow for as long as any of its users can afford that.

use crate::cluster::error::Error;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The watches of one revision, or of the host itself.
pub struct Account {
    most_bytes: u64,
    bytes: AtomicU64,
    /// Its watches ask for their start one at a time, so that many do not delay another's few.
    pub(super) start_line: tokio::sync::Mutex<()>,
}

impl Account {
    pub fn new(most_bytes: u64) -> Arc<Self> {
        Arc::new(Self {
            most_bytes,
            bytes: AtomicU64::new(0),
            start_line: tokio::sync::Mutex::default(),
        })
    }

    fn affords(&self, growth: u64) -> bool {
        self.bytes.load(Relaxed) + growth <= self.most_bytes
    }
}

/// What one cache takes, and who is charged for it.
#[derive(Default)]
pub(super) struct Usage(Mutex<State>);

#[derive(Default)]
struct State {
    bytes: u64,
    accounts: Vec<Arc<Account>>,
}

impl Usage {
    pub fn add_user(&self, account: &Arc<Account>) {
        let mut state = self.0.lock();
        account.bytes.fetch_add(state.bytes, Relaxed);
        state.accounts.push(account.clone());
    }

    pub fn remove_user(&self, account: &Arc<Account>) {
        let mut state = self.0.lock();
        let place = state
            .accounts
            .iter()
            .position(|other| Arc::ptr_eq(other, account));
        if let Some(place) = place {
            state.accounts.remove(place);
            account.bytes.fetch_sub(state.bytes, Relaxed);
        }
    }

    pub fn newest_user(&self) -> Option<Arc<Account>> {
        self.0.lock().accounts.last().cloned()
    }

    /// Refuses growth that nobody can afford.
    pub fn set(&self, bytes: usize) -> Result<(), Error> {
        let bytes = bytes as u64;
        let mut state = self.0.lock();
        let growth = bytes.saturating_sub(state.bytes);
        let is_afforded =
            growth == 0 || state.accounts.iter().any(|account| account.affords(growth));
        if !is_afforded {
            return Err(Error::CacheFull);
        }
        for account in &state.accounts {
            // It wraps around for a cache that shrinks.
            account
                .bytes
                .fetch_add(bytes.wrapping_sub(state.bytes), Relaxed);
        }
        state.bytes = bytes;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_past_its_limit_loses_only_the_caches_that_nobody_else_affords() {
        let [shared, own] = [(); 2].map(|()| Usage::default());
        let small = Account::new(100);
        let large = Account::new(1000);
        shared.add_user(&small);
        own.add_user(&small);
        assert_eq!((shared.set(60), own.set(40)), (Ok(()), Ok(())));
        assert_eq!(shared.set(61), Err(Error::CacheFull));

        shared.add_user(&large);
        assert_eq!(shared.set(900), Ok(()));
        assert_eq!((own.set(41), own.set(30)), (Err(Error::CacheFull), Ok(())));
        shared.remove_user(&small);
        assert_eq!(own.set(100), Ok(()));
    }
}
