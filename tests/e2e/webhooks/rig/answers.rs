//! Reads from the API server's answer what a hook did.

use crate::support::*;

/// The words with which a hook refused a write.
#[track_caller]
pub fn denial(attempt: &Attempt) -> &str {
    let parts = attempt.refusal().split_once("denied the request: ");
    parts.unwrap_or_else(|| panic!("no denial: {attempt:#?}")).1
}

/// What the doorman was told about an object that tells it to `echo`.
#[track_caller]
pub fn echo(attempt: &Attempt) -> Value {
    serde_json::from_str(denial(attempt)).unwrap()
}

/// The hook gave no answer, and the policy Fail refused the write.
#[track_caller]
pub fn assert_hook_failed(attempt: &Attempt) {
    assert_contains(attempt.refusal(), &["failed calling webhook"]);
    assert_eq!(attempt.code, 500);
}

/// The tag of the doorman that answered, if any did.
pub fn tag_of(attempt: &Attempt) -> Option<&str> {
    let mut warnings = attempt.warnings.iter();
    warnings.find_map(|warning| warning.strip_prefix("tag "))
}

/// Waits until a doorman answers a dry run, since the API server learns of a hook a moment after
/// status tells of it. The hook gets one request.
pub async fn wait_until_asked(api: &Api, object: Value) -> Attempt {
    eventually(async || {
        let attempt = api.dry_run("knock", object.clone()).await;
        ensure(tag_of(&attempt).is_some(), format!("{attempt:#?}"))?;
        Ok(attempt)
    })
    .await
}

/// Waits until a dry run succeeds with no doorman's answer.
pub async fn wait_until_unasked(api: &Api) {
    eventually(async || {
        let attempt = api.dry_run("knock", json!({})).await;
        let is_free = attempt.succeeded() && tag_of(&attempt).is_none();
        ensure(is_free, format!("{attempt:#?}"))
    })
    .await;
}
