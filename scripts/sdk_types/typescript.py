"""Writes the definitions as TypeScript, laid out as biome would."""

import json

from .schemas import NOTICE, WIDTH, Field, Schema, fields, is_sent_by_plugin, is_words, items, target, wrap

SCALARS = {"string": "string", "boolean": "boolean", "integer": "number", "number": "number", None: "unknown"}


def module(definitions: dict[str, Schema]) -> str:
    blocks = [[f"// {NOTICE}"], ["declare const opaque: unique symbol;"]]
    blocks += [
        _comment(schema.get("description", ""), 0) + _definition(name, schema) for name, schema in definitions.items()
    ]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _definition(name: str, schema: Schema) -> list[str]:
    start = f"export type {name} ="
    if name == "Handle":
        return [f"{start} number & {{ readonly [opaque]: true }};"]
    if "oneOf" in schema:
        lines = [line for choice in schema["oneOf"] for line in _choice(choice, is_words(schema))]
        return [start, *lines[:-1], f"{lines[-1]};"]
    if "properties" in schema:
        return [f"{start} {{", *_members(schema, 2), "};"]
    return [f"{start} {_type(schema)};"]


def _choice(choice: Schema, is_word: bool) -> list[str]:
    comment = _comment(choice.get("description", ""), 2)
    if is_word:
        return [*comment, f"  | {_type(choice)}"]
    return [*comment, "  | {", *_members(choice, 6), "    }"]


def _members(schema: Schema, indent: int) -> list[str]:
    lines = []
    for field in fields(schema):
        lines += _comment(field.description, indent)
        lines.append(f"{' ' * indent}{_member(field, is_sent_by_plugin(schema))};")
    return lines


def _member(field: Field, is_from_plugin: bool) -> str:
    if is_from_plugin and not field.is_required:
        return f"{field.name}?: {_type(field.schema)} | undefined"
    if field.is_nullable:
        return f"{field.name}: {_type(field.schema)} | null"
    return f"{field.name}{'?' if field.may_be_left_out else ''}: {_type(field.schema)}"


def _type(schema: Schema) -> str:
    if "$ref" in schema:
        return target(schema)
    if "const" in schema:
        return json.dumps(schema["const"])
    if "anyOf" in schema:
        return " | ".join(map(_type, schema["anyOf"]))
    if "prefixItems" in schema:
        return f"[{', '.join(map(_type, schema['prefixItems']))}]"
    if schema.get("type") == "array":
        return f"{_type(items(schema))}[]"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return f"Record<string, {_type(values) if isinstance(values, dict) else 'unknown'}>"
    return SCALARS[schema.get("type")]


def _comment(text: str, indent: int) -> list[str]:
    margin = " " * indent
    lines = wrap(text.replace("*/", "*\\/"), WIDTH - indent - len("/**  */"))
    if len(lines) <= 1:
        return [f"{margin}/** {line} */" for line in lines]
    return [f"{margin}/**", *(f"{margin} * {line}" for line in lines), f"{margin} */"]
