//! Create, apply and patch.

use super::Kube;
use crate::cluster::{Object, Request, Resource};
use crate::effect::Reply;
use crate::policy::body::{Body, Mode, Target};
use crate::policy::{Access, Meta, Policy};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{HIDDEN_KEYS, PatchType, WriteOptions};
use oarlock_contract::reconcile::Key;
use oarlock_contract::secrets::Fill;
use oarlock_contract::{Failure, reason};
use std::sync::Arc;

const LARGEST_SECRET: usize = 1 << 20;

struct Write<'a> {
    resource: &'a Resource,
    key: &'a Key,
    body: &'a Body,
    options: &'a WriteOptions,
}

impl Kube<'_> {
    pub async fn write(
        &self,
        mode: Mode,
        name: Option<String>,
        text: &str,
        options: &WriteOptions,
    ) -> Result<Reply, Failure> {
        let mut body = Body::parse(mode, text)?;
        let name = name.or_else(|| body.metadata("name").map(str::to_owned)).unwrap_or_default();
        let key = &Key { namespace: self.collection.namespace.clone(), name };
        let verbs: &[Verb] = match (mode, self.subresource) {
            (Mode::Create, Some(_)) => return Err(Failure::invalid("a subresource cannot be created")),
            (Mode::Create, None) => &[Verb::Create],
            (Mode::Apply, None) => &[Verb::Patch, Verb::Create],
            _ => &[Verb::Patch],
        };
        let permits: Vec<_> = verbs.iter().map(|verb| self.policy.permit(self.access(*verb).on(key))).collect();
        if let (Some(Err(denial)), true) = (permits.first(), permits.iter().all(Result::is_err)) {
            return Err(denial.clone());
        }

        let resource = &*self.resource().await?;
        let written = resource.seen_through(self.subresource);
        body.conform(&Target {
            api_version: &written.api_version,
            kind: &written.kind,
            namespace: key.namespace.as_deref(),
            name: Some(key.name.as_str()).filter(|name| !name.is_empty()),
            is_secret: resource.is_secret(),
            is_subresource: self.subresource.is_some(),
        })?;
        self.fill(&mut body, resource, key, &options.fill)?;
        let write = &Write { resource, key, body: &body, options };

        let needs_no_look = permits.iter().all(|permit| permit.as_ref().is_ok_and(|permit| permit.is_unconditional()))
            && !body.mentions("finalizers")
            && !self.could_reveal_more(write);
        let object = if needs_no_look {
            self.mutate(resource, key, &self.request(write, &body)?, false).await?
        } else if mode == Mode::Create {
            self.check(write, None, &body.predict(None)?.unwrap_or_default())?;
            self.mutate(resource, key, &self.request(write, &body)?, false).await?
        } else {
            self.with_current(resource, key, |current| self.write_checked(write, current)).await?
        };
        Ok(Reply::Json(object.json_for(self.policy)))
    }

    fn fill(&self, body: &mut Body, resource: &Resource, key: &Key, fills: &[Fill]) -> Result<(), Failure> {
        let mut size = 0;
        for fill in fills {
            let data_key = fill.pointer.strip_prefix("/data/").filter(|_| resource.is_secret());
            let data_key =
                data_key.ok_or_else(|| Failure::denied("a handle can be stored only at /data/KEY of a Secret"))?;
            let held = self.session.handles.get(fill.handle)?;
            self.policy.permit_store(&held.origin, key, data_key)?;
            size += held.bytes.len();
            if size > LARGEST_SECRET {
                return Err(Failure::new(reason::TOO_LARGE, "a Secret holds at most 1 MiB"));
            }
            body.set_data(data_key, BASE64_STANDARD.encode(&held.bytes))?;
        }
        Ok(())
    }

    async fn write_checked(&self, write: &Write<'_>, current: Option<Arc<Object>>) -> Result<Object, Failure> {
        let current = current.as_deref();
        match current {
            // Checked before the dry run too, so that no request is made for an object that is out of reach.
            Some(current) => self.check(write, Some(current), &current.meta)?,
            None if write.body.mode == Mode::Apply && self.subresource.is_none() => {}
            None => return Err(self.not_found(write.key)),
        }
        let pinned = write.body.pinned(current.map(|current| (&*current.uid, &*current.version)))?;
        let predicted = match self.subresource {
            Some(_) => current.map(|current| current.meta.clone()),
            None => write.body.predict(current.map(|current| &current.meta))?,
        };
        let after = match predicted {
            Some(after) => after,
            None => {
                Object::parse(&self.send(&self.request(write, &pinned)?.query("dryRun", "All")).await?, write.resource)?
                    .meta
            }
        };
        self.check(write, current, &after)?;
        self.mutate(write.resource, write.key, &self.request(write, &pinned)?, false).await
    }

    fn check(&self, write: &Write, current: Option<&Object>, after: &Meta) -> Result<(), Failure> {
        let before = current.map(|current| &current.meta);
        let states: Vec<&Meta> = before.into_iter().chain([after]).collect();
        let verb = if current.is_some() { Verb::Patch } else { Verb::Create };
        self.policy.permit(self.access(verb).on(write.key))?.check(&states)?;

        let had = before.map_or(&[][..], |before| &before.finalizers);
        let changed =
            had.iter().chain(&after.finalizers).filter(|name| had.contains(name) != after.finalizers.contains(name));
        for finalizer in changed.map(String::as_str).chain(write.body.claimed_finalizers()) {
            let access = Access { finalizer: Some(finalizer), ..self.access(Verb::Finalize) };
            self.policy.permit(access.on(write.key))?.check(&states)?;
        }

        if let Some(current) = current.filter(|_| self.could_reveal_more(write)) {
            let secret = current.value();
            let gains = |policy: &Policy| {
                let reveals =
                    |meta, name| self.reads().any(|read| policy.reveals(read.on(write.key), Some(meta), name));
                let mut keys = secret[HIDDEN_KEYS].as_array().into_iter().flatten().map(|name| name.as_str());
                let shows = |meta, name| policy.could_reveal_annotation(write.key, meta, name);
                let mut annotations = current.hidden_annotations.iter().flat_map(|hidden| hidden.names());
                keys.any(|name| reveals(after, name) && !reveals(&current.meta, name))
                    || annotations.any(|name| shows(after, name) && !shows(&current.meta, name))
            };
            if gains(self.policy) || gains(&self.policy.for_any_object()) {
                return Err(Failure::denied(
                    "these labels would put the Secret's hidden values under a rule that reveals them",
                ));
            }
        }
        Ok(())
    }

    /// Whether new labels might bring a Secret under a rule that reveals it.
    fn could_reveal_more(&self, write: &Write) -> bool {
        write.resource.is_secret()
            && (write.body.mode == Mode::Apply || write.body.mentions("labels"))
            && self.policy.for_any_object().could_reveal(write.key)
    }

    fn reads(&self) -> impl Iterator<Item = Access<'_>> {
        [Verb::Get, Verb::List].into_iter().map(|verb| self.access(verb))
    }

    fn request(&self, write: &Write, body: &Body) -> Result<Request, Failure> {
        let content_type = match body.mode {
            Mode::Create => "application/json",
            Mode::Apply => "application/apply-patch+yaml",
            Mode::Patch(PatchType::Merge) => "application/merge-patch+json",
            Mode::Patch(PatchType::Json) => "application/json-patch+json",
            Mode::Patch(PatchType::Strategic) => "application/strategic-merge-patch+json",
        };
        let request = match body.mode {
            Mode::Create => Request::new(Method::POST, write.resource.parent_path(write.key)?),
            _ => Request::new(Method::PATCH, write.resource.object_path(write.key, self.subresource)?),
        };
        let force = if body.mode == Mode::Apply && write.options.force { "true" } else { "" };
        let manager = self.field_manager(write.options.manager_suffix.as_deref());
        Ok(request.query("fieldManager", manager).query("force", force).body(content_type, body.to_bytes()))
    }
}
