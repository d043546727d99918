"""Refuses what needs a socket or an event loop: in the build where the project shows it, and else where it runs."""

import ast
import socket
from collections.abc import Iterator
from typing import NoReturn

from ._host import BuildError

USE_HTTP = "Use `oarlock.http.send`, and name the URL in an `HttpRule` among the needs."
BE_SYNCHRONOUS = "A plugin's functions are synchronous, and a host call returns its result. Remove `async` and `await`."
ADVICE_FOR_IMPORT = {
    "asyncio": BE_SYNCHRONOUS,
    **dict.fromkeys(["aiohttp", "http.client", "httpx", "requests", "urllib.request", "urllib3"], USE_HTTP),
}


def forbid_sockets() -> None:
    """A socket that a package opened as it loaded would also spoil the snapshot."""

    def refuse(*_: object, **__: object) -> NoReturn:
        raise OSError(f"a plugin has no sockets. {USE_HTTP}")

    for owner, name in [(socket.socket, "__init__"), (socket, "getaddrinfo")]:
        setattr(owner, name, refuse)


def check(source: ast.AST, file: str) -> None:
    if first := next(_uses(source), None):
        line, what, advice = first
        raise BuildError(f"{file}:{line}: error: {what} cannot work in a plugin\n  {advice}")


def _uses(node: ast.AST) -> Iterator[tuple[int, str, str]]:
    if isinstance(node, ast.AsyncFunctionDef):
        yield node.lineno, f"`async def {node.name}`", BE_SYNCHRONOUS
    if isinstance(node, ast.Import | ast.ImportFrom):
        for imported in _imported_names(node):
            for module, advice in ADVICE_FOR_IMPORT.items():
                if f"{imported}.".startswith(f"{module}."):
                    yield node.lineno, f"`{module}`", advice
    for child in ast.iter_child_nodes(node):
        yield from _uses(child)


def _imported_names(statement: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    package = "." * statement.level + (statement.module or "")
    return [f"{package}.{alias.name}" for alias in statement.names]
