"""Which objects a list keeps."""

import json
import re
from collections.abc import Callable

from .._host import Json
from ..names import is_label_key, is_label_value
from .failures import invalid, unknowable
from .kinds import KindFacts
from .values import at

Test = Callable[[Json], bool]


def label_tests(selector: str) -> list[Test]:
    requirements = re.split(r",(?![^(]*\))", selector) if selector.strip() else []
    return [_label_test(requirement.strip()) for requirement in requirements]


def _label_test(requirement: str) -> Test:
    if match := re.fullmatch(r"(\S+)\s+(in|notin)\s*\((.*)\)", requirement):
        key, is_negated, values = match[1], match[2] == "notin", match[3].split(",")
    elif match := re.fullmatch("(.*?)(!=|==|=)(.*)", requirement):
        key, is_negated, values = match[1], match[2] == "!=", [match[3]]
    else:
        key, is_negated, values = requirement.removeprefix("!"), requirement.startswith("!"), []
    key = key.strip()
    values = [value.strip() for value in values]
    if not is_label_key(key) or not all(map(is_label_value, values)):
        raise invalid(f"labelSelector: {requirement!r} is not a label requirement")

    def test(candidate: Json) -> bool:
        label = (candidate["metadata"].get("labels") or {}).get(key)
        is_listed = label is not None and (not values or label in values)
        return is_listed != is_negated

    return test


def selects(selector: Json, candidate: Json) -> bool:
    """For a selector in an object, with `matchLabels` and `matchExpressions`."""
    forms = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
    requirements = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
    for each in selector.get("matchExpressions", []):
        requirements.append(forms[each["operator"]].format(each["key"], ",".join(each.get("values", []))))
    return all(_label_test(requirement)(candidate) for requirement in requirements)


def field_tests(kind: KindFacts, selector: str) -> list[Test]:
    if "\\" in selector:
        raise unknowable("what an escape in a field selector matches")
    return [_field_test(kind, term) for term in selector.split(",") if term]


def _field_test(kind: KindFacts, term: str) -> Test:
    match = re.fullmatch("([^=]*?)(!=|==|=)([^=]*)", term)
    if not match:
        raise invalid(f"fieldSelector: {term!r} is not FIELD=VALUE or FIELD!=VALUE")
    field, operator, wanted = match.groups()
    selectable = {"metadata.name": "", "metadata.namespace": "", **(kind.selectable or {})}
    if field not in selectable:
        if kind.selectable is None:
            raise unknowable(f"whether {kind.resource} can be selected by {field}")
        raise invalid(f"fieldSelector: {kind.resource} cannot be selected by {field}")

    def test(candidate: Json) -> bool:
        value = at(candidate, "/" + field.replace(".", "/"))
        text = selectable[field] if value is None else value if isinstance(value, str) else json.dumps(value)
        if text is None:
            raise unknowable(f"the default of {field}")
        return (text == wanted) != (operator == "!=")

    return test


def holds(value: object, path: str, wanted: str) -> bool:
    """Whether an index finds it. In the path, `*` stands for each item of a list."""
    list_path, star, item_path = path.partition("/*")
    if star and isinstance(items := at(value, list_path), list):
        return any(holds(item, item_path, wanted) for item in items)
    return bool(at(value, path) == wanted)
