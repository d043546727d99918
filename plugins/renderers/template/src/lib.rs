//! Renders any JSON with a Jinja template from its configuration.

mod filters;
mod gaps;
mod input;
mod refusal;
#[cfg(test)]
mod tests;
mod undefined;

use etcdadm_render::{Result, command};
use input::Input;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};
use oarlock_sdk::render::RenderError;
use refusal::{refuse, to_render_error};
use serde::Deserialize;
use serde_json::{Map, Value};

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
    for sample in SAMPLES {
        rehearse(serde_json::from_str(sample)?, config)?;
    }
    Ok(config.format.clone().unwrap_or_else(|| "template".into()))
}

/// Unknown filters and functions show only in a run. The template may be for another input than
/// the sample, so this one goes on past undefined values, and other errors count for nothing.
fn rehearse(sample: Value, config: &Config) -> oarlock_sdk::Result<()> {
    use ErrorKind::{SyntaxError, UnknownFilter, UnknownFunction, UnknownTest};

    let input = Input::new(sample).map_err(|error| oarlock_sdk::Error::new(error.message()))?;
    let mut jinja = environment(&input, true)?;
    let faithful = run(&jinja, &input, config);
    jinja.set_undefined_behavior(UndefinedBehavior::Chainable);
    for name in filters::QUOTING {
        jinja.add_filter(name, |value: minijinja::Value| value.to_string());
    }
    let lenient = run(&jinja, &input, config);

    for error in [faithful, lenient].into_iter().filter_map(|run| run.err()) {
        if let SyntaxError | UnknownFilter | UnknownFunction | UnknownTest = error.kind() {
            return Err(error.into());
        }
    }
    Ok(())
}

fn render(document: Value, config: &Config) -> Result<Vec<u8>> {
    let input = Input::new(document)?;
    let has_gaps = input.etcdadm.is_some();
    let jinja = environment(&input, has_gaps)?;
    let output = run(&jinja, &input, config).map_err(to_render_error)?;
    if has_gaps
        && let Err(error) = refuse_misspelt_names(&input, config).map_err(to_render_error)
        && !gaps::is_at_gap(&error)
    {
        return Err(error);
    }
    Ok(output.into_bytes())
}

fn refuse_misspelt_names(input: &Input, config: &Config) -> std::result::Result<(), Error> {
    let mut jinja = environment(input, false)?;
    let variables = gaps::mark(&mut jinja, &input.variables(&config.values))?;
    jinja.render_named_str("template", &config.template, variables)?;
    Ok(())
}

fn run(jinja: &Environment, input: &Input, config: &Config) -> std::result::Result<String, Error> {
    let variables = input.variables(&config.values);
    jinja.render_named_str("template", &config.template, Serde(variables))
}

/// With `allows_gaps`, whatever is undefined within a list or a map counts as unset.
fn environment(
    input: &Input,
    allows_gaps: bool,
) -> std::result::Result<Environment<'static>, Error> {
    let mut jinja = Environment::new();
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build()?;
    jinja.set_syntax(syntax);
    // Only so does the engine name what is undefined.
    jinja.set_debug(true);
    jinja.set_undefined_behavior(UndefinedBehavior::SemiStrict);

    filters::add_to(&mut jinja, allows_gaps);
    if !allows_gaps {
        undefined::guard_builtins(&mut jinja);
    }

    let etcdadm = match &input.etcdadm {
        Some(machine) => command::etcdadm(machine),
        None => Err(RenderError::invalid(
            "/version",
            "etcdadm() needs the input of etcdadm-bootstrap",
        )),
    };
    jinja.add_function("etcdadm", move || etcdadm.clone().map_err(refuse));
    jinja.add_function("invalid", |path: &str, message: &str| {
        Err::<(), _>(refuse(RenderError::invalid(path, message)))
    });
    Ok(jinja)
}
