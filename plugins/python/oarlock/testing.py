"""A host for unit tests, in memory. It checks no grants and no schemas, and takes an apply for a merge patch."""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Self

from . import _exports, _host
from ._host import HostError, Json, Reason
from .kube import Api
from .plugin import ControllerPlugin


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


class FakeHost:
    """Inside `with FakeHost() as host`, `Api` works on objects in memory.

    Any other call needs a function in `answers`, under its WIT name such as `http.send`, with the WIT's arguments.
    """

    def __init__(self) -> None:
        self.events: list[Json] = []
        self._objects: dict[tuple[Api, str], Json] = {}
        self._created = 0
        self.answers: dict[str, Callable[..., object]] = {
            "kube.get": lambda api, name, _: json.dumps(self._stored(api, name)),
            "kube.list": self._list,
            "kube.create": self._create,
            "kube.apply": self._apply,
            "kube.patch": self._patch,
            "kube.delete": self._delete,
            "kube.finalize": self._finalize,
            "kube.record_event": lambda event: self.events.append(json.loads(event)),
            "telemetry.add_to_counter": lambda *_: None,
            "telemetry.set_gauge": lambda *_: None,
        }

    def __enter__(self) -> Self:
        self._previous, _host.backend = _host.backend, self._call
        return self

    def __exit__(self, *_: object) -> None:
        _host.backend = self._previous

    def reconcile(self, plugin: ControllerPlugin[Any], api: Api, name: str, /, **config: object) -> timedelta | None:
        """Reconciles an object, or its deletion if it is absent. Exceptions pass through."""
        _exports.describe_controller(plugin, json.dumps(config))
        request = {"config": config, "name": name, "namespace": api.namespace, "object": api.find(name)}
        return _exports.run(plugin, request)

    def _call(self, function: str, *arguments: object) -> object:
        if function not in self.answers:
            raise NotImplementedError(f"FakeHost cannot answer {function}: add a function to its `answers`")
        return self.answers[function](*arguments)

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
