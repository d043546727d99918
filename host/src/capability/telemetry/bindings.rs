//! The WIT functions of `telemetry`.

use super::{Call, Telemetry};
use crate::capability::definition::Bindings;
use crate::capability::wire::answer;
use crate::plugin::{MetricKind, Sample};
use oarlock::plugin::telemetry as wit;
use oarlock_sandbox::Instance;
use oarlock_sandbox::Level;
use wasmtime::component::{HasSelf, Linker};

// Not `wire::bindings!`, which needs an interface whose functions can fail.
wasmtime::component::bindgen!({
    path: "wit",
    interfaces: "import oarlock:plugin/telemetry@0.1.1;",
    imports: { default: async | trappable },
});

impl Bindings for Telemetry {
    fn link(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
        wit::add_to_linker::<_, HasSelf<Instance>>(linker, |instance| instance)
    }
}

type Labels = Vec<(String, String)>;

impl wit::Host for Instance {
    /// A line counts against the bounds of the log, and not as a host call.
    async fn log(&mut self, level: wit::Level, message: String) -> wasmtime::Result<()> {
        let level = match level {
            wit::Level::Trace => Level::Trace,
            wit::Level::Debug => Level::Debug,
            wit::Level::Info => Level::Info,
            wit::Level::Warn => Level::Warn,
            wit::Level::Error => Level::Error,
        };
        Instance::log(self, level, &message).await;
        Ok(self.give_way().await?)
    }

    async fn add_to_counter(
        &mut self,
        name: String,
        labels: Labels,
        amount: u64,
    ) -> wasmtime::Result<()> {
        report(
            self,
            Sample {
                name,
                labels,
                kind: MetricKind::Counter,
                value: amount as f64,
            },
        )
        .await
    }

    async fn set_gauge(
        &mut self,
        name: String,
        labels: Labels,
        value: f64,
    ) -> wasmtime::Result<()> {
        report(self, Sample::gauge(name, labels, value)).await
    }
}

async fn report(instance: &mut Instance, sample: Sample) -> wasmtime::Result<()> {
    let label_bytes: usize = sample
        .labels
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum();
    let bytes = sample.name.len() + size_of_val(&sample.labels[..]) + label_bytes;
    let _cannot_fail = answer::<Telemetry, ()>(instance, bytes, Ok(Call::Metric(sample))).await?;
    Ok(())
}
