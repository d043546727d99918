"""The handle, apart from `secrets` since the contract's types refer to it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

from ._host import Wire, as_bytes, as_text, call, options

if TYPE_CHECKING:
    from ._contract import Encoding, FieldOptions, HashAlgorithm, SignatureAlgorithm


@dataclass(frozen=True)
class Handle(Wire):
    """Names bytes that stay in the host. It is valid until the plugin's function returns.

    A handle that is made from others keeps the restrictions of them all.
    """

    id: int

    def _to_json(self) -> int:
        return self.id

    def length(self) -> int:
        return int(call("secrets.length", self.id))

    def json_field(self, pointer: str, **how: Unpack[FieldOptions]) -> Handle:
        """The string at a JSON pointer, in a value that is JSON or, with `yaml`, YAML."""
        return Handle(call("secrets.json_field", self.id, as_text(pointer, "the pointer"), options(**how)))

    def keys(self, pointer: str = "", **how: Unpack[FieldOptions]) -> list[str]:
        """The sorted keys of the object at a JSON pointer, or the indexes of the array there."""
        return list(call("secrets.keys", self.id, as_text(pointer, "the pointer"), options(**how)))

    def base64_decode(self) -> Handle:
        return Handle(call("secrets.base64_decode", self.id))

    def encode(self, encoding: Encoding) -> Handle:
        """It counts as a join of one part."""
        return Handle(call("secrets.join", options(parts=[{"handle": self, "encoding": encoding}])))

    def digest(self, algorithm: HashAlgorithm) -> Handle:
        return Handle(call("secrets.digest", self.id, options(algorithm=algorithm)))

    def hmac(self, algorithm: HashAlgorithm, message: Handle | str | bytes) -> Handle:
        """The HMAC of a message with this key, as bytes."""
        return Handle(call("secrets.hmac", self.id, as_handle(message).id, options(algorithm=algorithm)))

    def sign(self, algorithm: SignatureAlgorithm, message: Handle | str) -> Handle:
        """The signature of a text by this PEM key, as bytes in the form of JWS."""
        return Handle(call("secrets.sign", self.id, as_handle(message).id, options(algorithm=algorithm)))

    def reveal(self) -> bytes:
        """The bytes, if the rule that they came through says `reveal`."""
        return bytes(call("secrets.reveal", self.id))


def from_bytes(value: bytes) -> Handle:
    return Handle(call("secrets.from_bytes", as_bytes(value, "the value")))


def as_handle(value: Handle | str | bytes) -> Handle:
    if isinstance(value, Handle):
        return value
    return from_bytes(value.encode() if isinstance(value, str) else value)
