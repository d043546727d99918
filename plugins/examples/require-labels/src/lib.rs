//! Adds default labels to objects of any kind, and refuses those that lack a required label. It has
//! two admission hooks and no controller.

use oarlock_sdk::objects::PartialObject;
use oarlock_sdk::prelude::*;
use std::collections::BTreeMap;

/// Kubernetes creates these in every namespace, with no labels, and no pod starts without them.
const BUILT_IN: [(&str, &str); 2] = [
    ("configmaps", "kube-root-ca.crt"),
    ("serviceaccounts", "default"),
];

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    /// Plurals with their groups, as kubectl writes them: `configmaps`, `deployments.apps`.
    resources: Vec<String>,
    /// The labels that an object must have.
    #[serde(default)]
    required: Vec<String>,
    /// The labels that an object gets if it lacks them.
    #[serde(default)]
    defaults: BTreeMap<String, String>,
}

fn describe(config: &Config) -> Result<Module<Config>> {
    if config.resources.is_empty() {
        return Err(Error::new(
            "resources: name at least one, such as configmaps",
        ));
    }
    if config.required.is_empty() && config.defaults.is_empty() {
        return Err(Error::new("name a label in `required` or in `defaults`"));
    }

    // A hook with nothing to do would still slow each write, and need a grant.
    let writes = || Hook::of_kinds(config.resources.iter().map(|resource| kind_of(resource)));
    let mut module = Module::new();
    if !config.defaults.is_empty() {
        module = module.mutating("default-labels", writes(), add_defaults);
    }
    if !config.required.is_empty() {
        module = module.validating("require-labels", writes(), require);
    }
    Ok(module)
}

/// Labels are the same in every version, so any will do.
fn kind_of(resource: &str) -> Kind {
    match resource.split_once('.') {
        Some((plural, group)) => Kind::preferred(group, &[], plural),
        None => Kind::new("v1", resource),
    }
}

fn add_defaults(
    object: &mut PartialObject,
    _: &Admission<PartialObject>,
    cx: &Context<Config>,
) -> Result<Verdict> {
    for (key, value) in &cx.config().defaults {
        let label = object.metadata.labels.entry(key.clone());
        label.or_insert_with(|| value.clone());
    }
    Ok(Verdict::allow())
}

fn require(
    object: &PartialObject,
    write: &Admission<PartialObject>,
    cx: &Context<Config>,
) -> Result<Verdict> {
    let lacks = |object: &PartialObject, key: &str| object.metadata.label(key).is_none();
    let required = cx.config().required.iter().map(String::as_str);
    let missing: Vec<&str> = required.filter(|key| lacks(object, key)).collect();
    if missing.is_empty() || is_built_in(write) {
        return Ok(Verdict::allow());
    }
    let Some(old) = write.old()? else {
        return Ok(Verdict::deny(format!("it lacks {}", named(&missing))));
    };

    let mut removed = missing.clone();
    removed.retain(|key| !lacks(&old, key));
    if !removed.is_empty() {
        return Ok(Verdict::deny(format!("it must keep {}", named(&removed))));
    }
    // The object is older than the rule. A refusal would stop its controllers, and its deletion too
    // if it has a finalizer.
    Ok(Verdict::allow().warn(format!("it lacks {}", named(&missing))))
}

fn is_built_in(write: &Admission<PartialObject>) -> bool {
    let kind = write.kind();
    kind.api_version == "v1" && BUILT_IN.contains(&(&kind.plural, write.name()))
}

fn named(keys: &[&str]) -> String {
    match keys {
        [key] => format!("the required label {key}"),
        _ => format!("the required labels {}", keys.join(", ")),
    }
}

oarlock_sdk::module!(describe);

#[cfg(test)]
mod tests;
