//! What goes wrong in a plugin and need not fail a reconcile. `oarlock test` listens for it.

use std::sync::OnceLock;

pub enum Mishap {
    /// The host or the API server refused a host call, whatever the plugin made of that.
    Denied(String),
    /// Something other than a reconcile failed, such as `map`.
    Failed(String),
}

type Listener = Box<dyn Fn(Mishap) + Send + Sync>;

#[derive(Default)]
pub struct Mishaps(OnceLock<Listener>);

impl Mishaps {
    /// There is room for one listener.
    pub fn listen(&self, listener: impl Fn(Mishap) + Send + Sync + 'static) {
        self.0.get_or_init(|| Box::new(listener));
    }

    pub fn report(&self, mishap: impl FnOnce() -> Mishap) {
        if let Some(listener) = self.0.get() {
            listener(mishap());
        }
    }
}
