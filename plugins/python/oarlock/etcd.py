"""etcd's v3 API. IDs are hex text, as etcdctl prints them."""

import json
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from ._host import Json, call, millis, options, parse
from .secrets import Tls


@dataclass(frozen=True)
class Member:
    id: str
    name: str
    peer_urls: list[str]
    client_urls: list[str]
    is_learner: bool


@dataclass(frozen=True)
class Status:
    cluster_id: str
    member_id: str
    leader_id: str | None
    version: str
    revision: int
    raft_index: int
    db_size: int
    is_learner: bool
    errors: list[str]


@dataclass(frozen=True)
class Entry:
    key: str
    value: bytes
    mod_revision: int


def _entries(reply: Json) -> list[Entry]:
    return [parse(Entry, entry | {"value": b64decode(entry["value"])}) for entry in reply["entries"]]


@dataclass(frozen=True)
class Client:
    endpoint: str
    tls: Tls | None = None
    timeout: timedelta | None = None

    def _call(self, operation: str, **request: object) -> Json:
        connection = options(endpoint=self.endpoint, tls=self.tls, timeout_ms=millis(self.timeout))
        return dict(json.loads(call("etcd.call", connection, options(operation=operation, **request))))

    def members(self) -> list[Member]:
        return [parse(Member, member) for member in self._call("member-list")["members"]]

    def add_learner(self, peer_urls: Sequence[str]) -> Member:
        return parse(Member, self._call("member-add", peer_urls=peer_urls)["member"])

    def promote(self, member_id: str) -> None:
        self._call("member-promote", id=member_id)

    def remove(self, member_id: str) -> None:
        self._call("member-remove", id=member_id)

    def status(self) -> Status:
        return parse(Status, self._call("status")["status"])

    def move_leader(self, member_id: str) -> None:
        """The endpoint must be the leader."""
        self._call("move-leader", id=member_id)

    def get(self, key: str) -> Entry | None:
        return next(iter(_entries(self._call("get", key=key))), None)

    def range(self, prefix: str, limit: int = 0) -> tuple[list[Entry], bool]:
        """The entries, and whether the limit left some out."""
        reply = self._call("range", prefix=prefix, limit=limit)
        return _entries(reply), reply["more"]

    def put(self, key: str, value: bytes) -> None:
        self._call("put", key=key, value=b64encode(value).decode())

    def delete(self, key: str) -> bool:
        """Whether the key existed."""
        return bool(self._call("delete", key=key)["changed"])

    def compare_and_swap(self, key: str, mod_revision: int, value: bytes) -> bool:
        """Writes a key that last changed at this revision, or with 0 one that does not exist. Says whether it did."""
        reply = self._call("compare-and-swap", key=key, mod_revision=mod_revision, value=b64encode(value).decode())
        return bool(reply["changed"])
