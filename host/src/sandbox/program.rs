//! A pre-linked component, and one call into it.

use super::instance::{Instance, LARGEST_ARGUMENT};
use super::schedule::CpuTime;
use super::{Allowance, Fault, LoadError, Machine, Turn};
use crate::effect::{Effects, clip};
use std::sync::Arc;
use wasmtime::component::types::{ComponentFunc, ComponentItem, Type};
use wasmtime::component::{Component, ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower};
use wasmtime::{Store, UpdateDeadline};

const RECONCILER: &str = "oarlock:plugin/reconciler@0.1.0";
const MAPPER: &str = "oarlock:plugin/mapper@0.1.0";
const FORMATTER: &str = "oarlock:plugin/formatter@0.1.0";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum World {
    Controller,
    Renderer,
}

/// An exported function, with the types of its parameters and of its result.
pub struct Export<P, R> {
    index: ComponentExportIndex,
    types: std::marker::PhantomData<fn(P) -> R>,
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
            LoadError::WrongWorld(format!("{}{hint}", clip(&format!("{error:#}"), 1024)))
        };
        let fallible = "(string) -> result<string, string>";
        Ok(Self {
            pre: linker.instantiate_pre(component).map_err(unlinked)?,
            describe: export(component, interface, "describe", fallible)?,
            reconcile: exports(RECONCILER)
                .then(|| export(component, RECONCILER, "reconcile", "(string) -> string"))
                .transpose()?,
            map: exports(MAPPER).then(|| export(component, MAPPER, "map", fallible)).transpose()?,
            render: exports(FORMATTER)
                .then(|| export(component, FORMATTER, "render", "(string, string) -> result<list<u8>, string>"))
                .transpose()?,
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
        let Invocation { effects, allowance, turn } = invocation;
        let _admitted = self.machine.admission.admit(self.world, allowance.memory).await;
        let used = CpuTime::default();
        let mut store = self.store(Instance::new(effects, allowance), allowance, used.clone());
        let pre = self.pre.clone();
        let call = async move {
            let run = async {
                let instance = pre.instantiate_async(&mut store).await?;
                instance.get_typed_func::<P, (R,)>(&mut store, export.index)?.call_async(&mut store, arguments).await
            };
            let result = match tokio::time::timeout(allowance.timeout, run).await {
                Ok(Ok((result,))) => Ok(result),
                Ok(Err(error)) => Err(store.data_mut().fault(&error)),
                Err(_) => Err(Fault::Timeout(allowance.timeout)),
            };
            store.data_mut().flush().await;
            result
        };
        self.machine.scheduler.run(call, used, &turn).await.map_err(|error| Fault::Trap(error.to_string()))?
    }

    fn store(&self, instance: Instance, allowance: Allowance, used: CpuTime) -> Store<Instance> {
        let mut store = Store::new(&self.machine.engine, instance);
        store.limiter(|instance| instance);
        store.set_hostcall_fuel(LARGEST_ARGUMENT);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| {
            if used.get() > allowance.cpu_time {
                return Err(Fault::CpuTime(allowance.cpu_time).into());
            }
            // wasmtime's own yield wakes at once, which would starve tokio's timers and sockets.
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store
    }
}

fn export<P, R>(component: &Component, interface: &str, name: &str, wanted: &str) -> Result<Export<P, R>, LoadError> {
    let parent = component.get_export_index(None, interface);
    match component.get_export(parent.as_ref(), name) {
        Some((ComponentItem::ComponentFunc(function), index)) if signature(&function) == wanted => {
            Ok(Export { index, types: std::marker::PhantomData })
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
