//! What a controller asks to be allowed.

use crate::{Kind, Resource, Verb};
use oarlock_contract::grants::SecretsRule;
use oarlock_contract::grants::{EtcdRule, Grants, HttpRule, KubeRule, PkiRule, RenderRule, Reveal};
use oarlock_contract::kube::{Subresource, group_of};
use oarlock_contract::remote::ClusterRule;
use oarlock_contract::webhook::{AdmissionRule, ConversionRule};

/// Something that a controller asks to be allowed. See
/// [`Controller::needs`](crate::Controller::needs). Only the SDK implements it.
pub trait Need {
    #[doc(hidden)]
    fn add_to(self, needs: &mut Grants);
}

/// A need for Kubernetes objects. Patterns may hold `*`, `{name}` and `{namespace}`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Rule(pub(crate) KubeRule);

impl Rule {
    /// These verbs on every object of a type.
    pub fn of<T: Resource>(verbs: impl IntoIterator<Item = Verb>) -> Self {
        Self::of_kind(&Kind::of::<T>(), verbs)
    }

    /// These verbs on every object of a kind.
    pub fn of_kind(kind: &Kind, verbs: impl IntoIterator<Item = Verb>) -> Self {
        Self(KubeRule {
            api_groups: vec![group_of(&kind.api_version).to_owned()],
            resources: vec![kind.plural.clone()],
            verbs: verbs.into_iter().collect(),
            ..KubeRule::default()
        })
    }

    /// Their status, and not the objects themselves.
    pub fn status(self) -> Self {
        self.subresource(Subresource::Status)
    }

    /// Their scale, and not the objects themselves.
    pub fn scale(self) -> Self {
        self.subresource(Subresource::Scale)
    }

    /// The resources of these pods' containers, and not the pods themselves.
    pub fn resize(self) -> Self {
        self.subresource(Subresource::Resize)
    }

    /// With [`Verb::Create`]: evicting these pods.
    pub fn eviction(self) -> Self {
        self.subresource("eviction")
    }

    /// With [`Verb::Create`]: requesting tokens of these service accounts.
    pub fn token(self) -> Self {
        self.subresource("token")
    }

    /// The approval of these CertificateSigningRequests. To write it, also name [`Self::signers`].
    pub fn approval(self) -> Self {
        self.subresource(Subresource::Approval)
    }

    /// Approves or signs only the requests to these signers, each as `DOMAIN/NAME` or `DOMAIN/*`.
    pub fn signers(mut self, signers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.signers.extend(signers.into_iter().map(Into::into));
        self
    }

    fn subresource(mut self, subresource: impl std::fmt::Display) -> Self {
        for resource in &mut self.0.resources {
            *resource = format!("{resource}/{subresource}");
        }
        self
    }

    /// Only names that match one of these patterns.
    pub fn names(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.names.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// Only in namespaces that match one of these patterns.
    pub fn namespaces(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0
            .namespaces
            .extend(patterns.into_iter().map(Into::into));
        self
    }

    /// Only in the namespace of the object being reconciled.
    pub fn same_namespace(self) -> Self {
        self.namespaces(["{namespace}"])
    }

    /// Only objects that match a label selector.
    pub fn selector(mut self, selector: impl Into<String>) -> Self {
        self.0.selector = Some(selector.into());
        self
    }

    /// Writes only to objects that the reconciled object owns.
    pub fn owned(mut self) -> Self {
        self.0.owned = true;
        self
    }

    /// A finalizer that [`Verb::Finalize`] may add and remove.
    pub fn finalizer(mut self, finalizer: impl Into<String>) -> Self {
        self.0.finalizers.push(finalizer.into());
        self
    }

    /// Shows the plugin the values of these Secret keys.
    pub fn reveal(mut self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.reveal = Reveal::Keys(keys.into_iter().map(Into::into).collect());
        self
    }

    /// Shows the plugin the values of these annotations of a Secret.
    pub fn reveal_annotations(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.0.reveal_annotations = names.into_iter().map(Into::into).collect();
        self
    }

    /// Shows the plugin every value and every annotation of these Secrets.
    pub fn reveal_all(mut self) -> Self {
        self.0.reveal = Reveal::All(true);
        self
    }

    /// The plugin also runs when this is not granted.
    pub fn optional(mut self) -> Self {
        self.0.optional = true;
        self
    }
}

/// For the `kube` rules of a [`ClusterRule`].
impl From<Rule> for KubeRule {
    fn from(rule: Rule) -> Self {
        rule.0
    }
}

impl Need for Rule {
    fn add_to(self, needs: &mut Grants) {
        self.0.add_to(needs);
    }
}

/// Implements [`Need`] for each kind of rule, given the field of [`Grants`] that lists it.
macro_rules! impl_need {
    ($($rule:ty => $field:ident),*) => {$(
        impl Need for $rule {
            fn add_to(self, needs: &mut Grants) {
                if !needs.$field.contains(&self) {
                    needs.$field.push(self);
                }
            }
        }
    )*
        impl Need for Grants {
            fn add_to(self, needs: &mut Grants) {
                $(self.$field.into_iter().for_each(|rule| rule.add_to(needs));)*
            }
        }
    };
}
impl_need!(
    KubeRule => kube,
    SecretsRule => secrets,
    ClusterRule => clusters,
    PkiRule => pki,
    EtcdRule => etcd,
    HttpRule => http,
    RenderRule => render,
    AdmissionRule => admission,
    ConversionRule => conversion
);
