//! Runs filters, and the controllers and timers of a module, on the fake host.

use super::FakeHost;
use crate::export::controller::Described;
use crate::{Action, Context, Key, Kind, Module, Result, WatchEvent};
use serde_json::Value;

impl FakeHost {
    /// Calls a filter. One of a module is also reached by [`FakeHost::run_filter`].
    pub fn filter<C, T>(
        &self,
        filter: fn(&WatchEvent<T>, &Context<C>) -> Result<bool>,
        config: C,
        event: &WatchEvent<T>,
    ) -> Result<bool> {
        filter(event, &Context::new(config, Key::default(), None))
    }

    /// Has a module's controller reconcile a stored object. If there is none, it calls `deleted`.
    pub fn run_controller<C, D: Described<Module<C>>>(
        &self,
        describe: fn(&C) -> D,
        config: C,
        controller: &str,
        key: &Key,
    ) -> Result<Action> {
        let module = describe(&config).into_result()?;
        let functions = module.functions_of(controller)?;
        let mut described = module.described_controllers().iter();
        let object = described
            .find(|described| described.name == controller)
            .map(|described| &described.primary)
            .and_then(|watch| self.object(&Kind::new(&watch.api_version, &watch.plural), key))
            .map(|object| object.to_string());
        let cx = super::context_of(config, key, object.as_deref());
        functions.reconcile(object.as_deref(), &cx)
    }

    /// Runs a module's timer once.
    pub fn run_timer<C, D: Described<Module<C>>>(
        &self,
        describe: fn(&C) -> D,
        config: C,
        timer: &str,
    ) -> Result<Action> {
        let module = describe(&config).into_result()?;
        module.run_timer(timer, &Context::new(config, Key::default(), None))
    }

    /// Whether a module's controller would hear of a change. With no `old`, the object is created,
    /// and with no `new`, deleted.
    pub fn run_filter<C, D: Described<Module<C>>>(
        &self,
        describe: fn(&C) -> D,
        config: C,
        controller: &str,
        old: Option<&Value>,
        new: Option<&Value>,
    ) -> Result<bool> {
        let module = describe(&config).into_result()?;
        let [old, new] = [old, new].map(|state| state.map(Value::to_string));
        let cx = Context::new(config, Key::default(), None);
        let functions = module.functions_of(controller)?;
        functions.filter(old.as_deref(), new.as_deref(), &cx)
    }
}
