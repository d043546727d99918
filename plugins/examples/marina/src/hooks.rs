//! What happens to a Boat before it is stored.

use crate::Config;
use crate::controller::berth_for;
use crate::v2::Boat;
use oarlock_sdk::prelude::*;

/// Whoever creates a boat with no crew is its skipper.
pub fn sign_on(boat: &mut Boat, write: &Admission<Boat>, _: &Context<Config>) -> Result<Verdict> {
    if boat.spec.crew.is_empty() {
        boat.spec.crew.push(write.user().username.clone());
    }
    Ok(Verdict::allow())
}

pub fn measure(boat: &Boat, write: &Admission<Boat>, cx: &Context<Config>) -> Result<Verdict> {
    let metres = boat.spec.metres;
    match write.old()? {
        // It stays editable, even if the berths have changed since it came.
        Some(old) if old.spec.metres == metres => return Ok(Verdict::allow()),
        Some(old) if old.berth().is_some() => {
            return Ok(Verdict::deny("a moored boat cannot change its length"));
        }
        _ => {}
    }
    if cx.config().berths.iter().all(|berth| berth.metres < metres) {
        return Ok(Verdict::deny(format!("no berth takes {metres} metres")));
    }

    let boats = cx.api::<Boat>(write.namespace()).list()?;
    if berth_for(boat, &boats, cx.config()).is_none() {
        return Ok(Verdict::allow().warn("it will have to wait for a berth"));
    }
    Ok(Verdict::allow())
}
