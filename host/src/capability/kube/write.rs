//! Create, apply, patch and update.
//!
//! Where the rules do not depend on the object's labels or owners, and the body touches no
//! finalizer, a write is one request. Otherwise it takes three steps: read the object, work out the
//! metadata that it will have (by a dry run, if the body does not settle that), and write pinned to
//! the version that was checked.
//!
//! Where a watch ignores the plugin's own writes, the one request is pinned too, to the version in
//! that watch. Only so does its reply tell whose version it has: see [`Claim`]. After a conflict it
//! is sent as the plugin wrote it.

use super::objects::Objects;
use super::{repeat, update};
use crate::capability::error::Error;
use crate::cluster::{Claim, Expected, Object, Request};
use crate::record::Reply;
use base64::prelude::{BASE64_STANDARD, Engine};

use http::Method;
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{HIDDEN_KEYS, PatchType, ReplyForm, Subresource, WriteOptions};
use oarlock_contract::reconcile::Key;
use oarlock_contract::secrets::Fill;
use oarlock_policy::body::{Body, Mode, Pin, Target};
use oarlock_policy::special::SIGNING_REQUESTS;
use oarlock_policy::{Access, Meta, Policy};
use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

const LARGEST_SECRET: usize = 1 << 20;
const MOST_FILLS: usize = 1024;

pub async fn write(
    objects: &Objects<'_>,
    key: &Key,
    mut body: Body,
    options: &WriteOptions,
) -> Result<Reply, Error> {
    let subresource = objects.address.subresource;
    let written = objects.resource.seen_through(subresource);
    body.conform(&Target {
        api_version: &written.api_version,
        kind: &written.kind,
        namespace: key.namespace.as_deref(),
        name: Some(key.name.as_str()).filter(|name| !name.is_empty()),
        is_secret: objects.resource.is_secret(),
        is_subresource: subresource.is_some(),
    })?;
    fill(objects, key, &mut body, &options.fill)?;

    let write = Write {
        objects,
        key,
        body,
        options,
    };
    let apply = repeat::identify(objects, key, &write.body, options);
    let is_allowed = |current: &Object| write.check(Some(current), &current.meta).is_ok();
    let answer = apply
        .as_ref()
        .and_then(|apply| repeat::answer(objects, key, apply, is_allowed));
    let object = match answer {
        Some(unchanged) => unchanged,
        None => {
            let written = write.carry_out().await?;
            if let Some(apply) = &apply {
                let applies = &objects.session.plugin.applies;
                applies.remember(apply, &written, Instant::now());
            }
            written
        }
    };

    let json = match objects.address.reply {
        ReplyForm::Object => object.json_for(objects.policy),
        ReplyForm::Metadata => object.only_metadata().json_for(objects.policy),
        ReplyForm::Nothing => "null".into(),
    };
    Ok(Reply::Json(json))
}

/// Puts the values of handles into a Secret's data.
fn fill(objects: &Objects, key: &Key, body: &mut Body, fills: &[Fill]) -> Result<(), Error> {
    if fills.len() > MOST_FILLS {
        let limit = format!("one write may fill in {MOST_FILLS} values");
        return Err(Error::too_large(limit));
    }
    let mut size = 0;
    for fill in fills {
        let data_key = fill
            .pointer
            .strip_prefix("/data/")
            .filter(|_| objects.resource.is_secret());
        let data_key = data_key
            .ok_or_else(|| Error::denied("a handle can be stored only at /data/KEY of a Secret"))?;
        let held = objects.session.handles.get_to_pass_on(fill.handle)?;
        objects.policy.permit_store(&held.sources, key, data_key)?;
        size += held.bytes.len();
        if size > LARGEST_SECRET {
            return Err(Error::too_large("a Secret holds at most 1 MiB"));
        }
        body.set_data(data_key, BASE64_STANDARD.encode(&held.bytes))?;
    }
    Ok(())
}

struct Write<'a> {
    objects: &'a Objects<'a>,
    key: &'a Key,
    body: Body,
    options: &'a WriteOptions,
}

impl Write<'_> {
    async fn carry_out(&self) -> Result<Arc<Object>, Error> {
        let is_checked = self.depends_on_the_object();
        if self.body.mode == Mode::Create {
            let request = self.request(self.body.to_bytes())?;
            if is_checked {
                let after = self.metadata_after(None, &request).await?;
                self.check(None, &after)?;
            }
            return self.objects.mutate(self.key, &request, Claim::Any).await;
        }
        if is_checked {
            let attempt = |current| self.check_and_send(current);
            return self.objects.with_current(self.key, attempt).await;
        }

        let stated_version = self.body.stated_version();
        if stated_version.is_none()
            && let Some(expected) = self.expected_state()
        {
            match Box::pin(self.send_pinned(expected)).await {
                Err(error) if error.is_conflict() => {}
                result => return result,
            }
        }
        let claim = match (stated_version, self.objects.address.subresource) {
            (Some(version), _) => Claim::pinned_to(version),
            (None, Some(Subresource::Status)) => Claim::UnpinnedStatus,
            (None, _) => Claim::Unpinned,
        };
        let request = self.request(self.body.to_bytes())?;
        self.objects.mutate(self.key, &request, claim).await
    }

    /// Set only if a watch is to ignore this write.
    fn expected_state(&self) -> Option<Expected> {
        let Objects {
            views,
            resource,
            client,
            address,
            ..
        } = self.objects;
        if address.is_dry_run {
            return None;
        }
        let can_create = self.body.mode == Mode::Apply && address.subresource.is_none();
        let created = || match can_create {
            true => self.body.predict(None).ok().flatten(),
            false => None,
        };
        views.expect_if_ignored(resource, self.key, client.writes(), created)
    }

    async fn send_pinned(&self, expected: Expected) -> Result<Arc<Object>, Error> {
        let version = match expected {
            Expected::Version(version) => version.to_string(),
            Expected::Absent => Pin::ABSENT.version().to_owned(),
        };
        let request = self.request(self.body.to_pinned_bytes(Pin::to_version(&version)))?;
        let claim = Claim::pinned_to(&version);
        self.objects.mutate(self.key, &request, claim).await
    }

    /// Whether the object's state, before or after, decides if the write is allowed.
    fn depends_on_the_object(&self) -> bool {
        let Objects {
            policy, address, ..
        } = self.objects;
        let is_unconditional =
            |verb: &Verb| policy.always_allows(address.access(*verb).on(self.key));
        !address
            .verbs_of(self.body.mode)
            .iter()
            .all(is_unconditional)
            || self.body.mentions("finalizers")
            || self.could_reveal_more()
    }

    async fn check_and_send(&self, current: Option<Arc<Object>>) -> Result<Arc<Object>, Error> {
        let current = current.as_deref();
        let is_subresource = self.objects.address.subresource.is_some();
        match current {
            // Checked before the dry run too, so that no request is made for an object that is out
            // of reach.
            Some(current) => self.check(Some(current), &current.meta)?,
            None if self.body.mode == Mode::Apply && !is_subresource => {}
            None => return Err(self.objects.not_found(self.key)),
        }
        let state = current.map(|current| (&*current.uid, &*current.version));
        let pin = self.body.pin(state)?;
        let is_update = self.body.mode == Mode::Update;
        let mut body = Cow::Borrowed(&self.body);
        if is_update && let Some(current) = current {
            Box::pin(update::complete(self.objects, current, body.to_mut())).await?;
        }
        let request = self.request(body.to_pinned_bytes(pin))?;
        let before = current.map(|current| &current.meta);
        let after = match before.filter(|_| is_subresource) {
            Some(unchanged) => unchanged.clone(),
            None => self.metadata_after(before, &request).await?,
        };
        self.check(current, &after)?;
        // Most kinds refuse an update that names no version, and the pin would get it past that.
        if is_update && !self.body.has_version() {
            let unpinned = self.request(body.without_version().to_bytes())?.dry_run();
            Box::pin(self.objects.send(self.key, &unpinned)).await?;
        }
        let claim = Claim::pinned_to(pin.version());
        self.objects.mutate(self.key, &request, claim).await
    }

    /// Where that cannot be worked out, it asks the server by a dry run.
    async fn metadata_after(
        &self,
        before: Option<&Meta>,
        request: &Request,
    ) -> Result<Meta, Error> {
        let resource = &self.objects.resource;
        if !resource.has_default_labels()
            && let Some(predicted) = self.body.predict(before)?
        {
            return Ok(predicted);
        }
        let dry_run = request.clone().dry_run();
        let reply = Box::pin(self.objects.client.send(resource, &dry_run)).await?;
        Ok(Object::parse(&reply, resource)?.meta)
    }

    fn check(&self, current: Option<&Object>, after: &Meta) -> Result<(), Error> {
        let Objects {
            policy, address, ..
        } = self.objects;
        let before = current.map(|current| &current.meta);
        let states: Vec<&Meta> = before.into_iter().chain([after]).collect();
        let verb = match (self.body.mode, current) {
            (Mode::Update, _) => Verb::Update,
            (_, Some(_)) => Verb::Patch,
            (_, None) => Verb::Create,
        };
        let signer = self.signer_of(current);
        let access = Access {
            signer: signer.as_deref(),
            ..address.access(verb).on(self.key)
        };
        policy.check(access, &states)?;

        let had = before.map_or(&[][..], |before| &before.finalizers);
        let removed = had.iter().filter(|name| !after.finalizers.contains(name));
        let added = after.finalizers.iter().filter(|name| !had.contains(name));
        for finalizer in removed
            .chain(added)
            .map(String::as_str)
            .chain(self.body.claimed_finalizers())
        {
            policy.check(address.finalizer_access(self.key, finalizer), &states)?;
        }

        if let Some(secret) = current
            && self.could_reveal_more()
            && (self.reveals_more(policy, secret, after)
                || self.reveals_more(&policy.for_any_object(), secret, after))
        {
            return Err(Error::denied(
                "these labels would put the Secret's hidden values under a rule that reveals them",
            ));
        }
        Ok(())
    }

    /// For a subresource of a CertificateSigningRequest. No write can change it.
    fn signer_of(&self, current: Option<&Object>) -> Option<String> {
        let Objects {
            resource, address, ..
        } = self.objects;
        let has_signer = resource.plural == SIGNING_REQUESTS && address.subresource.is_some();
        let request = current.filter(|_| has_signer)?.value();
        let signer = request["spec"]["signerName"].as_str();
        Some(signer.unwrap_or_default().to_owned())
    }

    /// Whether new labels might bring a Secret under a rule that reveals it.
    fn could_reveal_more(&self) -> bool {
        self.objects.resource.is_secret()
            && (self.body.mode == Mode::Apply || self.body.mentions("labels"))
            && self.objects.policy.for_any_object().could_reveal(self.key)
    }

    /// Whether the policy shows a key or an annotation of the Secret after the write, and not
    /// before.
    fn reveals_more(&self, policy: &Policy, secret: &Object, after: &Meta) -> bool {
        let shows_key = |meta, name| {
            let reads =
                [Verb::Get, Verb::List].map(|verb| self.objects.address.access(verb).on(self.key));
            reads
                .into_iter()
                .any(|read| policy.reveals(read, Some(meta), name))
        };
        let shows_annotation = |meta, name| policy.could_reveal_annotation(self.key, meta, name);

        let fields = secret.value();
        let mut keys = fields[HIDDEN_KEYS]
            .as_array()
            .into_iter()
            .flatten()
            .map(|name| name.as_str());
        let mut annotations = secret
            .hidden_annotations()
            .into_iter()
            .flat_map(|hidden| hidden.names());
        keys.any(|name| shows_key(after, name) && !shows_key(&secret.meta, name))
            || annotations
                .any(|name| shows_annotation(after, name) && !shows_annotation(&secret.meta, name))
    }

    fn request(&self, body: Vec<u8>) -> Result<Request, Error> {
        let Objects {
            resource,
            address,
            client,
            ..
        } = self.objects;
        let mode = self.body.mode;
        let content_type = match mode {
            Mode::Create | Mode::Update => "application/json",
            Mode::Apply => "application/apply-patch+yaml",
            Mode::Patch(PatchType::Merge) => "application/merge-patch+json",
            Mode::Patch(PatchType::Json) => "application/json-patch+json",
            Mode::Patch(PatchType::Strategic) => "application/strategic-merge-patch+json",
        };
        let mut request = match mode {
            Mode::Create => Request::new(Method::POST, resource.parent_path(self.key)?),
            Mode::Update => Request::new(
                Method::PUT,
                resource.object_path(self.key, address.subresource)?,
            ),
            Mode::Apply | Mode::Patch(_) => Request::new(
                Method::PATCH,
                resource.object_path(self.key, address.subresource)?,
            ),
        };
        let manager = client.field_manager(self.options.manager_suffix.as_deref());
        check_manager(&manager)?;
        request = request.query("fieldManager", manager);
        if mode == Mode::Apply && self.options.force {
            request = request.query("force", true);
        }
        if self.options.strict {
            request = request.query("fieldValidation", "Strict");
        }
        Ok(request.body(content_type, body))
    }
}

/// The server would refuse it too, but without a word of the option that it came from.
fn check_manager(manager: &str) -> Result<(), Error> {
    const LONGEST_MANAGER: usize = 128;
    if manager.len() > LONGEST_MANAGER || manager.contains(char::is_control) {
        return Err(Error::invalid(format!(
            "managerSuffix must have no control characters, and leave oarlock/PLUGIN/SUFFIX \
             within {LONGEST_MANAGER} bytes"
        )));
    }
    Ok(())
}
