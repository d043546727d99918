//! The k3k-etcd-member controller, under the grants and roles that `oarlock inspect` and `rbac`
//! print.
//!
//! etcd and the API server are real. k3k, k3s and the kubelet are not: the tests make their objects
//! and replies.

mod crashes;
mod endpoint;
mod fixture;
mod forms;
mod k3s;
mod layouts;
mod members;
mod release;
