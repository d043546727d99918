//! A pre-linked component, and one call into it.

use super::instance::{Instance, LARGEST_ARGUMENT};
use super::{Allowance, Fault, LoadError, Machine, Turn};
use crate::effect::{Effects, check_json, clip, plain, plain_json};
use bytes::Bytes;
use oarlock_contract::Failure;
use std::sync::{Arc, OnceLock};
use wasmtime::component::types::{ComponentFunc, ComponentItem, Type};
use wasmtime::component::{Component, ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower};
use wasmtime::{Store, UpdateDeadline};

const RECONCILER: &str = "oarlock:plugin/reconciler@0.1.0";
const MAPPER: &str = "oarlock:plugin/mapper@0.1.0";
const FORMATTER: &str = "oarlock:plugin/formatter@0.1.0";
const MODEST_MEMORY: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum World {
    Controller,
    Renderer,
}

/// An exported function, with the types of its parameters and of its result.
pub struct Export<P, R> {
    index: ComponentExportIndex,
    vet: Vet<R>,
    types: std::marker::PhantomData<fn(P)>,
}

/// Makes a result safe to parse and to show.
type Vet<R> = fn(R) -> Result<R, Failure>;

fn vet_outcome(json: String) -> Result<String, Failure> {
    check_json(&json).map(|()| plain_json(&json))
}

fn vet_description(reply: Fallible<String>) -> Result<Fallible<String>, Failure> {
    Ok(vet_keys(reply)?.map(|json| plain_json(&json)))
}

fn vet_keys(reply: Fallible<String>) -> Result<Fallible<String>, Failure> {
    reply.iter().try_for_each(check_json)?;
    Ok(reply.map_err(|message| plain(clip(&message, 4096))))
}

fn vet_rendered(reply: Fallible<Vec<u8>>) -> Result<Fallible<Vec<u8>>, Failure> {
    reply.as_ref().err().into_iter().try_for_each(check_json)?;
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

/// What one call runs with.
pub struct Invocation {
    pub effects: Box<dyn Effects>,
    pub allowance: Allowance,
    pub turn: Turn,
}

impl Program {
    pub(super) fn link(machine: Arc<Machine>, component: &Component) -> Result<Self, LoadError> {
        let exports = |interface| component.get_export_index(None, interface).is_some();
        let (world, interface, linker) = match (exports(RECONCILER), exports(FORMATTER)) {
            (true, false) => (World::Controller, RECONCILER, &machine.linkers.controller),
            (false, true) => (World::Renderer, FORMATTER, &machine.linkers.renderer),
            _ => return Err(LoadError::WrongWorld(format!("it must export either {RECONCILER} or {FORMATTER}"))),
        };
        let unlinked = |error| {
            let hint = if world == World::Renderer { "; a renderer may import no capability" } else { "" };
            LoadError::WrongWorld(format!("{}{hint}", plain(clip(&format!("{error:#}"), 1024))))
        };
        let fallible = "(string) -> result<string, string>";
        Ok(Self {
            pre: linker.instantiate_pre(component).map_err(unlinked)?,
            describe: export(component, interface, "describe", fallible, vet_description)?,
            reconcile: exports(RECONCILER)
                .then(|| export(component, RECONCILER, "reconcile", "(string) -> string", vet_outcome))
                .transpose()?,
            map: exports(MAPPER).then(|| export(component, MAPPER, "map", fallible, vet_keys)).transpose()?,
            render: exports(FORMATTER)
                .then(|| {
                    export(component, FORMATTER, "render", "(string, string) -> result<list<u8>, string>", vet_rendered)
                })
                .transpose()?,
            module: OnceLock::new(),
            world,
            machine,
        })
    }

    /// Calls an export of this program in a fresh instance.
    pub async fn call<P, R>(&self, export: Export<P, R>, arguments: P, invocation: Invocation) -> Result<R, Fault>
    where
        P: ComponentNamedList + Lower + Send + Sync + 'static,
        R: Lift + Send + Sync + 'static,
    {
        let Invocation { effects, mut allowance, turn } = invocation;
        // Such a plugin is refused once it has described itself. All calls would queue behind its wait for memory.
        if self.world == World::Controller && self.machine.admission.share(allowance.memory) == 0 {
            allowance.memory = allowance.memory.min(MODEST_MEMORY);
        }
        let _admitted = self.machine.admission.admit(self.world, allowance.memory, &turn).await;
        let mut store = self.store(Instance::new(effects, allowance));
        let used = store.data().cpu.clone();
        let pre = self.pre.clone();
        let call = async move {
            let run = async {
                let instance = pre.instantiate_async(&mut store).await?;
                instance.get_typed_func::<P, (R,)>(&mut store, export.index)?.call_async(&mut store, arguments).await
            };
            let result = match tokio::time::timeout(allowance.timeout, run).await {
                Ok(Ok((result,))) => (export.vet)(result)
                    .map_err(|failure| Fault::Trap(format!("its result is too large: {}", failure.message))),
                Ok(Err(error)) => Err(store.data_mut().fault(&error)),
                Err(_) => Err(Fault::Timeout(allowance.timeout)),
            };
            store.data_mut().flush().await;
            result
        };
        self.machine.scheduler.run(call, used, &turn).await.map_err(|error| Fault::Trap(error.to_string()))?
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
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store
    }
}

fn export<P, R>(
    component: &Component,
    interface: &str,
    name: &str,
    wanted: &str,
    vet: Vet<R>,
) -> Result<Export<P, R>, LoadError> {
    let parent = component.get_export_index(None, interface);
    match component.get_export(parent.as_ref(), name) {
        Some((ComponentItem::ComponentFunc(function), index)) if signature(&function) == wanted => {
            Ok(Export { index, vet, types: std::marker::PhantomData })
        }
        _ => Err(LoadError::WrongWorld(format!("{interface} must have `{name}: func{wanted}`"))),
    }
}

fn signature(function: &ComponentFunc) -> String {
    let parameters: Vec<String> = function.params().map(|(_, parameter)| spell(Some(parameter))).collect();
    format!("({}) -> {}", parameters.join(", "), spell(function.results().next()))
}

/// Spells just the types that the exports use.
fn spell(wit_type: Option<Type>) -> String {
    match wit_type {
        Some(Type::String) => "string".into(),
        Some(Type::List(list)) if matches!(list.ty(), Type::U8) => "list<u8>".into(),
        Some(Type::Result(result)) => format!("result<{}, {}>", spell(result.ok()), spell(result.err())),
        _ => "_".into(),
    }
}
