//! Two lines: a `--resolve` argument and a URL. A redirect leads only to the address and port that
//! were written.

use oarlock_policy::Redirect;
use std::net::{IpAddr, SocketAddr};

pub fn check(input: &str) {
    let Some((argument, url)) = input.split_once('\n') else {
        return;
    };
    let Ok(redirect) = argument.parse::<Redirect>() else {
        return;
    };
    let Ok(url) = oarlock_policy::url::parse(url) else {
        return;
    };
    let Some(dialled) = redirect.apply(&url) else {
        return;
    };
    let (pattern, target) = argument.split_once('=').unwrap();
    assert!(pattern.contains(['*', '{']) || pattern.starts_with(url.host_str().unwrap()));
    match target.parse::<SocketAddr>() {
        Ok(written) => {
            assert_eq!(dialled.ip(), written.ip());
            assert_eq!(dialled.port(), written.port());
        }
        Err(_) => {
            let bare = target
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'))
                .unwrap_or(target);
            assert_eq!(bare.parse::<IpAddr>(), Ok(dialled.ip()));
            assert_eq!(url.port_or_known_default(), Some(dialled.port()));
        }
    }
}
