"""Writes the definitions as Go, laid out as gofmt would."""

import json
import re

from .schemas import Field, Schema, fields, is_words, items, target, wrap

HEADER = """\
// Code generated from wit/schemas by scripts/sdk-types. DO NOT EDIT.

// Package contract has the shapes of the JSON that a plugin and the host exchange.
//
// An optional field that has its zero value is left out. Where zero or empty says something else
// than absent, the field is a pointer, or a slice that is left out only if it is nil.
package contract

import "encoding/json"
"""
WIDTH = 100
INITIALISMS = {"Api", "Ca", "Db", "Dns", "Ecdsa", "Hmac", "Http", "Id", "Ip", "Json", "Jwk", "Pem", "Pki", "Rsa", "Sha"}
INITIALISMS |= {"Cpu", "Crd", "Tls", "Uid", "Url", "Yaml"}
RENAMED = {"Needs": "Grants"}
ALIASES = {"Handle": "uint32", "Reveal": "any"}
# Optional strings for which the empty one is a value: the core group, and an empty header or text.
MAY_BE_EMPTY = {("DiscoveryQuery", "group"), ("HttpHeader", "value"), ("Part", "text")}
SCALARS = {"string": "string", "boolean": "bool", "number": "float64", None: "json.RawMessage"}


def module(definitions: dict[str, Schema]) -> str:
    blocks = [_definition(name, schema, definitions) for name, schema in sorted(definitions.items())]
    return HEADER + "\n" + "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _exported(name: str) -> str:
    words = [word[0].upper() + word[1:] for word in re.findall("[A-Z]?[a-z]+|[A-Z]+|[0-9]+", RENAMED.get(name, name))]
    return "".join(map(_initialism, words))


def _initialism(word: str) -> str:
    if word in INITIALISMS:
        return word.upper()
    if word.removesuffix("s") in INITIALISMS:
        return f"{word[:-1].upper()}s"
    return word


def _definition(name: str, schema: Schema, definitions: dict[str, Schema]) -> list[str]:
    own = _exported(name)
    comment = _comment(f"{own}: {schema.get('description', '')}", "")
    if name in ALIASES:
        return [*comment, f"type {own} = {ALIASES[name]}"]
    if is_words(schema):
        return [*comment, *_words(own, own, schema["oneOf"])]
    if "oneOf" in schema:
        return [*comment, *_union(name, schema["oneOf"], definitions)]
    if "properties" not in schema:
        return [*comment, f"type {own} = {_type(schema)}"]
    members = [_member(name, field, definitions) for field in fields(schema)]
    return [*comment, f"type {own} struct {{", *_apart(members), "}"]


def _words(name: str, prefix: str, choices: list[Schema]) -> list[str]:
    constants = []
    for choice in choices:
        constant = f"\t{prefix}{_exported(choice['const'])} {name} = {json.dumps(choice['const'])}"
        constants.append([*_comment(choice.get("description", ""), "\t"), constant])
    return [f"type {name} string", "", f"// The values of {name}.", "const (", *_apart(constants), ")"]


def _union(name: str, choices: list[Schema], definitions: dict[str, Schema]) -> list[str]:
    """One struct, whose first field is the tag. The tag decides which of the others are sent."""
    own = _exported(name)
    words = []
    others: dict[str, Field] = {}
    descriptions: dict[str, str] = {}
    cases = []
    for choice in choices:
        [tag] = [field for field in fields(choice) if "const" in field.schema]
        word = tag.schema["const"]
        words.append({"const": word, "description": choice.get("description", "")})
        required = []
        for field in fields(choice):
            if field != tag:
                others[field.name] = field
                descriptions[field.name] = f"{descriptions.get(field.name, '')} With `{word}`: {field.description}"
                required += [field] if field.is_required else []
        if required:
            cases += _case(f"{own}{_exported(word)}", required)

    tag_name = _exported(tag.name)
    members = [[f'\t{tag_name} {own}{tag_name} `json:"{tag.name}"`']]
    for field in others.values():
        line = f'\t{_exported(field.name)} {_field_type(name, field, definitions)} `json:"{field.name},omitempty"`'
        members.append([*_comment(descriptions[field.name], "\t"), line])
    return [
        f"type {own} struct {{",
        *_apart(members),
        "}",
        "",
        f"// MarshalJSON sends the fields that {tag_name} calls for, even those that are zero.",
        f"func (value {own}) MarshalJSON() ([]byte, error) {{",
        f"\ttype plain {own}",
        f"\tswitch value.{tag_name} {{",
        *cases,
        "\t}",
        "\treturn json.Marshal(plain(value))",
        "}",
        "",
        f"// {own}{tag_name} tells the forms of {own} apart.",
        *_words(f"{own}{tag_name}", own, words),
    ]


def _case(constant: str, required: list[Field]) -> list[str]:
    """An outer field hides the embedded one of the same name."""
    members = [[f'\t\t\t{_exported(field.name)} {_type(field.schema)} `json:"{field.name}"`'] for field in required]
    values = ", ".join(f"value.{_exported(field.name)}" for field in required)
    return [
        f"\tcase {constant}:",
        "\t\treturn json.Marshal(struct {",
        *_apart([["\t\t\tplain"], *members]),
        f"\t\t}}{{plain(value), {values}}})",
    ]


def _member(owner: str, field: Field, definitions: dict[str, Schema]) -> list[str]:
    omission = ""
    if not field.is_required:
        is_empty_a_value = field.is_nullable and field.schema.get("type") == "array"
        omission = ",omitzero" if is_empty_a_value else ",omitempty"
    line = f'\t{_exported(field.name)} {_field_type(owner, field, definitions)} `json:"{field.name}{omission}"`'
    return [*_comment(field.description, "\t"), line]


def _field_type(owner: str, field: Field, definitions: dict[str, Schema]) -> str:
    bare = _type(field.schema)
    if field.is_required and not field.is_nullable:
        return bare
    schema = definitions[target(field.schema)] if "$ref" in field.schema else field.schema
    is_struct = "properties" in schema or ("oneOf" in schema and not is_words(schema))
    is_number = schema.get("type") in ("integer", "number")
    is_three_valued = schema.get("type") == "boolean" and (field.is_nullable or field.schema.get("default", False))
    needs_pointer = is_struct or is_number or is_three_valued or (owner, field.name) in MAY_BE_EMPTY
    return f"*{bare}" if needs_pointer else bare


def _type(schema: Schema) -> str:
    if "$ref" in schema:
        return _exported(target(schema))
    if "prefixItems" in schema:
        [item] = {_type(item) for item in schema["prefixItems"]}
        return f"[{len(schema['prefixItems'])}]{item}"
    if schema.get("type") == "array":
        return f"[]{_type(items(schema))}"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return f"map[string]{_type(values if isinstance(values, dict) else {})}"
    if schema.get("type") == "integer":
        return str(schema["format"])
    return SCALARS[schema.get("type")]


def _apart(members: list[list[str]]) -> list[str]:
    """With an empty line between any two, gofmt has no columns to align."""
    return [line for member in members for line in ["", *member]][1:]


def _comment(text: str, margin: str) -> list[str]:
    return [f"{margin}// {line}" for line in wrap(text, WIDTH - 4 * len(margin) - len("// "))]
