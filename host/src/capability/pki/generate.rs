//! Makes private keys, away from the threads that run guests.

use super::material;
use crate::capability::error::Error;
use crate::capability::invocation::Session;
use oarlock_contract::pki::Algorithm;
use tokio::sync::Semaphore;

/// An RSA key can take seconds, which no CPU limit sees and no timeout stops. So one is made at a
/// time, and plugins take turns.
static RSA_GENERATOR: Semaphore = Semaphore::const_new(1);
const MOST_RSA_KEYS: u32 = 16;

/// How many RSA keys an invocation has asked for.
#[derive(Clone, Default)]
struct RsaKeys(u32);

/// A new key, in PEM.
pub async fn key(session: &mut Session, algorithm: Algorithm) -> Result<String, Error> {
    let mut generator = None;
    if material::is_slow(algorithm) {
        let RsaKeys(count) = session.locals.get_or_insert_default();
        if *count >= MOST_RSA_KEYS {
            return Err(Error::too_large(format!(
                "one call may generate {MOST_RSA_KEYS} RSA keys"
            )));
        }
        *count += 1;
        let own_turn = session.plugin.key_generation.clone().acquire_owned().await;
        generator = Some((own_turn, RSA_GENERATOR.acquire().await));
    }
    let generating = tokio::task::spawn_blocking(move || {
        // The work goes on even if the invocation ends, and so must its hold on the generator.
        let _generator = generator;
        material::generate(algorithm)
    });
    let failed = |source| Error::Internal {
        task: "generate a key",
        source,
    };
    let key = generating
        .await
        .map_err(|error| failed(Some(error.into())))?;
    key.ok_or_else(|| failed(None))
}
