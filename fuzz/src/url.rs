//! Two lines: a URL pattern and a URL. What is allowed is in normal form, and lies where the pattern says.

use oarlock_policy::url;

pub fn check(input: &str) {
    let Some((pattern, Ok(url))) = input
        .split_once('\n')
        .map(|(pattern, text)| (pattern, url::parse(text)))
    else {
        return;
    };
    let subject = crate::reconciling("db");
    let allows = |pattern: &str| {
        url::validate(pattern).is_ok() && url::matches_any(&[pattern.into()], &url, Some(&subject))
    };

    let path = url.path().to_ascii_lowercase().replace("%2e", ".");
    assert!(url.username().is_empty() && url.password().is_none());
    assert!(
        !path
            .split('/')
            .any(|segment| segment.split(';').next() == Some(".."))
            && !path.contains('\\')
    );

    if allows("https://*.{namespace}.svc/v1/*") {
        let (label, rest) = url
            .as_str()
            .strip_prefix("https://")
            .unwrap()
            .split_once('.')
            .unwrap();
        assert!(
            !label.is_empty()
                && !label.contains(['/', '@', ':', '?', '#'])
                && rest.starts_with("team.svc/v1/")
        );
    }
    if allows(pattern) {
        let (scheme, rest) = pattern.split_once("://").unwrap();
        let authority = rest.split('/').next().unwrap();
        let host = url.host_str().unwrap();
        assert_eq!(
            (scheme, authority.matches('.').count()),
            (url.scheme(), host.matches('.').count())
        );
        assert!(authority.contains(['*', '{']) || authority.starts_with(host));
    }
}
