//! The auth-provider `oidc`: an ID token, and a refresh token to get the next one with.

use super::error::OidcFault;
use super::login::Issued;
use super::{Error, Login, Pem};
use crate::net;
use crate::net::tls::{Roots, Trust};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::header::CONTENT_TYPE;
use jiff::Timestamp;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use url::form_urlencoded;

const TIMEOUT: Duration = Duration::from_secs(30);
/// A token must still be valid when it reaches the API server.
const MARGIN_SECONDS: f64 = 10.0;
const LARGEST_ANSWER: usize = 1 << 20;

const ID_TOKEN: &str = "id-token";
const REFRESH_TOKEN: &str = "refresh-token";

pub struct Oidc {
    /// The auth-provider's `config`.
    pub settings: BTreeMap<String, String>,
    /// The kubeconfig that has it.
    pub file: PathBuf,
    /// The issuer's CA.
    pub authority: Option<Pem>,
}

impl Oidc {
    pub(super) async fn issue(&mut self) -> Result<Issued, Error> {
        let expiry = self.setting(ID_TOKEN).ok().map(expiry_of).transpose();
        let expiry = expiry.map_err(Error::Oidc)?;
        if expiry.is_none_or(|end| end <= Timestamp::now()) {
            let trust = match &self.authority {
                Some(pem) => Trust::Only(Roots::from_pem(&pem.read()?).map_err(Error::Authority)?),
                None => Trust::System,
            };
            self.refresh(trust).await.map_err(Error::Oidc)?;
        }
        let token = self.setting(ID_TOKEN).map_err(Error::Oidc)?;
        Ok(Issued {
            authorization: Some(Login::bearer(token)?),
            expires_at: Some(expiry_of(token).map_err(Error::Oidc)?),
            ..Issued::default()
        })
    }

    fn setting(&self, name: &'static str) -> Result<&str, OidcFault> {
        let value = self.settings.get(name).filter(|value| !value.is_empty());
        value.map(String::as_str).ok_or(OidcFault::Missing(name))
    }

    async fn refresh(&mut self, trust: Trust) -> Result<(), OidcFault> {
        let client = net::http_client(trust).timeout(TIMEOUT).build();
        let answer = self.redeem(&client.map_err(unreachable)?).await?;
        // An issuer may accept each refresh token only once.
        if let Some(next) = answer["refresh_token"].as_str()
            && !next.is_empty()
        {
            let spent = self.settings.insert(REFRESH_TOKEN.into(), next.into());
            if let Some(spent) = spent.filter(|spent| spent != next)
                && let Err(error) = replace_token(&self.file, &spent, next)
            {
                tracing::warn!(parent: None, %error, "cannot save the new refresh token in the kubeconfig");
            }
        }
        let id_token = answer["id_token"].as_str();
        let id_token = id_token.ok_or(OidcFault::BadAnswer("id_token"))?;
        expiry_of(id_token)?;
        self.settings.insert(ID_TOKEN.into(), id_token.into());
        Ok(())
    }

    async fn redeem(&self, client: &Client) -> Result<Value, OidcFault> {
        let refresh_token = self.setting(REFRESH_TOKEN)?;
        let issuer = self.setting("idp-issuer-url")?.trim_end_matches('/');
        let id = self.setting("client-id")?;
        let secret = self.setting("client-secret").unwrap_or_default();

        let metadata =
            ask(client.get(format!("{issuer}/.well-known/openid-configuration"))).await?;
        let endpoint = metadata["token_endpoint"].as_str();
        let endpoint = endpoint.ok_or(OidcFault::BadAnswer("token_endpoint"))?;
        let post = |fields: &[(&str, &str)]| {
            let body = form_urlencoded::Serializer::new(String::new())
                .append_pair("grant_type", "refresh_token")
                .append_pair("refresh_token", refresh_token)
                .extend_pairs(fields.iter().filter(|(_, value)| !value.is_empty()))
                .finish();
            client
                .post(endpoint)
                .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(body)
        };

        // Some issuers want the client's login in a header, and some in the body.
        let escape =
            |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
        match ask(post(&[]).basic_auth(escape(id), Some(escape(secret)))).await {
            Err(OidcFault::Refused(_)) => {
                ask(post(&[("client_id", id), ("client_secret", secret)])).await
            }
            outcome => outcome,
        }
    }
}

/// Or else kubectl could not log in again. All else in the file stays as it was written.
fn replace_token(file: &Path, spent: &str, next: &str) -> io::Result<()> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~+/=".contains(c);
    let file = file.canonicalize()?;
    if !file.is_file() {
        return Err(io::Error::other("it is a pipe"));
    }
    let text = String::from_utf8(oarlock_text::read_file(&file)?).unwrap_or_default();
    if text.matches(spent).count() != 1 || !next.chars().all(is_plain) {
        return Err(io::Error::other(
            "it cannot simply take the old one's place",
        ));
    }
    let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    new.write_all(text.replace(spent, next).as_bytes())?;
    new.as_file()
        .set_permissions(file.metadata()?.permissions())?;
    new.persist(&file)?;
    Ok(())
}

/// An answer that is not JSON comes as null.
async fn ask(request: RequestBuilder) -> Result<Value, OidcFault> {
    let mut response = request.send().await.map_err(unreachable)?;
    if !response.status().is_success() {
        return Err(OidcFault::Refused(response.status()));
    }
    let mut body = Vec::new();
    while body.len() < LARGEST_ANSWER
        && let Some(chunk) = response.chunk().await.map_err(unreachable)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}

fn unreachable(error: reqwest::Error) -> OidcFault {
    OidcFault::Unreachable(oarlock_text::root_cause(&error.without_url()))
}

/// When to stop using it. Its signature is for the API server to check.
fn expiry_of(token: &str) -> Result<Timestamp, OidcFault> {
    let read = || {
        let payload = token.split('.').nth(1)?.trim_end_matches('=');
        let claims = BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?;
        let claims: Value = serde_json::from_slice(&claims).ok()?;
        let end = claims["exp"].as_f64()? - MARGIN_SECONDS;
        Timestamp::from_second(end as i64).ok()
    };
    read().ok_or(OidcFault::NotJwt)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_refresh_token_is_replaced_behind_a_link_and_nothing_else_changes() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        std::fs::write(&file, "# mine\r\nrefresh-token: old-1\r\n").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();

        assert!(replace_token(&link, "old-1", "x\nexec: {}").is_err());
        assert!(replace_token(&link, "absent", "new-2").is_err());
        replace_token(&link, "old-1", "new-2").unwrap();
        let text = std::fs::read_to_string(&file).unwrap();
        assert_eq!(text, "# mine\r\nrefresh-token: new-2\r\n");
        assert!(link.is_symlink());
    }
}
