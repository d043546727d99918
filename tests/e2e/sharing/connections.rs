//! The host's connections to the API server, and its lists.

use super::*;
use crate::support::https::{HttpsServer, respond};
use crate::support::kind::{CLAIMS, DEPLOYMENTS, PODS, SECRETS};
use crate::support::pki::Ca;
use crate::support::relay::Relay;
use std::process::Command;
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

#[tokio::test]
async fn twelve_hundred_watches_take_few_connections_and_the_limit_on_files_is_raised() {
    let cluster = Cluster::shared().await;
    let relay = Relay::to(&cluster).await;
    let namespace = cluster.namespace().await;
    let mut namespaces = Vec::from_iter((1..200).map(|index| format!("a{index}-{namespace}")));
    namespaces.push(namespace.clone());
    let mut probe = Probe::new("probe", &namespace).spec(json!({"namespaces": namespaces}));
    for kind in [CONFIG_MAPS, SECRETS, PODS, CLAIMS, DEPLOYMENTS] {
        probe = probe.watch(kind, json!({}));
    }
    let folder = Folder::with(&[&probe]);
    let run = Host::command(
        &folder.write("kubeconfig", relay.kubeconfig.to_string()),
        &folder,
    );
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -Sn 64 && exec "$@""#, "sh"]);
    command.arg(run.get_program()).args(run.get_args());
    command.envs(
        run.get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let began = Instant::now();
    let host = Host::spawn_command(&mut command, folder);
    host.log.wait_for(&line("revision is running")).await;
    assert!(
        began.elapsed() >= Duration::from_secs(5),
        "more than 200 watches started in a second"
    );
    let rig = Rig::new(cluster, namespace, probe, host);
    rig.settle().await;

    assert_eq!(rig.host.log.count(&line("watch started")), 1200);
    assert!(relay.connections() <= 20, "{}", relay.connections());
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", rig.host.id())).unwrap();
    let files = limits
        .lines()
        .find_map(|line| line.strip_prefix("Max open files"));
    let soft: u64 = files
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert!(soft >= 1024, "{soft}");
}

#[tokio::test]
async fn a_connection_that_has_died_in_silence_is_found_by_a_ping() {
    let cluster = Cluster::shared().await;
    let relay = Relay::to(&cluster).await;
    let flags = ["--watch-idle-timeout=1h", "--request-timeout=8s"];
    let rig = Rig::start_on(cluster, &relay.kubeconfig, &flags, |probe| probe).await;
    rig.settle().await;
    relay.freeze();
    rig.settle().await;
    rig.host.log.wait_for(&line("watch failed")).await;
}

#[tokio::test]
async fn a_list_is_compressed_and_a_page_that_times_out_is_asked_for_smaller() {
    let cluster = Cluster::shared().await;
    let proxy = Proxy::to(&cluster).await;
    proxy.inject(1, &["/configmaps?", "limit=500"], Fault::Hang);
    proxy.inject(1, &["/configmaps?", "limit=63"], Fault::Status(504));
    let flags = ["--request-timeout=5s"];
    let rig = Rig::start_on(cluster, &proxy.kubeconfig, &flags, |probe| {
        writer(probe, json!({}))
    })
    .await;
    assert_eq!(proxy.count(&["/configmaps?", "limit=8", "(gzip)"]), 1);

    // The server compresses only what has more than 128 KiB.
    rig.api(CONFIG_MAPS)
        .create("large", data("bulk", &"x".repeat(200_000)))
        .await;
    let live = rig.calls(CONFIG_MAPS).list().options(json!({"live": true}));
    let [listed] = rig.values([json!({"repeat": [1, live]})]).await;
    assert_eq!(listed, json!({"rounds": 1}));
    assert_eq!(proxy.count(&["/configmaps?", "(gzip)"]), 4);
}

#[tokio::test]
async fn the_api_server_is_reached_through_the_kubeconfig_s_proxy_with_its_login() {
    let cluster = Cluster::shared().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut kubeconfig = read_yaml(cluster.kubeconfig());
    let settings = &mut kubeconfig["clusters"][0]["cluster"];
    let upstream = text(&settings["server"])
        .trim_start_matches("https://")
        .to_owned();
    // Only the proxy knows this name.
    settings["server"] = "https://api.invalid".into();
    settings["tls-server-name"] = "127.0.0.1".into();
    settings["proxy-url"] = format!("http://user:p%40ss@{}", listener.local_addr().unwrap()).into();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(tunnel(client, upstream.clone()));
        }
    });
    let rig = Rig::start_on(cluster, &kubeconfig, &[], |probe| probe).await;
    rig.settle().await;
}

async fn tunnel(client: TcpStream, upstream: String) {
    let mut client = BufReader::new(client);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert_ne!(client.read_line(&mut head).await.unwrap(), 0);
    }
    assert_contains(&head, &["CONNECT api.invalid:443", "Basic dXNlcjpwQHNz"]);
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
    let mut server = TcpStream::connect(upstream).await.unwrap();
    let _closed = tokio::io::copy_bidirectional(&mut client, &mut server).await;
}

#[tokio::test]
async fn a_server_with_tls_and_no_http2_is_reached_too() {
    let ca = Ca::new("gateway");
    let refusal = json!({"kind": "Status", "message": "said over HTTP/1.1"}).to_string();
    let server = HttpsServer::start(&ca.issue(&["127.0.0.1"]), move |_| {
        respond(403, refusal.clone())
    })
    .await;
    let folder = Folder::with(&[]);
    let settings = json!({
        "server": format!("https://{}", server.address),
        "certificate-authority": folder.write("ca.crt", ca.certificate()),
    });
    let kubeconfig = json!({
        "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only"}}],
        "clusters": [{"name": "only", "cluster": settings}],
    });
    folder.put(&Probe::new("probe", "team"));
    let host = Host::spawn(&folder.write("kubeconfig", kubeconfig.to_string()), folder);
    host.log
        .wait_for(&Line::default().containing("error", "said over HTTP/1.1"))
        .await;
}
