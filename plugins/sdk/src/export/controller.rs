//! The exports of a controller: each parses its request, runs the plugin's function, and
//! serializes the result.

use super::{attempt, outcome, reply};
use crate::json::decode;
use crate::{Action, Change, Context, Controller, Error, Key, Kind, Module};
use crate::{Result, ResultExt, WatchEvent};
use oarlock_contract::describe::Description;
use oarlock_contract::reconcile::{MapRequest, Request};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

/// Exports a controller from a `cdylib` crate. Its name and version are the crate's.
///
/// | Function | Signature |
/// |---|---|
/// | `describe` | `fn(&Config) -> Controller`, or `-> Result<Controller>` to refuse the `Config` |
/// | `reconcile` | `fn(Object, &Context<Config>) -> Result<Action>` |
/// | `deleted = f` | `fn(&Context<Config>) -> Result<Action>` |
/// | `map = f` | `fn(&Change, &Context<Config>) -> Result<Vec<Key>>` |
/// | `filter = f` | `fn(&WatchEvent<Object>, &Context<Config>) -> Result<bool>` |
///
/// The last three are optional, and come in this order. `deleted` runs after a primary object is
/// deleted, `map` serves [`Watch::by_map`](crate::Watch::by_map), and `filter` says which changes
/// of primary objects are reconciled. For several controllers, a timer or a webhook, use
/// [`module!`](crate::module!).
#[macro_export]
macro_rules! controller {
    ($describe:path, $reconcile:path $(, deleted = $deleted:path)? $(, map = $map:path)?
        $(, filter = $filter:path)? $(,)?) => {
        #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
        #[allow(unsafe_code)]
        const _: () = {
            struct Plugin;

            fn on_describe(config: &str) -> ::core::result::Result<String, String> {
                // A repetition has to mention `$deleted`, though only its presence matters.
                let deletions = false $(|| { let _ = $deleted; true })?;
                let has_filter = false $(|| { let _ = $filter; true })?;
                $crate::export::controller::describe(
                    env!("CARGO_PKG_NAME"),
                    env!("CARGO_PKG_VERSION"),
                    deletions,
                    has_filter,
                    $describe,
                    config,
                )
            }

            fn on_reconcile(request: &str) -> String {
                let deleted = None $(.or(Some($deleted as fn(&_) -> _)))?;
                $crate::export::controller::reconcile($reconcile, deleted, request)
            }

            #[cfg(target_arch = "wasm32")]
            impl $crate::export::bindings::Reconciler for Plugin {
                fn describe(config: String) -> ::core::result::Result<String, String> {
                    on_describe(&config)
                }

                fn reconcile(request: String) -> String {
                    on_reconcile(&request)
                }
            }
            #[cfg(target_arch = "wasm32")]
            $crate::export::bindings::controller::export_controller!(
                Plugin with_types_in $crate::export::bindings::controller
            );

            $(
                fn on_map(request: &str) -> ::core::result::Result<String, String> {
                    $crate::export::controller::map($map, request)
                }

                #[cfg(target_arch = "wasm32")]
                impl $crate::export::bindings::Mapper for Plugin {
                    fn map(request: String) -> ::core::result::Result<String, String> {
                        on_map(&request)
                    }
                }
                #[cfg(target_arch = "wasm32")]
                $crate::export::bindings::mapper::export_mapper!(
                    Plugin with_types_in $crate::export::bindings::mapper
                );
            )?

            $(
                fn on_filter(request: &str) -> ::core::result::Result<bool, String> {
                    $crate::export::controller::filter($filter, request)
                }

                #[cfg(target_arch = "wasm32")]
                impl $crate::export::bindings::Predicate for Plugin {
                    fn filter(request: String) -> ::core::result::Result<bool, String> {
                        on_filter(&request)
                    }
                }
                #[cfg(target_arch = "wasm32")]
                $crate::export::bindings::predicate::export_predicate!(
                    Plugin with_types_in $crate::export::bindings::predicate
                );
            )?
        };

        // Keeps the functions in use in a native build, which exports nothing.
        #[cfg(not(target_arch = "wasm32"))]
        const _: () = {
            let _ = ($describe, $reconcile $(, $deleted)? $(, $map)? $(, $filter)?);
        };
    };
}

/// What `describe` may return.
pub trait Described<T> {
    fn into_result(self) -> Result<T>;
}

impl<C> Described<Self> for Module<C> {
    fn into_result(self) -> Result<Self> {
        Ok(self)
    }
}

impl Described<Self> for Controller {
    fn into_result(self) -> Result<Controller> {
        Ok(self)
    }
}

impl<T> Described<T> for Result<T> {
    fn into_result(self) -> Self {
        self
    }
}

pub fn describe<C: DeserializeOwned, D: Described<Controller>>(
    name: &str,
    version: &str,
    deletions: bool,
    has_filter: bool,
    describe: fn(&C) -> D,
    config: &str,
) -> Result<String, String> {
    reply(|| {
        let config = decode(config)?;
        let mut controller = describe(&config).into_result()?;
        controller.0.primary.filter = has_filter;
        Ok(Description {
            name: name.into(),
            version: version.into(),
            deletions,
            ..controller.into_description()
        })
    })
}

type Deleted<C> = fn(&Context<C>) -> Result<Action>;

pub fn reconcile<C: DeserializeOwned, T: DeserializeOwned>(
    reconcile: fn(T, &Context<C>) -> Result<Action>,
    deleted: Option<Deleted<C>>,
    request: &str,
) -> String {
    outcome(|| run_reconcile(reconcile, deleted, request))
}

fn run_reconcile<C: DeserializeOwned, T: DeserializeOwned>(
    reconcile: fn(T, &Context<C>) -> Result<Action>,
    deleted: Option<Deleted<C>>,
    request: &str,
) -> Result<Action> {
    let typed = match serde_json::from_str(request) {
        Ok(typed) => typed,
        Err(_) => decode_by_parts(request)?,
    };
    let key = Key {
        namespace: typed.namespace,
        name: typed.name,
    };
    let cx = Context::new(typed.config, key, Some(request));
    match (typed.object, deleted) {
        (Some(object), _) => reconcile(object, &cx),
        (None, Some(deleted)) => deleted(&cx),
        (None, None) => Ok(Action::await_change()),
    }
}

/// A [`Request`] in the plugin's own types, which takes one scan.
#[derive(serde::Deserialize)]
struct TypedRequest<C, T> {
    config: C,
    namespace: Option<String>,
    name: String,
    object: Option<T>,
}

/// It is slower, and its error says which part is at fault.
fn decode_by_parts<C: DeserializeOwned, T: DeserializeOwned>(
    request: &str,
) -> Result<TypedRequest<C, T>> {
    let request: Request = serde_json::from_str(request)?;
    let object = request.object.map(RawValue::get);
    Ok(TypedRequest {
        config: decode(request.config.get())?,
        namespace: request.namespace,
        name: request.name,
        object: object.map(decode_primary).transpose()?,
    })
}

/// An object that does not fit its type will not fit on a retry either, so the error is permanent.
pub(crate) fn decode_primary<T: DeserializeOwned>(object: &str) -> Result<T> {
    decode(object)
        .context("cannot read the object")
        .map_err(|error| Error::permanent(error.to_string()))
}

pub fn map<C: DeserializeOwned>(
    map: fn(&Change, &Context<C>) -> Result<Vec<Key>>,
    request: &str,
) -> Result<String, String> {
    reply(|| {
        let request: MapRequest = serde_json::from_str(request)?;
        let config = decode(request.config.get())?;
        let cx = Context::new(config, Key::default(), None);
        map(&change_of(&request), &cx)
    })
}

pub(super) fn change_of(request: &MapRequest) -> Change {
    let states = [request.old, request.new].into_iter().flatten();
    Change {
        kind: Kind::new(&request.api_version, &request.plural),
        states: states.map(|state| state.get().to_owned()).collect(),
    }
}

pub fn filter<C: DeserializeOwned, T: DeserializeOwned>(
    filter: fn(&WatchEvent<T>, &Context<C>) -> Result<bool>,
    request: &str,
) -> Result<bool, String> {
    attempt(|| {
        let request: MapRequest = serde_json::from_str(request)?;
        let [old, new] = [request.old, request.new].map(|state| state.map(RawValue::get));
        let config = decode(request.config.get())?;
        let cx = Context::new(config, Key::default(), None);
        WatchEvent::ask(old, new, |event| filter(event, &cx))
    })
}
