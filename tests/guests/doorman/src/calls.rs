//! Host calls, each of which gives its reply or its failure as text.

use oarlock_sdk::export::bindings::controller::oarlock::plugin::kube::{self, Collection};
use oarlock_sdk::export::bindings::controller::oarlock::plugin::types::Failure;

pub fn read(namespace: Option<&str>) -> String {
    kube::get(&config_maps(namespace), "lookup", "{}").unwrap_or_else(in_words)
}

pub fn write(namespace: Option<&str>) -> String {
    let object = r#"{"metadata": {"name": "written"}}"#;
    kube::create(&config_maps(namespace), object, "{}").unwrap_or_else(in_words)
}

fn config_maps(namespace: Option<&str>) -> Collection {
    Collection {
        api_version: "v1".into(),
        plural: "configmaps".into(),
        namespace: namespace.map(Into::into),
    }
}

fn in_words(failure: Failure) -> String {
    format!("{}: {}", failure.reason, failure.message)
}
