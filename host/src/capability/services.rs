//! What the capabilities of all plugins share.

use super::secrets::FingerprintKey;
use oarlock_contract::render::RenderError;
use oarlock_policy::Redirect;
use parking_lot::Mutex;
use std::sync::Arc;

pub struct Services {
    pub(super) renderers: Arc<dyn Renderers>,
    pub(super) redirects: Vec<Redirect>,
    pub fingerprint_key: FingerprintKey,
    by_type: Mutex<http::Extensions>,
}

impl Services {
    pub fn new(
        renderers: Arc<dyn Renderers>,
        redirects: Vec<Redirect>,
        fingerprint_key: FingerprintKey,
    ) -> Self {
        Self {
            renderers,
            redirects,
            fingerprint_key,
            by_type: Mutex::default(),
        }
    }

    /// State that a capability keeps for as long as the host runs, such as a pool of connections.
    /// There is one of each type, made on first use, and its clones must share it.
    pub(super) fn shared<T: Clone + Default + Send + Sync + 'static>(&self) -> T {
        self.by_type.lock().get_or_insert_default::<T>().clone()
    }
}

/// The renderers that are loaded.
#[async_trait::async_trait]
pub trait Renderers: Send + Sync {
    /// The renderer's format, and its output.
    async fn render(
        &self,
        renderer: &str,
        input: String,
    ) -> Result<(String, Vec<u8>), RenderFailure>;
}

pub enum RenderFailure {
    /// Said by the host, with no text of the renderer's.
    Broke(&'static str),
    /// Said by the renderer, which has seen the keys.
    Refused {
        error: RenderError,
        /// The renderer's, as JSON.
        config: String,
    },
}
