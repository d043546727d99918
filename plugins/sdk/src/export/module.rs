//! The exports of a module that has several controllers or timers. Each builds the module from the
//! configuration, and finds the function that its request names.

use super::controller::{Described, change_of};
use super::{attempt, outcome, reply};
use crate::json::decode;
use crate::{Action, Context, Error, Key, Module, Result};
use oarlock_contract::describe::{Description, Trigger};
use oarlock_contract::reconcile::{MapRequest, Request};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

/// Exports a [`Module`](crate::Module) from a `cdylib` crate. Its name and version are the crate's.
///
/// `describe` is a `fn(&Config) -> Module<Config>`, or `-> Result<Module<Config>>` to refuse the
/// `Config`. It also runs at the start of every invocation, so it must depend on nothing else.
#[macro_export]
macro_rules! module {
    ($describe:path $(,)?) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code)]
        const _: () = {
            struct Plugin;

            impl $crate::export::bindings::Reconciler for Plugin {
                fn describe(config: String) -> ::core::result::Result<String, String> {
                    let name = env!("CARGO_PKG_NAME");
                    $crate::export::module::describe(name, env!("CARGO_PKG_VERSION"), $describe, &config)
                }

                fn reconcile(request: String) -> String {
                    $crate::export::module::reconcile($describe, &request)
                }
            }

            impl $crate::export::bindings::Mapper for Plugin {
                fn map(request: String) -> ::core::result::Result<String, String> {
                    $crate::export::module::map($describe, &request)
                }
            }

            impl $crate::export::bindings::Predicate for Plugin {
                fn filter(request: String) -> ::core::result::Result<bool, String> {
                    $crate::export::module::filter($describe, &request)
                }
            }

            impl $crate::export::bindings::Admission for Plugin {
                fn admit(request: String) -> ::core::result::Result<String, String> {
                    $crate::export::webhook::admit($describe, &request)
                }
            }

            impl $crate::export::bindings::Converter for Plugin {
                fn convert(request: String) -> ::core::result::Result<String, String> {
                    $crate::export::webhook::convert($describe, &request)
                }
            }

            $crate::export::bindings::controller::export_controller!(Plugin with_types_in $crate::export::bindings::controller);
            $crate::export::bindings::mapper::export_mapper!(Plugin with_types_in $crate::export::bindings::mapper);
            $crate::export::bindings::predicate::export_predicate!(Plugin with_types_in $crate::export::bindings::predicate);
            $crate::export::bindings::webhooks::export_webhooks!(Plugin with_types_in $crate::export::bindings::webhooks);
        };

        // Checks the signature in a native build, which exports nothing.
        #[cfg(not(target_arch = "wasm32"))]
        const _: fn(&str) -> String = |request| $crate::export::module::reconcile($describe, request);
    };
}

pub fn describe<C: DeserializeOwned, D: Described<Module<C>>>(
    name: &str,
    version: &str,
    describe: fn(&C) -> D,
    config: &str,
) -> Result<String, String> {
    reply(|| {
        let module = describe(&decode(config)?).into_result()?;
        check_maps(&module)?;
        module.converters().check()?;
        Ok(Description {
            name: name.into(),
            version: version.into(),
            ..module.into_description()
        })
    })
}

/// The host cannot tell, since every module exports `map`.
fn check_maps<C>(module: &Module<C>) -> Result<()> {
    for controller in module.described_controllers() {
        let name = &controller.name;
        let mut watches = controller.all_watches();
        let needs_map = watches.any(|watch| watch.trigger == Some(Trigger::Map {}));
        if needs_map && !module.functions_of(name)?.has_map() {
            return Err(Error::new(format!(
                "the controller {name} has a watch `by_map`: give it a function with `.map(…)`"
            )));
        }
    }
    Ok(())
}

pub fn reconcile<C: DeserializeOwned, D: Described<Module<C>>>(
    describe: fn(&C) -> D,
    request: &str,
) -> String {
    outcome(|| run_reconcile(describe, request))
}

fn run_reconcile<C: DeserializeOwned, D: Described<Module<C>>>(
    describe: fn(&C) -> D,
    json: &str,
) -> Result<Action> {
    let request: Request = serde_json::from_str(json)?;
    let config = decode(request.config.get())?;
    let module = describe(&config).into_result()?;
    let key = Key {
        namespace: request.namespace,
        name: request.name,
    };
    let object = request.object.map(RawValue::get);
    let cx = Context::new(config, key, Some(json));
    if let Some(timer) = &request.timer {
        return module.run_timer(timer, &cx);
    }
    let controller = request.controller.unwrap_or_default();
    module.functions_of(&controller)?.reconcile(object, &cx)
}

pub fn map<C: DeserializeOwned, D: Described<Module<C>>>(
    describe: fn(&C) -> D,
    request: &str,
) -> Result<String, String> {
    reply(|| {
        let request: MapRequest = serde_json::from_str(request)?;
        let config = decode(request.config.get())?;
        let module = describe(&config).into_result()?;
        let functions = module.functions_of(request.controller.as_deref().unwrap_or_default())?;
        let cx = Context::new(config, Key::default(), None);
        functions.map(&change_of(&request), &cx)
    })
}

pub fn filter<C: DeserializeOwned, D: Described<Module<C>>>(
    describe: fn(&C) -> D,
    request: &str,
) -> Result<bool, String> {
    attempt(|| {
        let request: MapRequest = serde_json::from_str(request)?;
        let config = decode(request.config.get())?;
        let module = describe(&config).into_result()?;
        let functions = module.functions_of(request.controller.as_deref().unwrap_or_default())?;
        let cx = Context::new(config, Key::default(), None);
        let [old, new] = [request.old, request.new].map(|state| state.map(RawValue::get));
        functions.filter(old, new, &cx)
    })
}
