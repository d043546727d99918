//! Why no cluster can be chosen. Of a kubeconfig's values, only the names of entries are quoted.

use crate::cluster::credentials;
use crate::net::{proxy, tls};
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("cannot use the kubeconfig {files}: {problem}")]
    Kubeconfig { files: String, problem: Problem },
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
    NoCluster,
    #[error("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not a host and a port")]
    ServiceAddress,
    #[error("cannot use the pod's service account: {0}. Mount its token, or pass --kubeconfig")]
    ServiceAccount(credentials::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    Unreadable(std::io::Error),
    #[error("it is not text: save it as UTF-8")]
    NotText,
    #[error("its YAML is faulty at {0}")]
    Syntax(oarlock_api::yaml::Error),
    #[error("{place} must be {expected}")]
    WrongType {
        place: String,
        expected: &'static str,
    },
    #[error("it is something else: a kubeconfig has apiVersion v1 and kind Config")]
    NotAKubeconfig,
    #[error("two of its {list} are named {name:?}: remove or rename one")]
    DuplicateName { list: &'static str, name: String },
    #[error("it has no current-context: set one, or pass --context")]
    NoContext,
    #[error("it has no {kind} named {name:?}; it has {known}")]
    NoEntry {
        kind: &'static str,
        name: String,
        known: String,
    },
    #[error("the cluster needs a server such as https://HOST:PORT")]
    Server,
    #[error("proxy-url: {0}")]
    Proxy(proxy::InvalidUrl),
    #[error("tls-server-name: {0}")]
    ServerName(tls::Error),
    #[error("{0}-data is not base64")]
    NotBase64(&'static str),
    #[error("it has both {0} and {0}-data: remove one")]
    FileAndData(&'static str),
    #[error("it has both {0} and {1}: remove one")]
    Both(&'static str, &'static str),
    #[error("it has {0}, and so needs {1}")]
    Needs(&'static str, &'static str),
    #[error("as, as-uid, as-groups or as-user-extra has a line break or a control character")]
    Impersonation,
    #[error("exec.apiVersion must be client.authentication.k8s.io/v1 or v1beta1: update the entry")]
    ExecVersion,
    #[error("exec.interactiveMode must be Never, IfAvailable or Always")]
    InteractiveMode,
    #[error(
        "the only auth-provider is oidc: use an exec plugin, such as gke-gcloud-auth-plugin or \
         kubelogin"
    )]
    AuthProvider,
    #[error("{0}")]
    Credentials(credentials::Error),
}

impl Problem {
    pub fn in_files(self, files: &[PathBuf]) -> ConnectError {
        let names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        ConnectError::Kubeconfig {
            files: names.join(":"),
            problem: self,
        }
    }
}
