//! A kubeconfig that a plugin names by a handle. Its writer is not trusted, so it counts only for
//! what it holds itself, and no error quotes any of it.

use super::error::Problem;
use super::file::File;
use super::merge::Merged;
use super::{cluster, user};
use crate::cluster::credentials::{Login, Pem};
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue};
use url::Url;

const LARGEST: usize = 256 << 10;

/// One context of a kubeconfig. It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct InlineKubeconfig {
    /// In the normal form that rules are matched against.
    pub server: Url,
    pub tls_server_name: Option<String>,
    /// With none, the system's roots count.
    pub authority: Option<Bytes>,
    pub is_unverified: bool,
    /// A client certificate and its key.
    pub identity: Option<(Bytes, Bytes)>,
    /// The login, and whom it impersonates.
    pub headers: Vec<(HeaderName, HeaderValue)>,
}

#[derive(Debug, thiserror::Error)]
pub enum InlineError {
    #[error("it is larger than {} KiB", LARGEST >> 10)]
    TooLarge,
    #[error(
        "it has `{0}`, which runs a command or asks another server: give a token or a certificate"
    )]
    Command(&'static str),
    #[error(
        "it names a file in `{0}`: put the content in, as `kubectl config view --flatten` does"
    )]
    File(&'static str),
    #[error("it has `proxy-url`, which could lead past the granted server: remove that")]
    Proxy,
    #[error("its server must look like https://HOST:PORT, with no login and no query")]
    Server,
    #[error(
        "its YAML is faulty at line {0}, or its aliases copy more than {kib} KiB",
        kib = LARGEST >> 10
    )]
    Syntax(usize),
    #[error("a field has the wrong type: `kubectl config view` tells which")]
    WrongType,
    #[error("two of its {0} have the same name: remove or rename one")]
    DuplicateName(&'static str),
    #[error("it has no current-context: set one, or have the plugin name a context")]
    NoContext,
    #[error("the {0} that is to be used is not in it")]
    NoEntry(&'static str),
    /// One whose text is fixed.
    #[error(transparent)]
    Other(Problem),
}

impl From<Problem> for InlineError {
    /// It lists every problem, so that a new one has to be checked for what it quotes.
    fn from(problem: Problem) -> Self {
        match problem {
            Problem::Syntax(error) => Self::Syntax(error.line()),
            Problem::WrongType { .. } => Self::WrongType,
            Problem::DuplicateName { list, .. } => Self::DuplicateName(list),
            Problem::NoContext => Self::NoContext,
            Problem::NoEntry { kind, .. } => Self::NoEntry(kind),
            Problem::Server => Self::Server,
            Problem::Proxy(_) => Self::Proxy,
            Problem::Unreadable(_)
            | Problem::NotText
            | Problem::NotAKubeconfig
            | Problem::ServerName(_)
            | Problem::NotBase64(_)
            | Problem::FileAndData(_)
            | Problem::Both(..)
            | Problem::Needs(..)
            | Problem::Impersonation
            | Problem::ExecVersion
            | Problem::InteractiveMode
            | Problem::AuthProvider
            | Problem::Credentials(_) => Self::Other(problem),
        }
    }
}

impl InlineKubeconfig {
    pub fn impersonates(&self) -> bool {
        self.headers.iter().any(|(name, _)| *name != AUTHORIZATION)
    }

    /// With no `context`, the current one counts.
    pub fn parse(bytes: &[u8], context: Option<&str>) -> Result<Self, InlineError> {
        if bytes.len() > LARGEST {
            return Err(InlineError::TooLarge);
        }
        let file = File::parse_within(bytes, LARGEST)?;
        check_is_self_contained(&file)?;
        let merged = Merged::of(file)?;
        let context = merged.context(context.filter(|name| !name.is_empty()))?;
        let cluster = merged.cluster(&context.cluster)?;
        let user = match merged.user(&context.user) {
            Ok(user) => user,
            Err(_) if context.user.is_empty() => &Default::default(),
            Err(problem) => return Err(problem.into()),
        };

        let server = server_url(&cluster.value.server).ok_or(InlineError::Server)?;
        let mut headers = Vec::new();
        if let Some(Login::Fixed(login)) = user::own_login(&server, user)? {
            headers.push((AUTHORIZATION, login));
        }
        for (name, value) in &user::impersonation(&user.value)? {
            headers.push((name.clone(), value.clone()));
        }
        let identity = match user::client_certificate(user)? {
            Some(pair) => Some((content(pair.certificate)?, content(pair.key)?)),
            None => None,
        };
        let tls_server_name = &cluster.value.tls_server_name;
        Ok(Self {
            server,
            tls_server_name: (!tls_server_name.is_empty()).then(|| tls_server_name.clone()),
            authority: cluster::authority(cluster)?.map(content).transpose()?,
            is_unverified: cluster.value.insecure_skip_tls_verify,
            identity,
            headers,
        })
    }
}

/// It looks at every entry, also at those that the context does not use.
fn check_is_self_contained(file: &File) -> Result<(), InlineError> {
    let mut paths = Vec::new();
    for entry in &file.clusters {
        if !entry.cluster.proxy_url.is_empty() {
            return Err(InlineError::Proxy);
        }
        let authority = &entry.cluster.certificate_authority;
        paths.push(("certificate-authority", authority));
    }
    for entry in &file.users {
        let user = &entry.user;
        if user.exec.is_some() {
            return Err(InlineError::Command("exec"));
        }
        if user.auth_provider.is_some() {
            return Err(InlineError::Command("auth-provider"));
        }
        paths.push(("client-certificate", &user.client_certificate));
        paths.push(("client-key", &user.client_key));
        paths.push(("tokenFile", &user.token_file));
    }
    match paths.into_iter().find(|(_, path)| !path.is_empty()) {
        Some((field, _)) => Err(InlineError::File(field)),
        None => Ok(()),
    }
}

fn server_url(text: &str) -> Option<Url> {
    let url = oarlock_policy::url::parse(text.trim_end_matches('/')).ok()?;
    let is_plain = url.query().is_none() && url.fragment().is_none();
    (url.scheme() == "https" && is_plain).then_some(url)
}

fn content(pem: Pem) -> Result<Bytes, InlineError> {
    match pem {
        Pem::Inline(bytes) => Ok(bytes.into()),
        Pem::File { field, .. } => Err(InlineError::File(field)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every name and value in it has `s3cr3t`.
    fn kubeconfig(cluster: &str, user: &str) -> String {
        format!(
            "current-context: s3cr3t\n\
             contexts: [{{name: s3cr3t, context: {{cluster: s3cr3t, user: s3cr3t}}}}]\n\
             clusters: [{{name: s3cr3t, cluster: {{server: 'https://s3cr3t.test/k8s/', {cluster}}}}}]\n\
             users: [{{name: s3cr3t, user: {{{user}}}}}]\n"
        )
    }

    #[test]
    fn it_means_the_same_however_it_was_saved() {
        let clean = kubeconfig("certificate-authority-data: Y2E=", "token: s3cr3t, as: ann");
        let parsed = InlineKubeconfig::parse(clean.as_bytes(), None).unwrap();
        assert_eq!(parsed.server.as_str(), "https://s3cr3t.test/k8s");
        assert_eq!(parsed.authority.as_deref(), Some(&b"ca"[..]));
        let values = Vec::from_iter(parsed.headers.iter().map(|(_, value)| value.as_bytes()));
        assert_eq!(values, [&b"Bearer s3cr3t"[..], b"ann"]);

        let from_windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        assert!(InlineKubeconfig::parse(from_windows.as_bytes(), None).unwrap() == parsed);
    }

    #[test]
    fn what_reaches_outside_it_is_refused_and_nothing_is_quoted() {
        let with_user = |user| kubeconfig("", user);
        let with_cluster = |cluster| kubeconfig(cluster, "");
        let unused_user = "users: [{name: other, user: {exec: {command: s3cr3t}}}, ";
        let copies = format!("a: &a {}\nb: [*a, *a, *a]", "s3cr3t".repeat(20_000));
        for (text, expected) in [
            (with_user("exec: {command: s3cr3t}"), "`exec`"),
            (with_user("").replace("users: [", unused_user), "`exec`"),
            (with_user("auth-provider: {name: oidc}"), "`auth-provider`"),
            (with_user("tokenFile: s3cr3t"), "`tokenFile`"),
            (with_user("client-key: s3cr3t"), "`client-key`"),
            (with_user("client-certificate: s3cr3t"), "names a file"),
            (
                with_cluster("certificate-authority: s3cr3t"),
                "names a file",
            ),
            (with_cluster("proxy-url: 'http://s3cr3t'"), "`proxy-url`"),
            (with_cluster("server: 'http://s3cr3t'"), "https://HOST"),
            (with_cluster("server: 'https://a:s3cr3t@b'"), "https://HOST"),
            (with_cluster("server: 'https://b?s3cr3t'"), "https://HOST"),
            (with_cluster("server: ''"), "https://HOST"),
            (with_user("as-user-extra: {s3cr3t: 1}"), "wrong type"),
            (with_user("token: *s3cr3t"), "line 4"),
            (with_user("token: \"s3cr3t\\ns3cr3t\""), "line break"),
            (
                with_user("").replace("user: s3cr3t", "user: s3cr3t2"),
                "the user",
            ),
            (
                with_user("").replace("users: [", "users: [{name: s3cr3t}, "),
                "same name",
            ),
            (String::new(), "no current-context"),
            ("s3cr3t".into(), "something else"),
            (copies, "aliases copy"),
            ("s3cr3t".repeat(50_000), "larger than 256 KiB"),
        ] {
            let parsed = InlineKubeconfig::parse(text.as_bytes(), None);
            let message = parsed.err().expect(expected).to_string();
            assert!(message.contains(expected), "{expected}: {message}");
            assert!(!message.contains("s3cr3t"), "{message}");
        }
    }
}
