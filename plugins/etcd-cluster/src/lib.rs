//! Runs, backs up and restores etcd clusters. See `docs/controllers/etcd-cluster.md`.
//!
//! The modules form layers. Each uses only its own and those before it.
//!
//! 1. Data: `version`, `quantity`, `blocker`, `config`, `spec`, `record`, `progress`, `state`,
//!    `status`, `resource`.
//! 2. Decisions, as pure functions: `step`, `notes`, `upgrade`, `quota`, `outdated`, `leftovers`,
//!    `revive`, `plan`, `restore::plan`, `availability`.
//! 3. Kubernetes objects and etcd: `kube`, `pod`, `objects`, `retention`, `authority`, `validate`,
//!    `inventory`, `unsupported`, `storage`, `services`, `expiry`, `tls`, `observe`, `agent`.
//! 4. The controllers: `restore`, `backup`, and `cluster` with its parts `perform`, `health`,
//!    `report` and `notices`. `needs` joins them.

mod agent;
mod authority;
mod availability;
mod backup;
mod blocker;
mod cluster;
mod config;
mod expiry;
mod health;
mod inventory;
mod kube;
mod leftovers;
mod needs;
mod notes;
mod notices;
mod objects;
mod observe;
mod outdated;
mod perform;
mod plan;
mod pod;
mod progress;
mod quantity;
mod quota;
mod record;
mod report;
mod resource;
mod restore;
mod retention;
mod revive;
mod services;
mod spec;
mod state;
mod status;
mod step;
mod storage;
#[cfg(test)]
mod tests;
mod tls;
mod unsupported;
mod upgrade;
mod validate;
mod version;

oarlock_sdk::module!(needs::describe);
