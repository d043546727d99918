//! Asks one of Docker's credential helpers for a login.

use super::Credential;
use super::auths;
use oarlock_text::{clip, plain, root_cause};
use std::io::{self, ErrorKind};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

/// A helper may wait for the user to unlock a keychain.
const TIMEOUT: Duration = Duration::from_secs(120);
const LARGEST_ANSWER: u64 = 1 << 20;
/// What every helper prints, and fails with, if it has no login.
const NOT_FOUND: &str = "credentials not found in native keychain";

/// Each message follows the helper's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("is no name of a program")]
    Name,
    #[error("is not on PATH: install it, or remove it there")]
    Missing,
    #[error("cannot be run: {0}")]
    Io(String),
    #[error("did not answer within {TIMEOUT:?}")]
    Timeout,
    #[error("failed: {0}")]
    Failed(String),
    #[error("did not answer with JSON that has a Username and a Secret")]
    Malformed,
}

pub fn program(name: &str) -> String {
    format!("docker-credential-{name}")
}

/// Gives none if the helper has no login for the server.
pub async fn get(name: &str, server: &str) -> Result<Option<Credential>, Error> {
    // With a slash, it would be looked for in the working directory.
    if name.contains('/') {
        return Err(Error::Name);
    }
    let (status, answer) = match tokio::time::timeout(TIMEOUT, run(name, server)).await {
        Ok(Ok(output)) => output,
        Ok(Err(error)) if error.kind() == ErrorKind::NotFound => return Err(Error::Missing),
        Ok(Err(error)) => return Err(Error::Io(root_cause(&error))),
        Err(_) => return Err(Error::Timeout),
    };
    if status.success() {
        return credential_in(&answer);
    }
    let text = String::from_utf8_lossy(&answer);
    match text.trim() {
        NOT_FOUND => Ok(None),
        // JSON would be a login, and no message.
        text if text.is_empty() || text.contains('{') => Err(Error::Failed(status.to_string())),
        text => Err(Error::Failed(plain(clip(text, 400)))),
    }
}

/// The helper's stderr is the user's, since it may tell them how to log in.
async fn run(name: &str, server: &str) -> io::Result<(ExitStatus, Vec<u8>)> {
    let mut child = Command::new(program(name))
        .arg("get")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // A helper may answer without reading.
        let _ = stdin.write_all(server.as_bytes()).await;
    }
    let mut answer = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        stdout.take(LARGEST_ANSWER).read_to_end(&mut answer).await?;
    }
    Ok((child.wait().await?, answer))
}

fn credential_in(answer: &[u8]) -> Result<Option<Credential>, Error> {
    let answer = auths::parse(answer).map_err(|_| Error::Malformed)?;
    let user = auths::field(&answer, "Username").as_str();
    let secret = auths::field(&answer, "Secret").as_str();
    match secret.ok_or(Error::Malformed)? {
        "" => Ok(None),
        secret => Ok(Some(Credential::of_user(user.unwrap_or_default(), secret))),
    }
}
