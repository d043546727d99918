//! HTTP requests, to servers of the test's own.

use super::*;
use crate::support::https::{HttpsServer, Request, Response, respond};
use crate::support::pki::Ca;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

const LARGEST_BODY: usize = 8 << 20;

/// A server whose certificate is for `web` in the probe's namespace, and for `inner.name`.
pub async fn serve(
    fixture: &mut Fixture,
    answer: impl Fn(&Request) -> Response + Send + Sync + 'static,
) -> HttpsServer {
    let ca = Ca::new("web");
    fixture
        .provide("trust", &[("ca.crt", &ca.certificate())])
        .await;
    HttpsServer::start(
        &ca.issue(&[&format!("web.{}.svc", fixture.rig.namespace), "inner.name"]),
        answer,
    )
    .await
}

#[tokio::test]
async fn a_request_carries_its_body_headers_and_hidden_credentials_over_one_connection() {
    let mut fixture =
        Fixture::granted(hidden_secrets_and(json!({"http": everything()["http"]}))).await;
    let server = serve(&mut fixture, |_| respond(418, "short and stout")).await;
    fixture.provide("login", &[("token", "t0ken")]).await;
    let url = fixture.url("web", server.address.port(), "/pot?tea=1");
    let headers = json!([
        {"name": "X-Plain", "value": "a"},
        {"name": "Authorization", "value": "Bearer ", "handle": kept("token")},
    ]);
    let [response, body, _] = fixture
        .values([
            send(&url, json!({"method": "POST", "headers": headers}), "brew"),
            reveal("response/body"),
            fetch(
                &url,
                json!({"basicAuth": {"user": "me", "password": kept("token")}}),
            ),
        ])
        .await;
    assert_eq!(
        (&response["status"], &body),
        (&json!(418), &json!("short and stout"))
    );
    assert!(
        response["headers"]
            .as_array()
            .unwrap()
            .contains(&json!(["content-length", "15"]))
    );

    let [post, get] = &server.requests()[..] else {
        panic!("there were not two requests")
    };
    let user_agent = get.headers()["user-agent"].to_str().unwrap();
    assert_contains(user_agent, &["oarlock/", " plugin/probe revision/"]);
    assert_eq!(
        format!("{} {} {:?}", post.method(), post.uri(), post.body()),
        r#"POST /pot?tea=1 b"brew""#
    );
    assert_eq!(post.headers()["x-plain"], "a");
    assert_eq!(post.headers()["authorization"], "Bearer t0ken");
    assert_eq!(get.headers()["authorization"], "Basic bWU6dDBrZW4=");
    assert!(!fixture.rig.host.log.mentions("t0ken"));

    // A connection returns to the pool a moment after its response, so any one request may still
    // miss it.
    eventually(async || {
        let before = server.connections();
        fixture.values([fetch(&url, json!({}))]).await;
        ensure(server.connections() == before, "no connection was reused")
    })
    .await;
}

#[tokio::test]
async fn the_server_is_verified_under_a_name_that_may_differ_from_its_address() {
    let mut fixture = Fixture::granted(everything()).await;
    let server = serve(&mut fixture, |_| respond(200, "")).await;
    fixture
        .provide(
            "stranger",
            &[("other.crt", &Ca::new("other").certificate())],
        )
        .await;
    let by_name = fixture.url("web", server.address.port(), "/");
    let by_address = format!("https://{}/", server.address);
    let with = |url: &str, tls: Value| fetch(url, json!({"tls": tls}));
    fixture
        .expect([
            (with(&by_name, json!({})), OK),
            (with(&by_address, json!({"serverName": "inner.name"})), OK),
            (
                with(&by_address, json!({"roots": null, "unverified": true})),
                OK,
            ),
            // None of these may get one of the connections above.
            (with(&by_address, json!({})), UNAVAILABLE),
            (
                with(&by_name, json!({"serverName": "wrong.name"})),
                UNAVAILABLE,
            ),
            (
                with(&by_name, json!({"roots": kept("other.crt")})),
                UNAVAILABLE,
            ),
            (with(&by_address, json!({"roots": null})), UNAVAILABLE),
        ])
        .await;
    assert_eq!(server.requests().len(), 3);
    assert_eq!(
        server.requests()[1].headers()["host"],
        server.address.to_string()
    );
}

#[tokio::test]
async fn a_redirect_is_returned_and_not_followed() {
    let mut fixture = Fixture::granted(everything()).await;
    let redirect = |_: &Request| {
        ::http::Response::builder()
            .status(307)
            .header("location", "/next")
            .body("".into())
    };
    let server = serve(&mut fixture, move |request| redirect(request).unwrap()).await;
    let [response] = fixture
        .values([fetch(
            &fixture.url("web", server.address.port(), "/"),
            json!({}),
        )])
        .await;
    assert_eq!(response["status"], 307);
    assert!(
        response["headers"]
            .as_array()
            .unwrap()
            .contains(&json!(["location", "/next"]))
    );
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn a_body_may_have_eight_mebibytes_and_no_more() {
    let mut fixture = Fixture::granted(everything()).await;
    let server = serve(&mut fixture, |request| {
        respond(200, vec![0; request.uri().path()[1..].parse().unwrap()])
    })
    .await;
    let of_size = |size: usize| {
        fetch(
            &fixture.url("web", server.address.port(), &format!("/{size}")),
            json!({}),
        )
    };
    let table = [
        (of_size(LARGEST_BODY + 1), TOO_LARGE),
        (of_size(LARGEST_BODY), OK),
        (length("response/body"), OK),
    ];
    assert_eq!(fixture.expect(table).await[2], LARGEST_BODY);
}

#[tokio::test]
async fn the_deadline_covers_the_handshake_and_the_body() {
    let fixture = Fixture::granted(everything()).await;
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let stalling = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let [silent_url, stalling_url] = [&silent, &stalling]
        .map(|listener| fixture.url("web", listener.local_addr().unwrap().port(), "/"));
    let _stall = tokio::spawn(async move {
        let (stream, _) = stalling.accept().await.unwrap();
        let mut stream = BufReader::new(stream);
        stream.read_line(&mut String::new()).await.unwrap();
        stream
            .write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf")
            .await
            .unwrap();
        stream
    });
    let hurried = |url: &str| {
        (
            fetch(url, json!({"timeoutMs": 500, "tls": {"roots": null}})),
            UNAVAILABLE,
        )
    };
    for failure in fixture
        .expect([
            hurried(&silent_url),
            hurried(&stalling_url.replace("https", "http")),
        ])
        .await
    {
        assert_contains(text(&failure), &["did not answer within 500ms"]);
    }
}

#[tokio::test]
async fn a_request_outside_the_rules_opens_no_connection() {
    let origin = "https://web.{namespace}.svc:*";
    let rules = hidden_secrets_and(json!({"http": [
        {"urls": [format!("{origin}/api/*")], "methods": ["GET"], "secrets": ["{namespace}/login"]},
        {
            "urls": [format!("{origin}/open")],
            "methods": ["GET", "POST"],
            "reveal": true,
            "unverifiedTls": true,
        },
        {"urls": ["https://fixed.{namespace}.svc:1/*"], "methods": ["GET"]},
    ]}));
    for mut fixture in Fixture::on_both_sides(rules).await {
        let server = serve(&mut fixture, |_| respond(200, "body")).await;
        fixture.provide("login", &[("token", "t0ken")]).await;
        fixture
            .provide("private", &[("password", "passw0rd")])
            .await;
        let url = |service, path| fixture.url(service, server.address.port(), path);
        let api = url("web", "/api/a");
        let open = url("web", "/open");
        let header =
            |handle| json!({"headers": [{"name": "authorization", "handle": kept(handle)}]});
        let plain = |url: &str| fetch(url, json!({}));
        let [refusal, ..] = fixture
            .expect([
                (plain(&url("web", "/admin")), DENIED),
                (plain(&url("web", "/api/../admin")), DENIED),
                (plain(&url("other", "/api/a")), DENIED),
                (plain(&url("fixed", "/api/a")), DENIED),
                (
                    plain(&api.replace(&fixture.rig.namespace, "elsewhere")),
                    DENIED,
                ),
                (plain(&format!("https://{}/api/a", server.address)), DENIED),
                (
                    fetch(
                        &api.replace("https", "http"),
                        json!({"tls": {"roots": null}}),
                    ),
                    DENIED,
                ),
                (fetch(&api, json!({"method": "POST"})), DENIED),
                (fetch(&api, json!({"tls": {"unverified": true}})), DENIED),
                (fetch(&api, header("password")), DENIED),
                (
                    fetch(
                        &api,
                        json!({"basicAuth": {"user": "me", "password": kept("password")}}),
                    ),
                    DENIED,
                ),
                (fetch(&open, header("token")), DENIED),
                (
                    fetch(
                        &api,
                        json!({"headers": [{"name": "Host", "value": "other"}]}),
                    ),
                    INVALID,
                ),
                (
                    fetch(
                        &api,
                        json!({"headers": [{"name": "a", "value": "b\r\nc: d"}]}),
                    ),
                    INVALID,
                ),
                (fetch(&api, header("token")), OK),
                (reveal("response/body"), DENIED),
            ])
            .await;
        // Connections are accepted in order, so any earlier one has been counted.
        assert_eq!((server.connections(), server.requests().len()), (1, 1));
        assert_contains(text(&refusal), &["urls", &url("web", "/admin")]);

        let unverified = fetch(
            &open,
            json!({"method": "POST", "tls": {"roots": null, "unverified": true}}),
        );
        assert_eq!(
            fixture.values([unverified, reveal("response/body")]).await[1],
            "body"
        );
    }
}
