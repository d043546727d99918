//! Chooses the cluster: the one in a kubeconfig if there is any, and only otherwise the one that
//! the pod runs in. Kubeconfigs are read as client-go reads them.

mod cluster;
mod error;
mod file;
mod in_cluster;
mod inline;
mod merge;
mod user;

pub use error::ConnectError;
pub use inline::{InlineError, InlineKubeconfig};

use super::config::Config;
use super::credentials::{self, Credentials, Sources};
use error::Problem;
use merge::Merged;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub async fn configure(
    kubeconfig: Option<&Path>,
    context: Option<&str>,
) -> Result<Config, ConnectError> {
    let files = kubeconfig.map_or_else(default_files, |file| vec![file.to_owned()]);
    let context = context.filter(|name| !name.is_empty());
    if files.is_empty() {
        return match context {
            Some(_) => Err(ConnectError::ContextWithoutKubeconfig),
            None => in_cluster::configure().await,
        };
    }
    if files.iter().any(|file| is_content(file)) {
        return Err(ConnectError::NotAPath);
    }
    // A pipe takes as long as its writer.
    let to_read = files.clone();
    let reading = tokio::task::spawn_blocking(move || Merged::read(&to_read)).await;
    let no_thread = |_| Problem::Credentials(credentials::Error::Thread).in_files(&files);
    let merged = reading.map_err(no_thread)??;
    let config = choose(&merged, context).await;
    config.map_err(|problem| problem.in_files(&files))
}

/// The files in `KUBECONFIG`, whether they exist or not. With none there, `~/.kube/config` unless
/// it is absent.
fn default_files() -> Vec<PathBuf> {
    let list = std::env::var_os("KUBECONFIG").unwrap_or_default();
    if !list.is_empty() {
        let named = std::env::split_paths(&list);
        return named.filter(|file| !file.as_os_str().is_empty()).collect();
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

/// Whether this is a kubeconfig itself, plain or in base64, as the variables of CI systems often
/// are.
fn is_content(file: &Path) -> bool {
    let text = file.to_string_lossy();
    (text.contains(['\n', '"']) || text.len() > 255) && !file.exists()
}

/// Only the context's own entries have to be complete.
async fn choose(merged: &Merged, context: Option<&str>) -> Result<Config, Problem> {
    let context = merged.context(context)?;
    let cluster = merged.cluster(&context.cluster)?;
    let url = cluster::url(&cluster.value)?;
    let endpoint = cluster::endpoint(&url, &cluster.value)?;
    let user = match merged.user(&context.user) {
        Ok(user) => user,
        Err(_) if context.user.is_empty() || !endpoint.has_tls() => &Default::default(),
        Err(problem) => return Err(problem),
    };
    let impersonation = user::impersonation(&user.value)?;

    let mut sources = Sources::default();
    if endpoint.has_tls() {
        sources.authority = cluster::authority(cluster)?;
        sources.is_unverified = cluster.value.insecure_skip_tls_verify;
        sources.client = user::client_certificate(user)?;
        sources.login = match user::own_login(&url, user)? {
            Some(login) => login,
            None => user::provided_login(user, cluster, sources.client.is_some())?,
        };
    } else if endpoint.address.is_loopback() && endpoint.proxy.is_none() {
        // No credential crosses a network in the clear.
        sources.login = user::own_login(&url, user)?.unwrap_or_default();
    }
    let credentials = Credentials::load(sources).await;
    Ok(Config {
        endpoint,
        credentials: credentials.map_err(Problem::Credentials)?,
        impersonation,
        default_namespace: match context.namespace.as_str() {
            "" => "default".into(),
            namespace => namespace.into(),
        },
        disable_compression: cluster.value.disable_compression,
    })
}
