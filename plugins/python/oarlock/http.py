"""Single HTTP requests. The host follows no redirects."""

from collections.abc import Mapping
from datetime import timedelta

from ._contract import BasicAuth, HttpHeader, HttpRequest, Tls
from ._contract import HttpResponse as Response
from ._handle import Handle
from ._host import as_bytes, call, dumps, millis, parse

__all__ = ["HeaderValue", "Response", "send"]

HeaderValue = str | Handle | tuple[str, Handle]
"""Text, a hidden value, or one after the other, as in `("Bearer ", token)`."""


def _header(name: str, value: HeaderValue) -> HttpHeader:
    if isinstance(value, str):
        return HttpHeader(name, value=value)
    text, handle = ("", value) if isinstance(value, Handle) else value
    return HttpHeader(name, value=text, handle=handle)


def send(
    method: str,
    url: str,
    *,
    body: bytes | Handle = b"",
    headers: Mapping[str, HeaderValue] | None = None,
    basic_auth: tuple[str, Handle] | None = None,
    tls: Tls | None = None,
    timeout: timedelta | None = None,
) -> Response:
    """Any status is a response. A hidden body needs `secrets_in_body` in the rule."""
    request = HttpRequest(
        method,
        url,
        headers=[_header(name, value) for name, value in (headers or {}).items()],
        basic_auth=BasicAuth(*basic_auth) if basic_auth else None,
        body=body if isinstance(body, Handle) else None,
        tls=tls,
        timeout_ms=millis(timeout),
    )
    content = b"" if isinstance(body, Handle) else as_bytes(body, "the body")
    return parse(Response, call("http.send", dumps(request), content))
