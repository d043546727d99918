//! Which objects the host caches for a controller, and what their changes trigger.

use crate::{Kind, Resource, Rule, Verb};
use oarlock_contract::describe::{self, Access, Trigger};

/// A set of objects for the host to cache. Without a `by_*` method, their changes trigger nothing.
#[derive(Clone, Debug)]
#[must_use]
pub struct Watch {
    pub(crate) spec: describe::Watch,
}

impl Watch {
    /// Every object of a type.
    pub fn of<T: Resource>() -> Self {
        Self::of_kind(&Kind::of::<T>())
    }

    /// Every object of a kind.
    pub fn of_kind(kind: &Kind) -> Self {
        Self {
            spec: describe::Watch {
                api_version: kind.api_version.clone(),
                plural: kind.plural.clone(),
                access: Some(Access::Read),
                ..Default::default()
            },
        }
    }

    /// Only in one namespace.
    pub fn in_namespace(mut self, namespace: impl Into<String>) -> Self {
        self.spec.namespace = Some(namespace.into());
        self
    }

    /// Only objects with this name. The API server does the filtering.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.spec.names.insert(0, name.clone());
        self.fields(format!("metadata.name={name}"))
    }

    /// Only names that match one of these patterns. The host caches the rest too, but hides them.
    pub fn names(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.spec.names.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// Only objects that match a label selector.
    pub fn labels(mut self, selector: impl Into<String>) -> Self {
        self.spec.label_selector = Some(selector.into());
        self
    }

    /// Only objects that match a field selector, besides any given before.
    pub fn fields(mut self, selector: impl Into<String>) -> Self {
        let selector = selector.into();
        self.spec.field_selector = match self.spec.field_selector {
            Some(earlier) => Some(format!("{earlier},{selector}")),
            None => Some(selector),
        };
        self
    }

    /// Keeps only `metadata`. Read it with [`Api::metadata_only`](crate::Api::metadata_only).
    pub fn metadata_only(mut self) -> Self {
        self.spec.metadata_only = true;
        self
    }

    /// An update triggers only if the value at one of these JSON pointers changed. A `*` stands
    /// for each item of an array.
    pub fn on_change_of(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.spec
            .on_change_of
            .extend(paths.into_iter().map(Into::into));
        self
    }

    /// Indexes the strings at a JSON pointer, for [`Api::indexed`](crate::Api::indexed) and
    /// [`Watch::by_index`].
    pub fn index(mut self, path: impl Into<String>) -> Self {
        self.spec.indexes.push(path.into());
        self
    }

    /// A change that one of the plugin's own writes has made triggers nothing, unless the host
    /// cannot be sure whose it is.
    pub fn ignore_own_writes(mut self) -> Self {
        self.spec.ignore_own_writes = true;
        self
    }

    /// A change reconciles the primary object that controls the changed one.
    pub fn by_controller(self) -> Self {
        self.trigger(Trigger::Owner { controller: true })
    }

    /// A change reconciles every primary object that owns the changed one.
    pub fn by_owner(self) -> Self {
        self.trigger(Trigger::Owner { controller: false })
    }

    /// A change reconciles the primary object that this label names.
    pub fn by_label(self, key: impl Into<String>) -> Self {
        self.trigger(Trigger::Label { key: key.into() })
    }

    /// A change reconciles the primary objects that hold the changed object's name at this JSON
    /// pointer.
    pub fn by_index(self, primary_path: impl Into<String>) -> Self {
        self.trigger(Trigger::Index {
            path: primary_path.into(),
        })
    }

    /// A change reconciles whatever the controller's `map` function returns.
    pub fn by_map(self) -> Self {
        self.trigger(Trigger::Map {})
    }

    fn trigger(mut self, trigger: Trigger) -> Self {
        self.spec.trigger = Some(trigger);
        self
    }

    /// A rule for these verbs on just the watched objects.
    pub fn rule(&self, verbs: impl IntoIterator<Item = Verb>) -> Rule {
        Rule(self.spec.rule(verbs))
    }
}
