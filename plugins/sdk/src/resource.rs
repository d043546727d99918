//! Ties Rust types to Kubernetes kinds.

use crate::OwnerReference;
use oarlock_contract::kube::Collection;

/// A Kubernetes kind, as a Rust type. Any serde struct with just the fields that a controller uses
/// will do: see [`resource!`](crate::resource!).
pub trait Resource {
    /// Such as `apps/v1`.
    const API_VERSION: &'static str;
    /// Such as `Deployment`.
    const KIND: &'static str;
    /// Such as `deployments`.
    const PLURAL: &'static str;

    /// What tells this object from others.
    fn id(&self) -> ObjectId<'_>;

    /// The object's name.
    fn name(&self) -> &str {
        self.id().name
    }

    /// The object's namespace; empty for a cluster-scoped object.
    fn namespace(&self) -> &str {
        self.id().namespace.unwrap_or_default()
    }

    /// The object's UID; empty if it was never stored.
    fn uid(&self) -> &str {
        self.id().uid.unwrap_or_default()
    }

    /// A reference that makes this object an owner, though not the controller.
    fn owner_reference(&self) -> OwnerReference {
        OwnerReference {
            api_version: Self::API_VERSION.into(),
            kind: Self::KIND.into(),
            name: self.name().into(),
            uid: self.uid().into(),
            ..OwnerReference::default()
        }
    }
}

/// What tells an object from others of its kind.
#[derive(Clone, Copy, Debug)]
pub struct ObjectId<'a> {
    /// `metadata.name`.
    pub name: &'a str,
    /// `metadata.namespace`.
    pub namespace: Option<&'a str>,
    /// `metadata.uid`.
    pub uid: Option<&'a str>,
}

/// A kind as a value, for one whose group or version comes from configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kind {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `deployments`.
    pub plural: String,
}

impl Kind {
    /// The kind with this API version and plural.
    pub fn new(api_version: impl Into<String>, plural: impl Into<String>) -> Self {
        Self {
            api_version: api_version.into(),
            plural: plural.into(),
        }
    }

    /// The kind in the version that the API server prefers, of those that the plugin understands.
    /// With no `versions`, any will do.
    pub fn preferred(group: &str, versions: &[&str], plural: impl Into<String>) -> Self {
        match versions {
            [] => Self::new(format!("{group}/*"), plural),
            _ => Self::new(format!("{group}/{}", versions.join("|")), plural),
        }
    }

    /// The kind of a Rust type.
    pub fn of<T: Resource>() -> Self {
        Self::new(T::API_VERSION, T::PLURAL)
    }

    /// The objects of this kind in one namespace, or in all.
    pub(crate) fn collection(&self, namespace: Option<&str>) -> Collection {
        Collection {
            api_version: self.api_version.clone(),
            plural: self.plural.clone(),
            namespace: namespace.map(str::to_owned),
        }
    }
}

/// Implements [`Resource`] for a struct with a field `metadata: ObjectMeta`.
///
/// ```
/// #[derive(serde::Deserialize)]
/// struct Service {
///     metadata: oarlock_sdk::ObjectMeta,
/// }
/// oarlock_sdk::resource!(Service, "v1", "Service", "services");
/// ```
#[macro_export]
macro_rules! resource {
    ($type:ty, $api_version:expr, $kind:expr, $plural:expr) => {
        impl $crate::Resource for $type {
            const API_VERSION: &'static str = $api_version;
            const KIND: &'static str = $kind;
            const PLURAL: &'static str = $plural;

            fn id(&self) -> $crate::ObjectId<'_> {
                let $crate::ObjectMeta {
                    name,
                    namespace,
                    uid,
                    ..
                } = &self.metadata;
                $crate::ObjectId {
                    name,
                    namespace: namespace.as_deref(),
                    uid: uid.as_deref(),
                }
            }
        }

        impl $crate::Finalizable for $type {
            fn finalizer_names(&self) -> &[::std::string::String] {
                &self.metadata.finalizers
            }

            fn has_deletion_timestamp(&self) -> bool {
                self.metadata.deletion_timestamp.is_some()
            }
        }
    };
}

#[cfg(feature = "k8s-openapi-0_29")]
impl<T> Resource for T
where
    T: k8s_openapi::Metadata<Ty = k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta>,
{
    const API_VERSION: &'static str = <T as k8s_openapi::Resource>::API_VERSION;
    const KIND: &'static str = <T as k8s_openapi::Resource>::KIND;
    const PLURAL: &'static str = <T as k8s_openapi::Resource>::URL_PATH_SEGMENT;

    fn id(&self) -> ObjectId<'_> {
        let metadata = self.metadata();
        ObjectId {
            name: metadata.name.as_deref().unwrap_or_default(),
            namespace: metadata.namespace.as_deref(),
            uid: metadata.uid.as_deref(),
        }
    }
}
