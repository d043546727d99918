use super::reply;
use crate::api::decode;
use crate::{Action, Change, Context, Controller, Error, Key, Kind, Result, ResultExt};
use oarlock_contract::describe::Description;
use oarlock_contract::reconcile::{MapRequest, Outcome, Request};
use serde::de::DeserializeOwned;

/// Exports a controller from a `cdylib` crate. Its name and version are the crate's.
///
/// | Function | Signature |
/// |---|---|
/// | `describe` | `fn(&Config) -> Controller`, or `-> Result<Controller>` to refuse a configuration |
/// | `reconcile` | `fn(Object, &Context<Config>) -> Result<Action>` |
/// | `deleted = f`, optional | `fn(&Context<Config>) -> Result<Action>`, after a primary object is deleted |
/// | `map = f`, optional | `fn(&Change, &Context<Config>) -> Result<Vec<Key>>`, for [`Watch::by_map`](crate::Watch::by_map) |
#[macro_export]
macro_rules! controller {
    ($describe:path, $reconcile:path $(, deleted = $deleted:path)? $(, map = $map:path)? $(,)?) => {
        #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
        #[allow(unsafe_code)]
        const _: () = {
            struct Plugin;

            fn on_describe(config: &str) -> ::core::result::Result<String, String> {
                let deletions = false $(|| { let _ = $deleted; true })?;
                $crate::export::controller::describe(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"), deletions, $describe, config)
            }

            fn on_reconcile(request: &str) -> String {
                let deleted = None $(.or(Some($deleted as fn(&_) -> _)))?;
                $crate::export::controller::reconcile($reconcile, deleted, request)
            }

            #[cfg(target_arch = "wasm32")]
            impl $crate::export::bindings::controller::exports::oarlock::plugin::reconciler::Guest for Plugin {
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
                impl $crate::export::bindings::mapper::exports::oarlock::plugin::mapper::Guest for Plugin {
                    fn map(request: String) -> ::core::result::Result<String, String> {
                        on_map(&request)
                    }
                }
                #[cfg(target_arch = "wasm32")]
                $crate::export::bindings::mapper::export_mapper!(Plugin with_types_in $crate::export::bindings::mapper);
            )?
        };

        // Keeps the functions in use in a native build, which exports nothing.
        #[cfg(not(target_arch = "wasm32"))]
        const _: () = {
            let _ = ($describe, $reconcile $(, $deleted)? $(, $map)?);
        };
    };
}

/// What `describe` may return.
pub trait Described {
    fn into_result(self) -> Result<Controller>;
}

impl Described for Controller {
    fn into_result(self) -> Result<Controller> {
        Ok(self)
    }
}

impl Described for Result<Controller> {
    fn into_result(self) -> Self {
        self
    }
}

pub fn describe<C: DeserializeOwned, D: Described>(
    name: &str,
    version: &str,
    deletions: bool,
    describe: fn(&C) -> D,
    config: &str,
) -> Result<String, String> {
    reply(|| {
        let description = describe(&decode(config)?).into_result()?.into_description();
        Ok(Description {
            name: name.into(),
            version: version.into(),
            deletions,
            ..description
        })
    })
}

type Deleted<C> = fn(&Context<C>) -> Result<Action>;

pub fn reconcile<C: DeserializeOwned, T: DeserializeOwned>(
    reconcile: fn(T, &Context<C>) -> Result<Action>,
    deleted: Option<Deleted<C>>,
    request: &str,
) -> String {
    let run = || {
        let Request {
            config,
            namespace,
            name,
            object,
        } = serde_json::from_str(request)?;
        let object = object.map(|object| object.get());
        let cx = Context::new(decode(config.get())?, Key { namespace, name }, object);
        match object {
            Some(object) => reconcile(primary(object)?, &cx),
            None => deleted.map_or(Ok(Action::await_change()), |deleted| deleted(&cx)),
        }
    };
    reply(|| Ok(run().map_or_else(Outcome::from, Outcome::from))).expect("an outcome serializes")
}

pub(crate) fn primary<T: DeserializeOwned>(object: &str) -> Result<T> {
    decode(object)
        .context("cannot read the object")
        .map_err(|error| Error::permanent(error.to_string()))
}

pub fn map<C: DeserializeOwned>(
    map: fn(&Change, &Context<C>) -> Result<Vec<Key>>,
    request: &str,
) -> Result<String, String> {
    reply(|| {
        let MapRequest {
            config,
            api_version,
            plural,
            old,
            new,
        } = serde_json::from_str(request)?;
        let states = [old, new]
            .into_iter()
            .flatten()
            .map(|state| state.get().to_owned())
            .collect();
        let cx = Context::new(decode(config.get())?, Key::default(), None);
        map(
            &Change {
                kind: Kind {
                    api_version,
                    plural,
                },
                states,
            },
            &cx,
        )
    })
}
