"""Turns a plugin's functions into the exports of a component."""

import json
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Generic, Literal, TypeVar

from ._host import HostError, Json, PermanentError, Wire, call, dumps, millis, options, printable
from .describe import Controller
from .kube import Kind

C = TypeVar("C")
log = logging.getLogger("oarlock")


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
            call("kube.record_event", options(reason=reason, message=message, warning=warning))
        except HostError as error:
            log.warning("cannot record the Event %s (%s): %s", reason, message, error)


def summary(error: BaseException) -> str:
    is_ours = isinstance(error, HostError | PermanentError)
    return printable(str(error) if is_ours else f"{type(error).__name__}: {error}")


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

    def on_describe(self, config: str) -> str:
        controller = self.describe(self.config(**json.loads(config) or {}))
        if self.map is None and any(watch.trigger and watch.trigger.by == "map" for watch in controller.watches):
            raise ValueError("a watch has the trigger `map`: give ControllerPlugin a `map` function")
        about = {"name": self.name, "version": self.version, "deletions": self.deleted is not None}
        return dumps(about | controller.description())

    def run(self, request: Json) -> timedelta | None:
        found = request.get("object")
        cx = Context(self.config(**request["config"] or {}), request["name"], request.get("namespace"), found)
        after = self.reconcile(found, cx) if found is not None else self.deleted(cx) if self.deleted else None
        if not isinstance(after, timedelta | None):
            raise TypeError(f"a reconcile must return None or a timedelta, not {type(after).__name__}")
        return after

    def on_reconcile(self, request: str) -> str:
        try:
            after = self.run(json.loads(request))
        except PermanentError as error:
            return options(result="error", message=summary(error), permanent=True)
        except BaseException as error:
            log.exception("reconcile raised an exception")
            return options(result="error", message=summary(error), permanent=False)
        return options(result="done" if after is None else "requeue", after_ms=millis(after))

    def on_map(self, request: str) -> str:
        asked = json.loads(request)
        change = Change(Kind(asked["apiVersion"], asked["plural"]), asked.get("old"), asked.get("new"))
        return dumps(list(self.map(change, self.config(**asked["config"] or {}))) if self.map else [])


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

    def on_describe(self, config: str) -> str:
        output_format = self.describe(self.config(**json.loads(config) or {}))
        return options(name=self.name, version=self.version, format=output_format)

    def on_render(self, config: str, document: str) -> bytes:
        output = self.render(json.loads(document), self.config(**json.loads(config) or {}))
        return output.encode() if isinstance(output, str) else bytes(memoryview(output))
