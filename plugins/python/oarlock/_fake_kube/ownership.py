"""Server-side apply, and which manager owns which field."""

import json
from typing import Any, NamedTuple

from .._host import HostError, Json, Reason
from .failures import invalid, unknowable
from .kinds import FieldPath, KindFacts
from .values import at, same

MANAGED_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")


class Manager(NamedTuple):
    """The server keeps one name's applies apart from its other writes, and from those to each subresource."""

    name: str
    applies: bool
    subresource: str | None


Owners = dict[Manager, set[FieldPath]]
# Each place in an object, with its value. A map or a list whose parts have places of their own counts as empty.
Fields = dict[FieldPath, Any]


def apply(kind: KindFacts, old: Json, owners: Owners, manager: Manager, body: Json, force: bool) -> tuple[Json, Owners]:
    merged = _merge(kind, old, body, ())
    before = _fields(kind, old)
    after = _fields(kind, merged)
    changed = _changed(before, after)
    applied = _claimed(_fields(kind, body)) & after.keys()
    dropped = owners.get(manager, set()) - applied
    others = {other: paths for other, paths in owners.items() if other != manager}
    for other, paths in others.items():
        for path in sorted(paths & (changed | dropped)):
            if _is_unknown_list(kind, path, before.get(path)):
                raise unknowable(f"how the list {'.'.join(path)} of {kind.resource} merges between two managers")
            if path in changed and not force:
                raise HostError(Reason.CONFLICT, f"{'.'.join(path)} is managed by {other.name}")

    others = {other: paths - changed for other, paths in others.items()}
    kept = applied.union(*others.values())
    pruned = _prune(kind, merged, (), dropped - kept, kept)
    removed = after.keys() - _fields(kind, pruned).keys()
    return pruned, _without(others | {manager: applied}, removed)


def update(kind: KindFacts, old: Json, owners: Owners, manager: Manager, new: Json) -> Owners:
    """Any other write takes the fields that it changes."""
    before = _fields(kind, old)
    after = _fields(kind, new)
    changed = _changed(before, after)
    # Others may still own items of these.
    shared = {path for path in changed if _is_unknown_list(kind, path, after.get(path))}
    remaining = _without(owners, changed - shared)
    taken = remaining.get(manager, set()) | (changed & after.keys())
    return _without(remaining | {manager: taken}, set())


def _claimed(fields: Fields) -> set[FieldPath]:
    """An apply owns values and the items of lists, but not the fields that only lead to them."""
    parents = {path[:-1] for path in fields}
    return {path for path in fields if path not in parents or fields.get(path[:-1]) == []}


def _without(owners: Owners, lost: set[FieldPath]) -> Owners:
    return {manager: paths - lost for manager, paths in owners.items() if paths - lost}


def _is_unknown_list(kind: KindFacts, path: FieldPath, value: object) -> bool:
    return isinstance(value, list) and kind.merging(path, True) == "unknown"


def _changed(before: Fields, after: Fields) -> set[FieldPath]:
    return {path for path in before | after if not same(before.get(path), after.get(path))}


def _parts(kind: KindFacts, value: Any, path: FieldPath) -> Json | None:
    """The fields of a map, or the items of a list by their keys. `None` for a value that is owned as a whole."""
    merging = kind.merging(path, isinstance(value, list))
    if isinstance(value, dict) and merging == "fields":
        return value
    if not isinstance(value, list) or not isinstance(merging, list):
        return None
    return {json.dumps([at(item, f"/{key}") for key in merging] or item): item for item in value}


def _rebuild(like: object, parts: Json) -> Any:
    return list(parts.values()) if isinstance(like, list) else parts


def _fields(kind: KindFacts, value: Any, path: FieldPath = ()) -> Fields:
    parts = _parts(kind, value, path)
    fields: Fields = {path: value if parts is None else _rebuild(value, {})} if _is_managed(path) else {}
    for step, part in (parts or {}).items():
        fields |= _fields(kind, part, (*path, step))
    return fields


def _is_managed(path: FieldPath) -> bool:
    match path:
        case () | ("apiVersion",) | ("kind",) | ("metadata",):
            return False
        case ("metadata", name, *_):
            return name in MANAGED_METADATA
    return True


def _merge(kind: KindFacts, old: Any, applied: Any, path: FieldPath) -> Any:
    old_parts = _parts(kind, old, path)
    applied_parts = _parts(kind, applied, path)
    if applied_parts is None:
        return old if applied is None and old_parts is not None else applied
    if len(applied_parts) != len(applied):
        raise invalid(f"the list {'.'.join(path)} has two items with one key")
    old_parts = old_parts or {}
    merged = {}
    for step in _order(list(old_parts), list(applied_parts)):
        if step not in applied_parts:
            merged[step] = old_parts[step]
        elif step in old_parts or applied_parts[step] is not None:
            merged[step] = _merge(kind, old_parts.get(step), applied_parts[step], (*path, step))
    return _rebuild(applied, merged)


def _order(old: list[str], applied: list[str]) -> list[str]:
    """The applied items in their own order, with the others left where they were."""
    order = []
    for step in old:
        next_shared = next((pending for pending in applied if pending in old), None)
        if step == next_shared:
            end = applied.index(step) + 1
            order += applied[:end]
            applied = applied[end:]
        elif step not in applied and step not in order:
            order.append(step)
    return order + applied


def _reaches(paths: set[FieldPath], place: FieldPath) -> bool:
    return any(path[: len(place)] == place for path in paths)


def _prune(kind: KindFacts, value: Any, path: FieldPath, dropped: set[FieldPath], kept: set[FieldPath]) -> Any:
    """A dropped item goes with all that is in it. A field goes with the last thing in it that had an owner."""
    parts = _parts(kind, value, path)
    if parts is None:
        return value
    remaining = {}
    for step, part in parts.items():
        place = (*path, step)
        if isinstance(value, list):
            goes = place in dropped
        else:
            goes = _is_managed(place) and _reaches(dropped, place) and not _reaches(kept, place)
        if not goes:
            remaining[step] = _prune(kind, part, place, dropped, kept)
    if parts and not remaining and kind.source != "built-in" and path[0] != "metadata":
        raise unknowable(f"whether the schema of {kind.resource} lets an apply leave {'.'.join(path)} empty")
    return _rebuild(value, remaining)
