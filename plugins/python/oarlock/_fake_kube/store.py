"""The objects of one cluster, and the kinds that it serves."""

from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from .._host import HostError, Json, Reason
from . import objects, ownership
from .failures import invalid, unknowable
from .kinds import BUILT_IN, CRDS, UNNAMED, KindFacts, is_built_in_group, preference, resource_name, version_of
from .ownership import Manager, Owners


def timestamp(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True)
class Target:
    """An object, which may not exist."""

    kind: KindFacts
    namespace: str | None
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kind.resource, self.namespace or "", self.name

    def failure(self, reason: str, what: str) -> HostError:
        return HostError(reason, f"{self.kind.resource} {self} {what}")


class Store:
    def __init__(self) -> None:
        self._objects: dict[tuple[str, str, str], Json] = {}
        self._owners: dict[tuple[str, str, str], Owners] = {}
        self._last_version = 0
        self._last_serial = 0

    def next_serial(self) -> int:
        """For UIDs and generated names."""
        self._last_serial += 1
        return self._last_serial

    def facts(self, api_version: str, plural: str) -> KindFacts:
        resource = resource_name(api_version, plural)
        kind = KindFacts.of(api_version, resource, self._objects.get((CRDS, "", resource)))
        names = [stored["kind"] for stored in self.all(resource) if stored["kind"] != UNNAMED]
        return replace(kind, name=names[0]) if kind.name is None and names else kind

    def resolve(self, api_version: str, plural: str) -> KindFacts:
        """The kind that a call names. Its version may be a choice, such as `*` or `v1|v2`."""
        kind = self.facts(api_version, plural)
        choices = version_of(api_version).split("|")
        stored = {version_of(stored["apiVersion"]) for stored in self.all(kind.resource)}
        for version in sorted(stored, key=preference) if kind.versions is None else kind.versions:
            if version in choices or choices == ["*"]:
                return self.facts(api_version.removesuffix(version_of(api_version)) + version, plural)
        if kind.versions is None and not is_built_in_group(kind.resource):
            return kind
        raise HostError(Reason.UNKNOWN_KIND, f"the server has no {plural} in {api_version}")

    def discover(self, query: Json) -> list[Json]:
        if "group" not in query and ("kind" in query or "plural" in query):
            raise invalid("a query for a kind or a plural needs its group")
        described = {*BUILT_IN, *(crd["metadata"]["name"] for crd in self.all(CRDS))}
        served = []
        for resource in sorted(described | {resource for resource, _, _ in self._objects}):
            plural, _, group = resource.partition(".")
            prefix = f"{group}/" if group else ""
            facts = self.facts(prefix, plural)
            wanted = {"group": group, "plural": plural, "kind": facts.name or query.get("kind")}
            if any(query.get(field, value) != value for field, value in wanted.items()):
                continue
            if facts.versions is None:
                raise unknowable(f"how {resource} are served, unless the test stores their CRD")
            for version in facts.versions:
                if query.get("version", version) == version:
                    served.append(_served(self.facts(prefix + version, plural), plural))
        return sorted(served, key=lambda kind: preference(version_of(kind["apiVersion"])))

    def all(self, resource: str) -> list[Json]:
        """By namespace and name, each in the version in which it was written."""
        return [self._objects[key] for key in sorted(self._objects) if key[0] == resource]

    def find(self, target: Target) -> Json | None:
        stored = self._objects.get(target.key)
        return None if stored is None else view(target.kind, stored)

    def get(self, target: Target) -> Json:
        found = self.find(target)
        if found is None:
            raise target.failure(Reason.NOT_FOUND, "not found")
        return found

    def owners(self, target: Target) -> Owners:
        return self._owners.get(target.key, {})

    def save(self, target: Target, new: Json, owners: Owners) -> Json:
        self._last_version += 1
        new["metadata"]["resourceVersion"] = str(self._last_version)
        self._objects[target.key] = deepcopy(new)
        self._owners[target.key] = owners
        return new

    def remove(self, target: Target) -> None:
        self._objects.pop(target.key, None)
        self._owners.pop(target.key, None)

    def put(self, target: Target, given: Json, now: datetime) -> Json:
        """A test's write, which passes no check. With another UID, or with none, it is another object."""
        kind = target.kind
        new = objects.tidy(kind, {"kind": kind.name or UNNAMED} | given | {"apiVersion": kind.api_version})
        metadata = new["metadata"]
        metadata["uid"] = metadata.get("uid") or f"uid-{self.next_serial()}"
        old = self._objects.get(target.key)
        if old is not None and old["metadata"]["uid"] != metadata["uid"]:
            self.remove(target)
            old = None
        old_metadata = old["metadata"] if old else {"creationTimestamp": timestamp(now)}
        metadata.setdefault("creationTimestamp", old_metadata["creationTimestamp"])
        generation = objects.generation(kind, old, new)
        if generation and metadata.get("generation") in (None, old_metadata.get("generation")):
            metadata["generation"] = generation
        owners = ownership.update(kind, old or {}, self.owners(target), Manager("the test", False, None), new)
        return self.save(target, new, owners)


def view(kind: KindFacts, stored: Json) -> Json:
    """A copy of the object, as this version of its kind shows it."""
    if "|" in kind.api_version or kind.api_version.endswith("*"):
        raise unknowable(f"which version {kind.api_version} stands for, unless the test stores the CRD")
    if kind.is_converted and stored["apiVersion"] != kind.api_version:
        raise unknowable(f"how {kind.resource} are converted to {kind.api_version}")
    return deepcopy(stored) | {"apiVersion": kind.api_version}


def _served(kind: KindFacts, plural: str) -> Json:
    return {
        "apiVersion": kind.api_version,
        "kind": kind.name,
        "plural": plural,
        "singular": (kind.name or "").lower(),
        "namespaced": kind.namespaced,
        "preferred": [version_of(kind.api_version)] == (kind.versions or [])[:1],
        "verbs": kind.verbs,
        "subresources": kind.subresources,
    }
