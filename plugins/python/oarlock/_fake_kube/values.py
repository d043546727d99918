"""Reads and compares JSON values."""

import json
from typing import Any


def same(first: object, second: object) -> bool:
    """Unlike `==`, it tells `True` from `1`."""
    return json.dumps(first, sort_keys=True) == json.dumps(second, sort_keys=True)


def steps_of(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def at(value: Any, pointer: str) -> Any:
    """What a JSON pointer leads to, or `None`."""
    for step in steps_of(pointer):
        if isinstance(value, list):
            value = {str(position): item for position, item in enumerate(value)}
        value = value.get(step) if isinstance(value, dict) else None
    return value


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(inner) for key, inner in value.items() if inner is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value
