//! Which kinds the API server serves, and in which versions.

use crate::is_default;
use crate::kube::group_of;
use crate::remote::RemoteCluster;

sent_by_plugin! {
    /// The argument of `discover`. Each field that is set narrows the reply.
    #[derive(Default)]
    pub struct DiscoveryQuery {
        /// Goes to another cluster.
        #[serde(default, skip_serializing_if = "is_default")]
        pub cluster: Option<RemoteCluster>,
        /// Such as `apps`; `""` is the core group. Every group, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub group: Option<String>,
        /// Such as `v1`. Every version, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub version: Option<String>,
        /// Such as `Deployment`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub kind: Option<String>,
        /// Such as `deployments`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub plural: Option<String>,
        /// Asks the API server. Otherwise an answer that names a kind may be 10 s old.
        #[serde(default, skip_serializing_if = "is_default")]
        pub live: bool,
    }
}

sent_by_host! {
    /// The reply of `discover`.
    #[derive(Default, PartialEq)]
    pub struct Discovered {
        /// One for each version of each kind. The versions of a group are in the server's order of preference.
        pub kinds: Vec<ServedKind>,
        /// For a query with no group: the API versions that did not answer, whose kinds are thus missing.
        pub unavailable: Vec<String>,
    }

    /// One version of one kind.
    #[derive(Default, PartialEq)]
    pub struct ServedKind {
        /// Such as `apps/v1`.
        pub api_version: String,
        /// Such as `Deployment`.
        pub kind: String,
        /// Such as `deployments`.
        pub plural: String,
        /// Such as `deployment`.
        pub singular: String,
        /// Whether its objects are in namespaces.
        pub namespaced: bool,
        /// Whether the server prefers this version to all others that have the kind.
        pub preferred: bool,
        /// What the server can do with it, such as `list`. They say nothing of grants.
        pub verbs: Vec<String>,
        /// Such as `status`.
        pub subresources: Vec<String>,
    }
}

/// Whether an `apiVersion` leaves the version to the host, as `GROUP/*` and `GROUP/v1|v2` do.
pub fn is_version_choice(api_version: &str) -> bool {
    api_version.ends_with("/*") || api_version.contains('|')
}

/// Whether an `apiVersion`, which may be a choice, stands for this served one.
pub fn accepts_version(wanted: &str, served: &str) -> bool {
    let choices = version_of(wanted);
    let is_among = choices.split('|').any(|one| one == version_of(served));
    group_of(wanted) == group_of(served) && (choices == "*" || is_among)
}

/// An `apiVersion` without its group.
pub fn version_of(api_version: &str) -> &str {
    api_version
        .split_once('/')
        .map_or(api_version, |(_, version)| version)
}
