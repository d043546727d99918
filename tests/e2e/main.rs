//! Black-box tests: they run what `make build` left in `dist/` against a real API server.

mod cli;
mod configmap_publisher;
mod grants;
mod kube_calls;
mod plugin_files;
mod pod_secret;
mod queue;
mod redaction;
mod sandbox;
mod support;
mod swap;
mod triggers;
mod watches;
