//! Renders an etcd machine's user data from a Jinja template in its configuration.

mod filters;
mod refusal;
#[cfg(test)]
mod tests;

use etcdadm_input::Input;
use etcdadm_render::{Result, command};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};
use oarlock_sdk::render::RenderError;
use refusal::{refuse, to_render_error};
use serde::Deserialize;
use serde_json::{Map, Value, json};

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

fn describe(config: &Config) -> oarlock_sdk::Result<String> {
    if config.template.trim().is_empty() {
        return Err(oarlock_sdk::Error::new("template is empty"));
    }
    // Unknown names show only in a run. Other errors may be the sample's fault, since a template
    // can need more.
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
    let output = run(&input, config).map_err(to_render_error)?;
    Ok(output.into_bytes())
}

fn run(input: &Input, config: &Config) -> std::result::Result<String, Error> {
    let mut jinja = Environment::new();
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build()?;
    jinja.set_syntax(syntax);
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
