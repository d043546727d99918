"""The Kubernetes part of the fake host."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from .._host import HostError, Json, Reason
from ..kube import Api


def _merge(target: object, patch: object) -> Any:
    if not isinstance(patch, dict):
        return patch
    old = target if isinstance(target, dict) else {}
    merged = old | {key: _merge(old.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}


def _refuse(options: str, *names: str) -> None:
    for name in names:
        if json.loads(options).get(name) not in (None, "merge", []):
            raise NotImplementedError(f"FakeHost does not support {name}: answer this call through `answers`")


class FakeKube:
    """The base of `FakeHost`. It also has the handles, which a write may fill in, and the clock."""

    def __init__(self) -> None:
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        # A handle is an index into these.
        self._handles: list[bytes] = []
        self._objects: dict[tuple[Api, str], Json] = {}
        self._created = 0

    def _kube_answers(self) -> dict[str, Callable[..., object]]:
        return {
            "kube.get": lambda api, name, _: json.dumps(self._stored(api, name)),
            "kube.list": self._list,
            "kube.create": self._create,
            "kube.apply": self._apply,
            "kube.patch": self._patch,
            "kube.delete": self._delete,
            "kube.finalize": self._finalize,
        }

    def _stored(self, api: Api, name: str) -> Json:
        if (api, name) not in self._objects:
            raise HostError(Reason.NOT_FOUND, f"{api.kind.plural} {name} does not exist")
        return self._objects[api, name]

    def _list(self, api: Api, options: str) -> list[str]:
        _refuse(options, "labelSelector", "fieldSelector", "index")
        keys = [key for key in self._objects if key[0].kind == api.kind and api.namespace in (None, key[0].namespace)]
        return [json.dumps(self._objects[key]) for key in sorted(keys, key=lambda key: (key[0].namespace, key[1]))]

    def _create(self, api: Api, body: str, options: str) -> str:
        name = json.loads(body)["metadata"].get("name")
        if not name:
            raise NotImplementedError("FakeHost does not support generateName: answer this call through `answers`")
        if (api, name) in self._objects:
            raise HostError(Reason.ALREADY_EXISTS, f"{api.kind.plural} {name} exists")
        return self._apply(api, name, body, options)

    def _apply(self, api: Api, name: str, body: str, options: str) -> str:
        _refuse(options, "fill")
        if (api, name) not in self._objects:
            self._created += 1
            metadata = {"name": name, "namespace": api.namespace, "uid": f"uid-{self._created}"}
            self._objects[api, name] = {"apiVersion": api.kind.api_version, "kind": "Fake", "metadata": metadata}
        return self._patch(api, name, body, options)

    def _patch(self, api: Api, name: str, patch: str, options: str) -> str:
        _refuse(options, "patchType", "fill")
        patched = self._objects[api, name] = _merge(self._stored(api, name), json.loads(patch))
        self._release(api, name)
        return json.dumps(patched)

    def _delete(self, api: Api, name: str, options: str) -> None:
        _refuse(options, "resourceVersion")
        metadata = self._stored(api, name)["metadata"]
        if json.loads(options).get("uid") not in (None, metadata["uid"]):
            raise HostError(Reason.CONFLICT, f"{api.kind.plural} {name} has another uid")
        metadata["deletionTimestamp"] = "2000-01-01T00:00:00Z"
        self._release(api, name)

    def _finalize(self, api: Api, name: str, change: str) -> None:
        wanted = json.loads(change)
        if wanted["present"] or (api, name) in self._objects:
            metadata = self._stored(api, name)["metadata"]
            others = [other for other in metadata.get("finalizers", []) if other != wanted["finalizer"]]
            metadata["finalizers"] = [*others, wanted["finalizer"]] if wanted["present"] else others
            self._release(api, name)

    def _release(self, api: Api, name: str) -> None:
        metadata = self._objects[api, name]["metadata"]
        if "deletionTimestamp" in metadata and not metadata.get("finalizers"):
            del self._objects[api, name]
