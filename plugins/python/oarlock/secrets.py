"""Values that a plugin can use without seeing them."""

import json
from typing import Unpack

from ._contract import (
    Encoding,
    Fill,
    FingerprintOptions,
    HashAlgorithm,
    Identity,
    JoinRequest,
    Part,
    SignatureAlgorithm,
    Tls,
)
from ._handle import Handle, from_bytes
from ._host import as_text, call, dumps, options
from .kube import SECRETS, Api, Cluster

__all__ = [
    "Encoding", "Fill", "Fingerprint", "Handle", "HashAlgorithm", "Identity", "Part", "SignatureAlgorithm", "Tls",
    "fingerprint", "from_bytes", "join", "keys", "read", "read_identity",
]  # fmt: skip


class Fingerprint(str):
    """Text that changes when a Secret's data does, and is safe to publish."""

    def has_changed_since(self, earlier: str) -> bool | None:
        """None if that cannot be told: the host's key was another, or `earlier` is no fingerprint."""
        key, _, digest = self.partition("-")
        earlier_key, dash, earlier_digest = earlier.partition("-")
        return digest != earlier_digest if dash and key == earlier_key else None


def _secret(namespace: str, name: str) -> tuple[str, str]:
    return as_text(namespace, "the namespace"), as_text(name, "a Secret's name")


def read(namespace: str, name: str, key: str, *, cluster: Cluster | None = None) -> Handle:
    """One key of a Secret. It needs `get` on that Secret."""
    place = *_secret(namespace, name), as_text(key, "the key")
    if cluster is None:
        return Handle(call("secrets.read", *place))
    return Handle(call("secrets.read_with", *place, options(cluster=cluster)))


def read_identity(namespace: str, name: str, certificate: str = "tls.crt", key: str = "tls.key") -> Identity:
    """A certificate and its key, from two keys of one Secret."""
    return Identity(read(namespace, name, certificate), read(namespace, name, key))


def keys(namespace: str, name: str) -> list[str]:
    """The keys of a Secret, sorted. It needs `get` on that Secret."""
    secret = Api(SECRETS, namespace).get(name)
    return sorted([*secret.get("hiddenKeys", []), *secret.get("data", {})])


def fingerprint(namespace: str, name: str, **how: Unpack[FingerprintOptions]) -> Fingerprint:
    """Of a Secret's data, or of only its `keys`. It needs `get` on that Secret."""
    return Fingerprint(json.loads(call("secrets.fingerprint", *_secret(namespace, name), options(**how))))


def join(*parts: str | Handle | Part) -> Handle:
    """Text that is made of other text and values. If any is hidden, the result can be passed on but not parsed."""
    return Handle(call("secrets.join", dumps(JoinRequest([_part(part) for part in parts]))))


def _part(part: str | Handle | Part) -> Part:
    if isinstance(part, Handle):
        return Part(handle=part)
    return part if isinstance(part, Part) else Part(text=as_text(part, "a part that is no Handle"))
