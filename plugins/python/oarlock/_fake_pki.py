"""The fake host's `pki` interface. A key is a word, and a certificate or a request for one is a line of JSON."""

import hashlib
import json
from collections.abc import Callable
from datetime import datetime

from ._fake_secrets import Handles, encoded
from ._host import HostError, Json, Reason, named

# The host starts a certificate's validity this many seconds ago.
BACKDATING = 300
END_OF_TIME = 253_402_300_799


def certificate(**facts: object) -> str:
    """What the fake host takes for a PEM certificate, with fields of `pki.Certificate`. Several may be joined."""
    blank = {"subject": "", "issuer": "", "alternative_names": [], "is_ca": False, "sha256": "", "pem": ""}
    return json.dumps(named(blank | {"not_before": 0, "not_after": END_OF_TIME} | facts)) + "\n"


def signing_request(**facts: object) -> str:
    """What the fake host takes for a certificate signing request, with fields of `pki.SigningRequest`."""
    lists = ["organizations", "dns_names", "ip_addresses", "other_names", "usages", "other_extensions"]
    blank = {"subject": "", "common_name": "", "is_ca": False, "key_algorithm": "ecdsa-p256"}
    return json.dumps(named(blank | {name: [] for name in lists} | facts)) + "\n"


class FakePki:
    """Its public methods are the WIT's functions."""

    def __init__(self, handles: Handles, clock: Callable[[], datetime]) -> None:
        self._handles = handles
        self._clock = clock
        self._keys_made = 0

    def generate_key(self, request: str) -> int:
        self._keys_made += 1
        return self._handles.new(f"{json.loads(request)['algorithm']} key {self._keys_made}")

    def self_sign(self, _key: int, request: str) -> int:
        return self._handles.new(self._sign(json.loads(request), None))

    def issue(self, _key: int, issuer: int, _issuer_key: int, request: str) -> int:
        if not json.loads(request).get("usages"):
            raise HostError(Reason.INVALID, "a leaf certificate needs at least one usage")
        signer = self._facts(issuer, "notAfter", "certificate")[0]
        if not signer["isCa"] or signer["notAfter"] < self._clock().timestamp():
            raise HostError(Reason.INVALID, "the issuer is not a CA, or has expired")
        return self._handles.new(self._sign(json.loads(request), signer["subject"]) + json.dumps(signer) + "\n")

    def issue_for(self, csr: int, issuer: int, issuer_key: int, request: str) -> int:
        self.signing_request(csr)
        return self.issue(csr, issuer, issuer_key, request)

    def certificates(self, handle: int) -> str:
        return json.dumps(self._facts(handle, "notAfter", "certificate"))

    def signing_request(self, handle: int) -> str:
        return json.dumps(self._facts(handle, "keyAlgorithm", "signing_request")[0])

    def public_key(self, key: int) -> str:
        """Every key passes for one on P-256."""
        point = hashlib.sha512(self._handles[key]).digest()
        jwk = {
            "crv": "P-256",
            "kty": "EC",
            "x": encoded(point[:32], "base64url"),
            "y": encoded(point[32:], "base64url"),
        }
        return json.dumps({"pem": f"public key {jwk['x']}", "jwk": jwk})

    def _facts(self, handle: int, telling_field: str, maker: str) -> list[Json]:
        try:
            found = [json.loads(line) for line in self._handles[handle].splitlines() if line.strip()]
        except ValueError:
            found = []
        if not found or not all(isinstance(facts, dict) and telling_field in facts for facts in found):
            raise HostError(Reason.INVALID, f"the value does not come from `oarlock.testing.{maker}`")
        return found

    def _sign(self, request: Json, issuer: str | None) -> str:
        """With no issuer, it makes a self-signed CA."""
        now = int(self._clock().timestamp())
        subject = f"CN={request['commonName']}"
        return certificate(
            subject=subject,
            issuer=subject if issuer is None else issuer,
            alternative_names=request.get("alternativeNames", []),
            not_before=request.get("notBefore", now - BACKDATING),
            not_after=now + request["validitySeconds"],
            is_ca=issuer is None,
        )
