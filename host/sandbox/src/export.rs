//! The functions that a component exports: finding them, checking their types, and making their
//! results safe.

use crate::error::LoadError;
use crate::instance::Instance;
use oarlock_text::json::{TooLarge, check_size};
use oarlock_text::{clip, plain, plain_json};
use std::marker::PhantomData;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower};

/// A WIT `result` whose error is text.
pub type Fallible<T> = Result<T, String>;

/// Makes a result safe to parse and to show.
type Sanitize<R> = fn(R) -> Result<R, TooLarge>;

/// An exported function, with the types of its parameters and of its result.
pub struct Export<P, R> {
    pub(crate) index: ComponentExportIndex,
    pub(crate) sanitize: Sanitize<R>,
    parameters: PhantomData<fn(P)>,
}

impl<P, R> Clone for Export<P, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, R> Copy for Export<P, R> {}

impl<P: ComponentNamedList + Lower, R: Lift> Export<P, R> {
    /// Its type is checked here, so that a faulty module is refused when it is loaded and not when
    /// it first runs.
    pub(crate) fn find(
        pre: &InstancePre<Instance>,
        interface: &str,
        name: &str,
        sanitize: Sanitize<R>,
    ) -> Result<Self, LoadError> {
        let component = pre.component();
        let parent = component.get_export_index(None, interface);
        let Some((ComponentItem::ComponentFunc(function), index)) =
            component.get_export(parent.as_ref(), name)
        else {
            return Err(LoadError::WrongWorld(format!(
                "{interface} must have `{name}`"
            )));
        };
        // These two are hidden from wasmtime's docs, being meant for generated bindings.
        if let Err(mismatch) = function.typecheck::<P, (R,)>(&pre.instance_type()) {
            let mismatch = plain(clip(&format!("{mismatch:#}"), 1024));
            return Err(LoadError::WrongWorld(format!(
                "{interface} must have `{name}` as the WIT gives it: {mismatch}"
            )));
        }
        Ok(Self {
            index,
            sanitize,
            parameters: PhantomData,
        })
    }
}

pub(crate) fn sanitize_outcome(json: String) -> Result<String, TooLarge> {
    check_size(&json)?;
    Ok(plain_json(&json))
}

pub(crate) fn sanitize_description(reply: Fallible<String>) -> Result<Fallible<String>, TooLarge> {
    Ok(sanitize_keys(reply)?.map(|json| plain_json(&json)))
}

pub(crate) fn sanitize_keys(reply: Fallible<String>) -> Result<Fallible<String>, TooLarge> {
    if let Ok(json) = &reply {
        check_size(json)?;
    }
    sanitize_error(reply)
}

pub(crate) fn sanitize_error<T>(reply: Fallible<T>) -> Result<Fallible<T>, TooLarge> {
    Ok(reply.map_err(|message| plain(clip(&message, 4096))))
}

/// A renderer's error is JSON, and its output is left as it is.
pub(crate) fn sanitize_rendered(reply: Fallible<Vec<u8>>) -> Result<Fallible<Vec<u8>>, TooLarge> {
    if let Err(json) = &reply {
        check_size(json)?;
    }
    Ok(reply)
}
