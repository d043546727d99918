"""Keys and certificates, as handles to PEM text. Times are seconds since the Unix epoch."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Required, TypedDict, Unpack

from ._host import call, options, parse
from .secrets import Handle, Identity

Algorithm = Literal["rsa-2048", "rsa-3072", "rsa-4096", "ecdsa-p256", "ecdsa-p384"]
Usage = Literal["server", "client"]


class CertificateRequest(TypedDict, total=False):
    common_name: Required[str]
    validity_seconds: Required[int]
    organization: str
    alternative_names: Sequence[str]
    usages: Sequence[Usage]
    not_before: int


@dataclass(frozen=True)
class Certificate:
    subject: str
    issuer: str
    alternative_names: list[str]
    not_before: int
    not_after: int
    is_ca: bool
    sha256: str
    pem: str


def generate_key(algorithm: Algorithm) -> Handle:
    """The key can never be revealed."""
    return Handle(call("pki.generate_key", options(algorithm=algorithm)))


def self_sign(key: Handle, **request: Unpack[CertificateRequest]) -> Handle:
    """Makes a CA certificate."""
    return Handle(call("pki.self_sign", key.id, options(**request)))


def issue(key: Handle, issuer: Identity, **request: Unpack[CertificateRequest]) -> Handle:
    """Makes a leaf certificate, which needs at least one usage."""
    return Handle(call("pki.issue", key.id, issuer.certificate.id, issuer.key.id, options(**request)))


def certificates(value: Handle) -> list[Certificate]:
    """The public certificates in a value."""
    return [parse(Certificate, found) for found in json.loads(call("pki.certificates", value.id))]
