"""The root of the component. It runs once, in the build, and every call starts from a snapshot of what it left."""

import logging
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from componentize_py_types import Err
from wit_world import imports

from . import _exports, _host, _randomness
from ._exports import summary
from ._imports import import_project
from .kube import Api
from .plugin import ControllerPlugin, ModulePlugin, RendererPlugin, RenderError

T = TypeVar("T")

# How a traceback names the project's files. See `FOLDERS` in _build.py.
FILE_OF_PROJECT = 'File "/1/'

# No file can be read after the build, and the standard library imports these only when it first needs them.
for module in ("_strptime", "ast", "difflib", "encodings.ascii", "encodings.idna", "tokenize", "unicodedata"):
    import_module(module)
interfaces = {
    name: import_module(f"{imports.__name__}.{name}")
    for name in ("telemetry", "kube", "secrets", "pki", "etcd", "http", "render")
    if find_spec(f"{imports.__name__}.{name}")
}


def call_host(function: str, *arguments: object) -> Any:
    interface, name = function.split(".")
    if interface not in interfaces:
        raise _host.HostError(_host.Reason.DENIED, f"a renderer cannot use {interface}")
    if isinstance(api := arguments[0], Api):
        arguments = (
            interfaces["kube"].Collection(api.kind.api_version, api.kind.plural, api.namespace),
            *arguments[1:],
        )
    try:
        return getattr(interfaces[interface], name)(*arguments)
    except Err as error:
        raise _host.HostError(error.value.reason, error.value.message) from None


class HostLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            if _host.backend is not None:
                level = interfaces["telemetry"].Level(min(record.levelno // 10, 4))
                text = self.format(record)
                if record.exc_info:
                    text = text.replace(FILE_OF_PROJECT, 'File "')
                _host.call("telemetry.log", level, _host.printable(text))
        except Exception:
            self.handleError(record)


def look_for_async_functions(module: ModulePlugin[Any]) -> None:
    """Only `describe` names a module's functions. If it needs settings, an async one is refused when it gets them."""
    try:
        module.describe(module.config())
    except Exception as error:
        if isinstance(error, _host.BuildError):
            raise


_randomness.install()
# The host filters by the Plugin's `logLevel`.
logging.basicConfig(level=logging.DEBUG, format="%(message)s", handlers=[HostLog()])

plugin: Any = getattr(import_project("plugin"), "plugin", None)
if not isinstance(plugin, ControllerPlugin | ModulePlugin if "kube" in interfaces else RendererPlugin):
    raise _host.BuildError(
        "plugin.py: error: it must set `plugin` to a ControllerPlugin or a ModulePlugin, "
        "or to a RendererPlugin if oarlock.yaml says so"
    )
if isinstance(plugin, ModulePlugin):
    look_for_async_functions(plugin)
_randomness.forget_seeds()
_host.backend = call_host


def export(function: Callable[..., T], *arguments: str, explain: Callable[[BaseException], str] = summary) -> T:
    try:
        return function(plugin, *arguments)
    except BaseException as error:
        if not isinstance(error, RenderError | _host.PermanentError | _host.BuildError):
            _host.log.exception("the plugin raised an exception")
        message = explain(error)
    raise Err(message)


def render_error(error: BaseException) -> str:
    if isinstance(error, RenderError):
        return _host.options(
            code=error.code, path=_host.printable(str(error.path)), message=_host.printable(str(error))
        )
    return _host.options(code="Internal", path="", message=summary(error))


class Reconciler:
    def describe(self, config: str) -> str:
        return export(_exports.describe_controller, config)

    def reconcile(self, request: str) -> str:
        return _exports.reconcile(plugin, request)


class Mapper:
    def map(self, request: str) -> str:
        return export(_exports.map_change, request)


class Predicate:
    def filter(self, request: str) -> bool:
        return export(_exports.filter_change, request)


class Definitions:
    def crds(self) -> str:
        return export(_exports.crds)


class Admission:
    def admit(self, request: str) -> str:
        return export(_exports.admit, request)


class Converter:
    def convert(self, request: str) -> str:
        return export(_exports.convert, request)


class Formatter:
    def describe(self, config: str) -> str:
        return export(_exports.describe_renderer, config)

    def render(self, config: str, document: str) -> bytes:
        return export(_exports.render, config, document, explain=render_error)
