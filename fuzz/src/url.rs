//! Two lines: a URL pattern and a URL. What is allowed is in normal form, and lies where the pattern says.

use crate::policy::{HttpAccess, Policy, url};
use serde_json::json;

pub fn check(input: &str) {
    let Some((pattern, Ok(url))) = input.split_once('\n').map(|(pattern, text)| (pattern, url::parse(text))) else {
        return;
    };
    let allows = |policy: Policy| {
        policy.permit_http(&HttpAccess { url: &url, method: "GET", sent: &[], is_unverified: false }).is_ok()
    };
    let for_pattern = |pattern: &str| crate::allowing(json!({"http": [{"urls": [pattern], "methods": ["GET"]}]}), "db");

    let path = url.path().to_ascii_lowercase().replace("%2e", ".");
    assert!(url.username().is_empty() && url.password().is_none());
    assert!(!path.split('/').any(|segment| segment.split(';').next() == Some("..")) && !path.contains('\\'));

    if for_pattern("https://*.{namespace}.svc/v1/*").is_some_and(allows) {
        let (label, rest) = url.as_str().strip_prefix("https://").unwrap().split_once('.').unwrap();
        assert!(!label.is_empty() && !label.contains(['/', '@', ':', '?', '#']) && rest.starts_with("team.svc/v1/"));
    }
    if for_pattern(pattern).is_some_and(allows) {
        let (scheme, rest) = pattern.split_once("://").unwrap();
        let authority = rest.split('/').next().unwrap();
        let host = url.host_str().unwrap();
        assert_eq!((scheme, authority.matches('.').count()), (url.scheme(), host.matches('.').count()));
        assert!(authority.contains(['*', '{']) || authority.starts_with(host));
    }
}
