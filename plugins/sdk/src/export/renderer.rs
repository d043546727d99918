use super::{log_panics, reply};
use crate::api::decode;
use crate::render::RenderError;
use oarlock_contract::errors::without_value;
use oarlock_contract::render::RendererDescription;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

/// Exports a renderer from a `cdylib` crate. Its name and version are the crate's.
///
/// | Function | Signature |
/// |---|---|
/// | `describe` | `fn(&Config) -> Result<String>`: checks the configuration and names the output format |
/// | `render` | `fn(Input, &Config) -> Result<Vec<u8>, RenderError>` |
#[macro_export]
macro_rules! renderer {
    ($describe:path, $render:path $(,)?) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code)]
        const _: () = {
            struct Plugin;

            impl $crate::export::bindings::renderer::exports::oarlock::plugin::formatter::Guest for Plugin {
                fn describe(config: String) -> ::core::result::Result<String, String> {
                    $crate::export::renderer::describe(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"), $describe, &config)
                }

                fn render(config: String, input: String) -> ::core::result::Result<Vec<u8>, String> {
                    $crate::export::renderer::render($render, &config, &input)
                }
            }
            $crate::export::bindings::renderer::export_renderer!(Plugin with_types_in $crate::export::bindings::renderer);
        };

        // Keeps the functions in use in a native build, which exports nothing.
        #[cfg(not(target_arch = "wasm32"))]
        const _: () = {
            let _ = ($describe, $render);
        };
    };
}

pub fn describe<C: DeserializeOwned>(
    name: &str,
    version: &str,
    describe: fn(&C) -> crate::Result<String>,
    config: &str,
) -> Result<String, String> {
    reply(|| {
        Ok(RendererDescription {
            name: name.into(),
            version: version.into(),
            format: describe(&decode(config)?)?,
        })
    })
}

pub fn render<C: DeserializeOwned, I: DeserializeOwned>(
    render: fn(I, &C) -> Result<Vec<u8>, RenderError>,
    config: &str,
    input: &str,
) -> Result<Vec<u8>, String> {
    log_panics();
    let run = || {
        render(
            parse_input(input)?,
            &decode(config).map_err(RenderError::internal)?,
        )
    };
    run().map_err(|error| serde_json::to_string(&error.0).expect("an error serializes"))
}

fn parse_input<I: DeserializeOwned>(input: &str) -> Result<I, RenderError> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(input)).map_err(
        |error| {
            let step = |segment: &Segment| match segment {
                Segment::Seq { index } => format!("/{index}"),
                named => format!(
                    "/{}",
                    named.to_string().replace('~', "~0").replace('/', "~1")
                ),
            };
            RenderError::invalid(
                error.path().iter().map(step).collect::<String>(),
                without_value(error.inner()),
            )
        },
    )
}
