//! Calls whose arguments are too large or too malformed to stand in a script.

use crate::reply::Reply;
use oarlock_sdk::export::bindings::controller::oarlock::plugin::{
    kube, render, secrets, telemetry,
};
use serde::Deserialize;
use serde_json::Value;
use std::cell::RefCell;

thread_local! {
    /// What `reconcile` returns in place of its outcome.
    pub static RESULT: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Pieces, each with how often it repeats.
#[derive(Deserialize)]
pub struct Text(Vec<(String, usize)>);

impl Text {
    fn expand(&self) -> String {
        self.0
            .iter()
            .map(|(piece, count)| piece.repeat(*count))
            .collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    /// A ConfigMap: its namespace, the body and the options.
    Create(String, Text, Text),
    /// Replies with the number of ConfigMaps in a namespace that match a selector.
    List(String, String),
    FromBytes(Text),
    Render(String, Text),
    Log(Text),
    Return(Text),
}

impl Call {
    pub fn send(self) -> Reply {
        let config_maps = |namespace| kube::Collection {
            api_version: "v1".into(),
            plural: "configmaps".into(),
            namespace: Some(namespace),
        };
        Ok(match self {
            Self::Create(namespace, body, options) => {
                let created =
                    kube::create(&config_maps(namespace), &body.expand(), &options.expand())?;
                created.len().into()
            }
            Self::List(namespace, selector) => {
                let options = serde_json::json!({"labelSelector": selector});
                let listed = kube::list(&config_maps(namespace), &options.to_string())?;
                listed.len().into()
            }
            Self::FromBytes(text) => secrets::from_bytes(text.expand().as_bytes())?.into(),
            Self::Render(renderer, input) => {
                render::render(&renderer, &input.expand(), "{}")?.into()
            }
            Self::Log(text) => {
                telemetry::log(telemetry::Level::Info, &text.expand());
                Value::Null
            }
            Self::Return(text) => {
                RESULT.set(Some(text.expand()));
                Value::Null
            }
        })
    }
}
