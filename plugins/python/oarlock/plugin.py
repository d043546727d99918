"""What a plugin is made of, and what its functions get."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Generic, Literal, TypeVar

from ._host import HostError, Json, PermanentError, Wire, call, log, options, printable
from .describe import Controller
from .kube import Kind

C = TypeVar("C")


@dataclass(frozen=True, kw_only=True)
class Key(Wire):
    name: str
    namespace: str | None = None


@dataclass(frozen=True)
class Change:
    """A watched object before and after. One that entered or left the watch has only one state."""

    kind: Kind
    old: Json | None
    new: Json | None

    @property
    def states(self) -> list[Json]:
        return [state for state in (self.old, self.new) if state is not None]


@dataclass(frozen=True)
class Context(Generic[C]):
    """What one reconcile is about."""

    config: C
    name: str
    namespace: str | None
    _object: Json | None

    def owned_metadata(self, name: str) -> Json:
        """Metadata for an object that the reconciled object controls."""
        if self._object is None:
            raise PermanentError("a deleted object cannot be an owner")
        owner = {key: self._object[key] for key in ("apiVersion", "kind")}
        owner |= {"name": self.name, "uid": self._object["metadata"]["uid"], "controller": True}
        return {"name": name, "ownerReferences": [owner]}

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        """Records an Event, which needs `records_events`. One that cannot be stored goes to the log."""
        try:
            call("kube.record_event", options(reason=reason, message=printable(message), warning=warning))
        except HostError as error:
            log.warning("cannot record the Event %s (%s): %s", reason, message, error)


@dataclass(frozen=True, kw_only=True)
class ControllerPlugin(Generic[C]):
    """`config` gets the fields of `spec.config` as keywords. `reconcile` and `deleted` may return when to run again."""

    name: str
    version: str
    config: Callable[..., C]
    describe: Callable[[C], Controller]
    reconcile: Callable[[Json, Context[C]], timedelta | None]
    deleted: Callable[[Context[C]], timedelta | None] | None = None
    map: Callable[[Change, C], Iterable[Key]] | None = None


class RenderError(Exception):
    """Refuses an input. `path` is a JSON pointer to the fault. The message is shown only offline."""

    def __init__(
        self, path: str, message: str, code: Literal["InvalidInput", "Unsupported", "Internal"] = "InvalidInput"
    ) -> None:
        super().__init__(message)
        self.path = path
        self.code = code


@dataclass(frozen=True, kw_only=True)
class RendererPlugin(Generic[C]):
    """`config` gets the fields of `spec.config` as keywords. `describe` names the output's format."""

    name: str
    version: str
    config: Callable[..., C]
    describe: Callable[[C], str]
    render: Callable[[Json, C], str | bytes]
