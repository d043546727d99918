"""Runs an admission hook or a conversion."""

from typing import Any

from ._contract import AdmissionReply, AdmissionRequest
from ._functions import finished
from ._host import Json, PermanentError, dumps, printable
from .kube import Kind
from .webhooks import Admission, Conversion, Denial, Hook, Mutator, Spoke


def admit(hook: Hook[Any], asked: AdmissionRequest, config: object) -> AdmissionReply:
    admission = Admission(
        config=config,
        operation=asked.operation,
        kind=Kind(asked.api_version, asked.plural),
        namespace=asked.namespace,
        name=asked.name,
        old_object=asked.old_object,
        user=asked.user,
        dry_run=asked.dry_run,
    )
    found = asked.old_object if asked.object is None else asked.object
    try:
        changed = _mutate(hook, found, admission) if isinstance(hook, Mutator) else _validate(hook, found, admission)
    except Denial as denial:
        return AdmissionReply(denial=printable(str(denial)), warnings=admission.warnings)
    # There is no baseline, since a dictionary keeps every field and every digit.
    return AdmissionReply(object=changed, warnings=admission.warnings)


def _validate(hook: Hook[Any], found: Any, admission: Admission[Any]) -> Json | None:
    result = finished(hook.run(found, admission))
    # `return False` would otherwise allow the write.
    if result is not None:
        raise TypeError(f"a Validator must return None or raise Denial, not return {type(result).__name__}")
    return None


def _mutate(hook: Hook[Any], found: Any, admission: Admission[Any]) -> Json | None:
    """The object, if it has changed. Texts are compared, since `==` takes `True` for `1`."""
    before = dumps(found)
    result = finished(hook.run(found, admission))
    after = found if result is None or result is found else _whole(result, "a Mutator must return None or")
    if dumps(after) == before:
        return None
    if admission.operation == "delete":
        raise TypeError("a Mutator cannot change an object that is being deleted")
    return after


def convert(conversion: Conversion, found: Json, desired: str) -> Json:
    hub = conversion.hub.api_version
    if found["apiVersion"] != hub:
        result = finished(_spoke(conversion, found["apiVersion"]).to_hub(found))
        found = _whole(result, "`to_hub` must return") | {"apiVersion": hub}
    if desired != hub:
        result = finished(_spoke(conversion, desired).from_hub(found))
        found = _whole(result, "`from_hub` must return") | {"apiVersion": desired}
    return found


def crd_name(kind: Kind) -> str:
    return f"{kind.plural}.{kind.group}"


def _spoke(conversion: Conversion, api_version: str) -> Spoke:
    for spoke in conversion.spokes:
        if spoke.kind.api_version == api_version:
            return spoke
    raise PermanentError(f"the conversion of {crd_name(conversion.hub)} has no spoke for {api_version}")


def _whole(result: object, demand: str) -> Json:
    """A part, such as the spec, would otherwise take the object's place."""
    if not isinstance(result, dict) or "metadata" not in result:
        raise TypeError(f"{demand} the whole object, with its metadata")
    return result
