//! The admission hooks.

use crate::{Config, calls, fault, order_of};
use oarlock_contract::webhook::{AdmissionReply, AdmissionRequest};
use oarlock_sdk::Result;
use serde_json::{Value, json};

pub fn admit(request: &str) -> Result<String> {
    let request: AdmissionRequest = serde_json::from_str(request)?;
    let config: Config = serde_json::from_str(request.config.get())?;
    let subject = json!(request.object.or(request.old_object));
    let order = order_of(&subject);
    fault::obey(&config, order)?;

    let tag = &config.tag;
    let mut reply = AdmissionReply::default();
    if !tag.is_empty() {
        reply.warnings.push(format!("tag {tag}"));
        if is_mutating(&config, &request.hook) && request.object.is_some() {
            let object = reply.object.insert(subject.clone());
            object["metadata"]["labels"]["doorman"] = json!(tag);
        }
    }

    let namespace = request.namespace.as_deref();
    match order {
        "deny" => reply.denial = Some(format!("refused by {tag}")),
        "echo" => reply.denial = Some(echo(&request).to_string()),
        "read" => reply.denial = Some(calls::read(namespace)),
        "write" => reply.denial = Some(calls::write(namespace)),
        "patch" => {
            let object = reply.object.get_or_insert_with(|| subject.clone());
            json_patch::patch(object, &config.patch)?;
        }
        _ => {}
    }
    Ok(serde_json::to_string(&reply)?)
}

fn is_mutating(config: &Config, name: &str) -> bool {
    let mut hooks = config.hooks.iter();
    hooks.any(|hook| hook.name == name && hook.mutating)
}

fn echo(request: &AdmissionRequest) -> Value {
    json!({
        "operation": request.operation,
        "apiVersion": request.api_version,
        "plural": request.plural,
        "namespace": request.namespace,
        "name": request.name,
        "object": request.object,
        "oldObject": request.old_object,
        "user": request.user,
        "dryRun": request.dry_run,
    })
}
