//! Options of the `kube` interface.

use crate::is_default;
use crate::remote::RemoteCluster;
use crate::secrets::{Fill, Handle};
use serde_json::Value;

/// The top-level field of a Secret that lists the keys whose values the host left out of `data`.
pub const HIDDEN_KEYS: &str = "hiddenKeys";
/// The field of a Secret that lists the annotations whose values are hidden.
pub const HIDDEN_ANNOTATIONS: &str = "hiddenAnnotations";

/// The API group of an `apiVersion`: empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

string_enum! {
    /// The subresources that a plugin can get, patch and update.
    pub enum Subresource {
        /// An object's status.
        Status = "status",
        /// An object's replica count, as an `autoscaling/v1` Scale.
        Scale = "scale",
        /// The resources of a running pod's containers.
        Resize = "resize",
        /// The conditions that approve or deny a CertificateSigningRequest.
        Approval = "approval",
    }
}

string_enum! {
    /// How the body of a patch is read.
    pub enum PatchType {
        /// RFC 7386.
        Merge = "merge",
        /// RFC 6902.
        Json = "json",
        /// Kubernetes' strategic merge, for built-in kinds.
        Strategic = "strategic",
    }
}

string_enum! {
    /// How much of the object a write gives back.
    pub enum ReplyForm {
        /// All of it.
        Object = "object",
        /// Its `apiVersion`, `kind` and `metadata`.
        Metadata = "metadata",
        /// Only `null`.
        Nothing = "nothing",
    }
}

string_enum! {
    /// What happens to the dependents of a deleted object.
    pub enum Propagation {
        /// They are deleted afterwards.
        Background = "Background",
        /// They are deleted first.
        Foreground = "Foreground",
        /// They stay.
        Orphan = "Orphan",
    }
}

sent_by_plugin! {
    /// The objects of one kind, in one namespace or in all.
    pub struct Collection {
        /// Such as `apps/v1`.
        pub api_version: String,
        /// Such as `deployments`.
        pub plural: String,
        /// Unset for a cluster-scoped kind, and to list across namespaces.
        #[serde(default, skip_serializing_if = "is_default")]
        pub namespace: Option<String>,
    }

    /// Options of `get`.
    #[derive(Default)]
    pub struct GetOptions {
        /// Goes to another cluster.
        #[serde(default, skip_serializing_if = "is_default")]
        pub cluster: Option<RemoteCluster>,
        /// Asks the API server even if a watch covers the read.
        #[serde(default, skip_serializing_if = "is_default")]
        pub live: bool,
        /// Only `metadata` is wanted, so a metadata-only watch can answer.
        #[serde(default, skip_serializing_if = "is_default")]
        pub metadata_only: bool,
        /// Reads a subresource, always live.
        #[serde(default, skip_serializing_if = "is_default")]
        pub subresource: Option<Subresource>,
    }

    /// Options of `list`.
    #[derive(Default)]
    pub struct ListOptions {
        /// Goes to another cluster.
        #[serde(default, skip_serializing_if = "is_default")]
        pub cluster: Option<RemoteCluster>,
        /// Asks the API server even if a watch covers the read.
        #[serde(default, skip_serializing_if = "is_default")]
        pub live: bool,
        /// Only `metadata` is wanted, so a metadata-only watch can answer.
        #[serde(default, skip_serializing_if = "is_default")]
        pub metadata_only: bool,
        /// A label selector, as kubectl writes it.
        #[serde(default, skip_serializing_if = "is_default")]
        pub label_selector: Option<String>,
        /// A field selector, as kubectl writes it.
        #[serde(default, skip_serializing_if = "is_default")]
        pub field_selector: Option<String>,
        /// Keeps objects that hold a value at a path. It is fast if a watch indexes that path.
        #[serde(default, skip_serializing_if = "is_default")]
        pub index: Option<IndexMatch>,
    }

    /// A string at a path.
    pub struct IndexMatch {
        /// A JSON pointer, in which `*` stands for each item of an array.
        pub path: String,
        /// The string to find there.
        pub value: String,
    }

    /// Options of `create`, `apply`, `patch` and `update`.
    #[derive(Default)]
    pub struct WriteOptions {
        /// Goes to another cluster.
        #[serde(default, skip_serializing_if = "is_default")]
        pub cluster: Option<RemoteCluster>,
        /// Writes to a subresource.
        #[serde(default, skip_serializing_if = "is_default")]
        pub subresource: Option<Subresource>,
        /// For `patch`. A merge patch, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub patch_type: Option<PatchType>,
        /// For `apply`: takes over fields that another manager owns.
        #[serde(default, skip_serializing_if = "is_default")]
        pub force: bool,
        /// Has the server refuse a field that it would otherwise drop as unknown.
        #[serde(default, skip_serializing_if = "is_default")]
        pub strict: bool,
        /// Makes the field manager `oarlock/PLUGIN/SUFFIX`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub manager_suffix: Option<String>,
        /// For Secrets: values that the host puts under `/data/KEY`. For a TokenReview: the token, at `/spec/token`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub fill: Vec<Fill>,
        /// How much of the object it gives back. All, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub reply: Option<ReplyForm>,
        /// Makes every check, the server's too, and changes nothing.
        #[serde(default, skip_serializing_if = "is_default")]
        pub dry_run: bool,
    }

    /// Options of `delete` and `evict`.
    #[derive(Default)]
    pub struct DeleteOptions {
        /// Goes to another cluster.
        #[serde(default, skip_serializing_if = "is_default")]
        pub cluster: Option<RemoteCluster>,
        /// Deletes only the object with this UID.
        #[serde(default, skip_serializing_if = "is_default")]
        pub uid: Option<String>,
        /// Deletes only this version of the object.
        #[serde(default, skip_serializing_if = "is_default")]
        pub resource_version: Option<String>,
        /// What happens to dependents. The kind's default, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub propagation: Option<Propagation>,
        /// How long a pod has to stop.
        #[serde(default, skip_serializing_if = "is_default")]
        pub grace_period_seconds: Option<u32>,
        /// Makes every check, the server's too, and changes nothing.
        #[serde(default, skip_serializing_if = "is_default")]
        pub dry_run: bool,
    }

    /// The argument of `finalize`. Removing a finalizer from an object that is gone succeeds.
    pub struct FinalizerChange {
        /// Goes to another cluster.
        #[serde(default, skip_serializing_if = "is_default")]
        pub cluster: Option<RemoteCluster>,
        /// The finalizer's name.
        pub finalizer: String,
        /// Whether the object should have it afterwards.
        pub present: bool,
        /// Changes only the object with this UID.
        #[serde(default, skip_serializing_if = "is_default")]
        pub uid: Option<String>,
        /// Makes every check, the server's too, and changes nothing.
        #[serde(default, skip_serializing_if = "is_default")]
        pub dry_run: bool,
    }

    /// The argument of `request-token`.
    #[derive(Default)]
    pub struct TokenRequest {
        /// Goes to another cluster.
        #[serde(default, skip_serializing_if = "is_default")]
        pub cluster: Option<RemoteCluster>,
        /// Who is to accept the token. The API server, if empty.
        #[serde(default, skip_serializing_if = "is_default")]
        pub audiences: Vec<String>,
        /// At least 600. An hour, if unset. The server may shorten it.
        #[serde(default, skip_serializing_if = "is_default")]
        pub expiration_seconds: Option<u32>,
        /// The token is valid only while this object exists.
        #[serde(default, skip_serializing_if = "is_default")]
        pub bound_object_ref: Option<BoundObject>,
    }

    /// A Pod or a Secret in the service account's namespace, or a Node.
    #[derive(Default)]
    pub struct BoundObject {
        /// `Pod`, `Secret` or `Node`.
        pub kind: String,
        /// Its name.
        pub name: String,
        /// Binds the token only to the object with this UID.
        #[serde(default, skip_serializing_if = "is_default")]
        pub uid: Option<String>,
    }

    /// The argument of `record-event`. Repeats of one Event are counted, not stored again.
    #[derive(Default)]
    pub struct Event {
        /// Whether its type is `Warning`, not `Normal`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub warning: bool,
        /// A short, fixed cause.
        pub reason: String,
        /// The text, cut to 1024 bytes.
        pub message: String,
        /// The object that it is about. The reconciled one, if unset.
        #[serde(default, skip_serializing_if = "is_default")]
        pub regarding: Option<Regarding>,
        /// What was done or tried, in up to 128 bytes. If unset, it names the controller or timer.
        #[serde(default, skip_serializing_if = "is_default")]
        pub action: Option<String>,
    }

    /// The object that an Event is about. The Event goes to its namespace, or else to `default`.
    #[derive(Default)]
    pub struct Regarding {
        /// Such as `apps/v1`.
        pub api_version: String,
        /// Such as `Deployment`.
        pub kind: String,
        /// Unset for a cluster-scoped object.
        #[serde(default, skip_serializing_if = "is_default")]
        pub namespace: Option<String>,
        /// The object's name.
        pub name: String,
        /// Without it, `kubectl describe` does not show the Event.
        #[serde(default, skip_serializing_if = "is_default")]
        pub uid: Option<String>,
    }
}

sent_by_host! {
    /// The reply of `request-token`.
    #[derive(Copy, PartialEq)]
    pub struct Token {
        /// The token, which no rule reveals.
        pub handle: Handle,
        /// When it expires, in seconds since 1970.
        pub expires_at: i64,
    }
}

/// The strings at an index path: a JSON pointer in which `*` stands for each item of an array.
pub fn strings_at<'a>(value: &'a Value, path: &str) -> Vec<&'a str> {
    let values = values_at(value, path).into_iter().flatten();
    values.filter_map(Value::as_str).collect()
}

/// What is at each place that such a path leads to, if anything.
pub fn values_at<'a>(value: &'a Value, path: &str) -> Vec<Option<&'a Value>> {
    if let Some((array_path, item_path)) = path.split_once("/*")
        && let Some(Value::Array(items)) = value.pointer(array_path)
    {
        let within = items.iter().flat_map(|item| values_at(item, item_path));
        return within.collect();
    }
    vec![value.pointer(path)]
}
