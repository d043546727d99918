//! The exports of a module's admission hooks and conversions.

use super::controller::Described;
use super::reply;
use crate::json::decode;
use crate::{Context, Key, Module, Result};
use oarlock_contract::webhook::{AdmissionRequest, ConversionRequest};
use serde::de::DeserializeOwned;

pub fn admit<C: DeserializeOwned, D: Described<Module<C>>>(
    describe: fn(&C) -> D,
    request: &str,
) -> Result<String, String> {
    reply(|| {
        let request: AdmissionRequest = serde_json::from_str(request)?;
        let config = decode(request.config.get())?;
        let module = describe(&config).into_result()?;
        let cx = Context::new(config, Key::default(), None);
        module.admit(&request, &cx)
    })
}

pub fn convert<C: DeserializeOwned, D: Described<Module<C>>>(
    describe: fn(&C) -> D,
    request: &str,
) -> Result<String, String> {
    reply(|| -> Result<Vec<_>> {
        let request: ConversionRequest = serde_json::from_str(request)?;
        let config = decode(request.config.get())?;
        let module = describe(&config).into_result()?;
        let converters = module.converters();
        let wanted = &request.desired_api_version;
        let convert = |object| converters.convert(&request.plural, object, wanted, &config);
        request.objects.iter().copied().map(convert).collect()
    })
}
