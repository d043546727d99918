"""Turns a plugin's functions into those of the WIT."""

import json
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from datetime import timedelta
from typing import Any, TypeVar

from . import _description, _webhooks
from ._contract import AdmissionRequest, ConversionRequest, MapRequest, RendererDescription, Request
from ._functions import finished
from ._host import BuildError, HostError, PermanentError, dumps, log, millis, options, parse, printable
from .crd import definitions
from .describe import Controller
from .kube import Kind
from .plugin import Change, Context, ControllerPlugin, Module, ModulePlugin, Reconciler, RendererPlugin

AnyController = ControllerPlugin[Any] | ModulePlugin[Any]
T = TypeVar("T")


def summary(error: BaseException) -> str:
    is_ours = isinstance(error, HostError | PermanentError | BuildError)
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


def describe_controller(plugin: AnyController, config: str) -> str:
    described = finished(plugin.describe(_configure(plugin.config, config)))
    if isinstance(plugin, ControllerPlugin) and isinstance(described, Controller):
        return dumps(_description.of_controller(plugin, described))
    if isinstance(described, Module):
        return dumps(_description.of_module(plugin.name, plugin.version, described))
    raise TypeError("`describe` must return a Controller for a ControllerPlugin, and a Module for a ModulePlugin")


def _named(among: Mapping[str, T], what: str, name: str | None) -> T:
    if name is None or name not in among:
        raise PermanentError(f"the module has no {what} {name!r}: it has {', '.join(among) or 'none'}")
    return among[name]


def _module(plugin: AnyController, config: object) -> Module[Any]:
    described = plugin.describe(config)
    if isinstance(described, Module):
        return described
    if isinstance(plugin, ControllerPlugin):
        return Module(hooks=plugin.hooks, conversions=plugin.conversions)
    return Module()


def _functions(plugin: AnyController, config: object, name: str | None) -> ControllerPlugin[Any] | Reconciler[Any]:
    if name is None and isinstance(plugin, ControllerPlugin):
        return plugin
    return _named(_module(plugin, config).controllers, "controller", name)


def _call_for(plugin: AnyController, request: Request) -> object:
    cx = Context(plugin.config(**request.config or {}), request.name, request.namespace, request.object)
    if request.timer:
        return _named(_module(plugin, cx.config).timers, "timer", request.timer).run(cx)
    functions = _functions(plugin, cx.config, request.controller)
    if request.object is not None:
        return functions.reconcile(request.object, cx)
    return functions.deleted(cx) if functions.deleted else None


def run(plugin: AnyController, request: str) -> timedelta | None:
    after = finished(_call_for(plugin, parse(Request, request)))
    if not isinstance(after, timedelta | None):
        raise TypeError(f"a reconcile must return None or a timedelta, not {type(after).__name__}")
    return after


def reconcile(plugin: AnyController, request: str) -> str:
    try:
        after = run(plugin, request)
    except BaseException as error:
        if not isinstance(error, HostError | PermanentError):
            log.exception("reconcile raised an exception")
        return options(result="error", message=summary(error), permanent=isinstance(error, PermanentError))
    return options(result="done" if after is None else "requeue", after_ms=millis(after))


def _change(plugin: AnyController, request: str) -> tuple[ControllerPlugin[Any] | Reconciler[Any], Change, object]:
    asked = parse(MapRequest, request)
    config = plugin.config(**asked.config or {})
    change = Change(Kind(asked.api_version, asked.plural), asked.old, asked.new)
    return _functions(plugin, config, asked.controller), change, config


def map_change(plugin: AnyController, request: str) -> str:
    functions, change, config = _change(plugin, request)
    return dumps(list(finished(functions.map(change, config))) if functions.map else [])


def filter_change(plugin: AnyController, request: str) -> bool:
    functions, change, config = _change(plugin, request)
    is_wanted = finished(functions.filter(change, config)) if functions.filter else True
    # A forgotten `return` would otherwise drop every change.
    if not isinstance(is_wanted, bool):
        raise TypeError(f"a filter must return True or False, not {type(is_wanted).__name__}")
    return is_wanted


def admit(plugin: AnyController, request: str) -> str:
    asked = parse(AdmissionRequest, request)
    config = plugin.config(**asked.config or {})
    hook = _named(_module(plugin, config).hooks, "hook", asked.hook)
    return dumps(_webhooks.admit(hook, asked, config))


def convert(plugin: AnyController, request: str) -> str:
    asked = parse(ConversionRequest, request)
    config = plugin.config(**asked.config or {})
    by_crd = {_webhooks.crd_name(one.hub): one for one in _module(plugin, config).conversions}
    desired = Kind(asked.desired_api_version, asked.plural)
    conversion = _named(by_crd, "conversion of", _webhooks.crd_name(desired))
    return dumps([_webhooks.convert(conversion, found, desired.api_version) for found in asked.objects])


def crds(plugin: AnyController) -> str:
    return dumps(definitions(plugin.crds))


def describe_renderer(plugin: RendererPlugin[Any], config: str) -> str:
    output_format = plugin.describe(_configure(plugin.config, config))
    return dumps(RendererDescription(plugin.name, plugin.version, finished(output_format)))


def render(plugin: RendererPlugin[Any], config: str, document: str) -> bytes:
    output = finished(plugin.render(json.loads(document), plugin.config(**json.loads(config) or {})))
    return output.encode() if isinstance(output, str) else bytes(memoryview(output))
