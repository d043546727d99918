//! The etcd-cluster controller with real members. All tests share one release, so one's swaps and
//! kills hit the others.

mod alarms;
mod changes;
mod crashes;
mod fixture;
mod mistakes;
mod outages;
mod restore;
mod rollback;
mod tls;
mod writer;

const CURRENT: &str = "3.7.4";
const PREVIOUS: &str = "3.6.17";
const OLDEST: &str = "3.4.16";
