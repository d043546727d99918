//! Renders an etcd machine's user data from a Jinja template in its configuration.

mod filters;
#[cfg(test)]
mod tests;

use etcdadm_input::Input;
use etcdadm_render::{Result, command};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};
use oarlock_sdk::render::RenderError;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::error::Error as _;

oarlock_sdk::renderer!(describe, render);

const SAMPLES: [&str; 2] = [
    include_str!("../../../etcdadm-input/samples/init.json"),
    include_str!("../../../etcdadm-input/samples/every-field.json"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    template: String,
    format: Option<String>,
    #[serde(default)]
    values: Map<String, Value>,
}

/// A template's own refusal, on its way through the engine.
#[derive(Debug)]
struct Refusal(RenderError);

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.message())
    }
}

impl std::error::Error for Refusal {}

fn describe(config: &Config) -> oarlock_sdk::Result<String> {
    if config.template.trim().is_empty() {
        return Err(oarlock_sdk::Error::new("template is empty"));
    }
    // Unknown names show only in a run. Other errors may be the sample's fault, since a template can need more.
    for sample in SAMPLES {
        use ErrorKind::{SyntaxError, UnknownFilter, UnknownFunction, UnknownTest};
        if let Err(error) = run(&serde_json::from_str(sample)?, config)
            && matches!(
                error.kind(),
                SyntaxError | UnknownFilter | UnknownFunction | UnknownTest
            )
        {
            return Err(error.into());
        }
    }
    Ok(config.format.clone().unwrap_or_else(|| "template".into()))
}

fn render(input: Input, config: &Config) -> Result<Vec<u8>> {
    run(&input, config)
        .map(String::into_bytes)
        .map_err(|error| {
            let mut causes = std::iter::successors(error.source(), |cause| (*cause).source());
            match causes.find_map(|cause| cause.downcast_ref::<Refusal>()) {
                Some(refusal) => refusal.0.clone(),
                None => RenderError::internal(&error),
            }
        })
}

fn run(input: &Input, config: &Config) -> std::result::Result<String, Error> {
    let mut jinja = Environment::new();
    jinja.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .keep_trailing_newline(true)
            .build()?,
    );
    jinja.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    filters::add_to(&mut jinja);
    let etcdadm = command::etcdadm(input);
    jinja.add_function("etcdadm", move || etcdadm.clone().map_err(refuse));
    jinja.add_function("invalid", |path: &str, message: &str| {
        Err::<(), _>(refuse(RenderError::invalid(path, message)))
    });

    let mut variables = json!(input);
    variables["values"] = json!(config.values);
    jinja.render_named_str("template", &config.template, Serde(variables))
}

fn refuse(error: RenderError) -> Error {
    Error::new(ErrorKind::InvalidOperation, "the input was refused").with_source(Refusal(error))
}
