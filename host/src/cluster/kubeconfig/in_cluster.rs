//! The cluster that the pod runs in, and its service account there.

use super::ConnectError;
use crate::cluster::config::{Config, Endpoint};
use crate::cluster::credentials::{Credentials, Login, Pem, Sources};
use http::HeaderMap;
use std::path::Path;
use url::Url;

const FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub async fn configure() -> Result<Config, ConnectError> {
    configure_with(Path::new(FOLDER), |name| std::env::var(name).ok()).await
}

async fn configure_with(
    folder: &Path,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Config, ConnectError> {
    let variable = |name| environment(name).filter(|value| !value.is_empty());
    let host = variable("KUBERNETES_SERVICE_HOST").ok_or(ConnectError::NoCluster)?;
    let port = variable("KUBERNETES_SERVICE_PORT").ok_or(ConnectError::NoCluster)?;
    let url = if host.contains(':') {
        Url::parse(&format!("https://[{host}]:{port}"))
    } else {
        Url::parse(&format!("https://{host}:{port}"))
    };
    let endpoint = url.ok().as_ref().and_then(Endpoint::new);
    let mut endpoint = endpoint.ok_or(ConnectError::ServiceAddress)?;
    // A pod's proxy is for the way out, and does not reach the cluster's own Services.
    endpoint.proxy = None;

    let mut sources = Sources::default();
    sources.login = Login::TokenFile {
        path: folder.join("token"),
        last: None,
    };
    // Without it, the system's roots count.
    let path = folder.join("ca.crt");
    let has_authority = path.metadata().is_ok_and(|file| file.len() > 0);
    sources.authority = has_authority.then_some(Pem::File {
        field: "the pod's ca.crt",
        path,
    });
    let credentials = Credentials::load(sources).await;

    let in_file = std::fs::read_to_string(folder.join("namespace")).unwrap_or_default();
    let default_namespace = match (variable("POD_NAMESPACE"), in_file.trim()) {
        (Some(namespace), _) => namespace,
        (None, "") => "default".into(),
        (None, namespace) => namespace.into(),
    };
    Ok(Config {
        endpoint,
        credentials: credentials.map_err(ConnectError::ServiceAccount)?,
        impersonation: HeaderMap::new(),
        default_namespace,
        disable_compression: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_pod_finds_its_server_its_namespace_and_its_newest_token() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
        let environment = |name: &str| match name {
            "KUBERNETES_SERVICE_HOST" => Some("::1".to_owned()),
            "KUBERNETES_SERVICE_PORT" => Some("6443".to_owned()),
            _ => None,
        };
        let unmounted = configure_with(folder.path(), environment).await;
        assert!(matches!(unmounted, Err(ConnectError::ServiceAccount(_))));

        write("token", "first\n");
        write("namespace", "home\n");
        let config = configure_with(folder.path(), environment).await.unwrap();
        let url = config.endpoint.locate(&"/api".parse().unwrap()).unwrap();
        assert_eq!(url, "https://[::1]:6443/api");
        assert_eq!(config.default_namespace, "home");

        let first = config.credentials.current().await.unwrap();
        assert_eq!(first.authorization.as_ref().unwrap(), "Bearer first");
        write("token", "second");
        assert!(config.credentials.replace(&first).await.unwrap());
        let second = config.credentials.current().await.unwrap();
        assert_eq!(second.authorization.as_ref().unwrap(), "Bearer second");
    }
}
