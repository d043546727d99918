//! The ways to log in, other than with a client certificate from the kubeconfig.

use super::{Error, ExecPlugin, KeyPair, Occasion, Oidc};
use http::HeaderValue;
use jiff::Timestamp;
use std::path::{Path, PathBuf};
use std::time::Instant;

#[derive(Default)]
pub enum Login {
    #[default]
    None,
    /// A token or a password.
    Fixed(HeaderValue),
    TokenFile {
        path: PathBuf,
        /// It stays in use while the file is missing or empty.
        last: Option<HeaderValue>,
    },
    Exec(Box<ExecPlugin>),
    Oidc(Box<Oidc>),
}

/// What a login yields.
#[derive(Clone, Default)]
pub(super) struct Issued {
    pub authorization: Option<HeaderValue>,
    pub client: Option<KeyPair<Vec<u8>>>,
    pub expires_at: Option<Timestamp>,
    /// When to ask for the next, while this is still valid.
    pub renew_at: Option<Instant>,
}

impl Login {
    /// The `Authorization` header for a token.
    pub fn bearer(token: &str) -> Result<HeaderValue, Error> {
        let token = token.trim_start_matches('\u{feff}').trim();
        if token.is_empty() {
            return Err(Error::Token);
        }
        let header = HeaderValue::try_from(format!("Bearer {token}"));
        let mut header = header.map_err(|_| Error::Token)?;
        header.set_sensitive(true);
        Ok(header)
    }

    pub(super) async fn issue(&mut self, occasion: Occasion) -> Result<Issued, Error> {
        let authorization = match self {
            Self::None => None,
            Self::Fixed(header) => Some(header.clone()),
            Self::TokenFile { path, last } => {
                match read_token(path) {
                    Ok(header) => *last = Some(header),
                    Err(error) if last.is_none() => return Err(error),
                    Err(error) if occasion == Occasion::Refused => {
                        tracing::warn!(parent: None, %error, "the earlier token stays in use");
                    }
                    Err(_) => {}
                }
                last.clone()
            }
            Self::Exec(plugin) => return plugin.issue(occasion).await,
            Self::Oidc(provider) => return provider.issue().await,
        };
        Ok(Issued {
            authorization,
            ..Issued::default()
        })
    }
}

fn read_token(path: &Path) -> Result<HeaderValue, Error> {
    let bytes =
        oarlock_text::read_file(path).map_err(|error| Error::TokenFile(error.to_string()))?;
    Login::bearer(&String::from_utf8_lossy(&bytes))
}
