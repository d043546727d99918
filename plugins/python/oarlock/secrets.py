"""Values that a plugin can pass on without seeing them."""

from dataclasses import dataclass

from ._host import Wire, as_bytes, as_text, call, options


@dataclass(frozen=True)
class Handle(Wire):
    """Names bytes that stay in the host. It is valid until the plugin's function returns."""

    id: int

    def _to_json(self) -> int:
        return self.id

    def length(self) -> int:
        return int(call("secrets.length", self.id))

    def json_field(self, pointer: str, *, ignore_case: bool = False, yaml: bool = False) -> "Handle":
        """The string at a JSON pointer, in a value that is JSON or, with `yaml`, YAML."""
        pointer = as_text(pointer, "the pointer")
        return Handle(call("secrets.json_field", self.id, pointer, options(ignore_case=ignore_case, yaml=yaml)))

    def base64_decode(self) -> "Handle":
        return Handle(call("secrets.base64_decode", self.id))

    def reveal(self) -> bytes:
        """The bytes, if the rule that they came through says `reveal`."""
        return bytes(call("secrets.reveal", self.id))


@dataclass(frozen=True)
class Fill(Wire):
    """Has the host put a value at a JSON pointer: `/data/KEY` of a Secret, or a place in a renderer's input."""

    pointer: str
    handle: Handle
    base64: bool = False


@dataclass(frozen=True)
class Identity(Wire):
    certificate: Handle
    key: Handle


@dataclass(frozen=True, kw_only=True)
class Tls(Wire):
    """Without `roots`, the system's are trusted."""

    roots: Handle | None = None
    identity: Identity | None = None
    server_name: str | None = None
    unverified: bool = False


def read(namespace: str, name: str, key: str) -> Handle:
    """One key of a Secret. It needs `get` on that Secret."""
    place = as_text(namespace, "the namespace"), as_text(name, "a Secret's name"), as_text(key, "the key")
    return Handle(call("secrets.read", *place))


def from_bytes(value: bytes) -> Handle:
    return Handle(call("secrets.from_bytes", as_bytes(value, "the value")))
