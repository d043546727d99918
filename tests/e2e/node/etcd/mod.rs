//! The etcd-cluster controller with real members. All tests share one release, so one's swaps and
//! kills hit the others.

mod alarms;
mod backups;
mod changes;
pub mod client;
mod crashes;
pub mod fixture;
mod mistakes;
mod outages;
mod rebuild;
mod restore;
mod rollback;
mod tls;
mod upkeep;
pub mod writer;

const IS_ALL_ON_3_5: bool = option_env!("ON_ETCD_3_5").is_some();
pub const CURRENT: &str = if IS_ALL_ON_3_5 { OLDER } else { "3.7.4" };
const PREVIOUS: &str = if IS_ALL_ON_3_5 { OLDEST } else { "3.6.17" };
const OLDER: &str = "3.5.36";
/// As its pods reach it.
const NODE: std::net::Ipv4Addr = std::net::Ipv4Addr::new(10, 88, 0, 1);
const OLDEST: &str = "3.4.16";
