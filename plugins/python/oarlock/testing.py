"""A host for unit tests, in memory. It checks no grants and no schemas."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Self

from . import _exports, _fake_webhooks, _host
from ._exports import AnyController
from ._fake_kube import FakeKube
from ._fake_pki import FakePki, certificate, signing_request
from ._fake_secrets import FakeSecrets, Handles, encoded, follow, steps
from ._fake_webhooks import Verdict, Write
from ._host import HostError, Json, Reason
from .kube import SECRETS, Api, Kind
from .plugin import Change, Key

__all__ = ["FakeHost", "Verdict", "Write", "certificate", "signing_request"]

CALLS_OF_HOOKS = ("kube.get", "kube.list", "telemetry.add_to_counter", "telemetry.set_gauge")


def _functions(interface: str, fake: object) -> dict[str, Callable[..., object]]:
    return {f"{interface}.{name}": getattr(fake, name) for name in dir(fake) if not name.startswith("_")}


class FakeHost(FakeKube):
    """Inside `with FakeHost() as host`, a plugin's calls work on objects and values in memory.

    Each is answered by a function in `answers`, under its WIT name such as `http.send`, with the WIT's arguments.
    A plugin's exceptions pass through the methods that run it. Their keywords are its configuration.
    """

    def __init__(self) -> None:
        super().__init__()
        self.events: list[Json] = []
        self.metrics: dict[str, float] = {}
        """The latest value of each gauge and the sum of each counter, by name."""
        self._values = Handles(self._handles)
        self._allowed: Collection[str] | None = None
        self.answers: dict[str, Callable[..., object]] = {
            **self._kube_answers(),
            **_functions("secrets", FakeSecrets(self._values, self._whole_secret)),
            **_functions("pki", FakePki(self._values, lambda: self.now)),
            "kube.record_event": lambda event: self.events.append(json.loads(event)),
            "telemetry.add_to_counter": self._count,
            "telemetry.set_gauge": lambda name, _, value: self.metrics.update({name: value}),
        }

    def __enter__(self) -> Self:
        self._previous = _host.backend, _host.clock
        _host.backend = self._call
        _host.clock = lambda: self.now
        return self

    def __exit__(self, *_: object) -> None:
        _host.backend, _host.clock = self._previous

    def reconcile(self, plugin: AnyController, api: Api, name: str, /, **config: object) -> timedelta | None:
        """Reconciles an object, or its deletion if it is absent. In a module, the one controller of its kind does."""
        controller = _only_controller_of(api.kind, self.describe(plugin, **config))
        return self.run_controller(plugin, controller, api, name, **config)

    def run_controller(
        self, plugin: AnyController, controller: str | None, api: Api, name: str, /, **config: object
    ) -> timedelta | None:
        """Like `reconcile`, for a module's controller by name."""
        about = {"controller": controller, "name": name, "namespace": api.namespace, "object": api.find(name)}
        return _exports.run(plugin, self._request(plugin, config, about))

    def run_timer(self, plugin: AnyController, timer: str, /, **config: object) -> timedelta | None:
        return _exports.run(plugin, self._request(plugin, config, {"timer": timer, "name": ""}))

    def run_filter(
        self, plugin: AnyController, controller: str | None, old: Json | None, new: Json | None, /, **config: object
    ) -> bool:
        """Whether a change of a primary object would be reconciled. A ControllerPlugin's `controller` is None."""
        description = self.describe(plugin, **config)
        primaries = {other.get("name"): other["primary"] for other in description.get("controllers", [])}
        watch = primaries.get(controller) or description.get("primary", {})
        about = {"controller": controller, "old": old, "new": new}
        about |= {"apiVersion": watch.get("apiVersion", ""), "plural": watch.get("plural", "")}
        return _exports.filter_change(plugin, self._request(plugin, config, about))

    def run_map(self, plugin: AnyController, controller: str | None, change: Change, /, **config: object) -> list[Key]:
        """The primary objects that a change concerns."""
        about = {"controller": controller, "old": change.old, "new": change.new}
        about |= {"apiVersion": change.kind.api_version, "plural": change.kind.plural}
        keys = _exports.map_change(plugin, self._request(plugin, config, about))
        return [Key(**key) for key in json.loads(keys)]

    def run_hook(self, plugin: AnyController, hook: str, write: Write, /, **config: object) -> Verdict:
        """Asks an admission hook about a write, if the API server would. Nothing is stored."""
        declared = {other["name"]: other for other in self.describe(plugin, **config).get("admission", [])}
        if hook not in declared:
            raise ValueError(f"the module has no hook {hook!r}: it has {', '.join(declared) or 'none'}")
        about = _fake_webhooks.request(declared[hook], write)
        if about is None:
            return Verdict(write.new)
        with self._allowing_only(CALLS_OF_HOOKS):
            reply = json.loads(_exports.admit(plugin, json.dumps({"config": config} | about)))
        return Verdict(reply.get("object", about["object"]), reply.get("denial"), reply.get("warnings", []))

    def run_conversion(self, plugin: AnyController, found: Json, to: Kind, /, **config: object) -> Json:
        """Converts an object from the version in its `apiVersion`."""
        about = {"desiredApiVersion": to.api_version, "plural": to.plural, "objects": [found]}
        request = self._request(plugin, config, about)
        with self._allowing_only(()):
            [converted] = json.loads(_exports.convert(plugin, request))
        _fake_webhooks.check_name(found, converted)
        return dict(converted)

    def describe(self, plugin: AnyController, /, **config: object) -> Json:
        """What the plugin tells the host."""
        return dict(json.loads(_exports.describe_controller(plugin, json.dumps(config))))

    def on_http(self, server: Callable[[Json, bytes], tuple[int, bytes]]) -> None:
        """Answers a request and its body with a status and a body. A header's `value` ends in that of its handle."""

        def send(text: str, body: bytes) -> str:
            request = json.loads(text)
            for header in request.get("headers", []):
                hidden = self._values[header.pop("handle")] if "handle" in header else b""
                header["value"] = header.get("value", "") + hidden.decode()
            status, reply = server(request, self._values[request["body"]] if "body" in request else body)
            return json.dumps({"status": status, "headers": [], "body": self._values.new(reply)})

        self.answers["http.send"] = send

    def on_etcd(self, server: Callable[[Json, Json], Json]) -> None:
        """Answers a connection and a request with the fields of the reply that the operation fills."""
        blank = {"members": [], "entries": [], "more": False, "changed": False}
        self.answers["etcd.call"] = lambda *arguments: json.dumps(blank | server(*map(json.loads, arguments)))

    def on_render(self, renderer: Callable[[str, Any], str | bytes]) -> None:
        """Answers a renderer's name and the filled input with the output."""

        def render(name: str, text: str, options: str) -> str:
            document = json.loads(text)
            for fill in json.loads(options).get("fill", []):
                value = encoded(self._values[fill["handle"]], "base64" if fill.get("base64") else None)
                _replace(document, fill["pointer"], value)
            return json.dumps({"format": name, "data": self._values.new(renderer(name, document))})

        self.answers["render.render"] = render

    def _request(self, plugin: AnyController, config: Json, about: Json) -> str:
        """The host runs nothing of a plugin whose `describe` fails."""
        self.describe(plugin, **config)
        return json.dumps({"config": config} | about)

    @contextmanager
    def _allowing_only(self, functions: Collection[str]) -> Iterator[None]:
        self._allowed = functions
        try:
            yield
        finally:
            self._allowed = None

    def _call(self, function: str, *arguments: object) -> object:
        if self._allowed is not None and function not in self._allowed:
            raise HostError(Reason.DENIED, f"this webhook cannot call {function}")
        if function not in self.answers:
            raise NotImplementedError(f"FakeHost cannot answer {function}: call its `on_{function.partition('.')[0]}`")
        return self.answers[function](*arguments)

    def _whole_secret(self, namespace: str, name: str, options: Json) -> Json:
        store, target = self._open("get", Api(SECRETS, namespace), name, options)
        return store.get(target)

    def _count(self, name: str, _labels: object, amount: int) -> None:
        self.metrics[name] = self.metrics.get(name, 0) + amount


def _only_controller_of(kind: Kind, description: Json) -> str | None:
    if "primary" in description:
        return None
    controllers = description.get("controllers", [])
    names: list[str] = [other["name"] for other in controllers if other["primary"]["plural"] == kind.plural]
    if len(names) != 1:
        raise ValueError(f"{len(names)} controllers reconcile {kind.plural}: name one with `run_controller`")
    return names[0]


def _replace(document: Any, pointer: str, value: str) -> None:
    try:
        *parents, last = steps(pointer)
        follow(document, [*parents, last])
    except (HostError, ValueError):
        raise HostError(Reason.INVALID, f"the input has nothing at {pointer}") from None
    parent = follow(document, parents)
    parent[int(last) if isinstance(parent, list) else last] = value
