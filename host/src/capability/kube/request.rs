//! A host call of `kube` once it is parsed, and the checks that need no look at the object.

use super::call::{Operation, review_of};
use crate::capability::error::Error;
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{
    Collection, DeleteOptions, FinalizerChange, GetOptions, ListOptions, PatchType, ReplyForm,
    Subresource, TokenRequest, WriteOptions, group_of,
};
use oarlock_contract::reconcile::Key;
use oarlock_contract::remote::RemoteCluster;
use oarlock_contract::secrets::Fill;
use oarlock_policy::body::{Body, Mode};
use oarlock_policy::special::{self, Review};
use oarlock_policy::{Access, Policy};

/// The objects that a host call is about.
pub struct Address {
    pub collection: Collection,
    pub subresource: Option<Subresource>,
    /// Whether the server is only to try what is written there.
    pub is_dry_run: bool,
    /// What the plugin wants to hear of what is written there.
    pub reply: ReplyForm,
    /// As rules name it: the plural, with the subresource.
    rule_resource: String,
}

pub enum Action {
    Get(Key, GetOptions),
    List(ListOptions),
    /// A create, an apply, a patch or an update. The key has no name if the server is to choose it.
    Write(Key, Body, WriteOptions),
    Delete(Key, DeleteOptions),
    Finalize(Key, FinalizerChange),
    Evict(Key, DeleteOptions),
    RequestToken(Key, TokenRequest),
    Review(Review, Key, Body, WriteOptions),
}

impl Action {
    /// Unset for the host's own.
    pub fn cluster(&self) -> Option<&RemoteCluster> {
        match self {
            Self::Get(_, options) => options.cluster.as_ref(),
            Self::List(options) => options.cluster.as_ref(),
            Self::Write(.., options) | Self::Review(.., options) => options.cluster.as_ref(),
            Self::Delete(_, options) | Self::Evict(_, options) => options.cluster.as_ref(),
            Self::Finalize(_, change) => change.cluster.as_ref(),
            Self::RequestToken(_, request) => request.cluster.as_ref(),
        }
    }

    /// The values of handles that it would send.
    pub fn fills(&self) -> &[Fill] {
        match self {
            Self::Write(.., options) | Self::Review(.., options) => &options.fill,
            Self::Get(..)
            | Self::List(_)
            | Self::Delete(..)
            | Self::Evict(..)
            | Self::Finalize(..)
            | Self::RequestToken(..) => &[],
        }
    }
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
            is_dry_run: false,
            reply: ReplyForm::Object,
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

    /// For a subresource that one kind of the core group has, and that is only ever created.
    fn of_action(collection: Collection, rule_resource: &str) -> Result<Self, Error> {
        let (plural, action) = rule_resource.split_once('/').unwrap_or_default();
        if collection.api_version != "v1" || collection.plural != plural {
            return Err(Error::invalid(format!(
                "only {plural} in v1 have the subresource {action}"
            )));
        }
        Ok(Self {
            rule_resource: rule_resource.into(),
            ..Self::new(collection, None)
        })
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
            (Mode::Update, _) => &[Verb::Update],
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
    let is_dry_run = operation.is_dry_run();
    let action = match operation {
        Operation::Get { name, options } => Action::Get(key(name), options),
        Operation::List { options } => Action::List(options),
        Operation::Create { body, options } => {
            let body = Body::parse(Mode::Create, &body)?;
            if options.subresource.is_some() {
                return Err(Error::invalid("a subresource cannot be created"));
            }
            let name = body.metadata("name").unwrap_or_default().to_owned();
            match review_of(&collection) {
                Some(_) if options.reply.is_some_and(|form| form != ReplyForm::Object) => {
                    return Err(Error::invalid(
                        "a review's result is in its reply: ask for all of that",
                    ));
                }
                Some(review) => Action::Review(review, key(name), body, options),
                None => Action::Write(key(name), body, options),
            }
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
        Operation::Update {
            name,
            body,
            options,
        } => Action::Write(key(name), Body::parse(Mode::Update, &body)?, options),
        Operation::Evict { name, options } => Action::Evict(key(name), options),
        Operation::RequestToken { name, options } => Action::RequestToken(key(name), options),
    };
    // Before the rules, whose refusal would ask for one that covers the whole cluster.
    if let Action::Write(
        Key {
            namespace: None, ..
        },
        body,
        _,
    ) = &action
        && body
            .metadata("namespace")
            .is_some_and(|stated| !stated.is_empty())
    {
        return Err(Error::invalid(
            "the body has a namespace, but the call has none: give it to `api` too, unless the \
             kind is cluster-scoped",
        ));
    }
    let mut address = match &action {
        Action::Get(_, options) => Address::new(collection, options.subresource),
        Action::Write(_, _, options) => Address {
            reply: options.reply.unwrap_or(ReplyForm::Object),
            ..Address::new(collection, options.subresource)
        },
        Action::Evict(..) => Address::of_action(collection, special::EVICTION)?,
        Action::RequestToken(..) => Address::of_action(collection, special::TOKEN)?,
        Action::List(_) | Action::Delete(..) | Action::Finalize(..) | Action::Review(..) => {
            Address::new(collection, None)
        }
    };
    address.is_dry_run = is_dry_run;
    Ok((address, action))
}

/// Refuses what no rule allows, whatever the object's labels and owners.
pub fn authorize(policy: &Policy, address: &Address, action: &Action) -> Result<(), Error> {
    let access = match action {
        Action::Get(key, _) => address.access(Verb::Get).on(key),
        Action::List(_) => address.access(Verb::List),
        Action::Delete(key, _) => address.access(Verb::Delete).on(key),
        Action::Finalize(key, change) => address.finalizer_access(key, &change.finalizer),
        Action::Evict(key, _) | Action::RequestToken(key, _) | Action::Review(_, key, ..) => {
            address.access(Verb::Create).on(key)
        }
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
