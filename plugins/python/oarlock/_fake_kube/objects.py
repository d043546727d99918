"""What the server does to an object before it stores it, whatever its schema."""

import base64
import binascii
from collections.abc import Callable

from .._host import Json
from ..names import is_data_key, is_dns_subdomain, is_label_key, is_label_value
from .failures import invalid
from .kinds import KindFacts
from .ownership import MANAGED_METADATA
from .values import at, same, without_nulls

GROUPS_WITH_FREE_NAMES = ("rbac.authorization.k8s.io", "certificates.k8s.io", "networking.k8s.io")


def tidy(kind: KindFacts, given: Json) -> Json:
    """The object as the server would give it back."""
    new: Json = without_nulls(given)
    new["metadata"] = {key: value for key, value in new["metadata"].items() if value or key not in MANAGED_METADATA}
    if kind.resource == "secrets":
        new["type"] = new.get("type") or "Opaque"
        for key, text in new.pop("stringData", {}).items():
            new.setdefault("data", {})[key] = base64.b64encode(text.encode()).decode() if isinstance(text, str) else 0
    if kind.resource in ("secrets", "configmaps"):
        new = {key: value for key, value in new.items() if value != {}}
    return new


def generation(kind: KindFacts, old: Json | None, new: Json) -> int | None:
    places = kind.generation
    if kind.source != "built-in":
        ignored = {"apiVersion", "kind", "metadata"} | ({"status"} & set(kind.subresources))
        places = [f"/{key}" for key in new | (old or {}) if key not in ignored]
    elif not places:
        return None
    if old is None:
        return 1
    has_changed = any(not same(at(old, place), at(new, place)) for place in places)
    return int(old["metadata"].get("generation", 1)) + has_changed


def validate(kind: KindFacts, old: Json | None, new: Json) -> None:
    """It looks only at what changed, since a test may store an object that lacks what the test does not need."""

    def changed(pointer: str) -> bool:
        return not same(at(old, pointer), at(new, pointer))

    def check_map(pointer: str, is_key: Callable[[str], bool], is_value: Callable[[str], bool]) -> None:
        for key, value in (at(new, pointer) or {}).items() if changed(pointer) else ():
            if not (is_key(key) and isinstance(value, str) and is_value(value)):
                raise invalid(f"{pointer} cannot have the key {key!r}, or not with this value")

    metadata = new["metadata"]
    if old is None and not (is_dns_subdomain(metadata["name"]) or kind.resource.endswith(GROUPS_WITH_FREE_NAMES)):
        raise invalid(f"{metadata['name']!r} is not a name for {kind.resource}")
    check_map("/metadata/labels", is_label_key, is_label_value)
    check_map("/metadata/annotations", lambda key: is_label_key(key.lower()), lambda _: True)
    if kind.resource in ("secrets", "configmaps"):
        check_map("/data", is_data_key, _is_base64 if kind.resource == "secrets" else lambda _: True)
    if changed("/metadata/ownerReferences"):
        _validate_owners(metadata.get("ownerReferences", []))
    if old is None:
        return

    fixed = ["/metadata/name", "/metadata/namespace", "/metadata/uid", "/metadata/deletionTimestamp"]
    if kind.resource == "secrets":
        fixed.append("/type")
    if kind.resource in ("secrets", "configmaps") and old.get("immutable"):
        fixed += ["/immutable", "/data", "/binaryData"]
    for pointer in filter(changed, fixed):
        raise invalid(f"{pointer} cannot be changed")
    added = set(metadata.get("finalizers", [])) - set(old["metadata"].get("finalizers", []))
    if added and "deletionTimestamp" in metadata:
        raise invalid("an object that is being deleted can get no new finalizer")


def _validate_owners(owners: list[Json]) -> None:
    if not all(owner.get(field) for owner in owners for field in ("apiVersion", "kind", "name", "uid")):
        raise invalid("an owner reference needs an apiVersion, a kind, a name and a uid")
    if sum(bool(owner.get("controller")) for owner in owners) > 1:
        raise invalid("only one owner can be the controller")


def _is_base64(text: str) -> bool:
    try:
        base64.b64decode(text.replace("\r", "").replace("\n", ""), validate=True)
    except (binascii.Error, ValueError):
        return False
    return True
