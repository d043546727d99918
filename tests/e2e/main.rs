//! Black-box tests: they run what `make build` left in `dist/` against a real API server.

mod capabilities;
mod cli;
mod configmap_publisher;
mod etcdadm;
mod grants;
mod k3k;
mod klusterlet;
mod kube_calls;
mod plugin_files;
mod pod_secret;
mod queue;
mod redaction;
mod renderers;
mod sandbox;
mod support;
mod swap;
mod triggers;
mod watches;
