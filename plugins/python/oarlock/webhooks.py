"""Admission hooks, which the API server asks before it carries out a write, and conversions between versions."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar

from . import _host
from ._contract import AdmissionOperation, User
from ._functions import Functions
from ._host import Json, printable
from .kube import Kind

__all__ = ["Admission", "AdmissionOperation", "Conversion", "Denial", "Hook", "Mutator", "Spoke", "User", "Validator"]

C = TypeVar("C")


class Denial(Exception):
    """Refuses a write, whose author reads the message. Any other exception is a failure of the hook."""


@dataclass(frozen=True, kw_only=True)
class Admission(Generic[C]):
    """The write that a hook is asked about."""

    config: C
    operation: AdmissionOperation
    kind: Kind
    namespace: str | None
    name: str
    """It is empty while the server has yet to generate it."""
    old_object: Json | None
    """The object as it is stored, or None for a create."""
    user: User
    dry_run: bool
    warnings: list[str] = field(default_factory=list)

    def warn(self, message: str) -> None:
        """Adds a line that the write's author sees, whether or not the write is refused."""
        self.warnings.append(printable(message))

    def now(self) -> datetime:
        """The time in UTC. Unlike `datetime.now`, it follows the clock of a `FakeHost`."""
        return _host.clock()


@dataclass(frozen=True)
class Hook(Functions, Generic[C]):
    """`run` gets the object as it would be, or for a delete, as it is. It may only read the cache."""

    kinds: Sequence[Kind]
    """A plural may end in a subresource, as in `Kind("v1", "pods/exec")`."""
    run: Callable[[Any, Admission[C]], Json | None]
    _: KW_ONLY
    operations: Sequence[AdmissionOperation] = ("create", "update")
    label_selector: str | None = None
    """The old or the new object must match it."""


@dataclass(frozen=True)
class Validator(Hook[C]):
    """A hook that allows a write by returning None, or raises `Denial`. It is asked after every `Mutator`."""

    run: Callable[[Any, Admission[C]], None]


@dataclass(frozen=True)
class Mutator(Hook[C]):
    """A hook that changes the object in place, or returns another. It may also raise `Denial`."""


@dataclass(frozen=True)
class Spoke(Functions):
    """A version other than the hub. Each function returns the whole object, and need not set its `apiVersion`."""

    kind: Kind
    _: KW_ONLY
    to_hub: Callable[[Any], Json]
    from_hub: Callable[[Any], Json]


@dataclass(frozen=True)
class Conversion:
    """Converts a custom resource between any two of its versions, by way of one that is called the hub."""

    hub: Kind
    spokes: Sequence[Spoke]
