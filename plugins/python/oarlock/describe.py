"""What a controller watches and needs. The rules have the fields of a Plugin's grants."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Literal

from . import _contract
from ._contract import (
    ClusterRule,
    EtcdOperation,
    EtcdRule,
    HttpRule,
    PkiRule,
    RenderRule,
    SecretsRule,
    Subresource,
    Trigger,
    Verb,
)
from ._host import Json, named
from .kube import Kind

__all__ = [
    "ClusterRule", "Controller", "EtcdOperation", "EtcdRule", "HttpRule", "KubeRule", "PkiRule", "RenderRule", "Rule",
    "SecretsRule", "Trigger", "Verb", "Watch",
]  # fmt: skip


@dataclass(frozen=True)
class KubeRule(_contract.KubeRule):
    """Allows verbs on the objects of a kind, or on one of their subresources."""

    kind: Kind
    verbs: Sequence[Verb]
    _: KW_ONLY
    subresource: Subresource | Literal["eviction", "token"] | None = None

    def _to_json(self) -> Json:
        resource = f"{self.kind.plural}/{self.subresource}" if self.subresource else self.kind.plural
        target = {"api_groups": [self.kind.group], "resources": [resource]}
        return named(self._given() | target | {"kind": None, "subresource": None})


Rule = KubeRule | ClusterRule | SecretsRule | PkiRule | EtcdRule | HttpRule | RenderRule


@dataclass(frozen=True)
class Watch(_contract.Watch):
    """Objects that the host caches. Unless it is the primary watch or has a trigger, it only fills the cache."""

    kind: Kind
    _: KW_ONLY
    name: str | None = None
    """Only objects with this name. Unlike with `names`, the API server does the filtering."""

    def _to_json(self) -> Json:
        given = self._given() | {"kind": None, "name": None, "access": self.access or "read"}
        if self.name:
            selectors = filter(None, [self.field_selector, f"metadata.name={self.name}"])
            given |= {"names": self._names(), "field_selector": ",".join(selectors)}
        return named({"api_version": self.kind.api_version, "plural": self.kind.plural} | given)

    def _names(self) -> Sequence[str]:
        return [self.name, *self.names] if self.name else self.names

    def rule(self, verbs: Sequence[Verb], *, owned: bool = False) -> KubeRule:
        """A rule for just these objects."""
        namespaces = [self.namespace] if self.namespace else ()
        return KubeRule(
            self.kind, verbs, namespaces=namespaces, names=self._names(), selector=self.label_selector, owned=owned
        )


@dataclass(frozen=True)
class Controller:
    """Each watch adds the need to read it. `owns` also adds the need to create and patch what the object owns."""

    primary: Watch
    _: KW_ONLY
    owns: Sequence[Watch] = ()
    watches: Sequence[Watch] = ()
    needs: Sequence[Rule] = ()
    records_events: bool = False
    resync: timedelta | None = None
