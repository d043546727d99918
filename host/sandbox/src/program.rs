//! A pre-linked component, and one invocation of it.

use crate::error::{Fault, LoadError};
use crate::host::Host;
use crate::instance::{Allowance, Instance, LARGEST_ARGUMENT};
use crate::machine::Machine;
use crate::schedule::SchedulingGroup;
use crate::world::World;
use bytes::Bytes;
use oarlock_text::json::{TooLarge, check_size};
use oarlock_text::{clip, plain, plain_json};
use std::sync::{Arc, OnceLock};
use wasmtime::component::types::{ComponentFunc, ComponentItem, Type};
use wasmtime::component::{
    Component, ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower,
};
use wasmtime::{Store, UpdateDeadline};

const RECONCILER: &str = "oarlock:plugin/reconciler@0.1.0";
const MAPPER: &str = "oarlock:plugin/mapper@0.1.0";
const FORMATTER: &str = "oarlock:plugin/formatter@0.1.0";
const MODEST_MEMORY: u64 = 64 << 20;

/// An exported function, with the types of its parameters and of its result.
pub struct Export<P, R> {
    index: ComponentExportIndex,
    sanitize: Sanitize<R>,
    types: std::marker::PhantomData<fn(P)>,
}

/// Makes a result safe to parse and to show.
type Sanitize<R> = fn(R) -> Result<R, TooLarge>;

fn sanitize_outcome(json: String) -> Result<String, TooLarge> {
    check_size(&json).map(|()| plain_json(&json))
}

fn sanitize_description(reply: Fallible<String>) -> Result<Fallible<String>, TooLarge> {
    Ok(sanitize_keys(reply)?.map(|json| plain_json(&json)))
}

fn sanitize_keys(reply: Fallible<String>) -> Result<Fallible<String>, TooLarge> {
    reply.iter().try_for_each(check_size)?;
    Ok(reply.map_err(|message| plain(clip(&message, 4096))))
}

fn sanitize_rendered(reply: Fallible<Vec<u8>>) -> Result<Fallible<Vec<u8>>, TooLarge> {
    reply.as_ref().err().into_iter().try_for_each(check_size)?;
    Ok(reply)
}

impl<P, R> Clone for Export<P, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, R> Copy for Export<P, R> {}

type Fallible<T> = Result<T, String>;
type Render = Export<(String, String), Fallible<Vec<u8>>>;

pub struct Program {
    machine: Arc<Machine>,
    pre: InstancePre<Instance>,
    pub world: World,
    /// Set only if the sandbox keeps modules.
    pub module: OnceLock<Bytes>,
    pub describe: Export<(String,), Fallible<String>>,
    pub reconcile: Option<Export<(String,), String>>,
    pub map: Option<Export<(String,), Fallible<String>>>,
    pub render: Option<Render>,
}

impl Program {
    pub(super) fn link(machine: Arc<Machine>, component: &Component) -> Result<Self, LoadError> {
        let exports = |interface| component.get_export_index(None, interface).is_some();
        let (world, interface) = match (exports(RECONCILER), exports(FORMATTER)) {
            (true, false) => (World::Controller, RECONCILER),
            (false, true) => (World::Renderer, FORMATTER),
            _ => {
                return Err(LoadError::WrongWorld(format!(
                    "it must export either {RECONCILER} or {FORMATTER}"
                )));
            }
        };
        let unlinked = |error| {
            let hint = if world == World::Renderer {
                "; a renderer may import no capability"
            } else {
                ""
            };
            LoadError::WrongWorld(format!(
                "{}{hint}",
                plain(clip(&format!("{error:#}"), 1024))
            ))
        };
        let fallible = "(string) -> result<string, string>";
        Ok(Self {
            pre: machine
                .imports(world)
                .instantiate_pre(component)
                .map_err(unlinked)?,
            describe: export(
                component,
                interface,
                "describe",
                fallible,
                sanitize_description,
            )?,
            reconcile: exports(RECONCILER)
                .then(|| {
                    export(
                        component,
                        RECONCILER,
                        "reconcile",
                        "(string) -> string",
                        sanitize_outcome,
                    )
                })
                .transpose()?,
            map: exports(MAPPER)
                .then(|| export(component, MAPPER, "map", fallible, sanitize_keys))
                .transpose()?,
            render: exports(FORMATTER)
                .then(|| {
                    export(
                        component,
                        FORMATTER,
                        "render",
                        "(string, string) -> result<list<u8>, string>",
                        sanitize_rendered,
                    )
                })
                .transpose()?,
            module: OnceLock::new(),
            world,
            machine,
        })
    }

    /// Runs an export of this program in a fresh instance.
    pub async fn invoke<P, R>(
        &self,
        export: Export<P, R>,
        arguments: P,
        host: Box<dyn Host>,
        mut allowance: Allowance,
        group: &SchedulingGroup,
    ) -> Result<R, Fault>
    where
        P: ComponentNamedList + Lower + Send + Sync + 'static,
        R: Lift + Send + Sync + 'static,
    {
        // Such a plugin is refused once it has described itself. All invocations would queue behind its wait for memory.
        if self.world == World::Controller && self.machine.budget.share(allowance.memory) == 0 {
            allowance.memory = allowance.memory.min(MODEST_MEMORY);
        }
        let _reservation = self
            .machine
            .budget
            .reserve(self.world, allowance.memory, group)
            .await;
        let mut store = self.store(Instance::new(host, allowance));
        let used = store.data().cpu.clone();
        let pre = self.pre.clone();
        let invocation = async move {
            let run = async {
                let instance = pre.instantiate_async(&mut store).await?;
                instance
                    .get_typed_func::<P, (R,)>(&mut store, export.index)?
                    .call_async(&mut store, arguments)
                    .await
            };
            let result = match tokio::time::timeout(allowance.timeout, run).await {
                Ok(Ok((result,))) => (export.sanitize)(result)
                    .map_err(|limit| Fault::Trap(format!("its result is too large: {limit}"))),
                Ok(Err(error)) => Err(store.data_mut().fault(&error)),
                Err(_) => Err(Fault::Timeout(allowance.timeout)),
            };
            store.data_mut().flush().await;
            result
        };
        self.machine
            .scheduler
            .run(invocation, used, group)
            .await
            .map_err(|error| Fault::Trap(error.to_string()))?
    }

    fn store(&self, instance: Instance) -> Store<Instance> {
        let mut store = Store::new(&self.machine.engine, instance);
        store.limiter(|instance| instance);
        store.set_hostcall_fuel(LARGEST_ARGUMENT);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            store.data().check_cpu_time()?;
            if !store.data().cpu.is_long_run() {
                return Ok(UpdateDeadline::Continue(1));
            }
            // wasmtime's own yield wakes at once, which would starve tokio's timers and sockets.
            Ok(UpdateDeadline::YieldCustom(
                1,
                Box::pin(tokio::task::yield_now()),
            ))
        });
        store
    }
}

fn export<P, R>(
    component: &Component,
    interface: &str,
    name: &str,
    wanted: &str,
    sanitize: Sanitize<R>,
) -> Result<Export<P, R>, LoadError> {
    let parent = component.get_export_index(None, interface);
    match component.get_export(parent.as_ref(), name) {
        Some((ComponentItem::ComponentFunc(function), index)) if signature(&function) == wanted => {
            Ok(Export {
                index,
                sanitize,
                types: std::marker::PhantomData,
            })
        }
        _ => Err(LoadError::WrongWorld(format!(
            "{interface} must have `{name}: func{wanted}`"
        ))),
    }
}

fn signature(function: &ComponentFunc) -> String {
    let parameters: Vec<String> = function
        .params()
        .map(|(_, parameter)| type_name(Some(parameter)))
        .collect();
    format!(
        "({}) -> {}",
        parameters.join(", "),
        type_name(function.results().next())
    )
}

/// Names just the types that the exports use.
fn type_name(wit_type: Option<Type>) -> String {
    match wit_type {
        Some(Type::String) => "string".into(),
        Some(Type::List(list)) if matches!(list.ty(), Type::U8) => "list<u8>".into(),
        Some(Type::Result(result)) => format!(
            "result<{}, {}>",
            type_name(result.ok()),
            type_name(result.err())
        ),
        _ => "_".into(),
    }
}
