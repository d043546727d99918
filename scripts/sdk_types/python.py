"""Writes the definitions as Python, laid out as ruff would. Fields are in snake_case, which `_host` converts."""

import json
import re
from dataclasses import replace

from .schemas import NOTICE, WIDTH, Field, Schema, fields, is_sent_by_plugin, is_words, items, target, wrap

HEADER = f'''\
"""{NOTICE}"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Required, TypedDict

from ._handle import Handle
from ._host import Wire
'''
# Like all options, these are given as keywords or as a dictionary.
DICTIONARIES = {"CertificateRequest", "DiscoveryQuery", "IndexMatch"}
# The SDK has a class that takes a `Kind` among the required fields, and inherits the others.
NAMED_BY_KIND = {"KubeRule", "Watch"}

SCALARS = {"string": "str", "boolean": "bool", "integer": "int", "number": "float", None: "Any"}
EMPTY = {"string": '""', "boolean": "False", "integer": "0", "array": "()"}
INDENT = "    "


def module(definitions: dict[str, Schema]) -> str:
    blocks = [_definition(name, schema) for name, schema in definitions.items() if name != "Handle"]
    first = "\n" if blocks[0][0].startswith(("@", "class ")) else ""
    return HEADER + first + "\n" + "\n\n\n".join("\n".join(block) for block in blocks) + "\n"


def _definition(name: str, schema: Schema) -> list[str]:
    description = schema.get("description", "")
    if is_words(schema):
        return [f"{name} = Literal[", *_words(schema), "]", *_docstring(description, "")]
    if "oneOf" in schema:
        return _sent(name, description, _fields_of_any_choice(schema))
    if "properties" not in schema:
        return [f"{name} = {_type(schema, 'Sequence')}", *_docstring(description, "")]
    if not is_sent_by_plugin(schema):
        return _received(name, description, fields(schema))
    if name.endswith("Options") or name in DICTIONARIES:
        return _dictionary(name, description, fields(schema))
    return _sent(name, description, fields(schema))


def _words(schema: Schema) -> list[str]:
    lines = []
    for choice in schema["oneOf"]:
        # The literal may be indented again, as the type of a field.
        lines += [f"{INDENT}# {line}" for line in wrap(choice.get("description", ""), WIDTH - 2 * len(INDENT) - 2)]
        lines.append(f"{INDENT}{json.dumps(choice['const'])},")
    return lines


def _fields_of_any_choice(schema: Schema) -> list[Field]:
    """A tagged union is one class, whose first field is the tag."""
    words = []
    others: dict[str, Field] = {}
    for choice in schema["oneOf"]:
        [tag] = [field for field in fields(choice) if "const" in field.schema]
        word = tag.schema["const"]
        words.append({"const": word, "description": choice.get("description", "")})
        for field in fields(choice):
            if field != tag:
                earlier = others[field.name].description if field.name in others else ""
                description = f"{earlier} With `{word}`: {field.description}"
                is_nullable = field.is_nullable or field.is_required
                others[field.name] = replace(field, is_required=False, is_nullable=is_nullable, description=description)
    return [replace(tag, schema={"oneOf": words}), *others.values()]


def _sent(name: str, description: str, members: list[Field]) -> list[str]:
    required = [field for field in members if field.is_required]
    optional = [field for field in members if not field.is_required]
    if name in NAMED_BY_KIND:
        required = []
    body = []
    for field in required:
        body += _member(field, _type(field.schema, "Sequence"))
    if optional:
        body.append(f"{INDENT}_: KW_ONLY")
    for field in optional:
        annotation = _type(field.schema, "Sequence")
        empty = None if field.is_nullable else EMPTY.get(field.schema.get("type", ""))
        body += _member(field, f"{annotation} = {empty}" if empty else f"{annotation} | None = None")
    return ["@dataclass(frozen=True)", *_class(f"{name}(Wire)", description, body)]


def _received(name: str, description: str, members: list[Field]) -> list[str]:
    body = []
    for field in members:
        may_be_none = field.is_nullable or field.may_be_left_out
        body += _member(field, _type(field.schema, "list") + (" | None" if may_be_none else ""))
    return ["@dataclass(frozen=True)", *_class(name, description, body)]


def _dictionary(name: str, description: str, members: list[Field]) -> list[str]:
    body = []
    for field in members:
        annotation = _type(field.schema, "Sequence") + (" | None" if field.is_nullable else "")
        body += _member(field, f"Required[{annotation}]" if field.is_required else annotation)
    return _class(f"{name}(TypedDict, total=False)", description, body)


def _class(heading: str, description: str, body: list[str]) -> list[str]:
    return [f"class {heading}:", *_docstring(description, INDENT), "", *body]


def _member(field: Field, annotation: str) -> list[str]:
    name = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", field.name)
    return [f"{INDENT}{name}: {annotation}", *_docstring(field.description, INDENT)]


def _type(schema: Schema, sequence: str) -> str:
    if "$ref" in schema:
        return target(schema)
    if is_words(schema):
        return f"\n{INDENT}".join(["Literal[", *_words(schema), "]"])
    if "anyOf" in schema:
        return " | ".join(_type(choice, sequence) for choice in schema["anyOf"])
    if "prefixItems" in schema:
        return f"tuple[{', '.join(_type(item, sequence) for item in schema['prefixItems'])}]"
    if schema.get("type") == "array":
        return f"{sequence}[{_type(items(schema), sequence)}]"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return f"dict[str, {_type(values, sequence) if isinstance(values, dict) else 'Any'}]"
    return SCALARS[schema.get("type")]


def _docstring(text: str, margin: str) -> list[str]:
    lines = wrap(text.replace("\\", "\\\\"), WIDTH - len(margin) - len('""""""'))
    if not lines:
        return []
    text = f"\n{margin}".join(lines)
    return [f'{margin}"""{text}"""']
