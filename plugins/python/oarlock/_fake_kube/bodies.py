"""What the host does to a body on its way to the server, and to a Secret on its way back."""

import base64
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from .._host import HostError, Json, Reason
from .failures import invalid
from .store import Target
from .subresources import IDENTITY
from .values import at
from .writes import Write

ARGUMENTS = {"add": "value", "replace": "value", "test": "value", "move": "from", "copy": "from", "remove": "path"}
TESTABLE_IN_SECRETS = ("/metadata/uid", "/metadata/resourceVersion", "/metadata/labels", "/metadata/finalizers")
HIDING_PLACES = {"hiddenKeys": "/data", "hiddenAnnotations": "/metadata/annotations"}


def conform(target: Target, write: Write) -> None:
    """Refuses a body that differs from its call, and fills in what the call implies."""
    body = write.body
    if write.mode == "json":
        if not isinstance(body, list):
            raise invalid("a JSON Patch must be a list")
        for operation in body:
            _check_operation(target, write, operation)
        return
    if not isinstance(body, dict) or not isinstance(body.setdefault("metadata", {}), dict):
        raise invalid("the body and its metadata must be JSON objects")
    metadata = body["metadata"]
    is_scale = write.subresource == "scale"
    implied = [
        (body, "apiVersion", "autoscaling/v1" if is_scale else target.kind.api_version),
        (body, "kind", "Scale" if is_scale else target.kind.name or body.get("kind")),
        (metadata, "name", target.name or None),
        (metadata, "namespace", target.namespace),
    ]
    for fields, name, wanted in implied:
        if fields.get(name) and fields[name] != wanted:
            raise invalid(f"the body's {name} is {fields[name]!r}, but the call's is {wanted!r}")
        if wanted:
            fields[name] = wanted
    if "managedFields" in metadata:
        raise HostError(Reason.DENIED, "a write may not have managedFields")
    if write.subresource:
        body["metadata"] = {key: value for key, value in metadata.items() if key in IDENTITY}


def _check_operation(target: Target, write: Write, operation: Any) -> None:
    name = at(operation, "/op")
    pointers = [at(operation, "/path"), *([at(operation, "/from")] if name in ("move", "copy") else [])]
    are_pointers = all(isinstance(pointer, str) and pointer[:1] in "/" for pointer in pointers)
    if ARGUMENTS.get(name) not in operation or not are_pointers:
        raise invalid(f"{name!r} is no JSON Patch operation, or lacks an argument")
    for pointer in {"test": [], "copy": pointers[:1]}.get(name, pointers):
        field = pointer.removeprefix("/metadata/")
        is_beyond_subresource = write.subresource and field != pointer and field not in IDENTITY
        if pointer in ("", "/metadata") or field.startswith("managedFields") or is_beyond_subresource:
            raise HostError(Reason.DENIED, f"this JSON Patch may not change {pointer!r}")
    discloses = name in ("copy", "move") or (name == "test" and not pointers[0].startswith(TESTABLE_IN_SECRETS))
    if target.kind.resource == "secrets" and discloses:
        raise HostError(Reason.DENIED, f"JSON Patch `{name}` could disclose a Secret's values")


def fill(target: Target, body: Any, fills: list[Json], value_of: Callable[[int], bytes]) -> None:
    for each in fills:
        pointer = each["pointer"]
        if target.kind.resource == "secrets" and pointer.startswith("/data/"):
            text = base64.b64encode(value_of(each["handle"])).decode()
        elif target.kind.name == "TokenReview" and pointer == "/spec/token":
            text = value_of(each["handle"]).decode()
        else:
            raise HostError(Reason.DENIED, "a handle can be stored only at /data/KEY of a Secret")
        _, field, key = pointer.split("/", 2)
        if not isinstance(body, dict) or not isinstance(body.setdefault(field, {}), dict):
            raise invalid(f"a value can be filled only into an object whose {field} is one too")
        body[field][key] = text


@dataclass(frozen=True)
class Revealed:
    """The keys and annotations of Secrets that the plugin sees. `None` stands for all."""

    keys: Collection[str] | None = None
    annotations: Collection[str] | None = None

    def hide(self, secret: Json) -> Json:
        """Moves the other names to the lists of hidden ones."""
        for (listing, pointer), shown in zip(HIDING_PLACES.items(), (self.keys, self.annotations), strict=True):
            values = at(secret, pointer) or {}
            for name in sorted(values):
                if shown is not None and name not in shown:
                    del values[name]
                    secret.setdefault(listing, []).append(name)
        return {key: value for key, value in secret.items() if value != {}}


def keep_hidden(body: Json, stored: Json, seen: Json) -> None:
    """Gives an update of a Secret the values that it lists as hidden, or else those that the plugin does not see."""
    for listing, pointer in HIDING_PLACES.items():
        parent, _, field = pointer.rpartition("/")
        kept = body.get(listing, seen.get(listing)) or []
        values = {name: value for name, value in (at(stored, pointer) or {}).items() if name in kept}
        for name in kept:
            if name not in values:
                raise invalid(f"{listing} names {name!r}, which the Secret lacks")
        at(body, parent)[field] = values | (at(body, pointer) or {})
