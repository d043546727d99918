//! Black-box tests: they run what `make build` left in `dist/` against a real API server.

mod capabilities;
mod cli;
mod configmap_publisher;
mod etcdadm;
mod grants;
mod k3k;
mod klusterlet;
mod kube_calls;
mod observability;
mod plugin_files;
mod pod_secret;
mod queue;
mod rbac;
mod redaction;
mod registry;
mod renderers;
mod replicas;
mod resources;
mod sandbox;
mod support;
mod swap;
mod triggers;
mod watches;
