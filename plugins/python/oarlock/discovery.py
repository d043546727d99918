"""Which kinds the API server serves. A plugin learns of those that its rules name, with any verb or with `discover`."""

from typing import Unpack

from ._contract import Discovered, DiscoveryQuery, ServedKind
from ._host import call, options, parse

__all__ = ["Discovered", "ServedKind", "find", "preferred"]


def find(**query: Unpack[DiscoveryQuery]) -> Discovered:
    """Every version of every kind that matches."""
    return parse(Discovered, call("kube.discover", options(**query)))


def preferred(**query: Unpack[DiscoveryQuery]) -> ServedKind | None:
    """The preferred version of a kind, as in `preferred(group="apps", kind="Deployment")`, if it is served."""
    return next(iter(find(**query).kinds), None)
