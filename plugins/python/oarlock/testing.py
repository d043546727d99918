"""A host for unit tests, in memory. It checks no grants and no schemas."""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Self

from . import _exports, _host
from ._fake_kube import FakeKube
from ._host import Json
from .kube import Api
from .plugin import ControllerPlugin


class FakeHost(FakeKube):
    """Inside `with FakeHost() as host`, `Api` works on objects in memory.

    Any other call needs a function in `answers`, under its WIT name such as `http.send`, with the WIT's arguments.
    """

    def __init__(self) -> None:
        super().__init__()
        self.events: list[Json] = []
        self.answers: dict[str, Callable[..., object]] = {
            **self._kube_answers(),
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
