"""Structural schemas from type annotations."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

from ._host import Json, camel, named

ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
SIMPLE: dict[object, Json] = {
    str: {"type": "string"},
    bool: {"type": "boolean"},
    int: {"type": "integer", "format": "int64"},
    float: {"type": "number"},
    Any: ANYTHING,
    object: ANYTHING,
}
KEYWORDS = {
    "additional_properties", "all_of", "any_of", "default", "description", "enum", "example", "exclusive_maximum",
    "exclusive_minimum", "external_docs", "format", "items", "max_items", "max_length", "max_properties", "maximum",
    "min_items", "min_length", "min_properties", "minimum", "multiple_of", "not", "nullable", "one_of", "pattern",
    "properties", "required", "title", "type", "x_kubernetes_embedded_resource", "x_kubernetes_int_or_string",
    "x_kubernetes_list_map_keys", "x_kubernetes_list_type", "x_kubernetes_map_type",
    "x_kubernetes_preserve_unknown_fields", "x_kubernetes_validations",
}  # fmt: skip


class Schema:
    """More of a schema, in `Annotated`. Its keywords are in snake_case: `max_length`, `x_kubernetes_list_type`."""

    def __init__(self, **keywords: object) -> None:
        if unknown := keywords.keys() - KEYWORDS:
            known = ", ".join(sorted(KEYWORDS))
            raise TypeError(f"a CRD's schema has no keyword `{min(unknown)}`: use one of {known}")
        self._keywords = keywords

    def add_to(self, schema: Json) -> None:
        for name, value in self._keywords.items():
            schema[name.replace("_", "-") if name.startswith("x_") else camel(name)] = value


@dataclass(frozen=True)
class Validation:
    """A rule in CEL, in `Annotated`. `self` is the value, and `oldSelf` the one before an update."""

    rule: str
    message: str | None = None
    _: KW_ONLY
    message_expression: str | None = None
    field_path: str | None = None
    reason: str | None = None
    optional_old_self: bool | None = None

    def add_to(self, schema: Json) -> None:
        schema.setdefault("x-kubernetes-validations", []).append(named(vars(self)))


def schema_of(annotation: Any, path: str, outer: tuple[type, ...] = ()) -> Json:
    """Raises ValueError with the path of what has no structural schema. `outer` has the types that it is within."""
    origin = get_origin(annotation) or annotation
    arguments = get_args(annotation)
    if origin in (Required, NotRequired):
        return schema_of(arguments[0], path, outer)
    if origin is Annotated:
        return _annotate(schema_of(arguments[0], path, outer), arguments[1:])
    if origin in (Union, UnionType):
        return _union(arguments, path, outer)
    if origin is Literal:
        return _choice(arguments, path)
    if origin in (list, Sequence):
        return {"type": "array", "items": schema_of(arguments[0] if arguments else Any, f"{path}[]", outer)}
    if origin in (dict, Mapping):
        return _map(*(arguments or (str, Any)), path=path, outer=outer)
    if is_typeddict(annotation):
        return _object(annotation, path, outer)
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return _choice([member.value for member in annotation], path)
    # An alias from a `type` statement, or a NewType.
    if inner := getattr(annotation, "__value__", None) or getattr(annotation, "__supertype__", None):
        return schema_of(inner, path, _enter(annotation, path, outer))
    if origin in SIMPLE:
        return dict(SIMPLE[origin])
    name = getattr(annotation, "__name__", annotation)
    raise ValueError(f"{path}: `{name}` is not a type of JSON: use a TypedDict, list, dict, str, int, float or bool")


def _annotate(schema: Json, notes: Sequence[object]) -> Json:
    for note in notes:
        if isinstance(note, str):
            schema["description"] = note
        elif isinstance(note, Schema | Validation):
            note.add_to(schema)
    return schema


def _union(choices: Sequence[Any], path: str, outer: tuple[type, ...]) -> Json:
    others = [choice for choice in choices if choice is not NoneType]
    if NoneType in choices:
        return _nullable(_union(others, path, outer))
    if len(others) == 1:
        return schema_of(others[0], path, outer)
    if all(get_origin(choice) is Literal for choice in others):
        return _choice([value for choice in others for value in get_args(choice)], path)
    if others in ([int, str], [str, int]):
        return {"x-kubernetes-int-or-string": True}
    if others in ([int, float], [float, int]):
        return dict(SIMPLE[float])
    raise ValueError(f"{path}: a field has one type, or `int | str`: give each choice a `NotRequired` field of its own")


def _nullable(schema: Json) -> Json:
    # The API server finds null in no `enum`, even if it is listed. It does skip `allOf` for null.
    if "enum" in schema:
        schema["allOf"] = [*schema.get("allOf", []), {"enum": schema.pop("enum")}]
    return schema | {"nullable": True}


def _choice(values: Sequence[object], path: str) -> Json:
    kinds = {type(value) for value in values}
    if kinds not in ({str}, {int}, {bool}):
        raise ValueError(f"{path}: its values must all be strings, or all be integers")
    return SIMPLE[kinds.pop()] | {"enum": list(values)}


def _map(key: Any, value: Any, *, path: str, outer: tuple[type, ...]) -> Json:
    if schema_of(key, path, outer).get("type") != "string":
        raise ValueError(f"{path}: the keys of a dictionary must be strings")
    values = schema_of(value, f"{path}.*", outer)
    return {"type": "object"} | (ANYTHING if values == ANYTHING else {"additionalProperties": values})


def _enter(cls: Any, path: str, outer: tuple[type, ...]) -> tuple[type, ...]:
    if cls in outer:
        raise ValueError(f"{path}: `{cls.__name__}` contains itself, and a schema cannot: use `dict[str, Any]` there")
    return (*outer, cls)


def _object(cls: Any, path: str, outer: tuple[type, ...]) -> Json:
    within = _enter(cls, path, outer)
    try:
        hints = get_type_hints(cls, include_extras=True)
    except NameError as error:
        raise ValueError(f"{path}: {error}: define it at the top level, before the call") from None
    properties = {name: schema_of(hint, f"{path}.{name}", within) for name, hint in hints.items()}
    required = [name for name, hint in hints.items() if _is_required(hint, name in cls.__required_keys__)]
    description = inspect.cleandoc(cls.__doc__) if cls.__doc__ else None
    return named({"type": "object", "description": description, "properties": properties, "required": required or None})


def _is_required(hint: Any, by_default: bool) -> bool:
    """`__required_keys__` misses the markers in annotations that are strings."""
    if get_origin(hint) is Annotated:
        return _is_required(get_args(hint)[0], by_default)
    return get_origin(hint) is Required or (by_default and get_origin(hint) is not NotRequired)
