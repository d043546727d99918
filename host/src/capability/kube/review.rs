//! Access reviews and token reviews. They are sent as creates, but are questions and store nothing.

use super::objects::Objects;
use crate::capability::error::Error;
use crate::cluster::{self, Request};
use crate::record::Reply;
use http::Method;
use oarlock_contract::grants::Verb;
use oarlock_contract::reconcile::Key;
use oarlock_contract::secrets::Fill;
use oarlock_policy::body::{Body, Target};
use oarlock_policy::special::Review;
use oarlock_policy::{Access, Origin, Policy};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const TOKEN: &str = "/spec/token";

pub async fn review(
    objects: &Objects<'_>,
    review: Review,
    key: &Key,
    mut body: Body,
    fills: &[Fill],
) -> Result<Reply, Error> {
    let resource = &objects.resource;
    body.conform(&Target {
        api_version: &resource.api_version,
        kind: &resource.kind,
        namespace: key.namespace.as_deref(),
        name: Some(key.name.as_str()).filter(|name| !name.is_empty()),
        is_secret: false,
        is_subresource: false,
    })?;
    let access = objects.address.access(Verb::Create).on(key);
    let metadata = body.predict(None)?.unwrap_or_default();
    objects.policy.permit(access)?.check(&[&metadata])?;
    let has_hidden_token = fill_token(objects, review, &mut body, fills)?;

    let request = Request::new(Method::POST, resource.parent_path(key)?)
        .body("application/json", body.to_bytes());
    let reply = objects.client.send(resource, &request).await?;
    let mut answer: Map<String, Value> =
        serde_json::from_slice(&reply).map_err(cluster::Error::from)?;
    if let Some(Value::Object(metadata)) = answer.get_mut("metadata") {
        metadata.remove("managedFields");
    }
    match review {
        Review::Token => hide_token(&mut answer, has_hidden_token),
        Review::OwnAccess => confine_to_rules(&mut answer, objects.policy),
        Review::Other => {}
    }
    Ok(Reply::json(&answer))
}

/// Returns whether the token is hidden from the plugin.
fn fill_token(
    objects: &Objects,
    review: Review,
    body: &mut Body,
    fills: &[Fill],
) -> Result<bool, Error> {
    let fill = match fills {
        [] => return Ok(false),
        [fill] if review == Review::Token && fill.pointer == TOKEN => fill,
        _ => {
            return Err(Error::denied(
                "the one handle that a review takes is a TokenReview's, at /spec/token",
            ));
        }
    };
    let held = objects.session.handles.get(fill.handle)?;
    let is_never_sent = |origin: &Origin| origin.pattern().is_none();
    if held.sources.origins().iter().any(is_never_sent) {
        return Err(Error::denied(
            "a generated key or rendered data cannot be reviewed",
        ));
    }
    // A token in a Secret often ends with the newline of the file that it was made from.
    let token = String::from_utf8_lossy(held.bytes.trim_ascii());
    body.set_token(token.into_owned())?;
    Ok(!held.sources.is_public())
}

/// The server repeats the token, and an authenticator's error may quote a part of it.
fn hide_token(answer: &mut Map<String, Value>, is_hidden: bool) {
    let spec = answer.get_mut("spec").and_then(Value::as_object_mut);
    let token = spec.and_then(|spec| spec.remove("token"));
    let status = answer.get_mut("status");
    let Some(Value::String(error)) = status.and_then(|status| status.get_mut("error")) else {
        return;
    };
    *error = match token {
        Some(Value::String(token)) if !is_hidden && !token.is_empty() => {
            error.replace(&token, "***")
        }
        _ => "the cause may quote the token, so it is withheld".into(),
    };
}

/// The server answers for the host, whose roles serve every plugin.
fn confine_to_rules(answer: &mut Map<String, Value>, policy: &Policy) {
    let spec = answer.get("spec").unwrap_or(&Value::Null);
    if let Err(reason) = permit_asked(&spec["resourceAttributes"], policy) {
        answer.insert("status".into(), json!({"allowed": false, "reason": reason}));
    }
}

fn permit_asked(attributes: &Value, policy: &Policy) -> Result<(), String> {
    let text = |field: &str| attributes[field].as_str().filter(|text| !text.is_empty());
    let (Ok(verb), Some(plural)) = (Verb::deserialize(&attributes["verb"]), text("resource"))
    else {
        return Err("a plugin can make no such request".into());
    };
    let resource = match text("subresource") {
        Some(subresource) => format!("{plural}/{subresource}"),
        None => plural.to_owned(),
    };
    let access = Access {
        namespace: text("namespace"),
        name: text("name"),
        ..Access::new(text("group").unwrap_or_default(), &resource, verb)
    };
    policy.permit(access).map_err(|denial| denial.to_string())?;
    Ok(())
}
