//! Other clusters: how a call names one, and the rules that allow it.

use crate::grants::KubeRule;
use crate::is_default;
use crate::secrets::Handle;

sent_by_plugin! {
    /// A cluster other than the host's own. It has no watches, so every read asks its API server.
    pub struct RemoteCluster {
        /// A kubeconfig that holds its credentials itself. It may name no command, file or proxy.
        pub kubeconfig: Handle,
        /// The context to use. The kubeconfig's `current-context`, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub context: Option<String>,
        /// The deadline of each request: 10 s if unset, and 300 s at most.
        #[serde(default, skip_serializing_if = "is_default")]
        pub timeout_ms: Option<u64>,
    }

    /// Options of `secrets.read-with`.
    #[derive(Default)]
    pub struct ReadOptions {
        /// Reads the Secret in another cluster.
        #[serde(default, skip_serializing_if = "is_default")]
        pub cluster: Option<RemoteCluster>,
    }

    /// Allows `kube` calls to other clusters.
    #[derive(Default)]
    pub struct ClusterRule {
        /// Patterns for the kubeconfig's server, of the form `https://HOST:PORT/PATH`.
        pub servers: Vec<String>,
        /// The Secrets that may hold the kubeconfig: patterns of the form `NAMESPACE/SECRET`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub kubeconfigs: Vec<String>,
        /// Whether the plugin may also use a kubeconfig that it put together, and so choose the server.
        #[serde(default, skip_serializing_if = "is_default")]
        pub assembled: bool,
        /// Where the hidden values may come from that are sent there, in a Secret, a token review or an assembled kubeconfig.
        /// The patterns are as in an `http` rule.
        #[serde(default, skip_serializing_if = "is_default")]
        pub secrets: Vec<String>,
        /// Whether keys that the plugin generated may be sent there in the same ways.
        #[serde(default, skip_serializing_if = "is_default")]
        pub generated_keys: bool,
        /// Whether the kubeconfig may skip the check of the server's certificate.
        #[serde(default, skip_serializing_if = "is_default")]
        pub unverified_tls: bool,
        /// What may be done there. The Plugin's namespaces do not confine these, and they have no `watch` or `owned`.
        pub kube: Vec<KubeRule>,
        /// In needs: the plugin also runs without this.
        #[serde(default, skip_serializing_if = "is_default")]
        pub optional: bool,
    }
}
