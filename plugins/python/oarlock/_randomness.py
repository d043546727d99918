"""Keeps random values out of the snapshot, where every call and every user of the module would get the same ones."""

import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_stack
from typing import Any

from ._host import BuildError

_self_seeded: list[random.Random] = []


class LazyRandom(random.Random):
    """Seeded at its first use in a call. Seeding every call would keep more reconciles from being recorded."""

    seeded = False

    def seed(self, a: Any = None, version: int = 2) -> None:
        self.seeded = a is not None
        if self.seeded:
            super().seed(a, version)

    def setstate(self, state: tuple[Any, ...]) -> None:
        super().setstate(state)
        self.seeded = True

    def getstate(self) -> tuple[Any, ...]:
        self._prepare()
        return super().getstate()

    def getrandbits(self, k: int, /) -> int:
        self._prepare()
        return super().getrandbits(k)

    def random(self) -> float:
        self._prepare()
        return super().random()

    def _prepare(self) -> None:
        if not self.seeded:
            super().seed()
            self.seeded = True
            _self_seeded.append(self)


def install() -> None:
    """Makes the module's own generator lazy, and each that a project creates."""
    generator = LazyRandom()
    for function in random.__all__:
        if hasattr(generator, function):
            setattr(random, function, getattr(generator, function))
    vars(random).update(Random=LazyRandom, _inst=generator)


def forget_seeds() -> None:
    """A generator that was given no seed draws a new one in each call."""
    vars(random)["_inst"].seed()
    while _self_seeded:
        _self_seeded.pop().seed()


@contextmanager
def refusing_secrets(project: Path) -> Iterator[None]:
    """`secrets`, `uuid` and `SystemRandom` all come down to `urandom`. A package may still use it as it loads."""
    urandom = os.urandom
    is_active = True

    def checked(size: int, /) -> bytes:
        if is_active:
            stack = walk_stack(sys._getframe(1))
            frame, line = next(place for place in stack if place[0].f_code.co_name == "<module>")
            file = Path(frame.f_code.co_filename)
            if file.is_relative_to(project):
                raise BuildError(
                    f"{file.relative_to(project)}:{line}: error: a random value at the top level would be built into "
                    "the module\n  Draw it inside a function, and keep it in a Secret if it must stay the same."
                )
        return urandom(size)

    vars(os)["urandom"] = vars(random)["_urandom"] = checked
    try:
        yield
    finally:
        # A module may have imported the function by name.
        is_active = False
