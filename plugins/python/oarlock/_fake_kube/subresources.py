"""What a call sees of an object through a subresource, and what it may change."""

from .._host import Json, Reason
from .failures import invalid, unknowable
from .patches import merge
from .store import Target
from .values import at, same

# All of the metadata that a write to a subresource has.
IDENTITY = ("name", "namespace", "uid", "resourceVersion")


def check_served(target: Target, subresource: str | None) -> None:
    if subresource is None or subresource in target.kind.subresources:
        return
    if subresource == "scale" and target.kind.source == "none":
        raise unknowable(f"how {target.kind.resource} scale, unless the test stores their CRD")
    if subresource in ("resize", "approval"):
        raise target.failure(Reason.DENIED, f"has no {subresource} subresource that a rule could allow")
    raise target.failure(Reason.UNKNOWN_KIND, f"has no {subresource} subresource")


def confine(target: Target, subresource: str | None, old: Json, new: Json) -> Json:
    """The new object, without the changes that the server ignores."""
    match subresource:
        case "status":
            return old | {"status": new.get("status")}
        case "approval":
            return merge(old, {"status": {"conditions": at(new, "/status/conditions")}})  # type: ignore[no-any-return]
        case "resize":
            return _resized(old, new)
    return new if _may_write_status(target, old, new) else new | {"status": old.get("status")}


def confine_applied(target: Target, subresource: str | None, old: Json, body: Json) -> Json:
    """The part of an applied body that its manager comes to own."""
    if subresource in ("status", "approval"):
        return {key: value for key, value in body.items() if key in ("metadata", "status")}
    if _may_write_status(target, old, body):
        return body
    return {key: value for key, value in body.items() if key != "status"}


def _may_write_status(target: Target, old: Json, new: Json) -> bool:
    """Whether a write to the object itself sets its status."""
    kind = target.kind
    if kind.source == "none" and new.get("status") and not same(new["status"], old.get("status")):
        raise unknowable(f"whether {kind.resource} have a status subresource, unless the test stores their CRD")
    return "status" not in kind.subresources or (kind.resource == "nodes" and not old)


def _resized(old: Json, new: Json) -> Json:
    spec = dict(old["spec"])
    for field in filter(spec.get, ("containers", "initContainers")):
        wanted = at(new, f"/spec/{field}") or []
        if [each.get("name") for each in wanted] != [each.get("name") for each in spec[field]]:
            raise invalid("a resize cannot add, remove or reorder containers")
        spec[field] = [
            container | {key: resized.get(key) for key in ("resources", "resizePolicy")}
            for container, resized in zip(spec[field], wanted, strict=True)
        ]
    return old | {"spec": spec}


def scale_of(target: Target, scaled: Json) -> Json:
    replicas = at(scaled, "/spec/replicas")
    if replicas is None and target.kind.source != "built-in":
        raise unknowable(f"the scale of {target}, which has no spec.replicas")
    return {
        "apiVersion": "autoscaling/v1",
        "kind": "Scale",
        "metadata": {
            key: value for key, value in scaled["metadata"].items() if key in (*IDENTITY, "creationTimestamp")
        },
        "spec": {} if replicas == 0 else {"replicas": replicas or 1},
        "status": {"replicas": at(scaled, "/status/replicas") or 0},
    }


def patch_for_scale(scale: Json) -> Json:
    replicas = at(scale, "/spec/replicas") or 0
    if not isinstance(replicas, int) or replicas < 0:
        raise invalid("spec.replicas must be 0 or more")
    metadata = {key: value for key, value in scale["metadata"].items() if key in IDENTITY}
    return {"metadata": metadata, "spec": {"replicas": replicas}}
