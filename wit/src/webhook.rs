//! Admission hooks and conversions: how a module declares them, how they are granted, and the
//! arguments and results of the `admit` and `convert` exports.

use crate::discovery::version_of;
use crate::is_default;
use crate::kube::group_of;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

string_enum! {
    /// What a request to the API server does to an object.
    pub enum AdmissionOperation {
        /// It makes one.
        Create = "create",
        /// It changes one, also by patch or by apply.
        Update = "update",
        /// It deletes one.
        Delete = "delete",
        /// It opens a stream, as to `pods/exec`.
        Connect = "connect",
    }
}

string_enum! {
    /// What the API server does with a request for which a hook gives no answer.
    pub enum FailurePolicy {
        /// It refuses the request.
        Fail = "Fail",
        /// It goes on as if there were no hook.
        Ignore = "Ignore",
    }
}

sent_by_plugin! {
    /// Is asked before the API server carries out a write, and may refuse it.
    #[derive(Default)]
    pub struct AdmissionHook {
        /// A DNS label that no other admission hook of the module has.
        pub name: String,
        /// Whether it may change the object. Hooks that do not are asked after all that do.
        #[serde(default, skip_serializing_if = "is_default")]
        pub mutating: bool,
        /// The kinds that it is asked about.
        pub resources: Vec<HookResource>,
        /// The operations that it is asked about.
        pub operations: Vec<AdmissionOperation>,
        /// A label selector, as kubectl writes it, that the old or the new object must match.
        #[serde(default, skip_serializing_if = "is_default")]
        pub label_selector: Option<String>,
    }

    /// A kind that an admission hook is asked about.
    #[derive(Default)]
    pub struct HookResource {
        /// Such as `apps/v1`: writes in other versions are converted to it. `GROUP/*` takes each version as it comes.
        pub api_version: String,
        /// Such as `deployments`, or with a subresource, `deployments/scale`.
        pub plural: String,
    }

    /// Converts the objects of one CustomResourceDefinition between its versions.
    #[derive(Default)]
    pub struct Conversion {
        /// Such as `example.com`.
        pub group: String,
        /// Such as `boats`.
        pub plural: String,
        /// The versions between which it converts, in every direction, such as `v1` and `v2`.
        pub versions: Vec<String>,
    }

    /// Allows admission hooks, in the namespaces that the Plugin serves.
    #[derive(Default)]
    pub struct AdmissionRule {
        /// API groups: `""` is the core group, `*` is any.
        pub api_groups: Vec<String>,
        /// Plurals, such as `pods` or `pods/exec`. `*` is any resource, but no subresource.
        pub resources: Vec<String>,
        /// The operations that a hook may be asked about.
        pub operations: Vec<AdmissionOperation>,
        /// Whether a hook may change objects, and not only refuse them.
        #[serde(default, skip_serializing_if = "is_default")]
        pub mutating: bool,
        /// What becomes of a write when the hook fails or no host answers. The default is Fail.
        #[serde(default, skip_serializing_if = "is_default")]
        pub failure_policy: Option<FailurePolicy>,
        /// How long the API server waits for an answer, from 1 to 30. The default is 10.
        #[serde(default, skip_serializing_if = "is_default")]
        pub timeout_seconds: Option<u32>,
    }

    /// Allows converting custom resources between their versions, in all namespaces.
    #[derive(Default)]
    pub struct ConversionRule {
        /// The names of CustomResourceDefinitions, such as `boats.example.com`.
        pub crds: Vec<String>,
    }

    /// The reply of `admit`. An empty one allows the write as it is.
    #[derive(Default)]
    pub struct AdmissionReply {
        /// If set, the write is refused, and its author reads this.
        #[serde(default, skip_serializing_if = "is_default")]
        pub denial: Option<String>,
        /// Whether a denial has the reason `Invalid`, in place of `Forbidden`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub invalid: bool,
        /// Lines that the write's author sees either way.
        #[serde(default, skip_serializing_if = "is_default")]
        pub warnings: Vec<String>,
        /// From a mutating hook: the whole object as it should be. The host makes the patch.
        #[serde(default, skip_serializing_if = "is_default")]
        pub object: Option<Value>,
        /// The object as the hook would have written it before any change. Only what differs between this and `object` is changed, so fields that the hook's types lack are kept.
        #[serde(default, skip_serializing_if = "is_default")]
        pub baseline: Option<Value>,
    }
}

sent_by_host! {
    /// The argument of `admit`.
    pub struct AdmissionRequest<'a> {
        /// The Plugin's `spec.config`.
        #[serde(borrow)]
        pub config: &'a RawValue,
        /// The name of the hook that is asked.
        pub hook: String,
        /// What the write does.
        pub operation: AdmissionOperation,
        /// The version of the resource, such as `apps/v1`.
        pub api_version: String,
        /// Its plural, with the subresource if there is one.
        pub plural: String,
        /// The object's namespace, if it has one.
        pub namespace: Option<String>,
        /// The object's name. It is empty while the server has yet to generate it.
        pub name: String,
        /// The object as it would be, or null for a delete. A Secret's values are hidden.
        #[serde(borrow)]
        pub object: Option<&'a RawValue>,
        /// The object as it is stored, or null for a create.
        #[serde(borrow)]
        pub old_object: Option<&'a RawValue>,
        /// Who writes.
        pub user: User,
        /// Whether nothing will be stored.
        pub dry_run: bool,
    }

    /// Who made a request to the API server.
    #[derive(Default, PartialEq)]
    pub struct User {
        /// Such as `system:serviceaccount:team-a:deployer`.
        #[serde(default)]
        pub username: String,
        /// Empty if the authenticator gives none.
        #[serde(default)]
        pub uid: String,
        /// The user's groups.
        #[serde(default)]
        pub groups: Vec<String>,
        /// What else the authenticator says.
        #[serde(default)]
        pub extra: BTreeMap<String, Vec<String>>,
    }

    /// The argument of `convert`. The reply is a list of the converted objects, in the same order.
    pub struct ConversionRequest<'a> {
        /// The Plugin's `spec.config`.
        #[serde(borrow)]
        pub config: &'a RawValue,
        /// The version to convert to, such as `example.com/v2`.
        pub desired_api_version: String,
        /// The kind's plural.
        pub plural: String,
        /// Each is in another version than that. In a reply, the host sets `apiVersion` and `kind`, and takes only labels and annotations from `metadata`, which must keep its name or be left out.
        #[serde(borrow)]
        pub objects: Vec<&'a RawValue>,
    }
}

impl AdmissionHook {
    /// The rules that it implies, one for each resource.
    pub fn needs(&self) -> impl Iterator<Item = AdmissionRule> {
        self.resources.iter().map(|resource| AdmissionRule {
            api_groups: vec![group_of(&resource.api_version).to_owned()],
            resources: vec![resource.plural.clone()],
            operations: self.operations.clone(),
            mutating: self.mutating,
            ..AdmissionRule::default()
        })
    }
}

impl HookResource {
    /// The version alone, which may be `*`.
    pub fn version(&self) -> &str {
        version_of(&self.api_version)
    }
}

impl Conversion {
    /// The name of the CustomResourceDefinition.
    pub fn crd(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }

    /// The rule that it implies.
    pub fn need(&self) -> ConversionRule {
        ConversionRule {
            crds: vec![self.crd()],
        }
    }
}
