//! Reads and writes Kubernetes objects.

use crate::json::decode;
use crate::objects::{PartialObject, Secret};
use crate::{Error, Kind, Resource, Result, ResultExt, edit, host};
use oarlock_contract::kube::{
    Collection, DeleteOptions, FinalizerChange, GetOptions, HIDDEN_ANNOTATIONS, HIDDEN_KEYS,
    IndexMatch, ListOptions, PatchType, ReplyForm, Subresource, Token, TokenRequest, WriteOptions,
};
use oarlock_contract::remote::RemoteCluster;
use oarlock_contract::secrets::{Fill, Handle};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::marker::PhantomData;

/// A change to part of an object. To change only the version that was read, put its
/// `metadata.resourceVersion` in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Patch {
    /// A JSON merge patch: maps merge, `null` removes, lists are replaced.
    Merge(Value),
    /// A JSON Patch: a list of operations.
    Json(Value),
    /// Kubernetes' strategic merge patch, for built-in kinds.
    Strategic(Value),
}

/// Reads and writes the objects of one kind. A read comes from the cache when one of the plugin's
/// watches covers it, and always reflects the plugin's own writes. A write gives a `Reply`.
#[must_use]
pub struct Api<T, Reply = T> {
    collection: Collection,
    read: ListOptions,
    write: WriteOptions,
    object: PhantomData<fn() -> (T, Reply)>,
}

impl<T, Reply> Api<T, Reply> {
    pub(crate) fn new(kind: &Kind, namespace: Option<&str>) -> Self {
        Self {
            collection: kind.collection(namespace),
            read: ListOptions::default(),
            write: WriteOptions::default(),
            object: PhantomData,
        }
    }

    pub(crate) fn in_cluster(mut self, cluster: RemoteCluster) -> Self {
        self.read.cluster = Some(cluster.clone());
        self.write.cluster = Some(cluster);
        self
    }

    /// Reads ask the API server, not the cache.
    pub fn live(mut self) -> Self {
        self.read.live = true;
        self
    }

    /// Reads need only `metadata`, so a metadata-only watch can answer them.
    pub fn metadata_only(mut self) -> Self {
        self.read.metadata_only = true;
        self
    }

    /// Lists keep objects that match a label selector.
    pub fn labels(mut self, selector: impl Into<String>) -> Self {
        self.read.label_selector = Some(selector.into());
        self
    }

    /// Lists keep objects that match a field selector.
    pub fn fields(mut self, selector: impl Into<String>) -> Self {
        self.read.field_selector = Some(selector.into());
        self
    }

    /// Lists keep objects that hold a string at a JSON pointer. See
    /// [`Watch::index`](crate::Watch::index).
    pub fn indexed(mut self, path: impl Into<String>, value: impl Into<String>) -> Self {
        self.read.index = Some(IndexMatch {
            path: path.into(),
            value: value.into(),
        });
        self
    }

    /// Gets, applies, patches and updates go to the status subresource.
    pub fn status(mut self) -> Self {
        self.write.subresource = Some(Subresource::Status);
        self
    }

    /// For pods: they go to the resize subresource, which changes the resources of containers.
    pub fn resize(mut self) -> Self {
        self.write.subresource = Some(Subresource::Resize);
        self
    }

    /// For CertificateSigningRequests: they go to the approval subresource.
    pub fn approval(mut self) -> Self {
        self.write.subresource = Some(Subresource::Approval);
        self
    }

    /// Writes, deletes and evictions pass every check and get their reply, but change nothing.
    pub fn dry_run(mut self) -> Self {
        self.write.dry_run = true;
        self
    }

    /// For a [`TokenReview`](crate::reviews::TokenReview): creates ask about this token.
    pub fn token(mut self, token: Handle) -> Self {
        self.write.fill.push(Fill::text("/spec/token", token));
        self
    }

    /// Applies take over fields that another manager owns.
    pub fn force(mut self) -> Self {
        self.write.force = true;
        self
    }

    /// Writes use the field manager `oarlock/PLUGIN/SUFFIX`.
    pub fn manager(mut self, suffix: impl Into<String>) -> Self {
        self.write.manager_suffix = Some(suffix.into());
        self
    }

    /// Writes give nothing back, which spares the plugin the parse of a reply.
    pub fn no_reply(self) -> Api<T, ()> {
        self.replying(ReplyForm::Nothing)
    }

    /// Writes give back only the object's metadata.
    pub fn metadata_reply(self) -> Api<T, PartialObject> {
        self.replying(ReplyForm::Metadata)
    }

    fn replying<Other>(mut self, form: ReplyForm) -> Api<T, Other> {
        self.write.reply = Some(form);
        Api {
            collection: self.collection,
            read: self.read,
            write: self.write,
            object: PhantomData,
        }
    }

    fn decode<Decoded: DeserializeOwned>(&self, json: &str) -> Result<Decoded> {
        let plural = &self.collection.plural;
        decode(json).context(format_args!("cannot read one of the {plural}"))
    }

    /// Sets the replica count through the scale subresource.
    pub fn scale(&self, name: &str, replicas: u32) -> Result<()> {
        let options = WriteOptions {
            subresource: Some(Subresource::Scale),
            ..self.write.clone()
        };
        let patch = json!({"spec": {"replicas": replicas}}).to_string();
        host::kube::patch(&self.collection, name, &patch, &options)?;
        Ok(())
    }

    /// Deletes whichever object has this name.
    pub fn delete(&self, name: &str) -> Result<()> {
        self.delete_with(name, &DeleteOptions::default())
    }

    /// Deletes with preconditions, a propagation policy or a grace period.
    pub fn delete_with(&self, name: &str, options: &DeleteOptions) -> Result<()> {
        let options = self.delete_options(options);
        Ok(host::kube::delete(&self.collection, name, &options)?)
    }

    /// Deletes a pod, or fails with [`DISRUPTION_BUDGET`](crate::reason::DISRUPTION_BUDGET) if one
    /// forbids that now. It needs [`Rule::eviction`](crate::Rule::eviction).
    pub fn evict(&self, name: &str) -> Result<()> {
        self.evict_with(name, &DeleteOptions::default())
    }

    /// Evicts with preconditions or a grace period.
    pub fn evict_with(&self, name: &str, options: &DeleteOptions) -> Result<()> {
        let options = self.delete_options(options);
        Ok(host::kube::evict(&self.collection, name, &options)?)
    }

    fn delete_options(&self, options: &DeleteOptions) -> DeleteOptions {
        DeleteOptions {
            cluster: self.write.cluster.clone(),
            dry_run: options.dry_run || self.write.dry_run,
            ..options.clone()
        }
    }

    /// A token of a service account. It needs [`Rule::token`](crate::Rule::token).
    pub fn request_token(&self, name: &str, request: &TokenRequest) -> Result<Token> {
        if self.write.dry_run {
            return Err(Error::permanent("a request for a token has no dry run"));
        }
        let request = TokenRequest {
            cluster: self.write.cluster.clone(),
            ..request.clone()
        };
        decode(&host::kube::request_token(
            &self.collection,
            name,
            &request,
        )?)
    }
}

impl<Reply> Api<Secret, Reply> {
    /// Creates, applies, updates and merge patches also set this key to a handle's value. The host
    /// refuses to store a value where the plugin could do more with it than it may now.
    pub fn fill(mut self, key: &str, handle: Handle) -> Self {
        let fill = Fill::text(format!("/data/{key}"), handle);
        self.write.fill.push(fill);
        self
    }
}

impl<T: DeserializeOwned, Reply> Api<T, Reply> {
    /// One object. Add [`found`](ResultExt::found) if it may be missing.
    pub fn get(&self, name: &str) -> Result<T> {
        let options = GetOptions {
            cluster: self.read.cluster.clone(),
            live: self.read.live,
            metadata_only: self.read.metadata_only,
            subresource: self.write.subresource,
        };
        let object = host::kube::get(&self.collection, name, &options)?;
        self.decode(&object)
    }

    /// The granted objects, ordered by namespace and name.
    pub fn list(&self) -> Result<Vec<T>> {
        let objects = host::kube::list(&self.collection, &self.read)?;
        objects.iter().map(|object| self.decode(object)).collect()
    }
}

impl<T, Reply: DeserializeOwned> Api<T, Reply> {
    /// Creates an object from anything that serializes to one.
    pub fn create(&self, object: &impl Serialize) -> Result<Reply> {
        let body = serde_json::to_string(object)?;
        let created = host::kube::create(&self.collection, &body, &self.write)?;
        self.decode(&created)
    }

    /// Server-side apply, from anything that serializes to the wanted fields.
    pub fn apply_to(&self, name: &str, fields: &impl Serialize) -> Result<Reply> {
        let body = serde_json::to_string(fields)?;
        let applied = host::kube::apply(&self.collection, name, &body, &self.write)?;
        self.decode(&applied)
    }

    /// Changes part of an object.
    pub fn patch(&self, name: &str, patch: &Patch) -> Result<Reply> {
        let (patch_type, body) = match patch {
            Patch::Merge(body) => (PatchType::Merge, body),
            Patch::Json(body) => (PatchType::Json, body),
            Patch::Strategic(body) => (PatchType::Strategic, body),
        };
        let options = WriteOptions {
            patch_type: Some(patch_type),
            ..self.write.clone()
        };
        let patched = host::kube::patch(&self.collection, name, &body.to_string(), &options)?;
        self.decode(&patched)
    }

    /// Replaces an object with this JSON, so that every field which it lacks is erased. To change
    /// an object, use [`Api::update`]. Both need [`Verb::Update`](crate::Verb::Update).
    pub fn replace(&self, name: &str, object: &Value) -> Result<Reply> {
        let body = object.to_string();
        let replaced = host::kube::update(&self.collection, name, &body, &self.write)?;
        self.decode(&replaced)
    }
}

impl<T: Serialize + DeserializeOwned> Api<T> {
    /// Gets an object, lets `change` edit it, and writes it back unless it is as it was. The fields
    /// that `T` does not declare are kept. It fails with a conflict if someone else wrote first.
    ///
    /// It needs [`Verb::Get`](crate::Verb::Get) on the object, and
    /// [`Verb::Update`](crate::Verb::Update) on that or on the subresource.
    pub fn update(&self, name: &str, change: impl FnOnce(&mut T)) -> Result<T> {
        let options = GetOptions {
            cluster: self.read.cluster.clone(),
            live: self.read.live,
            ..GetOptions::default()
        };
        let stored = host::kube::get(&self.collection, name, &options)?;
        let mut object: T = self.decode(&stored)?;
        let before = serde_json::to_value(&object)?;
        change(&mut object);
        let after = serde_json::to_value(&object)?;
        if after == before && self.write.fill.is_empty() {
            return Ok(object);
        }

        let mut body = edit::carry_over::<T>(&decode(&stored)?, &before, &after)?;
        // Without these lists, the host would keep a hidden value whose name was the last to go.
        if self.collection == Kind::of::<Secret>().collection(self.collection.namespace.as_deref())
            && let Value::Object(secret) = &mut body
        {
            for list in [HIDDEN_KEYS, HIDDEN_ANNOTATIONS] {
                secret.entry(list).or_insert_with(|| json!([]));
            }
        }
        self.replace(name, &body)
    }
}

impl<T: Resource + Serialize, Reply: DeserializeOwned> Api<T, Reply> {
    /// Server-side apply: creates the object, or makes the fields that this plugin manages equal to
    /// it.
    pub fn apply(&self, object: &T) -> Result<Reply> {
        self.apply_to(object.name(), object)
    }
}

impl<T: Resource, Reply> Api<T, Reply> {
    /// Adds a finalizer to this very object, unless it has it.
    pub fn add_finalizer(&self, object: &T, finalizer: &str) -> Result<()> {
        let change = FinalizerChange {
            cluster: self.write.cluster.clone(),
            finalizer: finalizer.into(),
            present: true,
            uid: object.id().uid.map(Into::into),
            dry_run: self.write.dry_run,
        };
        host::kube::finalize(&self.collection, object.name(), &change)?;
        Ok(())
    }

    /// Removes a finalizer from this very object. It succeeds if either is gone already.
    pub fn remove_finalizer(&self, object: &T, finalizer: &str) -> Result<()> {
        let change = FinalizerChange {
            cluster: self.write.cluster.clone(),
            finalizer: finalizer.into(),
            present: false,
            uid: object.id().uid.map(Into::into),
            dry_run: self.write.dry_run,
        };
        host::kube::finalize(&self.collection, object.name(), &change)?;
        Ok(())
    }
}
