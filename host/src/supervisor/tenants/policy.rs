//! TenantPolicies, and which of them applies to a namespace.

use super::head::Head;
use crate::cluster::Object;
use crate::supervisor::resources::labels;
use oarlock_api::TenantPolicySpec;
use oarlock_contract::selector::Selector;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Policy {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    namespaces: Vec<String>,
    selector: Option<Selector>,
    /// One with a mistake still claims its namespaces, or a looser one could take its place.
    pub spec: Result<TenantPolicySpec, String>,
}

/// The fields that can be read from a spec that has a mistake elsewhere.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Selection {
    namespaces: Vec<String>,
    namespace_selector: Option<String>,
}

/// The oldest is first.
#[derive(Default)]
pub struct Policies(Vec<Policy>);

impl Policies {
    pub fn read(mut objects: Vec<Arc<Object>>) -> Self {
        objects.sort_by_cached_key(|object| Head::of(object).created);
        Self(objects.iter().map(|object| Policy::read(object)).collect())
    }

    /// One that lists the namespace comes before one that selects it, and then the oldest. So a new
    /// policy with a wide selector changes nothing for the tenants that run.
    pub fn for_namespace(&self, name: &str, namespace: Option<&Object>) -> Option<&Policy> {
        let lists_it = |policy: &&Policy| policy.namespaces.iter().any(|listed| listed == name);
        let selects_it = |policy: &&Policy| {
            let both = namespace.zip(policy.selector.as_ref());
            both.is_some_and(|(namespace, selector)| namespace.meta.matches(selector))
        };
        let listing = self.0.iter().find(lists_it);
        listing.or_else(|| self.0.iter().find(selects_it))
    }
}

impl Policy {
    fn read(object: &Object) -> Self {
        let name = object.key.name.clone();
        let document = object.value();
        let selection = Selection::deserialize(&document["spec"]).unwrap_or_default();
        let selector = selection
            .namespace_selector
            .map(|text| parse_selector(&text));
        let selector = selector.transpose();
        let spec = serde_path_to_error::deserialize(&document["spec"]);
        let spec = spec.map_err(|error| format!("spec.{error}"));
        for error in [selector.as_ref().err(), spec.as_ref().err()]
            .into_iter()
            .flatten()
        {
            tracing::error!(policy = name, error, "the TenantPolicy is not valid");
        }
        Self {
            name,
            labels: labels(&document),
            namespaces: selection.namespaces,
            selector: selector.unwrap_or_default(),
            spec,
        }
    }
}

fn parse_selector(text: &str) -> Result<Selector, String> {
    match text.parse::<Selector>() {
        Ok(selector) if selector.selects_all() => Err("spec.namespaceSelector is empty".into()),
        Ok(selector) => Ok(selector),
        Err(error) => Err(format!("spec.namespaceSelector: {error}")),
    }
}
