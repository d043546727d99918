//! Chooses the cluster: the one in a kubeconfig if there is any, and only otherwise the one that
//! the pod runs in.
//!
//! kube's own errors quote kubeconfigs, keys and the output of exec plugins. None of them is kept
//! as a source: each is put into words here.

use kube::client::{AuthError, RustlsTlsError};
use kube::config::{InClusterError, KubeConfigOptions, Kubeconfig, KubeconfigError, LoadDataError};
use oarlock_text::{clip, plain, read_file};
use std::io::ErrorKind;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("cannot use the kubeconfig {files}: {problem}")]
    Kubeconfig { files: String, problem: String },
    #[error(
        "--kubeconfig and KUBECONFIG take a path, not a kubeconfig's content: save that to a file"
    )]
    NotAPath,
    #[error("--context needs a kubeconfig: pass --kubeconfig, or set KUBECONFIG")]
    ContextWithoutKubeconfig,
    #[error(
        "found no cluster: pass --kubeconfig, set KUBECONFIG, or run in a pod with a service \
         account"
    )]
    NoCluster(#[source] InClusterError),
    #[error("cannot make a client for the cluster: {0}")]
    Client(String),
}

impl From<kube::Error> for ConnectError {
    fn from(error: kube::Error) -> Self {
        Self::Client(describe_client_error(&error))
    }
}

pub async fn configure(
    kubeconfig: Option<&Path>,
    context: Option<&str>,
) -> Result<kube::Config, ConnectError> {
    let files = kubeconfig.map_or_else(default_files, |file| vec![file.to_owned()]);
    let mut config = match (files.is_empty(), context) {
        (false, _) => load(&files, context).await?,
        (true, Some(_)) => return Err(ConnectError::ContextWithoutKubeconfig),
        (true, None) => kube::Config::incluster().map_err(ConnectError::NoCluster)?,
    };
    // kube would repeat writes after a 503 or 504, when they may have happened.
    config.default_retry = false;
    let agent = http::HeaderValue::from_static(concat!("oarlock/", env!("CARGO_PKG_VERSION")));
    config.headers.push((http::header::USER_AGENT, agent));
    Ok(config)
}

/// The files in `KUBECONFIG`, whether they exist or not. With none there, `~/.kube/config` unless
/// it is absent.
fn default_files() -> Vec<PathBuf> {
    let list = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let named: Vec<PathBuf> = std::env::split_paths(&list)
        .filter(|file| !file.as_os_str().is_empty())
        .collect();
    if !named.is_empty() {
        return named;
    }
    let is_absent = |file: &PathBuf| {
        let error = file.symlink_metadata().err();
        error.is_some_and(|error| {
            matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
        })
    };
    let in_home = std::env::home_dir().map(|home| home.join(".kube/config"));
    in_home
        .into_iter()
        .filter(|file| !is_absent(file))
        .collect()
}

async fn load(files: &[PathBuf], context: Option<&str>) -> Result<kube::Config, ConnectError> {
    if files.iter().any(|file| is_content(file)) {
        return Err(ConnectError::NotAPath);
    }
    let mut merged = Kubeconfig::default();
    for file in files {
        let with_file = read(file).and_then(|next| merged.merge(next));
        merged = with_file.map_err(|error| unusable(std::slice::from_ref(file), &error))?;
    }
    let options = KubeConfigOptions {
        context: context.map(str::to_owned),
        ..Default::default()
    };
    kube::Config::from_custom_kubeconfig(merged, &options)
        .await
        .map_err(|error| unusable(files, &error))
}

/// kube reads a file whole, so its size is checked first. A pipe can be read only once.
fn read(file: &Path) -> Result<Kubeconfig, KubeconfigError> {
    let is_pipe = file
        .metadata()
        .is_ok_and(|metadata| metadata.file_type().is_fifo());
    if !is_pipe {
        read_file(file).map_err(|error| KubeconfigError::ReadConfig(error, file.into()))?;
    }
    Kubeconfig::read_from(file)
}

fn unusable(files: &[PathBuf], error: &KubeconfigError) -> ConnectError {
    let names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    ConnectError::Kubeconfig {
        files: names.join(":"),
        problem: describe_kubeconfig_error(error),
    }
}

/// Whether this is a kubeconfig itself, plain or in base64, as the variables of CI systems often
/// are.
fn is_content(file: &Path) -> bool {
    let text = file.to_string_lossy();
    text.contains(['\n', '"']) || (text.len() > 255 && !file.exists())
}

fn describe_kubeconfig_error(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::ReadConfig(error, _) => error.to_string(),
        KubeconfigError::Parse(error) => {
            let place = error
                .location()
                .map(|at| format!(" at line {}, column {}", at.line(), at.column()));
            format!(
                "its YAML is faulty{}: check the indentation and the fields there",
                place.unwrap_or_default()
            )
        }
        KubeconfigError::CurrentContextNotSet => {
            "it has no current-context: set one, or pass --context".into()
        }
        KubeconfigError::LoadCertificateAuthority(error) => {
            describe_data_error("certificate-authority", error)
        }
        KubeconfigError::LoadClientCertificate(error) => {
            describe_data_error("client-certificate", error)
        }
        KubeconfigError::LoadClientKey(error) => describe_data_error("client-key", error),
        KubeconfigError::ParseCertificates(_) => {
            "its certificate authority is not valid PEM".into()
        }
        // These give at most the name of a context or a cluster.
        KubeconfigError::KindMismatch
        | KubeconfigError::ApiVersionMismatch
        | KubeconfigError::LoadContext(_)
        | KubeconfigError::LoadClusterOfContext(_)
        | KubeconfigError::FindPath
        | KubeconfigError::MissingClusterUrl
        | KubeconfigError::ParseClusterUrl(_)
        | KubeconfigError::ParseProxyUrl(_)
        | KubeconfigError::ParseNoProxy(_) => error.to_string(),
    }
}

/// The path is left out, since it may be the key itself under the wrong field.
fn describe_data_error(field: &str, error: &LoadDataError) -> String {
    match error {
        LoadDataError::DecodeBase64(_) => format!("{field}-data is not base64"),
        LoadDataError::ReadFile(error, _) => {
            format!("cannot read the file that {field} names: {error}")
        }
        LoadDataError::NoBase64DataOrFile => format!("the user needs {field} or {field}-data"),
    }
}

/// Why a client cannot be made, or cannot send a request.
pub fn describe_client_error(error: &(dyn std::error::Error + 'static)) -> String {
    if let Some(error) = error.downcast_ref::<AuthError>() {
        return describe_auth_error(error);
    }
    match error.downcast_ref::<kube::Error>() {
        Some(kube::Error::InferKubeconfig(error)) => describe_kubeconfig_error(error),
        Some(kube::Error::RustlsTls(RustlsTlsError::InvalidIdentityPem(_))) => {
            "the client certificate or its key is not valid PEM".into()
        }
        Some(kube::Error::RustlsTls(error)) => error.to_string(),
        Some(
            kube::Error::ProxyProtocolUnsupported { .. }
            | kube::Error::ProxyProtocolDisabled { .. },
        ) => "the proxy's URL must begin with http:// or https://".into(),
        _ => error
            .source()
            .map_or_else(|| error.to_string(), describe_client_error),
    }
}

fn describe_auth_error(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecRun { out, .. } => {
            // Its standard error is meant for people. Its arguments, environment and output are
            // not.
            let complaint = plain(String::from_utf8_lossy(&out.stderr).trim());
            format!(
                "the exec plugin failed with {}. {}",
                out.status,
                clip(&complaint, 1024)
            )
            .trim_end()
            .to_owned()
        }
        AuthError::AuthExecParse(_) | AuthError::ParseTokenKey(_) => {
            "the exec plugin printed something other than an ExecCredential".into()
        }
        AuthError::ReadTokenFile(error, _) => format!("cannot read the token file: {error}"),
        AuthError::Oidc(_) => "the OIDC token cannot be used or renewed: log in again".into(),
        other => other.to_string(),
    }
}
