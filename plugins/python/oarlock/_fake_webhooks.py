"""What the API server and the host would ask an admission hook, and demand of a conversion."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field

from ._contract import AdmissionOperation
from ._fake_kube.bodies import Revealed
from ._fake_kube.selectors import label_tests
from ._fake_kube.values import at
from ._host import Json
from .kube import SECRETS, Kind


@dataclass(frozen=True)
class Write:
    """With only `new` it is a create, with only `old` a delete, and with both an update."""

    new: Json | None = None
    _: KW_ONLY
    old: Json | None = None
    kind: Kind | None = None
    """If unset, the hook's first."""
    operation: AdmissionOperation | None = None
    """For `connect`."""
    username: str = "tester"
    groups: Sequence[str] = ()
    dry_run: bool = False


@dataclass(frozen=True)
class Verdict:
    """What a hook answers."""

    object: Json | None
    """The new object, with a Mutator's changes. A Secret's values are hidden, if the hook was asked."""
    denial: str | None = None
    warnings: list[str] = field(default_factory=list)


def request(hook: Json, write: Write) -> Json | None:
    """None if the hook, as the description has it, is not asked about this write."""
    kinds = [Kind(resource["apiVersion"], resource["plural"]) for resource in hook["resources"]]
    kind = write.kind or kinds[0]
    if (kind.group, kind.plural) not in [(other.group, other.plural) for other in kinds]:
        return None
    operation = write.operation or ("create" if write.old is None else "delete" if write.new is None else "update")
    if operation not in hook["operations"]:
        return None
    states = [state for state in (write.new, write.old) if state is not None]
    if not states:
        raise ValueError("a Write needs `new` or `old`")
    tests = label_tests(hook.get("labelSelector", ""))
    if not any(all(test(state) for test in tests) for state in states):
        return None
    return {
        "hook": hook["name"],
        "operation": operation,
        "apiVersion": kind.api_version,
        "plural": kind.plural,
        "namespace": at(states[0], "/metadata/namespace"),
        "name": at(states[0], "/metadata/name") or "",
        "object": _shown(kind, write.new),
        "oldObject": _shown(kind, write.old),
        "user": {"username": write.username, "uid": "", "groups": list(write.groups), "extra": {}},
        "dryRun": write.dry_run,
    }


def _shown(kind: Kind, state: Json | None) -> Json | None:
    if state is None or (kind.group, kind.plural) != (SECRETS.group, SECRETS.plural):
        return state
    return Revealed(keys=(), annotations=()).hide(deepcopy(state))


def check_name(original: Json, converted: Json) -> None:
    name, given_name = (at(found, "/metadata/name") or "" for found in (converted, original))
    namespace = at(converted, "/metadata/namespace")
    if name != given_name or namespace not in (None, at(original, "/metadata/namespace")):
        raise ValueError("the metadata that it returned has another name or none: copy the original's")
