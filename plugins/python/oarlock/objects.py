"""Helpers for what all objects have, and for a Secret's data."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any

from ._host import Json


def is_terminating(found: Mapping[str, Any]) -> bool:
    """Whether the object's deletion has begun."""
    return bool(found["metadata"].get("deletionTimestamp"))


def has_finalizer(found: Mapping[str, Any], finalizer: str) -> bool:
    return finalizer in (found["metadata"].get("finalizers") or [])


def controller_of(found: Mapping[str, Any]) -> Json | None:
    """The reference to the owner that controls the object."""
    owners = found["metadata"].get("ownerReferences") or []
    return next((owner for owner in owners if owner.get("controller")), None)


def owner_reference(owner: Mapping[str, Any]) -> Json:
    """A reference that makes this object an owner, though not the controller."""
    metadata = owner["metadata"]
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"]}


def secret_value(secret: Mapping[str, Any], key: str) -> bytes | None:
    """None unless the Secret has the key and a rule reveals it."""
    encoded = (secret.get("data") or {}).get(key)
    return None if encoded is None else b64decode(encoded)


def set_secret_value(secret: Json, key: str, value: str | bytes) -> None:
    encoded = b64encode(value.encode() if isinstance(value, str) else value).decode()
    secret["data"] = (secret.get("data") or {}) | {key: encoded}
