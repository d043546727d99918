"""Refuses async functions where a plugin gives its own."""

import inspect
from functools import partial
from typing import TypeVar

from ._host import BuildError

T = TypeVar("T")


class Functions:
    """A dataclass whose fields are a plugin's functions."""

    def __post_init__(self) -> None:
        for role, function in vars(self).items():
            while isinstance(function, partial):
                function = function.func
            if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
                code = inspect.unwrap(function).__code__
                raise BuildError(
                    f"{code.co_filename}:{code.co_firstlineno}: error: `async def {code.co_name}` cannot be a "
                    f"plugin's `{role}`\n"
                    "  A plugin has no event loop, and a host call returns its result. Remove `async` and `await`."
                )


def finished(result: T) -> T:
    """A wrapper such as a lambda can hide an async function until it is called."""
    if inspect.iscoroutine(result):
        result.close()
        raise TypeError(f"`async def {result.__name__}` cannot run in a plugin: remove `async` and `await`")
    return result
