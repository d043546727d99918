"""Write Oarlock controllers, webhooks and renderers in Python."""

from . import conditions, crd, discovery, etcd, http, names, objects, pki, render, reviews, secrets, telemetry
from ._host import HostError, Json, PermanentError, Reason
from .describe import (
    ClusterRule,
    Controller,
    EtcdRule,
    HttpRule,
    KubeRule,
    PkiRule,
    RenderRule,
    SecretsRule,
    Trigger,
    Watch,
)
from .kube import CONFIG_MAPS, NAMESPACES, SECRETS, Api, BoundObject, Cluster, Kind
from .plugin import (
    Change,
    Context,
    ControllerPlugin,
    Key,
    Module,
    ModulePlugin,
    Reconciler,
    RendererPlugin,
    RenderError,
    Timer,
)
from .secrets import Fill, Handle, Identity, Part, Tls
from .webhooks import Admission, Conversion, Denial, Mutator, Spoke, User, Validator

__all__ = [
    "CONFIG_MAPS", "NAMESPACES", "SECRETS", "Admission", "Api", "BoundObject", "Change", "Cluster", "ClusterRule",
    "Context", "Controller", "ControllerPlugin", "Conversion", "Denial", "EtcdRule", "Fill", "Handle", "HostError",
    "HttpRule", "Identity", "Json", "Key", "Kind", "KubeRule", "Module", "ModulePlugin", "Mutator", "Part",
    "PermanentError", "PkiRule", "Reason", "Reconciler", "RenderError", "RenderRule", "RendererPlugin", "SecretsRule",
    "Spoke", "Timer", "Tls", "Trigger", "User", "Validator", "Watch", "conditions", "crd", "discovery", "etcd", "http",
    "names", "objects", "pki", "render", "reviews", "secrets", "telemetry",
]  # fmt: skip
