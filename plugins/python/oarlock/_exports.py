"""Turns a plugin's functions into those of the WIT."""

import json
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass, replace
from datetime import timedelta
from typing import Any

from ._host import HostError, Json, PermanentError, dumps, log, millis, named, options, printable
from .describe import Controller, KubeRule, Trigger
from .kube import Kind
from .plugin import Change, Context, ControllerPlugin, RendererPlugin


def summary(error: BaseException) -> str:
    is_ours = isinstance(error, HostError | PermanentError)
    return printable(str(error) if is_ours else f"{type(error).__name__}: {error}")


def _configure(make: Callable[..., Any], config: str) -> Any:
    """Names a wrong field of a dataclass as its user wrote it, and not as an argument of `__init__`."""
    values = json.loads(config) or {}
    try:
        return make(**values)
    except TypeError:
        if not is_dataclass(make):
            raise
        known = {field.name: field for field in fields(make) if field.init}
        for name in values:
            if name not in known:
                expected = ", ".join(f"`{other}`" for other in known) or "none"
                raise PermanentError(f"unknown field `{name}`, expected {expected}") from None
        for name, field in known.items():
            if name not in values and field.default is MISSING and field.default_factory is MISSING:
                raise PermanentError(f"missing field `{name}`") from None
        raise


def describe_controller(plugin: ControllerPlugin[Any], config: str) -> str:
    controller = plugin.describe(_configure(plugin.config, config))
    watches = [controller.primary, *controller.watches]
    if plugin.map is None and any(watch.trigger and watch.trigger.by == "map" for watch in watches):
        raise ValueError("a watch has the trigger `map`: give ControllerPlugin a `map` function")
    about = {"name": plugin.name, "version": plugin.version, "deletions": plugin.deleted is not None}
    return dumps(about | _description(controller))


def _description(controller: Controller) -> Json:
    owned = [replace(watch, trigger=Trigger("owner", controller=True)) for watch in controller.owns]
    primary, watches = controller.primary, [*owned, *controller.watches]
    paths = [watch.trigger.path for watch in [primary, *watches] if watch.trigger and watch.trigger.path]
    primary = replace(primary, indexes=tuple(dict.fromkeys([*primary.indexes, *paths])))
    rules = [
        *(watch.rule(["get", "list", "watch"]) for watch in [primary, *watches]),
        *(watch.rule(["create", "patch"], owned=True) for watch in owned),
        *([KubeRule(Kind("events.k8s.io/v1", "events"), ["create"])] if controller.records_events else []),
        *controller.needs,
    ]
    needs: Json = {}
    for rule in rules:
        needs.setdefault(rule.interface, []).append(rule)
    return named({"primary": primary, "watches": watches, "needs": needs, "resync_ms": millis(controller.resync)})


def run(plugin: ControllerPlugin[Any], request: Json) -> timedelta | None:
    found = request.get("object")
    cx = Context(plugin.config(**request["config"] or {}), request["name"], request.get("namespace"), found)
    after = plugin.reconcile(found, cx) if found is not None else plugin.deleted(cx) if plugin.deleted else None
    if not isinstance(after, timedelta | None):
        raise TypeError(f"a reconcile must return None or a timedelta, not {type(after).__name__}")
    return after


def reconcile(plugin: ControllerPlugin[Any], request: str) -> str:
    try:
        after = run(plugin, json.loads(request))
    except BaseException as error:
        if not isinstance(error, HostError | PermanentError):
            log.exception("reconcile raised an exception")
        return options(result="error", message=summary(error), permanent=isinstance(error, PermanentError))
    return options(result="done" if after is None else "requeue", after_ms=millis(after))


def map_change(plugin: ControllerPlugin[Any], request: str) -> str:
    asked = json.loads(request)
    change = Change(Kind(asked["apiVersion"], asked["plural"]), asked.get("old"), asked.get("new"))
    return dumps(list(plugin.map(change, plugin.config(**asked["config"] or {}))) if plugin.map else [])


def describe_renderer(plugin: RendererPlugin[Any], config: str) -> str:
    output_format = plugin.describe(_configure(plugin.config, config))
    return options(name=plugin.name, version=plugin.version, format=output_format)


def render(plugin: RendererPlugin[Any], config: str, document: str) -> bytes:
    output = plugin.render(json.loads(document), plugin.config(**json.loads(config) or {}))
    return output.encode() if isinstance(output, str) else bytes(memoryview(output))
