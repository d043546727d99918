"""Single HTTP requests. The host follows no redirects."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from ._host import Json, as_bytes, call, millis, options
from .secrets import Handle, Tls

HeaderValue = str | tuple[str, Handle]
"""Text, or text followed by a hidden value, as in `("Bearer ", token)`."""


@dataclass(frozen=True)
class Response:
    """A response with any status. Header names are in lower case."""

    status: int
    headers: list[tuple[str, str]]
    body: Handle


def _header(name: str, value: HeaderValue) -> Json:
    text, handle = (value, None) if isinstance(value, str) else value
    return {"name": name, "value": text, "handle": handle}


def send(
    method: str,
    url: str,
    *,
    body: bytes = b"",
    headers: Mapping[str, HeaderValue] | None = None,
    basic_auth: tuple[str, Handle] | None = None,
    tls: Tls | None = None,
    timeout: timedelta | None = None,
) -> Response:
    request = options(
        method=method,
        url=url,
        headers=[_header(name, value) for name, value in (headers or {}).items()],
        basic_auth=basic_auth and {"user": basic_auth[0], "password": basic_auth[1]},
        tls=tls,
        timeout_ms=millis(timeout),
    )
    reply = json.loads(call("http.send", request, as_bytes(body, "the body")))
    return Response(reply["status"], [(name, value) for name, value in reply["headers"]], Handle(reply["body"]))
