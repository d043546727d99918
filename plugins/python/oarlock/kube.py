"""Kubernetes objects, as dictionaries."""

import builtins
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta
from typing import Any, Unpack

from ._contract import (
    BoundObject,
    DeleteOptions,
    GetOptions,
    IndexMatch,
    ListOptions,
    RemoteCluster,
    Subresource,
    Token,
    TokenRequest,
    WriteOptions,
)
from ._host import HostError, Json, Reason, as_text, call, dumps, millis, named, options, parse
from .objects import has_finalizer, is_terminating

__all__ = [
    "CONFIG_MAPS", "NAMESPACES", "SECRETS", "Api", "BoundObject", "Cluster", "DeleteOptions", "GetOptions",
    "IndexMatch", "Kind", "ListOptions", "Subresource", "Token", "WriteOptions",
]  # fmt: skip

Step = Callable[[Any], timedelta | None]


@dataclass(frozen=True)
class Kind:
    """Such as `Kind("apps/v1", "deployments")`."""

    api_version: str
    plural: str
    _: KW_ONLY
    definition: Json | None = field(default=None, compare=False, repr=False)
    """Its CRD, if `crd.custom_resource` made it."""

    def __post_init__(self) -> None:
        as_text(self.api_version, "the API version")
        as_text(self.plural, "the plural")

    @staticmethod
    def preferred(group: str, plural: str, *versions: str) -> "Kind":
        """The kind in the version that the API server prefers: of these, or with none, of all."""
        return Kind(f"{group}/{'|'.join(versions) or '*'}", plural)

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


CONFIG_MAPS = Kind("v1", "configmaps")
NAMESPACES = Kind("v1", "namespaces")
SECRETS = Kind("v1", "secrets")


@dataclass(frozen=True)
class Cluster(RemoteCluster):
    """Another cluster, which has no watches. Nothing is checked or sent until it is used."""

    _: KW_ONLY
    timeout: timedelta | None = None

    def _to_json(self) -> Json:
        given = self._given()
        if self.timeout is not None:
            given["timeout_ms"] = millis(given.pop("timeout"))
        return named(given)


@dataclass(frozen=True)
class Api:
    """The objects of a kind. Leave out the namespace for a cluster-scoped kind, or to list across namespaces."""

    kind: Kind
    namespace: str | None = None
    _: KW_ONLY
    cluster: Cluster | None = None

    def __post_init__(self) -> None:
        if self.namespace is not None:
            as_text(self.namespace, "the namespace")

    def _call(self, function: str, name: str, *arguments: str) -> Any:
        return call(function, self, as_text(name, "an object's name"), *arguments)

    def _options(self, how: Mapping[str, object]) -> str:
        return options(**{"cluster": self.cluster, **how})

    def _write(self, function: str, name: str, body: object, how: WriteOptions) -> Json:
        return _written(self._call(function, name, dumps(body), self._options(how)))

    def get(self, name: str, **how: Unpack[GetOptions]) -> Json:
        return dict(json.loads(self._call("kube.get", name, self._options(how))))

    def find(self, name: str, **how: Unpack[GetOptions]) -> Json | None:
        """None if the object does not exist. One that a grant hides is still an error."""
        try:
            return self.get(name, **how)
        except HostError as error:
            if error.reason == Reason.NOT_FOUND:
                return None
            raise

    def list(self, **how: Unpack[ListOptions]) -> builtins.list[Json]:
        return [json.loads(item) for item in call("kube.list", self, self._options(how))]

    def create(self, body: Mapping[str, Any], **how: Unpack[WriteOptions]) -> Json:
        return _written(call("kube.create", self, dumps(body), self._options(how)))

    def apply(self, body: Mapping[str, Any], **how: Unpack[WriteOptions]) -> Json:
        """Server-side apply, to the object that `metadata.name` names."""
        return self._write("kube.apply", body["metadata"]["name"], body, how)

    def update(self, body: Mapping[str, Any], **how: Unpack[WriteOptions]) -> Json:
        """Replaces an object with one that you got and changed. It is a `Conflict` if someone else wrote first.

        A Secret keeps the values that it names in `hiddenKeys` and `hiddenAnnotations`.
        """
        return self._write("kube.update", body["metadata"]["name"], body, how)

    def patch(self, name: str, patch: Json | builtins.list[Any], **how: Unpack[WriteOptions]) -> Json:
        return self._write("kube.patch", name, patch, how)

    def scale(self, name: str, replicas: int, *, dry_run: bool = False) -> None:
        """Sets the replica count through the scale subresource."""
        self.patch(name, {"spec": {"replicas": replicas}}, subresource="scale", dry_run=dry_run)

    def delete(self, name: str, **how: Unpack[DeleteOptions]) -> None:
        self._call("kube.delete", name, self._options(how))

    def evict(self, name: str, **how: Unpack[DeleteOptions]) -> None:
        """Deletes a pod, or fails with `Reason.DISRUPTION_BUDGET` if one forbids that now."""
        self._call("kube.evict", name, self._options(how))

    def request_token(
        self,
        name: str,
        *,
        audiences: Sequence[str] = (),
        expiration: timedelta | None = None,
        bound_to: BoundObject | None = None,
    ) -> Token:
        """A token of a service account."""
        seconds = None if expiration is None else expiration // timedelta(seconds=1)
        request = TokenRequest(audiences=audiences, expiration_seconds=seconds, bound_object_ref=bound_to)
        return parse(Token, self._call("kube.request_token", name, self._options(request._given())))

    def add_finalizer(self, name: str, finalizer: str, *, uid: str | None = None, dry_run: bool = False) -> None:
        self._finalize(name, finalizer=finalizer, present=True, uid=uid, dry_run=dry_run)

    def remove_finalizer(self, name: str, finalizer: str, *, uid: str | None = None, dry_run: bool = False) -> None:
        self._finalize(name, finalizer=finalizer, present=False, uid=uid, dry_run=dry_run)

    def _finalize(self, name: str, **change: object) -> None:
        self._call("kube.finalize", name, self._options(change))

    def with_finalizer(self, found: Mapping[str, Any], finalizer: str, apply: Step, cleanup: Step) -> timedelta | None:
        """Reconciles an object under a finalizer, so that `cleanup` runs before it goes. It also needs `get`.

        A live object gets the finalizer first, and then `apply` gets its latest version. One that is being deleted
        goes to `cleanup`. The finalizer is removed when that returns None. `cleanup` may run more than once, and
        also if `apply` never did.
        """
        if not has_finalizer(found, finalizer) and not is_terminating(found):
            held = self._hold(found, finalizer)
            if held is None:
                return None
            found = held
        if not is_terminating(found):
            if not has_finalizer(found, finalizer):
                # A watch's filter may hide that change, so it is no use waiting for one.
                raise HostError(Reason.CONFLICT, f"someone removed the finalizer {finalizer} as soon as it was added")
            return apply(found)
        if not has_finalizer(found, finalizer):
            return None
        after = cleanup(found)
        if after is None:
            self.remove_finalizer(found["metadata"]["name"], finalizer, uid=found["metadata"].get("uid"))
        return after

    def _hold(self, found: Mapping[str, Any], finalizer: str) -> Json | None:
        """The object with the finalizer and its new resource version, unless it is gone."""
        name = found["metadata"]["name"]
        uid = found["metadata"].get("uid")
        try:
            self.add_finalizer(name, finalizer, uid=uid)
        except HostError as error:
            if error.reason == Reason.NOT_FOUND:
                return None
            raise
        latest = self.find(name)
        return latest if latest and latest["metadata"].get("uid") == uid else None


def _written(reply: str) -> Json:
    """Empty if the write asked for nothing."""
    return dict(json.loads(reply) or {})
