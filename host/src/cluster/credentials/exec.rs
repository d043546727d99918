//! Exec plugins, such as `aws eks get-token`: programs that print an ExecCredential.

use super::error::ExecFault;
use super::login::Issued;
use super::{Error, KeyPair, Login, Occasion};
use jiff::Timestamp;
use oarlock_api::yaml::FirstDocument;
use oarlock_text::{clip, plain};
use serde::Deserialize;
use serde_json::{Value, json};
use std::io::{self, ErrorKind, IsTerminal};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, Command};

/// Enough for a person to log in with a browser. One that hangs must not hold the host for ever.
const TIMEOUT: Duration = Duration::from_secs(300);
/// A process that the plugin leaves behind may keep its standard error open.
const COMPLAINT_TIMEOUT: Duration = Duration::from_secs(1);
/// How long before its expiry a credential is renewed. A plugin that then gives the same one from
/// its own cache is not asked again until it has expired.
const LEAD_TIME: Duration = Duration::from_secs(60);
const LARGEST_OUTPUT: u64 = 1 << 20;
const LONGEST_COMPLAINT: usize = 1024;

#[derive(Clone, Copy)]
pub struct ExecVersion(&'static str);

impl ExecVersion {
    pub fn parse(api_version: &str) -> Option<Self> {
        let known = [
            "client.authentication.k8s.io/v1",
            "client.authentication.k8s.io/v1beta1",
        ];
        let found = known.into_iter().find(|known| *known == api_version);
        found.map(Self)
    }
}

/// Whether the plugin gets the terminal's input.
#[derive(Clone, Copy, PartialEq)]
pub enum InteractiveMode {
    Never,
    IfAvailable,
    Always,
}

pub struct ExecPlugin {
    pub version: ExecVersion,
    pub command: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub interactive_mode: InteractiveMode,
    pub install_hint: String,
    /// With `provideClusterInfo`.
    pub cluster: Option<Value>,
    pub last: Option<Answer>,
}

/// What the plugin gave when it last ran.
pub struct Answer(Issued);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecCredential {
    api_version: Option<String>,
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

impl ExecPlugin {
    pub(super) async fn issue(&mut self, occasion: Occasion) -> Result<Issued, Error> {
        let is_valid = |issued: &Issued| {
            occasion != Occasion::Refused
                && issued.expires_at.is_none_or(|end| Timestamp::now() < end)
        };
        let last = self.last.as_ref().map(|Answer(issued)| issued.clone());
        let issued = match last.filter(is_valid) {
            Some(valid) if valid.renew_at.is_none_or(|due| Instant::now() < due) => valid,
            // If this early try fails, the next is at the expiry.
            Some(valid) => self.ask().await.unwrap_or(Issued {
                renew_at: None,
                ..valid
            }),
            None => self.ask().await?,
        };
        self.last = Some(Answer(issued.clone()));
        Ok(issued)
    }

    async fn ask(&self) -> Result<Issued, Error> {
        let running = tokio::time::timeout(TIMEOUT, self.run()).await;
        let output = running.unwrap_or(Err(ExecFault::Timeout(TIMEOUT)));
        self.interpret(&output.map_err(Error::Exec)?)
    }

    /// Returns its standard output.
    async fn run(&self) -> Result<Vec<u8>, ExecFault> {
        let mut child = self.start()?;
        let listener = child.stderr.take().map(listen).map(tokio::spawn);
        let mut output = Vec::new();
        if let Some(stdout) = child.stdout.take() {
            let mut limited = stdout.take(LARGEST_OUTPUT);
            let reading = limited.read_to_end(&mut output).await;
            reading.map_err(|error| self.unusable(&error))?;
            if limited.limit() == 0 {
                return Err(ExecFault::NoCredential);
            }
        }
        let status = child.wait().await.map_err(|error| self.unusable(&error))?;
        if status.success() {
            return Ok(output);
        }
        let mut complaint = String::new();
        if let Some(listener) = listener
            && let Ok(Ok(heard)) = tokio::time::timeout(COMPLAINT_TIMEOUT, listener).await
        {
            complaint = heard;
        }
        Err(ExecFault::Failed { status, complaint })
    }

    fn start(&self) -> Result<Child, ExecFault> {
        let is_interactive = match (self.interactive_mode, io::stdin().is_terminal()) {
            (InteractiveMode::Always, false) => return Err(ExecFault::NeedsTerminal),
            (InteractiveMode::Never, _) => false,
            (_, has_terminal) => has_terminal,
        };
        let mut request = json!({
            "apiVersion": self.version.0,
            "kind": "ExecCredential",
            "spec": {"interactive": is_interactive},
        });
        if let Some(cluster) = &self.cluster {
            request["spec"]["cluster"] = cluster.clone();
        }
        let mut command = Command::new(&self.command);
        command
            .args(&self.args)
            .envs(self.env.iter().cloned())
            .env("KUBERNETES_EXEC_INFO", request.to_string())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        if !is_interactive {
            command.stdin(Stdio::null());
        }
        // A person must see its prompts as they are. A log gets them as lines of its own form.
        if !is_interactive && !io::stderr().is_terminal() {
            command.stderr(Stdio::piped());
        }
        command.spawn().map_err(|error| self.unusable(&error))
    }

    fn unusable(&self, error: &io::Error) -> ExecFault {
        // What follows a space may be arguments that belong in `args`.
        let command = plain(&self.command.to_string_lossy());
        let command = match command.split_once(' ') {
            Some((program, _)) => format!("{program} …"),
            None => command,
        };
        match error.kind() {
            ErrorKind::NotFound => ExecFault::NotFound {
                command,
                hint: plain(self.install_hint.trim()),
            },
            _ => ExecFault::Unusable {
                command,
                cause: error.to_string(),
            },
        }
    }

    fn interpret(&self, output: &[u8]) -> Result<Issued, Error> {
        let credential = parse(output).ok_or(Error::Exec(ExecFault::NoCredential))?;
        let ExecVersion(expected) = self.version;
        if credential.api_version.is_some_and(|used| used != expected) {
            return Err(Error::Exec(ExecFault::WrongVersion(expected)));
        }
        let status = credential.status;
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let token = given(status.token);
        let certificate = given(status.client_certificate_data);
        let client = match (certificate, given(status.client_key_data)) {
            (Some(certificate), Some(key)) => Some(KeyPair {
                certificate: certificate.into_bytes(),
                key: key.into_bytes(),
            }),
            (None, None) if token.is_some() => None,
            _ => return Err(Error::Exec(ExecFault::Incomplete)),
        };
        if let Some(pair) = &client {
            pair.identity()?;
        }
        // Plugins in Go write a time that they never set as the year 1.
        let expiry = status.expiration_timestamp;
        let time_left = |end: Timestamp| Duration::try_from(end.duration_since(Timestamp::now()));
        let until_renewal = expiry.and_then(|end| time_left(end).ok()?.checked_sub(LEAD_TIME));
        Ok(Issued {
            renew_at: until_renewal.and_then(|wait| Instant::now().checked_add(wait)),
            authorization: token.as_deref().map(Login::bearer).transpose()?,
            client,
            expires_at: expiry.filter(|end| *end >= Timestamp::UNIX_EPOCH),
        })
    }
}

/// The parsers' errors would quote it.
fn parse(output: &[u8]) -> Option<ExecCredential> {
    let document = FirstDocument::decode(output)?.value().ok()?;
    serde_json::from_value(document).ok()
}

/// Logs each line as it comes, since it may say where to log in. Returns how the text began.
async fn listen(stderr: ChildStderr) -> String {
    let mut reader = BufReader::new(stderr);
    let mut heard = String::new();
    loop {
        let mut line = Vec::new();
        let mut limited = (&mut reader).take(LONGEST_COMPLAINT as u64);
        if !matches!(limited.read_until(b'\n', &mut line).await, Ok(1..)) {
            return clip(heard.trim_end(), LONGEST_COMPLAINT).to_owned();
        }
        let text = plain(String::from_utf8_lossy(&line).trim());
        if !text.is_empty() && heard.len() < LONGEST_COMPLAINT {
            tracing::info!(parent: None, text, "the exec plugin says");
            heard += &text;
            heard.push(' ');
        }
    }
}
