//! A host call of `kube` once it is parsed, and the checks that need no look at the object.

use super::call::Operation;
use crate::capability::error::Error;
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{
    Collection, DeleteOptions, FinalizerChange, GetOptions, ListOptions, PatchType, Subresource,
    WriteOptions, group_of,
};
use oarlock_contract::reconcile::Key;
use oarlock_policy::body::{Body, Mode};
use oarlock_policy::{Access, Policy};

/// The objects that a host call is about.
pub struct Address {
    pub collection: Collection,
    pub subresource: Option<Subresource>,
    /// As rules name it: the plural, with the subresource.
    rule_resource: String,
}

pub enum Action {
    Get(Key, GetOptions),
    List(ListOptions),
    /// A create, an apply or a patch. The key has no name if the server is to choose one.
    Write(Key, Body, WriteOptions),
    Delete(Key, DeleteOptions),
    Finalize(Key, FinalizerChange),
}

impl Address {
    pub fn new(collection: Collection, subresource: Option<Subresource>) -> Self {
        let rule_resource = match subresource {
            Some(subresource) => format!("{}/{subresource}", collection.plural),
            None => collection.plural.clone(),
        };
        Self {
            collection,
            subresource,
            rule_resource,
        }
    }

    pub fn of_secret(secret: &Key) -> Self {
        let namespace = secret.namespace.clone();
        Self::new(
            Collection {
                api_version: "v1".into(),
                plural: "secrets".into(),
                namespace,
            },
            None,
        )
    }

    pub fn access(&self, verb: Verb) -> Access<'_> {
        let group = group_of(&self.collection.api_version);
        Access {
            namespace: self.collection.namespace.as_deref(),
            ..Access::new(group, &self.rule_resource, verb)
        }
    }

    pub fn finalizer_access<'a>(&'a self, key: &'a Key, finalizer: &'a str) -> Access<'a> {
        Access {
            finalizer: Some(finalizer),
            ..self.access(Verb::Finalize).on(key)
        }
    }

    /// The verbs that a write may turn out to need. An apply creates an object that is absent.
    pub fn verbs_of(&self, mode: Mode) -> &'static [Verb] {
        match (mode, self.subresource) {
            (Mode::Create, _) => &[Verb::Create],
            (Mode::Apply, None) => &[Verb::Patch, Verb::Create],
            (Mode::Apply, Some(_)) | (Mode::Patch(_), _) => &[Verb::Patch],
        }
    }
}

pub fn parse(collection: Collection, operation: Operation) -> Result<(Address, Action), Error> {
    let key = |name| Key {
        namespace: collection.namespace.clone(),
        name,
    };
    let action = match operation {
        Operation::Get { name, options } => Action::Get(key(name), options),
        Operation::List { options } => Action::List(options),
        Operation::Create { body, options } => {
            let body = Body::parse(Mode::Create, &body)?;
            if options.subresource.is_some() {
                return Err(Error::invalid("a subresource cannot be created"));
            }
            let name = body.metadata("name").unwrap_or_default().to_owned();
            Action::Write(key(name), body, options)
        }
        Operation::Apply {
            name,
            body,
            options,
        } => Action::Write(key(name), Body::parse(Mode::Apply, &body)?, options),
        Operation::Patch {
            name,
            body,
            options,
        } => {
            let mode = Mode::Patch(options.patch_type.unwrap_or(PatchType::Merge));
            Action::Write(key(name), Body::parse(mode, &body)?, options)
        }
        Operation::Delete { name, options } => Action::Delete(key(name), options),
        Operation::Finalize { name, change } => Action::Finalize(key(name), change),
    };
    let subresource = match &action {
        Action::Get(_, options) => options.subresource,
        Action::Write(_, _, options) => options.subresource,
        Action::List(_) | Action::Delete(..) | Action::Finalize(..) => None,
    };
    Ok((Address::new(collection, subresource), action))
}

/// Refuses what no rule allows, whatever the object's labels and owners.
pub fn authorize(policy: &Policy, address: &Address, action: &Action) -> Result<(), Error> {
    let access = match action {
        Action::Get(key, _) => address.access(Verb::Get).on(key),
        Action::List(_) => address.access(Verb::List),
        Action::Delete(key, _) => address.access(Verb::Delete).on(key),
        Action::Finalize(key, change) => address.finalizer_access(key, &change.finalizer),
        Action::Write(key, body, _) => {
            let verbs = address.verbs_of(body.mode);
            let access = |verb: &Verb| address.access(*verb).on(key);
            if verbs[1..]
                .iter()
                .any(|other| policy.permit(access(other)).is_ok())
            {
                return Ok(());
            }
            access(&verbs[0])
        }
    };
    policy.permit(access)?;
    Ok(())
}
