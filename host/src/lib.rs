//! The Oarlock host: it runs Kubernetes controllers as WebAssembly plugins.
//!
//! The library exists for the `oarlock` binary alone, and has no stable interface.
//!
//! A module imports only those listed before it. Data flows one way:
//! watch → cache → queue → sandbox → effect → policy → capability → outside.

mod api;

mod effect;

mod policy;

mod cluster;

mod capability;

mod sandbox;

mod record;

mod controller;

mod rollout;

mod supervisor;

mod dev;

mod cli;

#[doc(hidden)]
pub use cli::main;
