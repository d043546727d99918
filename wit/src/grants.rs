//! Rules, in the one shape that serves both a plugin's needs and an administrator's grants.
//!
//! In patterns, `*` stands for any text (in a host name: within one label), and `{name}` and
//! `{namespace}` for those of the object being reconciled.

use crate::is_default;
use crate::pki::Usage;
use crate::remote::ClusterRule;
use crate::webhook::{AdmissionRule, ConversionRule};

string_enum! {
    /// What may be done to a Kubernetes object.
    pub enum Verb {
        /// Read one object, or take a handle to a Secret's key.
        Get = "get",
        /// Read many.
        List = "list",
        /// Cache them and react to changes.
        Watch = "watch",
        /// Make one, by create or by apply. Also evict a pod, request a token, or ask for a review.
        Create = "create",
        /// Change one, by patch or by apply.
        Patch = "patch",
        /// Delete one.
        Delete = "delete",
        /// Add and remove the rule's `finalizers`.
        Finalize = "finalize",
        /// Replace one.
        Update = "update",
        /// Learn whether and how the kind is served. Every other verb includes this.
        Discover = "discover",
    }
}

string_enum! {
    /// What may be asked of etcd.
    pub enum EtcdOperation {
        /// List members.
        MemberList = "member-list",
        /// Add a learner.
        MemberAdd = "member-add",
        /// Make a learner a voter.
        MemberPromote = "member-promote",
        /// Remove a member.
        MemberRemove = "member-remove",
        /// Read an endpoint's status.
        Status = "status",
        /// Hand leadership to another member.
        MoveLeader = "move-leader",
        /// Read one key.
        Get = "get",
        /// Read the keys under a prefix.
        Range = "range",
        /// Write one key.
        Put = "put",
        /// Delete one key.
        Delete = "delete",
        /// Write one key if it is unchanged.
        CompareAndSwap = "compare-and-swap",
        /// Drop the history of all keys.
        Compact = "compact",
        /// Give a member's free space back to its disk.
        Defragment = "defragment",
        /// End the alarms of one kind.
        AlarmDisarm = "alarm-disarm",
    }
}

string_enum! {
    /// What may be done with keys.
    pub enum PkiOperation {
        /// Generate a private key.
        Generate = "generate",
        /// Make a CA certificate.
        SelfSign = "self-sign",
        /// Sign a leaf certificate.
        Issue = "issue",
    }
}

string_enum! {
    /// What may be done with hidden values, beyond passing them on.
    pub enum SecretsOperation {
        /// List the keys of an object in a value that is JSON or YAML.
        Keys = "keys",
        /// Hash a value.
        Digest = "digest",
        /// Compute an HMAC.
        Hmac = "hmac",
        /// Sign text with a private key.
        Sign = "sign",
        /// Store a joined value in a Secret.
        StoreJoined = "store-joined",
    }
}

sent_by_plugin! {
    /// Rules per interface. A call is allowed when one rule of the needs and one of the grants allow it.
    #[derive(Default)]
    pub struct Grants {
        /// Kubernetes objects, Secret values and Events.
        #[serde(default, skip_serializing_if = "is_default")]
        pub kube: Vec<KubeRule>,
        /// Computing with hidden values.
        #[serde(default, skip_serializing_if = "is_default")]
        pub secrets: Vec<SecretsRule>,
        /// Kubernetes objects in other clusters.
        #[serde(default, skip_serializing_if = "is_default")]
        pub clusters: Vec<ClusterRule>,
        /// Keys and certificates.
        #[serde(default, skip_serializing_if = "is_default")]
        pub pki: Vec<PkiRule>,
        /// etcd clusters.
        #[serde(default, skip_serializing_if = "is_default")]
        pub etcd: Vec<EtcdRule>,
        /// HTTP servers.
        #[serde(default, skip_serializing_if = "is_default")]
        pub http: Vec<HttpRule>,
        /// Renderer plugins.
        #[serde(default, skip_serializing_if = "is_default")]
        pub render: Vec<RenderRule>,
        /// Admission hooks.
        #[serde(default, skip_serializing_if = "is_default")]
        pub admission: Vec<AdmissionRule>,
        /// Conversion between the versions of custom resources.
        #[serde(default, skip_serializing_if = "is_default")]
        pub conversion: Vec<ConversionRule>,
    }

    /// Allows verbs on Kubernetes objects.
    #[derive(Default)]
    pub struct KubeRule {
        /// API groups: `""` is the core group, `*` is any.
        pub api_groups: Vec<String>,
        /// Plurals, such as `pods` or `pods/status`. `*` is any resource, but no subresource.
        pub resources: Vec<String>,
        /// What may be done.
        pub verbs: Vec<Verb>,
        /// Patterns for namespaces. If empty, every namespace that the Plugin serves.
        #[serde(default, skip_serializing_if = "is_default")]
        pub namespaces: Vec<String>,
        /// Patterns for names. If empty, any name.
        #[serde(default, skip_serializing_if = "is_default")]
        pub names: Vec<String>,
        /// A label selector that an object must match, both before and after a write.
        #[serde(default, skip_serializing_if = "is_default")]
        pub selector: Option<String>,
        /// Limits writes to objects that the reconciled object owns, both before and after.
        #[serde(default, skip_serializing_if = "is_default")]
        pub owned: bool,
        /// The finalizers that `finalize` may add and remove. `*` is any.
        #[serde(default, skip_serializing_if = "is_default")]
        pub finalizers: Vec<String>,
        /// For the approval and the status of certificatesigningrequests: the signers whose requests may be written, each as `DOMAIN/NAME` or `DOMAIN/*`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub signers: Vec<String>,
        /// The Secret values that the plugin may see: `true` for all, or a list of keys.
        #[serde(default, skip_serializing_if = "is_default")]
        pub reveal: Reveal,
        /// The annotations of a Secret whose values the plugin may see. `reveal: true` includes them all.
        #[serde(default, skip_serializing_if = "is_default")]
        pub reveal_annotations: Vec<String>,
        /// In needs: the plugin also runs without this.
        #[serde(default, skip_serializing_if = "is_default")]
        pub optional: bool,
    }

    /// The values of a Secret that a plugin may see.
    #[serde(untagged, expecting = "true, false or a list of keys")]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    pub enum Reveal {
        /// All or none.
        All(bool),
        /// These keys.
        Keys(Vec<String>),
    }

    /// Allows operations on hidden values. Those on values that the plugin may see need no rule.
    #[derive(Default)]
    pub struct SecretsRule {
        /// What may be done.
        pub operations: Vec<SecretsOperation>,
        /// Where the hidden values may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns.
        /// A key that the same call generated may always sign.
        #[serde(default, skip_serializing_if = "is_default")]
        pub sources: Vec<String>,
        /// Whether the plugin may see a digest, a MAC or a signature.
        #[serde(default, skip_serializing_if = "is_default")]
        pub reveal: bool,
        /// For `store-joined`: patterns of the form `NAMESPACE/SECRET`. What is read from there counts as joined.
        #[serde(default, skip_serializing_if = "is_default")]
        pub destinations: Vec<String>,
        /// For `store-joined`: the keys of those Secrets. If empty, all.
        #[serde(default, skip_serializing_if = "is_default")]
        pub destination_keys: Vec<String>,
        /// In needs: the plugin also runs without this.
        #[serde(default, skip_serializing_if = "is_default")]
        pub optional: bool,
    }

    /// Allows making keys and certificates.
    #[derive(Default)]
    pub struct PkiRule {
        /// What may be done.
        pub operations: Vec<PkiOperation>,
        /// Where a signing key may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns.
        /// A key that the same call generated may always sign.
        #[serde(default, skip_serializing_if = "is_default")]
        pub issuers: Vec<String>,
        /// Patterns for the common name, each organization and each alternative name. If empty, any.
        #[serde(default, skip_serializing_if = "is_default")]
        pub subjects: Vec<String>,
        /// The extended key usages that a leaf may have. If empty, any.
        #[serde(default, skip_serializing_if = "is_default")]
        pub usages: Vec<Usage>,
        /// The longest validity, counted from now. If unset, any.
        #[serde(default, skip_serializing_if = "is_default")]
        pub max_validity_seconds: Option<u64>,
        /// In needs: the plugin also runs without this.
        #[serde(default, skip_serializing_if = "is_default")]
        pub optional: bool,
    }

    /// Allows operations on etcd endpoints.
    #[derive(Default)]
    pub struct EtcdRule {
        /// Patterns of the form `SCHEME://HOST:PORT`.
        pub endpoints: Vec<String>,
        /// What may be asked.
        pub operations: Vec<EtcdOperation>,
        /// What every key must start with. If empty, any key.
        #[serde(default, skip_serializing_if = "is_default")]
        pub key_prefixes: Vec<String>,
        /// In needs: the plugin also runs without this.
        #[serde(default, skip_serializing_if = "is_default")]
        pub optional: bool,
    }

    /// Allows HTTP requests.
    #[derive(Default)]
    pub struct HttpRule {
        /// Patterns of the form `SCHEME://HOST:PORT/PATH`.
        pub urls: Vec<String>,
        /// Such as `GET`.
        pub methods: Vec<String>,
        /// Where the hidden values in a header may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns. For requested tokens: `serviceaccount:NAMESPACE/NAME`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub secrets: Vec<String>,
        /// Whether those values may also be sent in the body.
        #[serde(default, skip_serializing_if = "is_default")]
        pub secrets_in_body: bool,
        /// Whether the plugin may see the body of a response.
        #[serde(default, skip_serializing_if = "is_default")]
        pub reveal: bool,
        /// Whether the plugin may skip the check of the server's certificate.
        #[serde(default, skip_serializing_if = "is_default")]
        pub unverified_tls: bool,
        /// In needs: the plugin also runs without this.
        #[serde(default, skip_serializing_if = "is_default")]
        pub optional: bool,
    }

    /// Allows calls to renderers.
    #[derive(Default)]
    pub struct RenderRule {
        /// Patterns for the names of renderer Plugins.
        pub renderers: Vec<String>,
        /// In needs: the plugin also runs without this.
        #[serde(default, skip_serializing_if = "is_default")]
        pub optional: bool,
    }
}

impl KubeRule {
    /// Whether the value of this annotation of a Secret may be seen.
    pub fn reveals_annotation(&self, name: &str) -> bool {
        self.reveal == Reveal::All(true)
            || self
                .reveal_annotations
                .iter()
                .any(|revealed| revealed == name)
    }

    /// Whether the value of any key or annotation of a Secret may be seen.
    pub fn reveals_anything(&self) -> bool {
        self.reveal.any() || !self.reveal_annotations.is_empty()
    }
}

impl Default for Reveal {
    fn default() -> Self {
        Self::All(false)
    }
}

impl Reveal {
    /// Whether the value of this key may be seen.
    pub fn includes(&self, key: &str) -> bool {
        match self {
            Self::All(all) => *all,
            Self::Keys(keys) => keys.iter().any(|candidate| candidate == key),
        }
    }

    /// Whether any value may be seen.
    pub fn any(&self) -> bool {
        match self {
            Self::All(all) => *all,
            Self::Keys(keys) => !keys.is_empty(),
        }
    }
}
