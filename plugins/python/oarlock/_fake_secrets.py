"""The fake host's `secrets` interface, which hides no value. Digests and MACs are real. A signature is a digest."""

import hashlib
import hmac
import json
from base64 import b64decode, b64encode, urlsafe_b64encode
from collections.abc import Callable
from importlib import import_module
from typing import Any
from urllib.parse import quote

from ._fake_kube.values import steps_of
from ._host import HostError, Json, Reason

SIGNATURE_LENGTHS = {"ES256": 64, "ES384": 96}
ENCODINGS: dict[str | None, Callable[[bytes], str]] = {
    None: bytes.decode,
    "base64": lambda value: b64encode(value).decode(),
    "base64url": lambda value: urlsafe_b64encode(value).decode().rstrip("="),
    "hex": bytes.hex,
    "json": lambda value: json.dumps(value.decode(), ensure_ascii=False)[1:-1],
    "url": lambda value: quote(value, safe=""),
}


class Handles:
    """A handle is an index into a list of values."""

    def __init__(self, values: list[bytes]) -> None:
        self._values = values

    def new(self, value: bytes | str) -> int:
        self._values.append(value.encode() if isinstance(value, str) else value)
        return len(self._values) - 1

    def __getitem__(self, handle: int) -> bytes:
        if not 0 <= handle < len(self._values):
            raise HostError(Reason.INVALID, "no such handle")
        return self._values[handle]


def encoded(value: bytes, encoding: str | None) -> str:
    try:
        return ENCODINGS[encoding](value)
    except UnicodeDecodeError:
        raise HostError(Reason.INVALID, "the value is not text: give it an encoding") from None


def steps(pointer: str) -> list[str]:
    if pointer and not pointer.startswith("/"):
        raise HostError(Reason.NOT_FOUND, "a JSON pointer starts with /")
    return steps_of(pointer)


def _children(value: object) -> Json | None:
    if isinstance(value, list):
        return {str(index): item for index, item in enumerate(value)}
    return value if isinstance(value, dict) else None


def follow(value: Any, path: list[str], *, ignore_case: bool = False) -> Any:
    """An exact name wins over one that differs in case."""
    for step in path:
        children = _children(value) or {}
        alike = [name for name in children if ignore_case and str(name).lower() == step.lower()]
        if step not in children and not alike:
            raise HostError(Reason.NOT_FOUND, "no such field")
        value = children[step if step in children else alike[0]]
    return value


def _read_yaml(text: bytes) -> Any:
    try:
        yaml = import_module("yaml")
    except ImportError:
        raise NotImplementedError("FakeHost needs PyYAML to read YAML: install it where the tests run") from None
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        raise HostError(Reason.INVALID, "the value is not YAML") from None


class FakeSecrets:
    """Its public methods are the WIT's functions."""

    def __init__(self, handles: Handles, secret: Callable[[str, str, Json], Json]) -> None:
        self._handles = handles
        self._secret = secret

    def read(self, namespace: str, name: str, key: str) -> int:
        return self.read_with(namespace, name, key, "{}")

    def read_with(self, namespace: str, name: str, key: str, options: str) -> int:
        data = self._secret(namespace, name, json.loads(options)).get("data", {})
        if key not in data:
            raise HostError(Reason.NOT_FOUND, f"the Secret {namespace}/{name} has no key {key}")
        return self._handles.new(b64decode(data[key]))

    def from_bytes(self, value: bytes) -> int:
        return self._handles.new(value)

    def length(self, handle: int) -> int:
        return len(self._handles[handle])

    def reveal(self, handle: int) -> bytes:
        return self._handles[handle]

    def json_field(self, handle: int, pointer: str, options: str) -> int:
        value = self._field(handle, pointer, json.loads(options))
        if isinstance(value, str):
            return self._handles.new(value)
        if not json.loads(options).get("anyType"):
            raise HostError(Reason.NOT_FOUND, "the field is not a string")
        return self._handles.new(json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str))

    def keys(self, handle: int, pointer: str, options: str) -> list[str]:
        value = self._field(handle, pointer, json.loads(options))
        children = _children(value)
        if children is None:
            raise HostError(Reason.NOT_FOUND, "no such object or array")
        return list(children) if isinstance(value, list) else sorted(map(str, children))

    def _field(self, handle: int, pointer: str, options: Json) -> Any:
        try:
            document = json.loads(self._handles[handle])
        except ValueError:
            if not options.get("yaml"):
                raise HostError(Reason.INVALID, "the value is not JSON") from None
            document = _read_yaml(self._handles[handle])
        return follow(document, steps(pointer), ignore_case=options.get("ignoreCase", False))

    def base64_decode(self, handle: int) -> int:
        try:
            return self._handles.new(b64decode(b"".join(self._handles[handle].split()), validate=True))
        except ValueError:
            raise HostError(Reason.INVALID, "the value is not base64") from None

    def fingerprint(self, namespace: str, name: str, options: str) -> str:
        keys = json.loads(options).get("keys")
        data = self._secret(namespace, name, {}).get("data", {})
        counted = sorted((key, value) for key, value in data.items() if not keys or key in keys)
        digest = hashlib.sha256(json.dumps([namespace, name, counted]).encode())
        return json.dumps(f"00000000-{digest.hexdigest()[:32]}")

    def join(self, request: str) -> int:
        return self._handles.new("".join(map(self._part, json.loads(request)["parts"])))

    def _part(self, part: Json) -> str:
        if "handle" in part and "text" in part:
            raise HostError(Reason.INVALID, "a part has either text or a handle")
        value = self._handles[part["handle"]] if "handle" in part else part.get("text", "").encode()
        return encoded(value.strip() if part.get("trim") else value, part.get("encoding"))

    def digest(self, handle: int, options: str) -> int:
        return self._handles.new(hashlib.new(json.loads(options)["algorithm"], self._handles[handle]).digest())

    def hmac(self, key: int, message: int, options: str) -> int:
        algorithm = json.loads(options)["algorithm"]
        return self._handles.new(hmac.digest(self._handles[key], self._handles[message], algorithm))

    def sign(self, key: int, message: int, options: str) -> int:
        algorithm = json.loads(options)["algorithm"]
        inputs = repr((algorithm, self._handles[key], self._handles[message])).encode()
        return self._handles.new(hashlib.shake_256(inputs).digest(SIGNATURE_LENGTHS.get(algorithm, 256)))
