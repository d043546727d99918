"""The list in an object's `status.conditions`, which has one condition of each type."""

from collections.abc import Mapping
from datetime import UTC
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from . import _host
from .crd import Schema

# A longer one would fail the whole status.
_LONGEST_MESSAGE = 32_768
_REASON = "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"


class Condition(TypedDict):
    """One aspect of the object's state."""

    type: Annotated[str, "The aspect.", Schema(max_length=316)]
    status: Annotated[Literal["True", "False", "Unknown"], "Whether it holds."]
    reason: Annotated[str, "Why, as one word in CamelCase.", Schema(max_length=1024, pattern=_REASON)]
    message: Annotated[str, "Why, for people.", Schema(max_length=_LONGEST_MESSAGE)]
    lastTransitionTime: Annotated[str, "When the status last changed.", Schema(format="date-time")]
    observedGeneration: NotRequired[Annotated[int, "The generation that this is about.", Schema(minimum=0)]]


Conditions = Annotated[list[Condition], Schema(x_kubernetes_list_type="map", x_kubernetes_list_map_keys=["type"])]
"""For the status of a CRD. Controllers that apply different conditions do not conflict."""


def _all(found: Mapping[str, Any]) -> list[Any]:
    return (found.get("status") or {}).get("conditions") or []


def get(found: Mapping[str, Any], kind: str) -> Condition | None:
    """The condition of this type."""
    return next((condition for condition in _all(found) if condition.get("type") == kind), None)


def is_true(found: Mapping[str, Any], kind: str) -> bool:
    condition = get(found, kind)
    return condition is not None and condition.get("status") == "True"


def set(found: Any, kind: str, holds: bool | None, reason: str, message: str = "", **fields: object) -> bool:
    """Sets a condition in the dictionary, and says whether that changed it and so calls for a write.

    None stands for `Unknown`. `lastTransitionTime` moves only with the status. `observedGeneration` is the object's
    generation: for a kind whose conditions lack that field, pass `observed_generation=None`.
    """
    status = "Unknown" if holds is None else str(bool(holds))
    old: Mapping[str, Any] = get(found, kind) or {}
    since = old.get("lastTransitionTime") if old.get("status") == status else None
    standard = {
        "type": kind,
        "status": status,
        "reason": reason,
        "message": _host.printable(message).encode()[:_LONGEST_MESSAGE].decode(errors="ignore"),
        "last_transition_time": since or _host.clock().astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "observed_generation": found["metadata"].get("generation"),
    }
    new = _host.named(standard | fields)
    conditions = [new if other is old else other for other in _all(found)] if old else [*_all(found), new]
    found["status"] = (found.get("status") or {}) | {"conditions": conditions}
    return new != old


def remove(found: Any, kind: str) -> bool:
    """Says whether there was a condition of this type."""
    if get(found, kind) is None:
        return False
    found["status"]["conditions"] = [other for other in _all(found) if other.get("type") != kind]
    return True
