"""The API server's side of create, update, apply and patch."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from .._host import Json, Reason
from . import objects, ownership, patches, subresources
from .failures import invalid
from .kinds import UNNAMED
from .ownership import Manager, Owners
from .store import Store, Target, timestamp, view
from .values import same

Mode = Literal["create", "update", "apply", "merge", "json", "strategic"]
SET_BY_SERVER = ("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "generation")


@dataclass(frozen=True, kw_only=True)
class Write:
    mode: Mode
    body: Any
    subresource: str | None = None
    manager: str = "the plugin"
    force: bool = False
    dry_run: bool = False


def perform(store: Store, target: Target, write: Write, now: datetime) -> Json:
    may_create = write.mode == "apply" and write.subresource is None
    if write.mode == "create" or (may_create and store.find(target) is None):
        return _create(store, target, write, now)
    old = store.get(target)
    subresources.check_served(target, write.subresource)
    if write.subresource != "scale":
        return _change(store, target, old, write)
    is_whole = write.mode in ("apply", "update")
    scale = write.body if is_whole else _patched(target, subresources.scale_of(target, old), write)
    write = replace(write, mode="apply" if write.mode == "apply" else "merge", body=subresources.patch_for_scale(scale))
    return subresources.scale_of(target, _change(store, target, old, write))


def _create(store: Store, target: Target, write: Write, now: datetime) -> Json:
    stated = write.body["metadata"]
    if write.mode == "apply" and stated.get("uid"):
        raise target.failure(Reason.CONFLICT, "does not exist, so it has no UID")
    serial = store.next_serial()
    if not target.name and stated.get("generateName"):
        target = replace(target, name=f"{stated['generateName'][:58]}{serial:05}")
    new, owners = _propose(store, target, {}, write)
    new = view(target.kind, {"kind": UNNAMED} | new)
    metadata = {key: value for key, value in new["metadata"].items() if key not in (*SET_BY_SERVER, "resourceVersion")}
    metadata |= {"name": target.name, "uid": f"uid-{serial}", "creationTimestamp": timestamp(now)}
    if generation := objects.generation(target.kind, None, new):
        metadata["generation"] = generation
    new["metadata"] = metadata
    objects.validate(target.kind, None, new)
    if write.mode == "create" and stated.get("resourceVersion"):
        raise target.failure(Reason.UNAVAILABLE, "cannot be created with a resourceVersion")
    if store.find(target) is not None:
        raise target.failure(Reason.ALREADY_EXISTS, "already exists")
    return new if write.dry_run else store.save(target, new, owners)


def _change(store: Store, target: Target, old: Json, write: Write) -> Json:
    new, owners = _propose(store, target, old, write)
    new = {"kind": old["kind"]} | new
    metadata = new["metadata"]
    for field in (*SET_BY_SERVER, "uid", "resourceVersion"):
        if field in old["metadata"] and (field in SET_BY_SERVER or not metadata.get(field)):
            metadata[field] = old["metadata"][field]
    if generation := objects.generation(target.kind, old, new):
        metadata["generation"] = generation
    objects.validate(target.kind, old, new)
    if write.dry_run or (same(old, new) and owners == store.owners(target)):
        return new
    if is_released(target, new):
        store.remove(target)
        return new
    return store.save(target, new, owners)


def _propose(store: Store, target: Target, old: Json, write: Write) -> tuple[Json, Owners]:
    """The object that the write asks for, and who would own its fields."""
    kind = target.kind
    manager = Manager(write.manager, write.mode == "apply", write.subresource)
    owners = store.owners(target) if old else {}
    if manager.applies:
        body = subresources.confine_applied(target, write.subresource, old, write.body)
        new, owners = ownership.apply(kind, old, owners, manager, body, write.force)
    else:
        new = _patched(target, old, write)
    if old:
        _check_preconditions(target, old["metadata"], new["metadata"], write)
    new = objects.tidy(kind, subresources.confine(target, write.subresource, old, new))
    # The server notes who scales only once someone owns the count.
    is_untracked = write.subresource == "scale" and not any(("spec", "replicas") in paths for paths in owners.values())
    return new, owners if manager.applies or is_untracked else ownership.update(kind, old, owners, manager, new)


def _patched(target: Target, old: Json, write: Write) -> Any:
    match write.mode:
        case "merge":
            return patches.merge(old, write.body)
        case "strategic":
            return patches.strategic(target.kind, old, write.body)
        case "json":
            return patches.json_patch(target.kind, old, write.body)
    return write.body


def _check_preconditions(target: Target, old: Json, stated: Json, write: Write) -> None:
    version = stated.get("resourceVersion")
    is_another = bool(stated.get("uid")) and stated["uid"] != old["uid"]
    if (version and version != old["resourceVersion"]) or (
        is_another and (write.mode == "update" or write.subresource == "scale")
    ):
        raise target.failure(Reason.CONFLICT, "has changed since it was read")
    # The status of a custom kind is written whatever UID the body has.
    if is_another and target.kind.source == "built-in":
        raise invalid("/metadata/uid cannot be changed")
    if not version and write.mode == "update" and target.kind.update_needs_version:
        raise invalid(f"an update of {target.kind.resource} needs a resourceVersion")


def is_released(target: Target, stored: Json) -> bool:
    """Whether its deletion has begun, and waits for nothing more. A Namespace waits for its controller."""
    metadata = stored["metadata"]
    waits = metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds")
    return "deletionTimestamp" in metadata and not waits and target.kind.resource != "namespaces"
