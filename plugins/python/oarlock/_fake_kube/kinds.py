"""What the fake knows of a kind: from the table of built-in kinds, from a CRD that the test stored, or nothing."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .._host import Json

BUILT_IN: Json = json.loads(Path(__file__).with_name("kinds.json").read_text())
CRDS = "customresourcedefinitions.apiextensions.k8s.io"
UNNAMED = "Fake"
VERBS = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"]
# The server lists those of a custom kind in another order.
CUSTOM_VERBS = ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"]

# In the built-in kinds, by the name of their field.
LIST_KEYS = {"conditions": "type", "containers": "name", "initContainers": "name", "env": "name", "volumes": "name"}
ATOMIC = {"selector", "nodeSelector", "args", "command", "tolerations"}

# The fields that lead to a value. An item of a list is named by its keys.
FieldPath = tuple[str, ...]
# How a map or a list merges: as a whole, field by field, or by these keys of its items. A set has no keys.
Merging = Literal["atomic", "fields", "unknown"] | list[str]


def resource_name(api_version: str, plural: str) -> str:
    """Such as `deployments.apps`. All versions of a kind have the same."""
    group = api_version.rpartition("/")[0]
    return f"{plural}.{group}" if group else plural


def is_built_in_group(resource: str) -> bool:
    return any(known.partition(".")[2] == resource.partition(".")[2] for known in BUILT_IN)


def version_of(api_version: str) -> str:
    return api_version.rpartition("/")[2]


def preference(version: str) -> tuple[int, int, int, str]:
    """Sorts as the server does: `v2`, `v1`, `v2beta1`, `v1beta2`, `v1alpha1`, and then any other."""
    match = re.fullmatch(r"v(\d+)(?:(alpha|beta)(\d+))?", version)
    if not match:
        return 3, 0, 0, version
    return [None, "beta", "alpha"].index(match[2]), -int(match[1]), -int(match[3] or 0), version


@dataclass(frozen=True, kw_only=True)
class KindFacts:
    """`None` stands for what is not known."""

    api_version: str
    resource: str
    source: Literal["built-in", "crd", "none"] = "none"
    name: str | None = None
    namespaced: bool | None = None
    versions: list[str] | None = None
    subresources: list[str] = field(default_factory=lambda: ["status"])
    # The fields that a selector may name, each with the value that it has if it is unset.
    selectable: dict[str, str | None] | None = None
    # For a built-in kind, the places whose change is a new generation.
    generation: list[str] = field(default_factory=list)
    verbs: list[str] = field(default_factory=lambda: VERBS)
    update_needs_version: bool = True
    is_converted: bool = False
    has_defaults: bool = True
    schema: Json = field(default_factory=dict)

    @staticmethod
    def of(api_version: str, resource: str, crd: Json | None) -> "KindFacts":
        if row := BUILT_IN.get(resource):
            return KindFacts(
                api_version=api_version,
                resource=resource,
                source="built-in",
                name=row["kind"],
                namespaced=row["namespaced"],
                versions=row["versions"],
                subresources=row.get("subresources", []),
                selectable=row.get("fields"),
                generation=row.get("generation", []),
                verbs=row.get("verbs", VERBS),
                update_needs_version=row.get("updateNeedsVersion", False),
                is_converted=True,
                has_defaults=resource not in ("configmaps", "secrets"),
            )
        if crd is None:
            return KindFacts(api_version=api_version, resource=resource)
        spec = crd["spec"]
        served = {version["name"]: version for version in spec["versions"] if version.get("served")}
        version = served.get(version_of(api_version), {})
        schema = version.get("schema", {}).get("openAPIV3Schema", {})
        return KindFacts(
            api_version=api_version,
            resource=resource,
            source="crd",
            name=spec["names"]["kind"],
            namespaced=spec["scope"] == "Namespaced",
            versions=sorted(served, key=preference),
            subresources=[name for name in ("status", "scale") if name in version.get("subresources", {})],
            verbs=CUSTOM_VERBS,
            selectable={each["jsonPath"].lstrip("."): "" for each in version.get("selectableFields", [])},
            is_converted=spec.get("conversion", {}).get("strategy") == "Webhook",
            has_defaults='"default":' in json.dumps(schema),
            schema=schema,
        )

    def merging(self, path: FieldPath, is_list: bool) -> Merging:
        match path:
            case ("metadata", "finalizers"):
                return []
            case ("metadata", "ownerReferences"):
                return ["uid"]
            case ("metadata", "ownerReferences", _):
                return "atomic"
        if self.source == "crd":
            return _merging_in(self.schema, path, is_list)
        if self.source == "built-in" and path:
            if is_list and path[-1] in LIST_KEYS:
                return [LIST_KEYS[path[-1]]]
            if path[-1] in ATOMIC:
                return "atomic"
        return "unknown" if is_list else "fields"


def _merging_in(schema: Json, path: FieldPath, is_list: bool) -> Merging:
    for step in path:
        inner = schema.get("items") or schema.get("properties", {}).get(step) or schema.get("additionalProperties")
        schema = inner if isinstance(inner, dict) else {}
    if not is_list:
        return "atomic" if schema.get("x-kubernetes-map-type") == "atomic" else "fields"
    if schema.get("x-kubernetes-list-type") in ("map", "set"):
        return list(schema.get("x-kubernetes-list-map-keys", []))
    return "atomic"
