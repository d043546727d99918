"""Kubernetes objects, as dictionaries."""

import builtins
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

from ._host import HostError, Json, Reason, as_text, call, dumps, options
from .secrets import Fill

Subresource = Literal["status", "scale"]


@dataclass(frozen=True)
class Kind:
    """Such as `Kind("apps/v1", "deployments")`."""

    api_version: str
    plural: str

    def __post_init__(self) -> None:
        as_text(self.api_version, "the API version")
        as_text(self.plural, "the plural")


class GetOptions(TypedDict, total=False):
    live: bool
    metadata_only: bool
    subresource: Subresource


class IndexMatch(TypedDict):
    path: str
    value: str


class ListOptions(TypedDict, total=False):
    live: bool
    metadata_only: bool
    label_selector: str
    field_selector: str
    index: IndexMatch


class WriteOptions(TypedDict, total=False):
    subresource: Subresource
    patch_type: Literal["merge", "json", "strategic"]
    force: bool
    manager_suffix: str
    fill: Sequence[Fill]


class DeleteOptions(TypedDict, total=False):
    uid: str
    resource_version: str
    propagation: Literal["Background", "Foreground", "Orphan"]
    grace_period_seconds: int


@dataclass(frozen=True)
class Api:
    """The objects of a kind. Leave out the namespace for a cluster-scoped kind, or to list across namespaces."""

    kind: Kind
    namespace: str | None = None

    def __post_init__(self) -> None:
        if self.namespace is not None:
            as_text(self.namespace, "the namespace")

    def _call(self, function: str, name: str, *arguments: str) -> Any:
        return call(function, self, as_text(name, "an object's name"), *arguments)

    def get(self, name: str, **how: Unpack[GetOptions]) -> Json:
        return dict(json.loads(self._call("kube.get", name, options(**how))))

    def find(self, name: str, **how: Unpack[GetOptions]) -> Json | None:
        """None if the object does not exist. One that a grant hides is still an error."""
        try:
            return self.get(name, **how)
        except HostError as error:
            if error.reason == Reason.NOT_FOUND:
                return None
            raise

    def list(self, **how: Unpack[ListOptions]) -> builtins.list[Json]:
        return [json.loads(item) for item in call("kube.list", self, options(**how))]

    def create(self, body: Json, **how: Unpack[WriteOptions]) -> Json:
        return dict(json.loads(call("kube.create", self, dumps(body), options(**how))))

    def apply(self, body: Json, **how: Unpack[WriteOptions]) -> Json:
        """Server-side apply, to the object that `metadata.name` names."""
        return dict(json.loads(self._call("kube.apply", body["metadata"]["name"], dumps(body), options(**how))))

    def patch(self, name: str, patch: Json | builtins.list[Any], **how: Unpack[WriteOptions]) -> Json:
        return dict(json.loads(self._call("kube.patch", name, dumps(patch), options(**how))))

    def delete(self, name: str, **how: Unpack[DeleteOptions]) -> None:
        self._call("kube.delete", name, options(**how))

    def add_finalizer(self, name: str, finalizer: str, *, uid: str | None = None) -> None:
        self._call("kube.finalize", name, options(finalizer=finalizer, present=True, uid=uid))

    def remove_finalizer(self, name: str, finalizer: str, *, uid: str | None = None) -> None:
        self._call("kube.finalize", name, options(finalizer=finalizer, present=False, uid=uid))
