//! Spins on every Namespace until the host stops it.

use oarlock_sdk::objects::Namespace;
use oarlock_sdk::prelude::*;

#[derive(serde::Deserialize)]
struct Config {}

fn describe(_: &Config) -> Controller {
    Controller::of::<Namespace>()
}

fn reconcile(_: Namespace, _: &Context<Config>) -> Result<Action> {
    loop {
        std::hint::spin_loop();
    }
}

oarlock_sdk::controller!(describe, reconcile);
