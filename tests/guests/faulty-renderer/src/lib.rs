//! Logs its input, then does what its configuration's `fault` says. With no fault, its output is
//! its input.

use oarlock_sdk::render::{self, RenderError};
use serde_json::{Value, json};

fn describe(_: &Value) -> oarlock_sdk::Result<String> {
    Ok("json".into())
}

fn render(input: Value, config: &Value) -> Result<Vec<u8>, RenderError> {
    oarlock_sdk::error!("{input}");
    match config["fault"].as_str() {
        Some("trap") => panic!("{input}"),
        Some("loop") => loop {
            std::hint::black_box(&input);
        },
        Some("quote") => Err(RenderError::invalid(
            format!("/ca/{}", input["ca"]["key"]),
            &input,
        )),
        Some("draw") => {
            let output = json!({"salt": render::random::<16>(), "time": render::now()});
            Ok(output.to_string().into_bytes())
        }
        _ => Ok(input.to_string().into_bytes()),
    }
}

oarlock_sdk::renderer!(describe, render);
