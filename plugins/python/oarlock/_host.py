"""The one way to the host, and the JSON that crosses it."""

import json
import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from datetime import timedelta
from enum import StrEnum
from typing import Any, TypeVar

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
        defaults = {field.name: field.default for field in fields(self)}  # type: ignore[arg-type]
        return {name: getattr(self, name) for name, default in defaults.items() if getattr(self, name) != default}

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


def parse(cls: type[T], reply: Json) -> T:
    """Fills a dataclass, and ignores the fields that a later host adds."""
    return cls(**{field.name: reply.get(camel(field.name)) for field in fields(cls)})  # type: ignore[arg-type]
