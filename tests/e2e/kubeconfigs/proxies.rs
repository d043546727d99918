//! Which proxy is used, and how. Only the proxies know `api.invalid`. A connection to 0.0.0.0 stays
//! on this machine, though that address is not exempt as loopback is.

use super::front::acceptor;
use super::*;
use crate::support::gateway::Gateway;
use crate::support::https::{HttpsServer, Request, respond};
use crate::support::probe::{Probe, module};

const LOGIN: &str = "me:p@ss/word";
const IN_URL: &str = "me:p%40ss%2Fword";

/// Both must connect, and the gateway must see just this of each.
async fn assert_route(judge: &Judge, gateway: &Gateway, name: &str, form: Form, visits: &[&str]) {
    let logins = judge.kubectl(&form).await;
    assert!(logins.is_ok(), "kubectl, {name}: {logins:?}");
    assert_eq!(gateway.take_visits(), visits, "kubectl, {name}");
    assert_eq!(judge.host(&form).await, logins, "the host, {name}");
    assert_eq!(gateway.take_visits(), visits, "the host, {name}");
}

#[tokio::test]
async fn each_kind_of_proxy_is_passed_with_its_login() {
    let judge = Judge::new().await;
    let upstream = judge.front.address;
    let open = Gateway::to(upstream, None).await;
    let guarded = Gateway::to(upstream, Some(LOGIN)).await;
    let leaf = judge.openssl.issue("proxy", "ca", &[LOOPBACK]);
    let tls = acceptor(&leaf, &rustls::version::TLS13);
    let secured = Gateway::start(upstream, Some(LOGIN), Some(tls)).await;
    let through = |server: &str, proxy: &str| {
        judge.with_cluster(json!({"server": server, "proxy-url": proxy}))
    };
    let server = "https://api.invalid";
    for (gateway, start, visit) in [
        (&open, "http://".to_owned(), "CONNECT api.invalid:443"),
        (
            &guarded,
            format!("http://{IN_URL}@"),
            "CONNECT api.invalid:443",
        ),
        (
            &secured,
            format!("https://{IN_URL}@"),
            "CONNECT api.invalid:443",
        ),
        (&open, "socks5://".to_owned(), "SOCKS api.invalid:443"),
        (
            &open,
            format!("socks5://{IN_URL}@"),
            "SOCKS api.invalid:443",
        ),
        (
            &guarded,
            format!("socks5://{IN_URL}@"),
            "SOCKS api.invalid:443",
        ),
    ] {
        let url = format!("{start}{}", gateway.address);
        assert_route(&judge, gateway, &url, through(server, &url), &[visit]).await;
        let by_environment = through(server, "").env("HTTPS_PROXY", &url);
        assert_route(&judge, gateway, &url, by_environment, &[visit]).await;
    }

    for scheme in ["http", "socks5"] {
        let url = format!("{scheme}://me:hunter2@{}", guarded.address);
        let cause = format!("the proxy {}: it wants a login", guarded.address);
        judge.refuses(&url, through(server, &url), &cause).await;
    }
    let closed = through(server, "http://127.0.0.1:1");
    judge
        .refuses("no proxy is there", closed, "the proxy 127.0.0.1:1: ")
        .await;

    judge.front.secure(None);
    for (scheme, visit) in [
        ("http", "FORWARD api.invalid:81"),
        ("socks5", "SOCKS api.invalid:81"),
    ] {
        let url = format!("{scheme}://{IN_URL}@{}", guarded.address);
        let form = through("http://api.invalid:81", "").env("http_proxy", &url);
        assert_route(&judge, &guarded, &url, form, &[visit]).await;
    }
}

#[tokio::test]
async fn the_environment_chooses_the_proxy_as_in_go() {
    let judge = Judge::new().await;
    let gateway = Gateway::to(judge.front.address, None).await;
    let port = judge.front.address.port();
    let bare = gateway.address.to_string();
    let url = format!("http://{bare}");
    let at = |host: &str| judge.with_cluster(json!({"server": format!("https://{host}:{port}")}));
    let usual = || at("0.0.0.0");
    let exempting = |list: &str| usual().env("HTTPS_PROXY", &url).env("NO_PROXY", list);
    let visit = format!("CONNECT 0.0.0.0:{port}");
    for (name, form) in [
        ("lower case", usual().env("https_proxy", &url)),
        (
            "upper case first",
            exempting("").env("https_proxy", "http://127.0.0.1:1"),
        ),
        (
            "empty is unset",
            usual().env("HTTPS_PROXY", "").env("https_proxy", &url),
        ),
        ("no scheme", usual().env("HTTPS_PROXY", &bare)),
        (
            "a login and no scheme",
            usual().env("HTTPS_PROXY", format!("a:b@{bare}")),
        ),
        (
            "an unknown scheme",
            usual().env("HTTPS_PROXY", format!("tcp://{bare}/")),
        ),
        (
            "other entries",
            exempting("10.0.0.0/8,.0.0,0.0.0.0:1,0.*,::/0,,a b"),
        ),
        ("NO_PROXY first", exempting("other").env("no_proxy", "*")),
    ] {
        assert_route(&judge, &gateway, name, form, &[&visit]).await;
    }
    for (name, form) in [
        (
            "only for HTTP",
            usual().env("HTTP_PROXY", &url).env("ALL_PROXY", &url),
        ),
        ("unreadable", usual().env("HTTPS_PROXY", "a b:c")),
        ("loopback", at("127.0.0.1").env("HTTPS_PROXY", &url)),
        ("localhost", at("localhost").env("HTTPS_PROXY", &url)),
        ("a star", exempting("other, *")),
        ("an address", exempting("0.0.0.0")),
        ("a port", exempting(&format!("0.0.0.0:{port}"))),
        ("a network", exempting("other , 0.1.2.3/8")),
        ("no_proxy", exempting("").env("no_proxy", "0.0.0.0/32")),
    ] {
        assert_route(&judge, &gateway, name, form, &[]).await;
    }

    let form = judge.with_cluster(json!({"proxy-url": url}));
    let form = form
        .env("NO_PROXY", "*")
        .env("HTTPS_PROXY", "http://127.0.0.1:1");
    let visit = format!("CONNECT 127.0.0.1:{port}");
    assert_route(&judge, &gateway, "proxy-url comes first", form, &[&visit]).await;
}

#[tokio::test]
async fn a_download_follows_the_same_rules_for_proxies_and_certificates() {
    let judge = Judge::new().await;
    let names = "subjectAltName=DNS:files.invalid,IP:0.0.0.0";
    let own = judge.openssl.issue("files", "files", &[names, CA]);
    let by_path =
        |request: &Request| respond(200, module(request.uri().path().chars().last().unwrap()));
    let server = HttpsServer::start(&own, by_path).await;
    let gateway = Gateway::to(server.address, Some(LOGIN)).await;
    let port = server.address.port();
    // A module that the host has had before would come from its cache.
    let mut builds = 'p'..;
    for (scheme, visit) in [("", "CONNECT"), ("socks5://", "SOCKS")] {
        let form = judge
            .with_cluster(json!({}))
            .env(
                "https_proxy",
                format!("{scheme}{IN_URL}@{}", gateway.address),
            )
            .env("NO_PROXY", format!(".files.invalid,0.0.0.0:{port}"));
        let rig = judge.start_host(&form).await;
        for (name, host) in [("proxied", "files.invalid"), ("direct", "0.0.0.0")] {
            let mut plugin = Value::clone(&Probe::new(name, &rig.namespace));
            let build = builds.next().unwrap();
            let href = format!("https://{host}:{port}/{build}");
            plugin["spec"]["module"] = json!({
                "url": {"href": href, "caBundle": own.certificate},
                "sha256": sha256(module(build)),
            });
            rig.host.swap(&plugin).await;
        }
        assert_eq!(
            gateway.take_visits(),
            [format!("{visit} files.invalid:{port}")]
        );
    }
}
