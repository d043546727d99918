"""CustomResourceDefinitions from types. Objects are dictionaries, so their types are `TypedDict`s."""

import copy
import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from ._host import BuildError, Json, named
from ._schema import Schema, Validation, schema_of
from .kube import Kind

__all__ = ["Column", "Scale", "Schema", "Validation", "custom_resource", "definitions"]


@dataclass(frozen=True)
class Column:
    """A column of `kubectl get`."""

    name: str
    type: Literal["string", "integer", "number", "boolean", "date"]
    json_path: str
    _: KW_ONLY
    description: str | None = None
    format: str | None = None
    priority: int | None = None


@dataclass(frozen=True)
class Scale:
    """Where the scale subresource finds its fields, such as `.spec.replicas`."""

    spec_replicas_path: str
    status_replicas_path: str
    label_selector_path: str | None = None


def custom_resource(
    api_version: str,
    kind: str,
    plural: str,
    *,
    namespaced: bool,
    spec: type,
    status: type | None = None,
    short_names: Sequence[str] = (),
    categories: Sequence[str] = (),
    columns: Sequence[Column] = (),
    selectable: Sequence[str] = (),
    scale: Scale | None = None,
    validations: Sequence[Validation] = (),
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    storage: bool = True,
    served: bool = True,
    deprecated: bool | str = False,
) -> Kind:
    """One version of a kind. The module carries its CRD if the plugin's `crds` list it, with any other versions."""
    try:
        if not re.fullmatch(r"[^/]+\.[^/]+/[^/]+", api_version):
            raise ValueError("its API version needs a group with a dot, as in example.com/v1")
        schema = _root_schema(spec, status, validations)
    except ValueError as error:
        caller = inspect.stack(context=0)[1]
        raise BuildError(f"{caller.filename}:{caller.lineno}: error: {kind} can have no CRD: {error}") from None

    group, _, version_name = api_version.partition("/")
    subresources = named({"status": {} if status else None, "scale": named(vars(scale)) if scale else None})
    version = {"name": version_name, "served": served, "storage": storage} | _filled(
        schema={"openAPIV3Schema": schema},
        subresources=subresources,
        # The server drops a priority of 0, and a server-side apply would then conflict with an equal CRD.
        additional_printer_columns=[_filled(**vars(column)) for column in columns],
        selectable_fields=[{"jsonPath": path} for path in selectable],
        deprecated=bool(deprecated),
        deprecation_warning=deprecated if isinstance(deprecated, str) else None,
    )
    names = {"kind": kind, "listKind": f"{kind}List", "plural": plural, "singular": kind.lower()}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": _filled(name=f"{plural}.{group}", labels=dict(labels or {}), annotations=dict(annotations or {})),
        "spec": {
            "group": group,
            "scope": "Namespaced" if namespaced else "Cluster",
            "names": names | _filled(short_names=list(short_names), categories=list(categories)),
            "versions": [version],
        },
    }
    return Kind(api_version, plural, definition=definition)


def _filled(**fields: object) -> Json:
    return named({name: value for name, value in fields.items() if value})


def _root_schema(spec: type, status: type | None, validations: Sequence[Validation]) -> Json:
    properties = {"spec": schema_of(spec, "spec")}
    if status:
        properties["status"] = schema_of(status, "status")
    root: Json = {"type": "object", "required": ["spec"], "properties": properties}
    for validation in validations:
        validation.add_to(root)
    return _filled(description=properties["spec"].get("description")) | root


def definitions(kinds: Sequence[Kind]) -> list[Json]:
    """The CRDs of some kinds. Those that are versions of one kind share a CRD."""
    merged: dict[str, Json] = {}
    for kind in kinds:
        if kind.definition is None:
            raise BuildError(f"{kind.plural} is in `crds`, but does not come from `custom_resource`")
        name = kind.definition["metadata"]["name"]
        if name not in merged:
            merged[name] = copy.deepcopy(kind.definition)
        elif _without_versions(merged[name]) != _without_versions(kind.definition):
            raise BuildError(f"{name}: its versions must have the same names, scope, labels and annotations")
        else:
            merged[name]["spec"]["versions"] += kind.definition["spec"]["versions"]
    for name, definition in merged.items():
        if sum(version["storage"] for version in definition["spec"]["versions"]) != 1:
            raise BuildError(f"{name}: exactly one version is stored: give each other one `storage=False`")
    return list(merged.values())


def _without_versions(definition: Json) -> Json:
    return definition | {"spec": definition["spec"] | {"versions": None}}
