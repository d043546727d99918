//! What a kubeconfig's user entry means.

use super::cluster;
use super::error::Problem;
use super::file::{AuthProvider, Cluster, Exec, User};
use super::merge::Located;
use crate::cluster::credentials::{
    ExecPlugin, ExecVersion, InteractiveMode, KeyPair, Login, Oidc, Pem,
};
use crate::net::proxy::Login as Password;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

/// What is escaped in the name of a header. The API server undoes that.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A key with no certificate is ignored.
pub fn client_certificate(entry: &Located<User>) -> Result<Option<KeyPair<Pem>>, Problem> {
    let user = &entry.value;
    let certificate = entry.pem(
        "client-certificate",
        &user.client_certificate,
        &user.client_certificate_data,
    )?;
    let Some(certificate) = certificate else {
        return Ok(None);
    };
    let key = entry.pem("client-key", &user.client_key, &user.client_key_data)?;
    let key = key.ok_or(Problem::Needs(
        "a client certificate",
        "client-key or client-key-data",
    ))?;
    Ok(Some(KeyPair { certificate, key }))
}

/// A token or a password. One in the server's URL goes first, and a token file before a token.
pub fn own_login(server: &Url, entry: &Located<User>) -> Result<Option<Login>, Problem> {
    if let Some(password) = Password::of(server) {
        return Ok(Some(Login::Fixed(password.header())));
    }
    let user = &entry.value;
    let token = match user.token.as_str() {
        "" => None,
        token => Some(Login::bearer(token).map_err(Problem::Credentials)?),
    };
    let token = match user.token_file.as_str() {
        "" => token.map(Login::Fixed),
        path => Some(Login::TokenFile {
            path: entry.resolve(path),
            last: token,
        }),
    };
    if user.username.is_empty() {
        return Ok(token);
    }
    if token.is_some() {
        return Err(Problem::Both("a token", "a username"));
    }
    let password = Password {
        user: user.username.clone().into(),
        password: user.password.clone().into(),
    };
    Ok(Some(Login::Fixed(password.header())))
}

/// An auth-provider or an exec plugin, for a user with no token or password.
pub fn provided_login(
    entry: &Located<User>,
    cluster: &Located<Cluster>,
    has_certificate: bool,
) -> Result<Login, Problem> {
    match (&entry.value.auth_provider, &entry.value.exec) {
        (Some(_), Some(_)) => Err(Problem::Both("auth-provider", "exec")),
        (Some(provider), None) => Ok(Login::Oidc(oidc(provider, entry)?.into())),
        (None, Some(exec)) if !has_certificate => {
            Ok(Login::Exec(exec_plugin(exec, entry, cluster)?.into()))
        }
        (None, _) => Ok(Login::None),
    }
}

fn oidc(provider: &AuthProvider, entry: &Located<User>) -> Result<Oidc, Problem> {
    const AUTHORITY: &str = "idp-certificate-authority";
    if provider.name != "oidc" {
        return Err(Problem::AuthProvider);
    }
    let data = provider.config.get("idp-certificate-authority-data");
    let inline = entry.pem(AUTHORITY, "", data.map_or("", String::as_str))?;
    // Unlike other paths, this one starts from the working directory.
    let path = provider
        .config
        .get(AUTHORITY)
        .filter(|path| !path.is_empty());
    let file = path.map(|path| Pem::File {
        field: AUTHORITY,
        path: path.into(),
    });
    Ok(Oidc {
        settings: provider.config.clone(),
        file: entry.file.clone(),
        authority: inline.or(file),
    })
}

fn exec_plugin(
    exec: &Exec,
    entry: &Located<User>,
    cluster: &Located<Cluster>,
) -> Result<ExecPlugin, Problem> {
    let command = match exec.command.as_str() {
        "" => return Err(Problem::Needs("exec", "exec.command")),
        path if path.contains('/') => entry.resolve(path),
        on_path => on_path.into(),
    };
    let interactive_mode = match exec.interactive_mode.as_str() {
        "Never" => InteractiveMode::Never,
        "IfAvailable" | "" => InteractiveMode::IfAvailable,
        "Always" => InteractiveMode::Always,
        _ => return Err(Problem::InteractiveMode),
    };
    let mut env = Vec::new();
    for variable in &exec.env {
        if variable.name.is_empty() {
            return Err(Problem::Needs("a variable in exec.env", "its name"));
        }
        env.push((variable.name.clone(), variable.value.clone()));
    }
    let cluster = exec
        .provide_cluster_info
        .then(|| cluster::describe(cluster));
    Ok(ExecPlugin {
        version: ExecVersion::parse(&exec.api_version).ok_or(Problem::ExecVersion)?,
        command,
        args: exec.args.clone(),
        env,
        interactive_mode,
        install_hint: exec.install_hint.clone(),
        cluster: cluster.transpose()?,
        last: None,
    })
}

pub fn impersonation(user: &User) -> Result<HeaderMap, Problem> {
    let mut fields = Vec::new();
    if !user.as_uid.is_empty() {
        fields.push(("uid".to_owned(), &user.as_uid));
    }
    for group in &user.as_groups {
        fields.push(("group".to_owned(), group));
    }
    for (key, values) in &user.as_user_extra {
        let name = format!("extra-{}", utf8_percent_encode(key, ESCAPED));
        fields.extend(values.iter().map(|value| (name.clone(), value)));
    }
    if !user.as_user.is_empty() {
        fields.push(("user".to_owned(), &user.as_user));
    } else if !fields.is_empty() {
        return Err(Problem::Needs("as-uid, as-groups or as-user-extra", "as"));
    }

    let mut headers = HeaderMap::new();
    for (name, value) in fields {
        let name = HeaderName::try_from(format!("impersonate-{name}"));
        let name = name.map_err(|_| Problem::Impersonation)?;
        let value =
            HeaderValue::from_bytes(value.as_bytes()).map_err(|_| Problem::Impersonation)?;
        headers
            .try_append(name, value)
            .map_err(|_| Problem::Impersonation)?;
    }
    Ok(headers)
}
