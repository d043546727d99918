//! Log lines and metrics. The host adds the plugin, the revision and the object.

pub use crate::host::Level;

/// Writes one log line. [`info!`](crate::info) and its siblings format it for you.
pub fn log(level: Level, message: &str) {
    crate::host::log(level, message);
}

/// Adds to a counter.
pub fn count(name: &str, labels: &[(&str, &str)], amount: u64) {
    crate::host::add_to_counter(name, &owned(labels), amount);
}

/// Sets a gauge.
pub fn gauge(name: &str, labels: &[(&str, &str)], value: f64) {
    crate::host::set_gauge(name, &owned(labels), value);
}

/// Sets a gauge of the object that is being reconciled. The host labels it with the object, and
/// drops it when the object goes.
///
/// Set all of an object's gauges in every reconcile: they replace those of the one before.
pub fn object_gauge(name: &str, labels: &[(&str, &str)], value: f64) {
    let mut labels = owned(labels);
    labels.push(("__scope__".into(), "object".into()));
    crate::host::set_gauge(name, &labels, value);
}

fn owned(labels: &[(&str, &str)]) -> Vec<(String, String)> {
    labels
        .iter()
        .map(|&(name, value)| (name.into(), value.into()))
        .collect()
}

/// Logs a line at the debug level, with the arguments of `format!`.
#[macro_export]
macro_rules! debug {
    ($($format:tt)*) => {
        $crate::telemetry::log($crate::telemetry::Level::Debug, &format!($($format)*))
    };
}

/// Logs a line at the info level, with the arguments of `format!`.
#[macro_export]
macro_rules! info {
    ($($format:tt)*) => {
        $crate::telemetry::log($crate::telemetry::Level::Info, &format!($($format)*))
    };
}

/// Logs a line at the warn level, with the arguments of `format!`.
#[macro_export]
macro_rules! warn {
    ($($format:tt)*) => {
        $crate::telemetry::log($crate::telemetry::Level::Warn, &format!($($format)*))
    };
}

/// Logs a line at the error level, with the arguments of `format!`.
#[macro_export]
macro_rules! error {
    ($($format:tt)*) => {
        $crate::telemetry::log($crate::telemetry::Level::Error, &format!($($format)*))
    };
}
