"""The Kubernetes part of the fake host. The Rust and TypeScript SDKs have the same files, and pass the same cases."""

import json
from collections.abc import Callable, Collection
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Literal

from .._host import HostError, Json, Reason
from ..kube import Api, Kind
from . import bodies, removals, selectors, subresources, writes
from .bodies import Revealed
from .failures import invalid, unknowable
from .kinds import KindFacts
from .store import Store, Target, view
from .values import at
from .writes import Write

WriteVerb = Literal["create", "apply", "patch", "update"]


class FakeCluster:
    """A test's own access to the objects of a cluster. It passes no check, and sees every value."""

    def __init__(self, clock: Callable[[], datetime]) -> None:
        self._store = Store()
        self._clock = clock

    def put(self, kind: Kind, body: Json) -> Json:
        """Stores an object with its status, as another client. One with no UID keeps that of the one before it."""
        target = self._stored(kind, at(body, "/metadata/namespace"), body["metadata"]["name"])
        metadata = {"uid": at(self._store.find(target), "/metadata/uid")} | body["metadata"]
        stored = self._store.put(target, body | {"metadata": metadata}, self._clock())
        if writes.is_released(target, stored):
            self._store.remove(target)
        return stored

    def get(self, kind: Kind, namespace: str | None, name: str) -> Json | None:
        return self._store.find(self._stored(kind, namespace, name))

    def objects(self, kind: Kind) -> list[Json]:
        """Every stored object of a kind, by namespace and name."""
        facts = self._facts(kind)
        return [view(facts, stored) for stored in self._store.all(facts.resource)]

    def remove(self, kind: Kind, namespace: str | None, name: str) -> None:
        """Removes an object at once, whatever its finalizers."""
        self._store.remove(self._stored(kind, namespace, name))

    def _stored(self, kind: Kind, namespace: str | None, name: str) -> Target:
        return Target(self._facts(kind), namespace, name)

    def _facts(self, kind: Kind) -> KindFacts:
        """A test may also store a version that the server does not serve."""
        try:
            return self._store.resolve(kind.api_version, kind.plural)
        except HostError:
            return self._store.facts(kind.api_version, kind.plural)


class FakeKube(FakeCluster):
    """The base of `FakeHost`. It also has the handles, which a write may fill in, and the clock."""

    def __init__(self) -> None:
        super().__init__(lambda: self.now)
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        # A handle is an index into these.
        self._handles: list[bytes] = []
        self._remotes: dict[tuple[bytes, str | None], FakeCluster] = {}
        self._revealed = Revealed()
        self._reviewer: Callable[[Json], Json] | None = None
        self._planned_failures: list[tuple[str, str, HostError]] = []
        self._writes: list[str] = []

    def remote(self, kubeconfig: bytes, context: str | None = None) -> FakeCluster:
        """The cluster that calls with this kubeconfig reach. It starts empty."""
        return self._remotes.setdefault((kubeconfig, context), FakeCluster(self._clock))

    def reveal_only(self, keys: Collection[str] = (), annotations: Collection[str] = ()) -> None:
        """Hides the other keys and annotations of Secrets, as the host does where no rule reveals them."""
        self._revealed = Revealed(keys, annotations)

    def on_review(self, reviewer: Callable[[Json], Json]) -> None:
        """Answers each access review and token review with a status."""
        self._reviewer = reviewer

    def fail_next(self, verb: str, plural: str, error: HostError) -> None:
        """Makes the next call with this verb fail. It is the name of a function of `kube`, such as `apply`."""
        self._planned_failures.append((verb, plural, error))

    def take_writes(self) -> list[str]:
        """The writes that succeeded since the last look, such as `apply configmaps team-a/settings`."""
        taken, self._writes = self._writes, []
        return taken

    def _kube_answers(self) -> dict[str, Callable[..., object]]:
        return {
            "kube.get": self._get,
            "kube.list": self._list,
            "kube.create": lambda api, body, options: self._write("create", api, "", body, options),
            "kube.apply": partial(self._write, "apply"),
            "kube.patch": partial(self._write, "patch"),
            "kube.update": partial(self._write, "update"),
            "kube.delete": partial(self._remove, "delete", removals.delete),
            "kube.evict": partial(self._remove, "evict", removals.evict),
            "kube.finalize": partial(self._remove, "finalize", removals.finalize),
            "kube.request_token": self._request_token,
            "kube.discover": self._discover,
        }

    def _handle_value(self, handle: int) -> bytes:
        if not 0 <= handle < len(self._handles):
            raise invalid("no such handle")
        return self._handles[handle]

    def _store_for(self, options: Json) -> Store:
        if cluster := options.get("cluster"):
            return self.remote(self._handle_value(cluster["kubeconfig"]), cluster.get("context"))._store
        return self._store

    def _open(self, verb: str, api: Api, name: str, options: Json) -> tuple[Store, Target]:
        """Fails as the test planned, or else finds what the call is about."""
        for planned in self._planned_failures:
            if planned[:2] == (verb, api.kind.plural):
                self._planned_failures.remove(planned)
                raise planned[2]
        store = self._store_for(options)
        kind = store.resolve(api.kind.api_version, api.kind.plural)
        if kind.namespaced is False and api.namespace is not None:
            raise invalid(f"{kind.resource} are cluster-scoped: give no namespace")
        if kind.namespaced and api.namespace is None and verb != "list":
            raise invalid(f"{kind.resource} are namespaced: give a namespace")
        if verb not in ("list", "create") and (name in ("", ".", "..") or "/" in name or "%" in name):
            raise invalid(f"{name!r} is not the name of a Kubernetes object")
        return store, Target(kind, api.namespace, name)

    def _shown(self, target: Target, found: Json) -> Json:
        return self._revealed.hide(deepcopy(found)) if target.kind.resource == "secrets" else found

    def _get(self, api: Api, name: str, text: str) -> str:
        options = json.loads(text)
        store, target = self._open("get", api, name, options)
        found = store.get(target)
        subresources.check_served(target, options.get("subresource"))
        if options.get("subresource") == "scale":
            return json.dumps(subresources.scale_of(target, found))
        return _reply(self._shown(target, found), options)

    def _list(self, api: Api, text: str) -> list[str]:
        options = json.loads(text)
        store, target = self._open("list", api, "", options)
        tests = selectors.label_tests(options.get("labelSelector", ""))
        tests += selectors.field_tests(target.kind, options.get("fieldSelector", ""))
        if index := options.get("index"):
            tests.append(lambda found: selectors.holds(found, index["path"], index["value"]))
        everything = store.all(target.kind.resource)
        within = [found for found in everything if api.namespace in (None, at(found, "/metadata/namespace"))]
        shown = [self._shown(target, view(target.kind, found)) for found in within]
        return [_reply(found, options) for found in shown if all(test(found) for test in tests)]

    def _write(self, verb: WriteVerb, api: Api, name: str, body: str, text: str) -> str:
        options = json.loads(text)
        write = Write(
            mode=options.get("patchType", "merge") if verb == "patch" else verb,
            body=json.loads(body),
            subresource=options.get("subresource"),
            manager=f"the plugin/{options['managerSuffix']}" if options.get("managerSuffix") else "the plugin",
            force=options.get("force", False),
            dry_run=options.get("dryRun", False),
        )
        form = options.get("reply") or "object"
        if verb == "create" and write.subresource:
            raise invalid("a subresource cannot be created")
        store, target = self._open(verb, api, name, options)
        if verb == "create":
            target = replace(target, name=at(write.body, "/metadata/name") or "")
        bodies.conform(target, write)
        bodies.fill(target, write.body, options.get("fill", []), self._handle_value)
        if target.kind.source == "built-in" and target.kind.resource.partition(".")[0].endswith("reviews"):
            if form != "object":
                raise invalid("a review's result is in its reply: ask for all of that")
            return json.dumps(self._review(write.body))
        if target.kind.resource == "secrets" and write.mode != "json":
            if verb == "update":
                bodies.keep_hidden(write.body, store.get(target), self._shown(target, store.get(target)))
            for listing in bodies.HIDING_PLACES:
                write.body.pop(listing, None)
        written = writes.perform(store, target, write, self.now)
        self._note(verb, api, replace(target, name=written["metadata"]["name"]), options)
        if form == "nothing":
            return "null"
        return _reply(self._shown(target, written), {"metadataOnly": form == "metadata"})

    def _review(self, review: Json) -> Json:
        if self._reviewer is None:
            raise unknowable("the answer to a review, unless the test gives one with `on_review`")
        status = self._reviewer(deepcopy(review))
        review.get("spec", {}).pop("token", None)
        return review | {"status": status}

    def _remove(self, verb: str, perform: Callable[..., None], api: Api, name: str, text: str) -> None:
        options = json.loads(text)
        store, target = self._open(verb, api, name, options)
        perform(store, target, options, self.now)
        self._note(verb, api, target, options)

    def _note(self, verb: str, api: Api, target: Target, options: Json) -> None:
        if not options.get("dryRun"):
            self._writes.append(f"{'remote ' if options.get('cluster') else ''}{verb} {api.kind.plural} {target}")

    def _request_token(self, api: Api, name: str, text: str) -> str:
        request = json.loads(text)
        store, target = self._open("request-token", api, name, request)
        seconds = request.get("expirationSeconds", 3600)
        if target.kind.resource != "serviceaccounts":
            raise invalid("only serviceaccounts have tokens")
        store.get(target)
        if seconds < 600:
            raise HostError(Reason.INVALID, "a token must last at least 600 seconds")
        self._handles.append(f"token of {target}".encode())
        return json.dumps({"handle": len(self._handles) - 1, "expiresAt": int(self.now.timestamp()) + seconds})

    def _discover(self, text: str) -> str:
        query = json.loads(text)
        return json.dumps({"kinds": self._store_for(query).discover(query), "unavailable": []})


def _reply(found: Json, options: Json) -> str:
    if options.get("metadataOnly"):
        found = {key: found[key] for key in ("apiVersion", "kind", "metadata", "hiddenAnnotations") if key in found}
    return json.dumps(found)
