//! Converts any kind whose v1 has `spec.size` where later versions have `spec.length`.

use crate::{Config, calls, fault, order_of};
use oarlock_contract::webhook::ConversionRequest;
use oarlock_sdk::{Error, Result};
use serde_json::Value;

pub fn convert(request: &str) -> Result<String> {
    let request: ConversionRequest = serde_json::from_str(request)?;
    let config: Config = serde_json::from_str(request.config.get())?;
    let (from, to) = match request.desired_api_version.ends_with("/v1") {
        true => ("length", "size"),
        false => ("size", "length"),
    };

    let mut converted = Vec::new();
    for object in &request.objects {
        let mut object: Value = serde_json::from_str(object.get())?;
        let order = order_of(&object);
        fault::obey(&config, order)?;
        if order == "read" {
            let namespace = object["metadata"]["namespace"].as_str();
            return Err(Error::new(calls::read(namespace)));
        }
        if let Some(Value::Object(spec)) = object.get_mut("spec")
            && let Some(value) = spec.remove(from)
        {
            spec.insert(to.into(), value);
        }
        converted.push(object);
    }
    Ok(serde_json::to_string(&converted)?)
}
