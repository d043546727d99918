//! Plugins' HTTP and etcd under the host's `HTTPS_PROXY`, and with certificates that only Go's rules
//! allow.

use super::*;
use crate::support::etcd::Etcd;
use crate::support::gateway::{Gateway, without_proxies};
use crate::support::https::{HttpsServer, respond};
use crate::support::openssl::{CA, OpenSsl};
use crate::support::pki::Ca;
use crate::support::probe::{DRIVER, Probe, Rig};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

const LOGIN: &str = "me:hunter2";

/// A probe that may reach `*.invalid` and 0.0.0.0, which stays on this machine but is not exempt as
/// loopback is.
async fn start(variables: &[(&str, String)]) -> Fixture {
    let hosts = [
        "https://*.invalid:*",
        "http://*.invalid:*",
        "https://0.0.0.0:*",
    ];
    let rules = json!({
        "http": [{"urls": hosts.map(|host| format!("{host}/*")), "methods": ["GET"]}],
        "etcd": [{"endpoints": hosts, "operations": ["status"]}],
    });
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let probe = Probe::new("probe", &namespace)
        .describe(json!({"needs": rules}))
        .spec(json!({"grants": rules}))
        .allow(SECRETS.rule(&["get"]));
    let folder = Folder::with(&[&probe]);
    let mut command = Host::command(cluster.kubeconfig(), &folder);
    without_proxies(&mut command)
        .envs(variables.iter().cloned())
        .args(["--resolve", "resolved.invalid=127.0.0.1"]);
    let host = Host::spawn_command(&mut command, folder);
    host.log.wait_for(&line("revision is running")).await;
    Fixture {
        rig: Rig::new(cluster, namespace, probe, host),
        driver: DRIVER,
        setup: vec![],
    }
}

#[tokio::test]
async fn https_takes_the_proxy_unless_it_is_exempt_redirected_or_not_granted() {
    let openssl = OpenSsl::new();
    let own = openssl.issue(
        "web",
        "web",
        &["subjectAltName=DNS:*.invalid,IP:0.0.0.0", CA],
    );
    let server = HttpsServer::start(&own, |_| respond(200, "")).await;
    let gateway = Gateway::to(server.address, Some(LOGIN)).await;
    let mut fixture = start(&[
        ("HTTPS_PROXY", format!("{LOGIN}@{}", gateway.address)),
        ("NO_PROXY", "0.0.0.0/8".into()),
    ])
    .await;
    fixture
        .provide("trust", &[("ca.crt", &own.certificate)])
        .await;
    let port = server.address.port();
    let get = |host: &str| fetch(&format!("https://{host}:{port}/"), json!({}));
    fixture
        .expect([
            (get("web.invalid"), OK),
            (get("resolved.invalid"), OK),
            (get("0.0.0.0"), OK),
            (get("not.granted.invalid"), DENIED),
        ])
        .await;
    assert_eq!(
        gateway.take_visits(),
        [format!("CONNECT web.invalid:{port}")]
    );
    let has_login =
        |request: &https::Request| request.headers().contains_key("proxy-authorization");
    assert!(!server.requests().iter().any(has_login));
}

#[tokio::test]
async fn plain_http_is_handed_to_the_proxy_with_its_login() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let gateway = Gateway::to(listener.local_addr().unwrap(), Some(LOGIN)).await;
    tokio::spawn(async move {
        let mut stream = BufReader::new(listener.accept().await.unwrap().0);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(stream.read_line(&mut head).await.unwrap(), 0);
        }
        stream
            .write_all(b"HTTP/1.1 204 None\r\n\r\n")
            .await
            .unwrap();
    });
    let fixture = start(&[("http_proxy", format!("http://{LOGIN}@{}", gateway.address))]).await;
    let request = fetch("http://web.invalid:81/", json!({"tls": {"roots": null}}));
    let [response] = fixture.values([request]).await;
    assert_eq!(response["status"], 204);
    assert_eq!(gateway.take_visits(), ["FORWARD web.invalid:81"]);
    assert!(!fixture.rig.host.log.mentions("hunter2"));
}

#[tokio::test]
async fn etcd_is_reached_through_the_proxy_with_a_certificate_in_version_1() {
    let ca = Ca::new("etcd");
    let etcd = Etcd::start(&ca, &["only"], &["etcd.invalid"]).await;
    let openssl = OpenSsl::new();
    std::fs::write(openssl.path("ca.crt"), ca.certificate()).unwrap();
    std::fs::write(openssl.path("ca.key"), ca.key()).unwrap();
    let client = openssl.issue("client", "ca", &[]);
    let gateway = Gateway::to(etcd.members[0].address(), None).await;
    let mut fixture = start(&[("HTTPS_PROXY", gateway.address.to_string())]).await;
    let files = [
        ("ca.crt", &*ca.certificate()),
        ("tls.crt", &client.certificate),
        ("tls.key", &client.key),
    ];
    fixture.provide("client", &files).await;
    let tls = json!({
        "roots": kept("ca.crt"),
        "identity": {"certificate": kept("tls.crt"), "key": kept("tls.key")},
    });
    let connection = json!({"endpoint": "https://etcd.invalid:2379", "tls": tls});
    let status = etcd_call(&connection, json!({"operation": "status"}));
    fixture.values([status]).await;
    assert_eq!(gateway.take_visits(), ["CONNECT etcd.invalid:2379"]);
}
