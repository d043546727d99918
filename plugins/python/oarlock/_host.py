"""The one way to the host, and the JSON that crosses it."""

import json
import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin

Json = dict[str, Any]
T = TypeVar("T")
log = logging.getLogger("oarlock")


class Reason(StrEnum):
    """Why a host call failed. Later hosts may give other reasons."""

    DENIED = "Denied"
    NOT_FOUND = "NotFound"
    ALREADY_EXISTS = "AlreadyExists"
    CONFLICT = "Conflict"
    INVALID = "Invalid"
    FORBIDDEN = "Forbidden"
    UNKNOWN_KIND = "UnknownKind"
    UNAVAILABLE = "Unavailable"
    FAILED_PRECONDITION = "FailedPrecondition"
    DISRUPTION_BUDGET = "DisruptionBudget"
    TOO_LARGE = "TooLarge"
    RENDER_FAILED = "RenderFailed"


class HostError(Exception):
    """A host call that was refused or that failed. Compare `reason` with a `Reason`."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(f"{reason}: {message}")
        self.reason = reason
        self.message = message


class PermanentError(Exception):
    """Fails a reconcile with no retry until the next event or change of grants."""


class BuildError(TypeError):
    """Something that cannot work in a plugin. The text has the place and the way out, so a build shows no traceback."""


Backend = Callable[..., Any]
backend: Backend | None = None
clock: Callable[[], datetime] = lambda: datetime.now(UTC)  # noqa: E731 - FakeHost replaces it.


def call(function: str, *arguments: object) -> Any:
    """Calls a WIT function, named as in `kube.record_event`.

    An argument of the wrong type is a trap that nothing can catch, so a plugin's values go through `as_text` or
    `as_bytes` first.
    """
    if backend is None:
        raise RuntimeError(f"{function} needs a host: call it from a plugin's function, or test it with FakeHost")
    return backend(function, *arguments)


def as_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    return value.encode().decode()  # Raises for a lone surrogate.


def as_bytes(value: object, what: str) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise TypeError(f"{what} must be bytes, not {type(value).__name__}")
    return bytes(value)


def printable(text: str) -> str:
    """A lone surrogate is no text to the host."""
    return text.encode(errors="backslashreplace").decode()


def camel(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def named(values: Mapping[str, object]) -> Json:
    """Gives Python names the contract's spelling, and leaves out what is unset."""
    return {camel(name): value for name, value in values.items() if value is not None}


def millis(duration: timedelta | None) -> int | None:
    return None if duration is None else max(0, duration // timedelta(milliseconds=1))


class Wire:
    """A dataclass that the host reads."""

    def _given(self) -> Json:
        """Leaves out defaults, since a host refuses a field that is newer than itself."""
        given = {}
        for field in fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            if (tuple(value) if isinstance(value, list) else value) != field.default:
                given[field.name] = value
        return given

    def _to_json(self) -> object:
        return named(self._given())


def _encode(value: object) -> object:
    if isinstance(value, Wire):
        return value._to_json()
    raise TypeError(f"a value of type {type(value).__name__} cannot be sent as JSON")


def dumps(value: object) -> str:
    return json.dumps(value, default=_encode, allow_nan=False)


def options(**values: object) -> str:
    return dumps(named(values))


def parse(cls: type[T], reply: str) -> T:
    """Reads a reply as one of the contract's types, and ignores the fields that a later host adds."""
    return cast(T, convert(cls, json.loads(reply)))


def convert(cls: Any, value: Any) -> Any:
    if value is None:
        return None
    if isinstance(cls, UnionType):
        return convert(get_args(cls)[0], value)
    if get_origin(cls) is list:
        return [convert(get_args(cls)[0], item) for item in value]
    if get_origin(cls) is tuple:
        return tuple(value)
    if not is_dataclass(cls):
        return value
    make = cast(Callable[..., Any], cls)
    if not isinstance(value, dict):
        # A handle is a bare number.
        return make(value)
    return make(**{field.name: convert(field.type, value.get(camel(field.name))) for field in fields(cls)})
