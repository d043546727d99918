"""Reads the schemas as one set of named definitions."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

WIDTH = 120
NOTICE = "Generated from wit/schemas by scripts/sdk-types. Do not edit."
# In Rust, a module tells these apart.
RENAMED = {
    "Entry": "EtcdEntry",
    "Grants": "Needs",
    "Header": "HttpHeader",
    "Member": "EtcdMember",
    "Status": "EtcdStatus",
}


@dataclass(frozen=True)
class Field:
    name: str
    schema: Schema
    """Without `null`."""
    is_required: bool
    is_nullable: bool
    description: str

    @property
    def may_be_left_out(self) -> bool:
        """By the host, which sends each field that has a default."""
        return not self.is_required and "default" not in self.schema


def read_definitions(folder: Path) -> dict[str, Schema]:
    """Each comes after those that it refers to. A file's own type has the file's name."""
    definitions: dict[str, Schema] = {}
    for path in sorted(folder.glob("*.json")):
        root = json.loads(path.read_text(encoding="utf-8"))
        named = {RENAMED.get(name, name): schema for name, schema in root.pop("$defs", {}).items()}
        del root["$schema"], root["title"]
        named[path.stem.title().replace("-", "")] = root
        for name, schema in named.items():
            if definitions.setdefault(name, schema) != schema:
                raise ValueError(f"{path.name} has another type called {name}: rename one of the two")
    graph = {name: sorted(_references(schema)) for name, schema in sorted(definitions.items())}
    return {name: definitions[name] for name in TopologicalSorter(graph).static_order()}


def _references(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        if "$ref" in value:
            yield target(value)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _references(item)


def target(reference: Schema) -> str:
    name: str = reference["$ref"].rpartition("/")[2]
    return RENAMED.get(name, name)


def is_words(schema: Schema) -> bool:
    return "oneOf" in schema and all("const" in choice for choice in schema["oneOf"])


def is_sent_by_plugin(schema: Schema) -> bool:
    """The host refuses fields that it does not know, and a plugin ignores them."""
    return schema.get("additionalProperties") is False


def fields(schema: Schema) -> list[Field]:
    """The required ones come first, in their order in Rust."""
    properties = schema.get("properties", {})
    required = schema.get("required", [])
    names = [*required, *(name for name in properties if name not in required)]
    return [_field(name, _spelled_out(properties[name]), name in required) for name in names]


def items(array: Schema) -> Schema:
    return _spelled_out(array["items"])


def _spelled_out(schema: Schema | bool) -> Schema:
    """`true` is short for a schema that allows any value."""
    return {} if isinstance(schema, bool) else schema


def _field(name: str, schema: Schema, is_required: bool) -> Field:
    bare = _without_null(schema)
    return Field(name, bare, is_required, bare != schema, schema.get("description", ""))


def _without_null(schema: Schema) -> Schema:
    if isinstance(schema.get("type"), list):
        [other] = [name for name in schema["type"] if name != "null"]
        return schema | {"type": other}
    if {"type": "null"} in schema.get("anyOf", []):
        [other] = [choice for choice in schema["anyOf"] if choice != {"type": "null"}]
        return dict(other)
    return schema


def wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(" ".join(text.split()), width, break_long_words=False, break_on_hyphens=False)
