//! Checks an Event, and finds the object that it is about.

use crate::capability::error::Error;
use crate::cluster::{LONGEST_NAME, ObjectReference};
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{Event, Regarding};
use oarlock_contract::names::is_dns_label;
use oarlock_policy::{Access, Meta, Policy, special};

/// Of an action, a kind and a UID.
const LONGEST_WORD: usize = 128;

pub fn validate(event: &Event) -> Result<(), Error> {
    if let Some(action) = &event.action {
        check_text("action", action, LONGEST_WORD)?;
    }
    let Some(regarding) = &event.regarding else {
        return Ok(());
    };
    check_text("regarding.apiVersion", &regarding.api_version, LONGEST_NAME)?;
    check_text("regarding.kind", &regarding.kind, LONGEST_WORD)?;
    check_text("regarding.name", &regarding.name, LONGEST_NAME)?;
    if let Some(uid) = &regarding.uid {
        check_text("regarding.uid", uid, LONGEST_WORD)?;
    }
    if !regarding.namespace.as_deref().is_none_or(is_dns_label) {
        return Err(Error::invalid(
            "regarding.namespace must be the name of a namespace, or be left out",
        ));
    }
    Ok(())
}

fn check_text(field: &str, text: &str, longest: usize) -> Result<(), Error> {
    if text.is_empty() || text.len() > longest || text.contains(char::is_control) {
        return Err(Error::invalid(format!(
            "{field} must have from 1 to {longest} bytes, and no control characters"
        )));
    }
    Ok(())
}

/// `reconciled` is what the Event is about unless it says otherwise.
pub fn authorize(
    policy: &Policy,
    event: &Event,
    reconciled: &ObjectReference,
) -> Result<(), Error> {
    let regarding = subject(event, reconciled);
    // The host chose the reconciled object. So one that is cluster-scoped may have Events though
    // the plugin does not serve the namespace in which those are stored.
    let namespace = match regarding.is_same_object(reconciled) {
        true => regarding.namespace.as_deref(),
        false => Some(regarding.event_namespace()),
    };
    let permit_in = |group| {
        let access = Access {
            namespace,
            ..Access::new(group, "events", Verb::Create)
        };
        // An Event has no labels and no owner.
        policy.permit(access)?.check(&[&Meta::default()])
    };
    // Both groups show the same Events.
    if permit_in("").is_ok() {
        return Ok(());
    }
    Ok(permit_in(special::EVENTS)?)
}

pub fn subject(event: &Event, reconciled: &ObjectReference) -> ObjectReference {
    let Some(regarding) = event.regarding.clone() else {
        return reconciled.clone();
    };
    let Regarding {
        api_version,
        kind,
        namespace,
        name,
        uid,
    } = regarding;
    ObjectReference {
        api_version,
        kind,
        namespace,
        name,
        uid,
    }
}
