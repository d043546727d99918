//! The memory that all invocations share, charged to each as it is used.
//!
//! Nothing waits for a holder of memory to finish, since that may hang. When the budget is full,
//! the plugin whose invocations have held the most for the longest has one of them stopped. That
//! plugin is then *crowded*: its invocations start only once what its last one needed fits into
//! three quarters of the budget. So plugins that hang on much memory end up waiting for each other,
//! and the last quarter is left to those that do not. That wait has an end, since the rest may be
//! held by plugins that were never stopped.
//!
//! An invocation that is stopped frees its memory only when it next runs. While a quarter of the
//! budget is on its way out like that, guests wait for it before they grow, unless they are small.

use crate::error::Fault;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// A plugin is crowded until it has neither been stopped nor had to wait for this long.
const CROWDED_FOR: Duration = Duration::from_secs(60);
/// A guest is small while it has no more than this part of the budget.
const SMALL_PART: u64 = 256;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub struct MemoryBudget {
    total: u64,
    state: Mutex<State>,
    /// Crowded plugins start in order of arrival.
    line: tokio::sync::Mutex<()>,
    freed: Notify,
}

#[derive(Default)]
struct State {
    used: u64,
    next_id: u64,
    accounts: HashMap<u64, Account>,
    /// The bytes of each invocation that was stopped and has yet to end.
    leaving: HashMap<u64, u64>,
}

/// Of one invocation.
struct Account {
    demand: Arc<Demand>,
    opened_at: Instant,
    /// It is charged at least this much.
    reserved: u64,
    in_guest: u64,
    in_host: u64,
    stop: CancellationToken,
}

/// What is remembered of one plugin.
#[derive(Default)]
pub struct Demand(Mutex<LastUse>);

#[derive(Clone, Copy, Default)]
struct LastUse {
    bytes: u64,
    crowded_at: Option<Instant>,
}

/// An invocation's part of the budget, which is given back when this is dropped.
pub struct Share {
    pub meter: MemoryMeter,
    stop: CancellationToken,
}

/// Charges memory to one invocation. The default charges nothing.
#[derive(Clone, Default)]
pub struct MemoryMeter(Option<(Arc<MemoryBudget>, u64)>);

/// Bytes that the host holds for a part of one host call.
pub struct Loan {
    meter: MemoryMeter,
    bytes: u64,
}

impl Account {
    fn charge(&self) -> u64 {
        self.reserved.max(self.in_guest + self.in_host)
    }

    fn byte_seconds(&self, now: Instant) -> f64 {
        self.charge() as f64 * (now - self.opened_at).as_secs_f64()
    }
}

impl Demand {
    /// What to reserve for the plugin's next invocation, if it is crowded.
    fn reservation(&self) -> Option<u64> {
        let last = *self.0.lock();
        let is_crowded = last.crowded_at?.elapsed() < CROWDED_FOR;
        is_crowded.then_some(last.bytes)
    }

    fn note_crowding(&self) {
        self.0.lock().crowded_at = Some(Instant::now());
    }
}

impl State {
    fn close(&mut self, id: u64) -> Option<Account> {
        let account = self.accounts.remove(&id)?;
        self.used -= account.charge();
        Some(account)
    }

    /// The costliest invocation of the costliest plugin.
    fn costliest(&self) -> Option<u64> {
        let now = Instant::now();
        let mut by_plugin: HashMap<*const Demand, f64> = HashMap::new();
        for account in self.accounts.values() {
            *by_plugin.entry(Arc::as_ptr(&account.demand)).or_default() +=
                account.byte_seconds(now);
        }
        let rank = |account: &Account| {
            let of_plugin = by_plugin[&Arc::as_ptr(&account.demand)];
            (
                of_plugin as u64,
                account.byte_seconds(now) as u64,
                account.charge(),
            )
        };
        let (id, _) = self
            .accounts
            .iter()
            .max_by_key(|(_, account)| rank(account))?;
        Some(*id)
    }
}

impl MemoryBudget {
    pub fn new(total: u64) -> Self {
        Self {
            total,
            state: Mutex::default(),
            line: tokio::sync::Mutex::default(),
            freed: Notify::new(),
        }
    }

    pub fn used(&self) -> u64 {
        self.state.lock().used
    }

    /// The most that one invocation may be allowed.
    pub fn largest_allowance(&self) -> u64 {
        self.total / 2
    }

    /// At once, unless the plugin is crowded.
    pub async fn admit(self: &Arc<Self>, demand: &Arc<Demand>) -> Share {
        let Some(wanted) = demand.reservation() else {
            return self.admit_at_once(demand);
        };
        let reserved = wanted.min(self.largest_allowance());
        let waiting = self.admit_when_there_is_room(demand, reserved);
        let admitted = tokio::time::timeout(LONGEST_WAIT, waiting).await;
        admitted.unwrap_or_else(|_| self.admit_at_once(demand))
    }

    async fn admit_when_there_is_room(
        self: &Arc<Self>,
        demand: &Arc<Demand>,
        reserved: u64,
    ) -> Share {
        let _head_of_line = self.line.lock().await;
        loop {
            let freed = self.freed.notified();
            {
                let mut state = self.state.lock();
                if state.used + reserved <= self.total / 4 * 3 {
                    return self.open(&mut state, demand, reserved);
                }
            }
            freed.await;
            demand.note_crowding();
        }
    }

    pub fn admit_at_once(self: &Arc<Self>, demand: &Arc<Demand>) -> Share {
        self.open(&mut self.state.lock(), demand, 0)
    }

    fn open(self: &Arc<Self>, state: &mut State, demand: &Arc<Demand>, reserved: u64) -> Share {
        let id = state.next_id;
        let stop = CancellationToken::new();
        let account = Account {
            demand: demand.clone(),
            opened_at: Instant::now(),
            reserved,
            in_guest: 0,
            in_host: 0,
            stop: stop.clone(),
        };
        state.next_id += 1;
        state.used += reserved;
        state.accounts.insert(id, account);
        Share {
            meter: MemoryMeter(Some((self.clone(), id))),
            stop,
        }
    }

    async fn wait_for_leavers(&self) {
        loop {
            let freed = self.freed.notified();
            let leaving: u64 = self.state.lock().leaving.values().sum();
            if leaving <= self.total / 4 {
                return;
            }
            freed.await;
        }
    }

    /// Changes an account, and stops invocations until all fits. Fails if this one is among them.
    fn update(&self, id: u64, change: impl FnOnce(&mut Account)) -> Result<(), Fault> {
        let mut state = self.state.lock();
        let account = state.accounts.get_mut(&id).ok_or_else(crowded_out)?;
        let before = account.charge();
        change(account);
        let after = account.charge();
        state.used = state.used - before + after;

        while state.used > self.total
            && let Some(costliest) = state.costliest()
            && let Some(stopped) = state.close(costliest)
        {
            *stopped.demand.0.lock() = LastUse {
                bytes: stopped.charge(),
                crowded_at: Some(Instant::now()),
            };
            state.leaving.insert(costliest, stopped.charge());
            stopped.stop.cancel();
        }
        if state.accounts.contains_key(&id) {
            Ok(())
        } else {
            Err(crowded_out())
        }
    }
}

fn crowded_out() -> Fault {
    let cause = "--guest-memory is used up, and this plugin's calls had held the most for the \
                 longest, so one was stopped";
    Fault::Host(cause.into())
}

impl Share {
    /// Resolves if the invocation has to stop.
    pub async fn revoked(&self) -> Fault {
        self.stop.cancelled().await;
        crowded_out()
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let Some((budget, id)) = &self.meter.0 else {
            return;
        };
        let mut state = budget.state.lock();
        state.leaving.remove(id);
        if let Some(account) = state.close(*id) {
            account.demand.0.lock().bytes = account.in_guest + account.in_host;
        }
        drop(state);
        budget.freed.notify_waiters();
    }
}

impl MemoryMeter {
    /// Charges bytes that the host holds for the invocation, until [`Self::set_held`] says
    /// otherwise. If there is no room for them, the invocation is stopped when it next waits.
    pub fn hold(&self, bytes: usize) {
        let _is_stopped_anyway = self.update(|account| account.in_host += bytes as u64);
    }

    /// The same, until the result is dropped.
    pub fn lend(&self) -> Loan {
        Loan {
            meter: self.clone(),
            bytes: 0,
        }
    }

    /// Says how much the host holds for the invocation now.
    pub fn set_held(&self, bytes: usize) -> Result<(), Fault> {
        self.update(|account| account.in_host = bytes as u64)
    }

    /// Returns once the guest may use that much.
    pub(crate) async fn grow_guest_to(&self, bytes: u64) -> Result<(), Fault> {
        self.set_in_guest(bytes)?;
        if let Some((budget, _)) = &self.0
            && bytes > budget.total / SMALL_PART
        {
            budget.wait_for_leavers().await;
        }
        Ok(())
    }

    fn set_in_guest(&self, bytes: u64) -> Result<(), Fault> {
        self.update(|account| account.in_guest = bytes)
    }

    fn update(&self, change: impl FnOnce(&mut Account)) -> Result<(), Fault> {
        match &self.0 {
            Some((budget, id)) => budget.update(*id, change),
            None => Ok(()),
        }
    }
}

impl Loan {
    pub fn add(&mut self, bytes: usize) {
        self.bytes += bytes as u64;
        self.meter.hold(bytes);
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let repay =
            |account: &mut Account| account.in_host = account.in_host.saturating_sub(self.bytes);
        let _is_stopped = self.meter.update(repay);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::FutureExt;
    use tokio::time::sleep;

    fn using(budget: &Arc<MemoryBudget>, demand: &Arc<Demand>, bytes: u64) -> Option<Share> {
        let share = budget.admit(demand).now_or_never()?;
        share.meter.set_in_guest(bytes).unwrap();
        Some(share)
    }

    fn is_revoked(share: &Share) -> bool {
        share.revoked().now_or_never().is_some()
    }

    #[tokio::test(start_paused = true)]
    async fn a_full_budget_stops_a_plugin_that_hangs_and_not_a_larger_one_that_works() {
        let budget = Arc::new(MemoryBudget::new(1000));
        let hung: Vec<Arc<Demand>> = (0..10).map(|_| Arc::default()).collect();
        let mut shares = Vec::new();
        for demand in &hung {
            shares.push(using(&budget, demand, 100).unwrap());
            sleep(Duration::from_secs(1)).await;
        }
        let healthy = Arc::default();
        let working = using(&budget, &healthy, 150).unwrap();
        assert!(!is_revoked(&working));
        assert_eq!(budget.used(), 950);
        assert!(shares[..2].iter().all(is_revoked) && !shares[2..].iter().any(is_revoked));
        assert!(shares[0].meter.set_in_guest(101).is_err());

        // Those that were stopped wait for room, and the healthy one never does.
        drop(working);
        assert!(using(&budget, &hung[0], 100).is_none());
        assert!(using(&budget, &healthy, 150).is_some());
        shares.truncate(8);
        assert!(using(&budget, &hung[0], 100).is_some());

        shares.clear();
        assert_eq!(budget.used(), 0);
    }

    #[tokio::test(start_paused = true)]
    async fn memory_that_is_taken_from_others_is_used_only_once_they_have_ended() {
        let budget = Arc::new(MemoryBudget::new(1000));
        let hung = using(&budget, &Arc::default(), 900);
        sleep(Duration::from_secs(1)).await;
        let [large, small] = [(); 2].map(|()| budget.admit_at_once(&Arc::default()));
        let mut growing = std::pin::pin!(large.meter.grow_guest_to(500));
        assert!(growing.as_mut().now_or_never().is_none());
        assert_eq!(small.meter.grow_guest_to(3).now_or_never(), Some(Ok(())));
        drop(hung);
        assert_eq!(growing.now_or_never(), Some(Ok(())));
    }

    #[tokio::test(start_paused = true)]
    async fn what_the_host_holds_counts_and_crowding_passes() {
        let budget = Arc::new(MemoryBudget::new(1000));
        let demand = Arc::default();
        let share = using(&budget, &demand, 100).unwrap();
        share.meter.hold(800);
        share.meter.set_held(50).unwrap();
        let mut loan = share.meter.lend();
        loan.add(30);
        assert_eq!(budget.used(), 180);
        drop(loan);
        assert_eq!(budget.used(), 150);
        share.meter.hold(900);
        assert!(is_revoked(&share));

        let _other = using(&budget, &Arc::default(), 400);
        assert!(using(&budget, &demand, 1).is_none());
        let began = Instant::now();
        drop(budget.admit(&demand).await);
        assert_eq!(began.elapsed(), LONGEST_WAIT);
        sleep(CROWDED_FOR).await;
        assert!(using(&budget, &demand, 1).is_some());
    }
}
