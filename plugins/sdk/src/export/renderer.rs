//! The exports of a renderer: each parses its arguments, runs the plugin's function, and
//! serializes the result.

use super::{Call, reply};
use crate::json::decode;
use crate::render::RenderError;
use oarlock_contract::errors::in_plain_words;
use oarlock_contract::render::RendererDescription;
use serde::de::DeserializeOwned;
use serde_path_to_error::{Path, Segment};

/// Exports a renderer from a `cdylib` crate. Its name and version are the crate's.
///
/// | Function | Signature |
/// |---|---|
/// | `describe` | `fn(&Config) -> Result<String>`|
/// | `render` | `fn(Input, &Config) -> Result<Vec<u8>, RenderError>` |
///
/// `describe` checks the configuration and names the output format.
#[macro_export]
macro_rules! renderer {
    ($describe:path, $render:path $(,)?) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code)]
        const _: () = {
            struct Plugin;

            impl $crate::export::bindings::Formatter for Plugin {
                fn describe(config: String) -> ::core::result::Result<String, String> {
                    $crate::export::renderer::describe(
                        env!("CARGO_PKG_NAME"),
                        env!("CARGO_PKG_VERSION"),
                        $describe,
                        &config,
                    )
                }

                fn render(
                    config: String,
                    input: String,
                ) -> ::core::result::Result<Vec<u8>, String> {
                    $crate::export::renderer::render($render, &config, &input)
                }
            }
            $crate::export::bindings::renderer::export_renderer!(
                Plugin with_types_in $crate::export::bindings::renderer
            );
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
        let config = decode(config)?;
        Ok(RendererDescription {
            name: name.into(),
            version: version.into(),
            format: describe(&config)?,
        })
    })
}

pub fn render<C: DeserializeOwned, I: DeserializeOwned>(
    render: fn(I, &C) -> Result<Vec<u8>, RenderError>,
    config: &str,
    input: &str,
) -> Result<Vec<u8>, String> {
    let _call = Call::begin();
    let serialize =
        |error: RenderError| serde_json::to_string(&error.0).expect("an error serializes");
    let input = parse_input(input).map_err(serialize)?;
    let config = decode(config).map_err(|error| serialize(RenderError::internal(error)))?;
    render(input, &config).map_err(serialize)
}

fn parse_input<I: DeserializeOwned>(input: &str) -> Result<I, RenderError> {
    let mut deserializer = serde_json::Deserializer::from_str(input);
    serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
        RenderError::invalid(json_pointer(error.path()), in_plain_words(error.inner()))
    })
}

fn json_pointer(path: &Path) -> String {
    let mut pointer = String::new();
    for segment in path {
        let token = match segment {
            Segment::Seq { index } => index.to_string(),
            named => named.to_string().replace('~', "~0").replace('/', "~1"),
        };
        pointer.push('/');
        pointer.push_str(&token);
    }
    pointer
}
