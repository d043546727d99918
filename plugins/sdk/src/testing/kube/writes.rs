//! The API server's side of create, update, apply and patch.

use super::failures::invalid;
use super::kinds::{Source, UNNAMED};
use super::objects::{generation_of, tidy, validate};
use super::ownership::{self, Owners, manager_of};
use super::patches;
use super::store::{Store, Target, timestamp, view};
use super::subresources::{check_served, confine, confine_applied, patch_for_scale, scale_of};
use super::values::{entries, is_empty, only, text};
use jiff::Timestamp;
use oarlock_contract::kube::{PatchType, Subresource};
use oarlock_contract::{Failure, reason};
use serde_json::Value;

const SET_BY_SERVER: [&str; 5] = [
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "generation",
    "resourceVersion",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Create,
    Update,
    Apply,
    Patch(PatchType),
}

#[derive(Clone)]
pub struct Write {
    pub mode: Mode,
    pub body: Value,
    pub subresource: Option<Subresource>,
    pub manager: String,
    pub force: bool,
    pub dry_run: bool,
}

impl Write {
    pub fn merge_patch(body: Value, manager: &str, dry_run: bool) -> Self {
        Self {
            mode: Mode::Patch(PatchType::Merge),
            body,
            subresource: None,
            manager: manager.into(),
            force: false,
            dry_run,
        }
    }

    pub fn is_scale(&self) -> bool {
        self.subresource == Some(Subresource::Scale)
    }
}

pub fn perform(
    store: &mut Store,
    target: &Target,
    write: &Write,
    now: Timestamp,
) -> Result<Value, Failure> {
    let may_create = write.mode == Mode::Apply && write.subresource.is_none();
    if write.mode == Mode::Create || (may_create && store.find(target).is_none()) {
        return create(store, target.clone(), write, now);
    }
    let old = store.get(target)?;
    check_served(target, write.subresource)?;
    if !write.is_scale() {
        return change(store, target, &old, write);
    }
    let mut scaling = write.clone();
    if let Mode::Patch(_) = write.mode {
        scaling.body = patched(target, &scale_of(target, &old), write)?;
    }
    scaling.body = patch_for_scale(&scaling.body)?;
    if write.mode != Mode::Apply {
        scaling.mode = Mode::Patch(PatchType::Merge);
    }
    Ok(scale_of(target, &change(store, target, &old, &scaling)?))
}

fn create(
    store: &mut Store,
    mut target: Target,
    write: &Write,
    now: Timestamp,
) -> Result<Value, Failure> {
    let stated = |field: &str| text(&write.body["metadata"][field]);
    if write.mode == Mode::Apply && !stated("uid").is_empty() {
        return Err(target.failure(reason::CONFLICT, "does not exist, so it has no UID"));
    }
    let serial = store.next_serial();
    if target.key.name.is_empty() && !stated("generateName").is_empty() {
        target.key.name = format!("{:.58}{serial:05}", stated("generateName"));
    }
    let (proposed, owners) = propose(store, &target, &Value::Null, write)?;
    let mut new = view(&target.kind, &proposed);
    if new["kind"].is_null() {
        new["kind"] = UNNAMED.into();
    }
    let mut metadata = only(&new["metadata"], |key, _| !SET_BY_SERVER.contains(&key));
    metadata["name"] = target.key.name.as_str().into();
    metadata["uid"] = format!("uid-{serial}").into();
    metadata["creationTimestamp"] = timestamp(now);
    if let Some(generation) = generation_of(&target.kind, None, &new) {
        metadata["generation"] = generation.into();
    }
    new["metadata"] = metadata;
    validate(&target.kind, &Value::Null, &new)?;
    if write.mode == Mode::Create && !stated("resourceVersion").is_empty() {
        let what = "cannot be created with a resourceVersion";
        return Err(target.failure(reason::UNAVAILABLE, what));
    }
    if store.find(&target).is_some() {
        return Err(target.failure(reason::ALREADY_EXISTS, "already exists"));
    }
    if write.dry_run {
        return Ok(new);
    }
    Ok(store.save(&target, new, owners))
}

fn change(
    store: &mut Store,
    target: &Target,
    old: &Value,
    write: &Write,
) -> Result<Value, Failure> {
    let (mut new, owners) = propose(store, target, old, write)?;
    if new["kind"].is_null() {
        new["kind"] = old["kind"].clone();
    }
    let lacks_uid = text(&new["metadata"]["uid"]).is_empty();
    for (key, value) in entries(&old["metadata"]) {
        if SET_BY_SERVER.contains(&key.as_str()) || (key == "uid" && lacks_uid) {
            new["metadata"][key] = value.clone();
        }
    }
    if let Some(generation) = generation_of(&target.kind, Some(old), &new) {
        new["metadata"]["generation"] = generation.into();
    }
    validate(&target.kind, old, &new)?;
    if write.dry_run || (*old == new && owners == store.owners(target)) {
        return Ok(new);
    }
    if is_released(target, &new) {
        store.remove(target);
        return Ok(new);
    }
    Ok(store.save(target, new, owners))
}

/// The object that the write asks for, and who would own its fields.
fn propose(
    store: &Store,
    target: &Target,
    old: &Value,
    write: &Write,
) -> Result<(Value, Owners), Failure> {
    let kind = &target.kind;
    let applies = write.mode == Mode::Apply;
    let manager = manager_of(&write.manager, applies, write.subresource);
    let mut owners = store.owners(target);
    let asked = if applies {
        let body = confine_applied(target, write.subresource, old, &write.body);
        ownership::apply(kind, old, &mut owners, &manager, &body, write.force)?
    } else {
        patched(target, old, write)?
    };
    if !old.is_null() {
        check_preconditions(target, &old["metadata"], &asked["metadata"], write)?;
    }
    let new = tidy(kind, &confine(target, write.subresource, old, &asked)?);
    // The server notes who scales only once someone owns the count.
    let is_count_owned = owners
        .values()
        .any(|paths| paths.contains("/spec/replicas"));
    if !applies && (is_count_owned || !write.is_scale()) {
        ownership::update(kind, old, &mut owners, &manager, &new);
    }
    Ok((new, owners))
}

fn patched(target: &Target, old: &Value, write: &Write) -> Result<Value, Failure> {
    match write.mode {
        Mode::Patch(PatchType::Json) => patches::json_patch(&target.kind, old, &write.body),
        Mode::Patch(PatchType::Strategic) => patches::strategic(&target.kind, old, &write.body),
        Mode::Patch(_) => Ok(patches::merge(old, &write.body)),
        _ => Ok(write.body.clone()),
    }
}

fn check_preconditions(
    target: &Target,
    old: &Value,
    stated: &Value,
    write: &Write,
) -> Result<(), Failure> {
    let differs = |field: &str| !text(&stated[field]).is_empty() && stated[field] != old[field];
    let is_update = write.mode == Mode::Update;
    if differs("resourceVersion") || (differs("uid") && (is_update || write.is_scale())) {
        return Err(target.failure(reason::CONFLICT, "has changed since it was read"));
    }
    // The status of a custom kind is written whatever UID the body has.
    if differs("uid") && target.kind.source == Source::BuiltIn {
        return Err(invalid("/metadata/uid cannot be changed"));
    }
    if is_update && target.kind.update_needs_version && text(&stated["resourceVersion"]).is_empty()
    {
        let resource = &target.kind.resource;
        return Err(invalid(format!(
            "an update of {resource} needs a resourceVersion"
        )));
    }
    Ok(())
}

/// Whether its deletion has begun, and waits for nothing more. A Namespace waits for its
/// controller.
pub fn is_released(target: &Target, stored: &Value) -> bool {
    let metadata = &stored["metadata"];
    let has_grace = metadata["deletionGracePeriodSeconds"].as_i64() > Some(0);
    let waits = has_grace || !is_empty(&metadata["finalizers"]);
    !metadata["deletionTimestamp"].is_null() && !waits && target.kind.resource != "namespaces"
}
