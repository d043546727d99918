"""etcd's v3 API. IDs are hex text, as etcdctl prints them."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import cast

from ._contract import Alarm, EtcdConnection, EtcdReply, EtcdRequest, Tls
from ._contract import EtcdMember as Member
from ._contract import EtcdStatus as Status
from ._host import call, dumps, millis, parse

__all__ = ["Alarm", "Client", "Entry", "Member", "Status"]


@dataclass(frozen=True)
class Entry:
    """A key with its value decoded."""

    key: str
    value: bytes
    mod_revision: int


def _entries(reply: EtcdReply) -> list[Entry]:
    return [Entry(entry.key, b64decode(entry.value), entry.mod_revision) for entry in reply.entries]


@dataclass(frozen=True)
class Client:
    endpoint: str
    tls: Tls | None = None
    timeout: timedelta | None = None

    def _call(self, request: EtcdRequest) -> EtcdReply:
        connection = EtcdConnection(self.endpoint, tls=self.tls, timeout_ms=millis(self.timeout))
        return parse(EtcdReply, call("etcd.call", dumps(connection), dumps(request)))

    def members(self) -> list[Member]:
        return self._call(EtcdRequest("member-list")).members

    def add_learner(self, peer_urls: Sequence[str]) -> Member:
        return cast(Member, self._call(EtcdRequest("member-add", peer_urls=peer_urls)).member)

    def promote(self, member_id: str) -> None:
        self._call(EtcdRequest("member-promote", id=member_id))

    def remove(self, member_id: str) -> None:
        self._call(EtcdRequest("member-remove", id=member_id))

    def status(self) -> Status:
        return cast(Status, self._call(EtcdRequest("status")).status)

    def move_leader(self, member_id: str) -> None:
        """The endpoint must be the leader."""
        self._call(EtcdRequest("move-leader", id=member_id))

    def get(self, key: str) -> Entry | None:
        return next(iter(_entries(self._call(EtcdRequest("get", key=key)))), None)

    def range(self, prefix: str, limit: int = 0) -> tuple[list[Entry], bool]:
        """The entries, and whether the limit left some out."""
        reply = self._call(EtcdRequest("range", prefix=prefix, limit=limit))
        return _entries(reply), reply.more

    def put(self, key: str, value: bytes) -> None:
        self._call(EtcdRequest("put", key=key, value=b64encode(value).decode()))

    def delete(self, key: str) -> bool:
        """Whether the key existed."""
        return self._call(EtcdRequest("delete", key=key)).changed

    def compare_and_swap(self, key: str, mod_revision: int, value: bytes) -> bool:
        """Writes a key that last changed at this revision, or with 0 one that does not exist. Says whether it did."""
        request = EtcdRequest("compare-and-swap", key=key, mod_revision=mod_revision, value=b64encode(value).decode())
        return self._call(request).changed

    def compact(self, revision: int) -> bool:
        """Drops the history of all keys before a revision. Says whether there was any."""
        return self._call(EtcdRequest("compact", revision=revision)).changed

    def defragment(self) -> None:
        """Gives the member's free space back to its disk. It serves nothing meanwhile."""
        self._call(EtcdRequest("defragment"))

    def disarm(self, alarm: Alarm) -> bool:
        """Ends every member's alarm of one kind. Says whether there was one."""
        return self._call(EtcdRequest("alarm-disarm", alarm=alarm)).changed
