//! Imports the `secrets` capability, which no renderer may.

use oarlock_sdk::render::RenderError;
use serde_json::Value;

fn describe(_: &Value) -> oarlock_sdk::Result<String> {
    Ok("json".into())
}

fn render(input: Value, _: &Value) -> Result<Vec<u8>, RenderError> {
    oarlock_sdk::secrets::from_bytes("anything").map_err(RenderError::internal)?;
    Ok(input.to_string().into_bytes())
}

oarlock_sdk::renderer!(describe, render);
