//! Two lines: a URL pattern and a URL. What is allowed is in normal form, and lies where the
//! pattern says.

use oarlock_policy::url;

pub fn check(input: &str) {
    let Some((pattern, text)) = input.split_once('\n') else {
        return;
    };
    let Ok(url) = url::parse(text) else {
        return;
    };
    let subject = crate::reconciling("db");
    let allows = |pattern: &str| {
        url::validate(pattern).is_ok() && url::matches_any(&[pattern.into()], &url, Some(&subject))
    };

    let path = url.path().to_ascii_lowercase().replace("%2e", ".");
    assert!(url.username().is_empty() && url.password().is_none());
    for segment in path.split('/') {
        assert_ne!(segment.split(';').next(), Some(".."));
    }
    assert!(!path.contains('\\'));

    if allows("https://*.{namespace}.svc/v1/*") {
        let after_scheme = url.as_str().strip_prefix("https://").unwrap();
        let (label, rest) = after_scheme.split_once('.').unwrap();
        assert!(!label.is_empty());
        assert!(!label.contains(['/', '@', ':', '?', '#']));
        assert!(rest.starts_with("team.svc/v1/"));
    }
    if allows(pattern) {
        let (scheme, rest) = pattern.split_once("://").unwrap();
        let authority = rest.split('/').next().unwrap();
        let host = url.host_str().unwrap();
        assert_eq!(scheme, url.scheme());
        assert_eq!(authority.matches('.').count(), host.matches('.').count());
        assert!(authority.contains(['*', '{']) || authority.starts_with(host));
    }
}
