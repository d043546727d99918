"""What a controller watches and needs. The rules have the fields of a Plugin's grants."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import ClassVar, Literal

from ._host import Json, Wire, named
from .kube import Kind
from .pki import Usage

Verb = Literal["get", "list", "watch", "create", "patch", "delete", "finalize"]
EtcdOperation = Literal[
    "member-list", "member-add", "member-promote", "member-remove", "status", "move-leader",
    "get", "range", "put", "delete", "compare-and-swap",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Rule(Wire):
    interface: ClassVar[str]
    optional: bool = False


@dataclass(frozen=True)
class KubeRule(Rule):
    interface = "kube"
    kind: Kind
    verbs: Sequence[Verb]
    _: KW_ONLY
    subresource: Literal["status", "scale"] | None = None
    namespaces: Sequence[str] = ()
    names: Sequence[str] = ()
    selector: str | None = None
    owned: bool = False
    finalizers: Sequence[str] = ()
    reveal: bool | Sequence[str] = False
    reveal_annotations: Sequence[str] = ()

    def _to_json(self) -> Json:
        resource = f"{self.kind.plural}/{self.subresource}" if self.subresource else self.kind.plural
        target = {"api_groups": [self.kind.api_version.rpartition("/")[0]], "resources": [resource]}
        return named(self._given() | target | {"kind": None, "subresource": None})


@dataclass(frozen=True, kw_only=True)
class PkiRule(Rule):
    interface = "pki"
    operations: Sequence[Literal["generate", "self-sign", "issue"]]
    issuers: Sequence[str] = ()
    subjects: Sequence[str] = ()
    usages: Sequence[Usage] = ()
    max_validity_seconds: int | None = None


@dataclass(frozen=True, kw_only=True)
class EtcdRule(Rule):
    interface = "etcd"
    endpoints: Sequence[str]
    operations: Sequence[EtcdOperation]
    key_prefixes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class HttpRule(Rule):
    interface = "http"
    urls: Sequence[str]
    methods: Sequence[str]
    secrets: Sequence[str] = ()
    reveal: bool = False
    unverified_tls: bool = False


@dataclass(frozen=True, kw_only=True)
class RenderRule(Rule):
    interface = "render"
    renderers: Sequence[str]


@dataclass(frozen=True)
class Trigger(Wire):
    """How a watched object leads to primary objects: by `owner`, `label` with `key`, `index` with `path`, or `map`."""

    by: Literal["owner", "label", "index", "map"]
    _: KW_ONLY
    controller: bool | None = None
    key: str | None = None
    path: str | None = None


@dataclass(frozen=True)
class Watch(Wire):
    """Objects that the host caches. Unless it is the primary watch or has a trigger, it only fills the cache."""

    kind: Kind
    _: KW_ONLY
    namespace: str | None = None
    label_selector: str | None = None
    field_selector: str | None = None
    names: Sequence[str] = ()
    """Patterns. The host caches other names too, but hides them."""
    metadata_only: bool = False
    on_change_of: Sequence[str] = ()
    indexes: Sequence[str] = ()
    ignore_own_writes: bool = False
    trigger: Trigger | None = None

    def _to_json(self) -> Json:
        return named(self._given() | vars(self.kind) | {"kind": None, "names": None})

    def rule(self, verbs: Sequence[Verb], *, owned: bool = False) -> KubeRule:
        """A rule for just these objects."""
        namespaces = [self.namespace] if self.namespace else ()
        return KubeRule(
            self.kind, verbs, namespaces=namespaces, names=self.names, selector=self.label_selector, owned=owned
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
