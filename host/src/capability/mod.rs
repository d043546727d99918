//! Host calls. Each WIT interface is a folder that implements [`definition::Capability`], and every
//! call of any of them goes through the [`Dispatcher`].

mod ambient;
mod definition;
mod deletions;
mod dispatcher;
mod error;
mod handles;
mod invocation;
mod net;
mod registry;
mod services;
mod wire;

#[cfg(test)]
mod model;
#[cfg(test)]
mod tests;

mod etcd;
mod http;
mod kube;
mod pki;
mod render;
mod secrets;
mod telemetry;
mod wasi;

pub use deletions::DeleteGate;
pub use dispatcher::{Dispatcher, observe_writes};
pub use etcd::catch_up;
pub use invocation::{Invocation, Session, Signals, Target};
pub use pki::sign;
pub use secrets::{FingerprintKey, KeyError};
pub use services::{RenderFailure, Renderers, Services};

use registry::{Registry, register};

/// Every capability of this host.
pub const CAPABILITIES: Registry = Registry(&[
    register::<kube::Kube>(),
    register::<secrets::Secrets>(),
    register::<pki::Pki>(),
    register::<etcd::Etcd>(),
    register::<render::Render>(),
    register::<http::Http>(),
    register::<telemetry::Telemetry>(),
    register::<wasi::Wasi>(),
]);
