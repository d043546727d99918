//! What happens to a Boat before it is stored.

use crate::controller::berth_for;
use crate::v2::Boat;
use crate::{Config, v1};
use oarlock_sdk::prelude::*;
use serde_json::{Value, json};

/// Whoever creates a boat with no crew is its skipper. The schema has not been checked yet, so
/// what looks wrong is left for it to refuse.
pub fn sign_on(boat: &mut Value, write: &Admission<Value>, _: &Context<Config>) -> Result<Verdict> {
    let user = &write.user().username;
    let (field, value) = match write.kind().api_version.as_str() {
        v1::Boat::API_VERSION => ("skipper", json!(user)),
        _ => ("crew", json!([user])),
    };
    if let Some(Value::Object(spec)) = boat.get_mut("spec") {
        let given = spec.entry(field).or_insert(Value::Null);
        if given.is_null() || (value.is_array() && *given == json!([])) {
            *given = value;
        }
    }
    Ok(Verdict::allow())
}

pub fn measure(boat: &Boat, write: &Admission<Boat>, cx: &Context<Config>) -> Result<Verdict> {
    let metres = boat.metres();
    match write.old()? {
        // It stays editable, even if the berths have changed since it came.
        Some(old) if old.metres() == metres => return Ok(Verdict::allow()),
        Some(old) if old.berth().is_some() => {
            return Ok(Verdict::deny("a moored boat cannot change its length"));
        }
        _ => {}
    }
    if cx.config().berths.iter().all(|berth| berth.metres < metres) {
        return Ok(Verdict::deny(format!("no berth takes {metres} metres")));
    }

    // A warning is not worth failing the write for.
    let boats = cx.api::<Boat>(write.namespace()).list();
    if boats.is_ok_and(|boats| berth_for(boat, &boats, cx.config()).is_none()) {
        return Ok(Verdict::allow().warn("it will have to wait for a berth"));
    }
    Ok(Verdict::allow())
}
