"""Write Oarlock controllers and renderers in Python."""

from . import etcd, http, pki, render, secrets, telemetry
from ._host import HostError, Json, PermanentError, Reason
from .describe import Controller, EtcdRule, HttpRule, KubeRule, PkiRule, RenderRule, Trigger, Watch
from .kube import Api, Kind
from .plugin import Change, Context, ControllerPlugin, Key, RendererPlugin, RenderError
from .secrets import Fill, Handle, Identity, Tls

__all__ = [
    "Api", "Change", "Context", "Controller", "ControllerPlugin", "EtcdRule", "Fill", "Handle", "HostError", "HttpRule",
    "Identity", "Json", "Key", "Kind", "KubeRule", "PermanentError", "PkiRule", "Reason", "RenderError", "RenderRule",
    "RendererPlugin", "Tls", "Trigger", "Watch", "etcd", "http", "pki", "render", "secrets", "telemetry",
]  # fmt: skip
