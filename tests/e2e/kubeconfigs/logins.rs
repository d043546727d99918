//! Tokens, passwords, impersonation and OIDC.

use super::*;
use crate::support::https::{HttpsServer, Request, respond};
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

#[tokio::test]
async fn the_server_gets_the_same_headers_as_from_kubectl() {
    let judge = Judge::new().await;
    let file = judge.write("token", " from-file\r\n\n");
    let impersonating = json!({
        "token": "t",
        "as": "zoë",
        "as-uid": "7",
        "as-groups": ["a", "b"],
        "as-user-extra": {"example.com/a b": ["1", "2"]},
    });
    for (user, login) in [
        (json!({"tokenFile": file}), "Bearer from-file"),
        (
            json!({"tokenFile": "token", "token": ""}),
            "Bearer from-file",
        ),
        (json!({"tokenFile": file, "token": "t"}), "Bearer from-file"),
        (json!({"tokenFile": "absent", "token": "t"}), "Bearer t"),
        (json!({"token": "t", "client-key": "absent"}), "Bearer t"),
        (
            json!({"username": "me", "password": "p@ss"}),
            "Basic bWU6cEBzcw==",
        ),
        (json!({"username": "me"}), "Basic bWU6"),
        (
            impersonating,
            "Bearer t, extra-example.com%2fa%20b=1, extra-example.com%2fa%20b=2, group=a, group=b, \
             uid=7, user=zoë",
        ),
    ] {
        judge
            .accepts(&user.to_string(), judge.with_user(user.clone()), login)
            .await;
    }
}

fn jwt(expiry: i64) -> String {
    let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string());
    format!("e30.{claims}.c2ln")
}

#[tokio::test]
async fn an_oidc_token_is_used_while_it_lasts_and_then_refreshed() {
    let judge = Judge::new().await;
    let fresh = jwt(jiff::Timestamp::now().as_second() + 3600);
    let issued = json!({"access_token": "a", "id_token": fresh}).to_string();
    // It takes a client's ID only in the body.
    let answer = move |request: &Request| {
        let host = request.headers()["host"].to_str().unwrap();
        let body = String::from_utf8_lossy(request.body());
        let mut response = match request.uri().path() {
            "/token" if body.contains("client_id=me") && body.contains("refresh_token=good") => {
                respond(200, issued.clone())
            }
            "/token" => respond(400, "{}"),
            _ => respond(
                200,
                json!({"token_endpoint": format!("https://{host}/token")}).to_string(),
            ),
        };
        let json = "application/json".try_into().unwrap();
        response.headers_mut().insert("content-type", json);
        response
    };
    judge.openssl.issue("idp-ca", "idp-ca", &[CA]);
    let issuer =
        HttpsServer::start(&judge.openssl.issue("idp", "idp-ca", &[LOOPBACK]), answer).await;
    let with = |id_token: &str, refresh_token: &str| {
        let config = json!({
            "idp-issuer-url": format!("https://{}/", issuer.address),
            "idp-certificate-authority-data": base64(judge.openssl.certificate("idp-ca")),
            "client-id": "me",
            "id-token": id_token,
            "refresh-token": refresh_token,
        });
        judge.with_user(json!({"auth-provider": {"name": "oidc", "config": config}}))
    };
    let login = format!("Bearer {fresh}");
    judge.accepts("valid", with(&fresh, ""), &login).await;
    assert_eq!(issuer.connections(), 0);
    judge
        .accepts("expired", with(&jwt(1), "good"), &login)
        .await;
    judge.accepts("none yet", with("", "good"), &login).await;
    judge
        .refuses("revoked", with(&jwt(1), "bad"), "log in again")
        .await;
}
