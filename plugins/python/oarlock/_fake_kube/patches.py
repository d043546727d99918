"""Merge patches, strategic merge patches and JSON Patches."""

from copy import deepcopy
from typing import Any

from .._host import Json
from .failures import invalid, unknowable
from .kinds import FieldPath, KindFacts
from .values import at, same, steps_of


def merge(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    old = target if isinstance(target, dict) else {}
    merged = old | {key: merge(old.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}


def strategic(kind: KindFacts, target: Any, patch: Any, path: FieldPath = ()) -> Any:
    if kind.source != "built-in":
        raise invalid(f"{kind.resource} are not built in, so they take no strategic merge patch")
    if isinstance(patch, list) and target and kind.merging(path, True) != "atomic":
        return _strategic_list(kind, target, patch, path)
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if key.startswith("$"):
            raise unknowable(f"what {key} does in a strategic merge")
        merged[key] = strategic(kind, merged.get(key), value, (*path, key))
    return merged


def _strategic_list(kind: KindFacts, target: list[Any], patch: list[Any], path: FieldPath) -> list[Any]:
    """It can change one item that has a name, such as a container."""
    names = [at(item, "/name") for item in target]
    if kind.merging(path, True) != ["name"] or len(patch) != 1 or at(patch, "/0/name") not in names:
        raise unknowable(f"the strategic merge of the list {'.'.join(path)}")
    merged = list(target)
    position = names.index(patch[0]["name"])
    merged[position] = strategic(kind, target[position], patch[0], (*path, str(position)))
    return merged


def json_patch(kind: KindFacts, target: Json, operations: list[Json]) -> Json:
    patched = deepcopy(target)
    for operation in operations:
        try:
            _perform(patched, operation)
        except LookupError as error:
            pointer = error.args[0]
            if kind.has_defaults and not pointer.startswith("/metadata/"):
                raise unknowable(f"whether the server puts a default at {pointer}") from None
            raise invalid(f"the JSON Patch finds nothing at {pointer}") from None
    return patched


def _perform(document: Json, operation: Json) -> None:
    """Raises `LookupError` with the pointer at which something is missing."""
    path = operation["path"]
    match operation["op"]:
        case "add":
            _add(document, path, operation["value"])
        case "remove":
            _take(document, path)
        case "replace":
            # Unlike the RFC, the API server lets it add a field.
            if at(document, path) is not None:
                _take(document, path)
            elif not isinstance(_parent(document, path)[0], dict):
                raise LookupError(path)
            _add(document, path, operation["value"])
        case "move":
            _add(document, path, _take(document, operation["from"]))
        case "copy":
            _add(document, path, _take(deepcopy(document), operation["from"]))
        case _:
            found = at(document, path)
            if found is None and (operation["value"] is not None or _parent(document, path)[0] is None):
                raise LookupError(path)
            if not same(found, operation["value"]):
                raise invalid(f"the JSON Patch's test of {path} failed")


def _parent(document: Json, pointer: str) -> tuple[Any, str]:
    return at(document, pointer.rpartition("/")[0]), steps_of(pointer)[-1]


def _position(step: str, length: int) -> int | None:
    """A negative one counts from the end."""
    positions = {str(number): number % length for number in range(-length, length)}
    return positions.get(step)


def _add(document: Json, pointer: str, value: object) -> None:
    parent, step = _parent(document, pointer)
    if isinstance(parent, dict):
        parent[step] = value
        return
    position = _position("-1" if step == "-" else step, len(parent) + 1) if isinstance(parent, list) else None
    if position is None:
        raise LookupError(pointer)
    parent.insert(position, value)


def _take(document: Json, pointer: str) -> object:
    parent, step = _parent(document, pointer)
    if isinstance(parent, dict) and step in parent:
        return parent.pop(step)
    position = _position(step, len(parent)) if isinstance(parent, list) else None
    if position is None:
        raise LookupError(pointer)
    return parent.pop(position)
