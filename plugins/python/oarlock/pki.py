"""Keys and certificates, as handles to PEM text. Times are seconds since the Unix epoch."""

from typing import Unpack

from ._contract import (
    Algorithm,
    Certificate,
    CertificateRequest,
    Identity,
    KeyRequest,
    PublicKey,
    SigningRequest,
    Usage,
)
from ._handle import Handle, as_handle
from ._host import call, dumps, options, parse

__all__ = [
    "Algorithm", "Certificate", "CertificateRequest", "PublicKey", "SigningRequest", "Usage",
    "certificates", "generate_key", "issue", "issue_for", "public_key", "self_sign", "signing_request",
]  # fmt: skip


def generate_key(algorithm: Algorithm) -> Handle:
    """The key can never be revealed."""
    return Handle(call("pki.generate_key", dumps(KeyRequest(algorithm))))


def self_sign(key: Handle, **request: Unpack[CertificateRequest]) -> Handle:
    """Makes a CA certificate."""
    return Handle(call("pki.self_sign", key.id, options(**request)))


def issue(key: Handle, issuer: Identity, **request: Unpack[CertificateRequest]) -> Handle:
    """Makes a leaf certificate, which needs at least one usage."""
    return Handle(call("pki.issue", key.id, issuer.certificate.id, issuer.key.id, options(**request)))


def issue_for(csr: Handle | str | bytes, issuer: Identity, **request: Unpack[CertificateRequest]) -> Handle:
    """Like `issue`, for the key that signed a certificate signing request. Nothing else is taken from that."""
    return Handle(call("pki.issue_for", as_handle(csr).id, issuer.certificate.id, issuer.key.id, options(**request)))


def signing_request(csr: Handle | str | bytes) -> SigningRequest:
    """What a certificate signing request in PEM asks for. It is `Invalid` unless its own key signed it."""
    return parse(SigningRequest, call("pki.signing_request", as_handle(csr).id))


def certificates(value: Handle) -> list[Certificate]:
    """The public certificates in a value."""
    return parse(list[Certificate], call("pki.certificates", value.id))


def public_key(key: Handle) -> PublicKey:
    return parse(PublicKey, call("pki.public_key", key.id))
