//! What the rest of the host asks of all capabilities together.

use super::definition::Bindings;
use oarlock_contract::grants::Grants;
use oarlock_policy::{InvalidRule, Policy, Rules, webhook};
use oarlock_sandbox::{Instance, World};
use serde::Deserialize;
use serde_json::Value;
use wasmtime::component::Linker;

/// The parts of a capability that need none of its types.
pub struct Registration {
    is_for_renderers: bool,
    link: fn(&mut Linker<Instance>) -> wasmtime::Result<()>,
    check_rules: fn(&Grants) -> Result<(), InvalidRule>,
    find_missing: fn(&Grants, &Grants, &mut Grants),
    warnings: fn(&Grants) -> Vec<String>,
    reveals: fn(&Grants) -> bool,
    display_call: fn(&Value) -> Option<String>,
}

pub const fn register<C: Bindings>() -> Registration {
    Registration {
        is_for_renderers: C::IS_FOR_RENDERERS,
        link: C::link,
        check_rules: C::check_rules,
        find_missing: C::find_missing,
        warnings: C::warnings,
        reveals: C::reveals,
        display_call: |recorded| {
            C::Call::deserialize(recorded)
                .ok()
                .map(|call| call.to_string())
        },
    }
}

/// A list of capabilities.
pub struct Registry(pub &'static [Registration]);

impl Registry {
    /// Adds what a component of this world may import.
    pub fn link(&self, linker: &mut Linker<Instance>, world: World) -> wasmtime::Result<()> {
        for capability in self.0 {
            if world == World::Controller || capability.is_for_renderers {
                (capability.link)(linker)?;
            }
        }
        Ok(())
    }

    /// Checks needs or grants. `served` is the Plugin's `spec.namespaces`, and is empty for needs.
    pub fn rules(&self, spec: Grants, served: Vec<String>) -> Result<Rules, InvalidRule> {
        let rules = Rules::new(spec, served)?;
        for capability in self.0 {
            (capability.check_rules)(&rules.spec)?;
        }
        Ok(rules)
    }

    /// The needs that no grant covers, each as a rule to add.
    pub fn missing_grants(&self, policy: &Policy) -> Grants {
        let mut missing = Grants::default();
        for capability in self.0 {
            (capability.find_missing)(&policy.needs.spec, &policy.grants.spec, &mut missing);
        }
        webhook::find_missing(&policy.needs.spec, &policy.grants.spec, &mut missing);
        missing
    }

    /// Where these rules amount to more than they say.
    pub fn warnings(&self, rules: &Grants) -> Vec<String> {
        self.0
            .iter()
            .flat_map(|capability| (capability.warnings)(rules))
            .collect()
    }

    /// Whether any hidden value could reach the plugin.
    pub fn may_reveal(&self, policy: &Policy) -> bool {
        self.0
            .iter()
            .any(|capability| policy.both(|rules| (capability.reveals)(&rules.spec)))
    }

    /// A recorded host call as one line, for people.
    pub fn display_call(&self, recorded: &Value) -> String {
        let line = self
            .0
            .iter()
            .find_map(|capability| (capability.display_call)(recorded));
        line.unwrap_or_else(|| recorded.to_string())
    }
}
