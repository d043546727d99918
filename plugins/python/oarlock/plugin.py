"""What a plugin is made of, and what its functions get."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from . import _host
from ._contract import ErrorCode, Key
from ._functions import Functions
from ._host import HostError, Json, PermanentError, call, log, options, printable
from .describe import Controller, Rule, Watch
from .kube import Kind
from .objects import owner_reference
from .webhooks import Conversion, Hook

__all__ = [
    "Change", "Context", "ControllerPlugin", "Key", "Module", "ModulePlugin", "Reconciler", "RenderError",
    "RendererPlugin", "Timer",
]  # fmt: skip

C = TypeVar("C")


@dataclass(frozen=True)
class Change:
    """A watched object before and after. One that entered or left the watch has only one state."""

    kind: Kind
    old: Json | None
    new: Json | None

    @property
    def states(self) -> list[Json]:
        return [state for state in (self.old, self.new) if state is not None]

    @property
    def latest(self) -> Json:
        return self.states[-1]

    def changes(self, part: Callable[[Json], object]) -> bool:
        """Whether a part of the object has changed. It has, if the object entered or left the watch."""
        return self.old is None or self.new is None or part(self.old) != part(self.new)


@dataclass(frozen=True)
class Context(Generic[C]):
    """What one reconcile is about. In a timer, the name is empty."""

    config: C
    name: str
    namespace: str | None
    _object: Json | None

    def controller_reference(self) -> Json:
        """A reference that makes the reconciled object another one's controller."""
        if self._object is None:
            raise PermanentError("there is no object to be an owner, in a timer or after a deletion")
        return owner_reference(self._object) | {"controller": True}

    def owned_metadata(self, name: str) -> Json:
        """Metadata for an object that the reconciled object controls."""
        return {"name": name, "ownerReferences": [self.controller_reference()]}

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        """Records an Event, which needs `records_events`. One that cannot be stored goes to the log."""
        try:
            call("kube.record_event", options(reason=reason, message=printable(message), warning=warning))
        except HostError as error:
            log.warning("cannot record the Event %s (%s): %s", reason, message, error)

    def now(self) -> datetime:
        """The time in UTC. Unlike `datetime.now`, it follows the clock of a `FakeHost`."""
        return _host.clock()


@dataclass(frozen=True, kw_only=True)
class ControllerPlugin(Functions, Generic[C]):
    """`config` gets the fields of `spec.config` as keywords. `reconcile` and `deleted` may return when to run again."""

    name: str
    version: str
    config: Callable[..., C]
    describe: Callable[[C], Controller]
    reconcile: Callable[[Any, Context[C]], timedelta | None]
    deleted: Callable[[Context[C]], timedelta | None] | None = None
    map: Callable[[Change, C], Iterable[Key]] | None = None
    filter: Callable[[Change, C], bool] | None = None
    """A change of a primary object is reconciled only if this returns True, or fails. It may only read the cache."""
    crds: Sequence[Kind] = ()
    """Kinds from `crd.custom_resource`, whose CRDs the module carries."""
    hooks: Mapping[str, Hook[C]] = field(default_factory=dict)
    """Admission hooks, by names that are DNS labels."""
    conversions: Sequence[Conversion] = ()


@dataclass(frozen=True)
class Reconciler(Functions, Generic[C]):
    """One controller of a `Module`, with functions as in `ControllerPlugin`."""

    controller: Controller
    reconcile: Callable[[Any, Context[C]], timedelta | None]
    _: KW_ONLY
    deleted: Callable[[Context[C]], timedelta | None] | None = None
    map: Callable[[Change, C], Iterable[Key]] | None = None
    filter: Callable[[Change, C], bool] | None = None
    concurrency: int | None = None
    """The most objects that it reconciles at once, if that is less than the Plugin's `limits.concurrency`."""


@dataclass(frozen=True)
class Timer(Functions, Generic[C]):
    """Runs with no object: at first at once, then a period after each run, or after the time that `run` returns."""

    period: timedelta
    run: Callable[[Context[C]], timedelta | None]


@dataclass(frozen=True, kw_only=True)
class Module(Generic[C]):
    """Controllers, timers and admission hooks, by names that are DNS labels. They share their needs and caches."""

    controllers: Mapping[str, Reconciler[C]] = field(default_factory=dict)
    timers: Mapping[str, Timer[C]] = field(default_factory=dict)
    hooks: Mapping[str, Hook[C]] = field(default_factory=dict)
    conversions: Sequence[Conversion] = ()
    watches: Sequence[Watch] = ()
    """Objects for any of them to read. Their changes trigger nothing."""
    needs: Sequence[Rule] = ()
    records_events: bool = False


@dataclass(frozen=True, kw_only=True)
class ModulePlugin(Functions, Generic[C]):
    """Has any number of controllers. `describe` also runs before each call, so it may depend only on `config`."""

    name: str
    version: str
    config: Callable[..., C]
    describe: Callable[[C], Module[C]]
    crds: Sequence[Kind] = ()


class RenderError(Exception):
    """Refuses an input. `path` is a JSON pointer to the fault. The message is shown only offline."""

    def __init__(self, path: str, message: str, code: ErrorCode = "InvalidInput") -> None:
        super().__init__(message)
        self.path = path
        self.code = code


@dataclass(frozen=True, kw_only=True)
class RendererPlugin(Functions, Generic[C]):
    """`config` gets the fields of `spec.config` as keywords. `describe` names the output's format."""

    name: str
    version: str
    config: Callable[..., C]
    describe: Callable[[C], str]
    render: Callable[[Json, C], str | bytes]
