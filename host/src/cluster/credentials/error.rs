//! Why there are no credentials. No variant holds a token or a key, nor a path, which may be one
//! under the wrong field.

use crate::net::tls;
use std::process::ExitStatus;
use std::time::Duration;

/// It can be cloned, since all requests that waited for one attempt get its outcome.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the file that {field} names: {cause}")]
    File { field: &'static str, cause: String },
    #[error("cannot read the token file: {0}")]
    TokenFile(String),
    #[error("the token is empty, or has a line break or a control character in it")]
    Token,
    #[error("cannot use the certificate authority: {0}")]
    Authority(tls::Error),
    #[error("cannot use the client certificate: {0}")]
    Identity(tls::Error),
    #[error("the exec plugin {0}")]
    Exec(ExecFault),
    #[error("the OIDC token cannot be used or renewed: {0}")]
    Oidc(OidcFault),
    #[error("cannot start a thread to read the credentials")]
    Thread,
}

/// Its standard error is meant for people. Its arguments, environment and output are not.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ExecFault {
    #[error("{command} is not installed, or not on PATH{}", sentence(.hint))]
    NotFound { command: String, hint: String },
    #[error("{command} cannot be run: {cause}")]
    Unusable { command: String, cause: String },
    #[error("has interactiveMode Always, but standard input is not a terminal")]
    NeedsTerminal,
    #[error("failed with {status}{}", sentence(.complaint))]
    Failed {
        status: ExitStatus,
        complaint: String,
    },
    #[error("did not finish within {0:?}")]
    Timeout(Duration),
    #[error("printed something other than an ExecCredential")]
    NoCredential,
    #[error("answered in another apiVersion than the kubeconfig's {0}: make the two agree")]
    WrongVersion(&'static str),
    #[error("gave neither a token, nor a certificate together with its key")]
    Incomplete,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum OidcFault {
    #[error("the id-token is no JWT with an expiry: log in again")]
    NotJwt,
    #[error("it has expired, and the auth-provider has no {0}: log in again")]
    Missing(&'static str),
    #[error("cannot reach the issuer: {0}")]
    Unreachable(String),
    #[error("the issuer answered {0}: log in again")]
    Refused(http::StatusCode),
    #[error("the issuer's answer has no {0}")]
    BadAnswer(&'static str),
}

fn sentence(text: &str) -> String {
    if text.is_empty() {
        String::new()
    } else {
        format!(". {text}")
    }
}
