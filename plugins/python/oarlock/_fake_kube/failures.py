"""How a call ends without an object."""

from .._host import HostError, Reason


def invalid(message: str) -> HostError:
    return HostError(Reason.INVALID, message)


def unknowable(what: str) -> NotImplementedError:
    """It is no `HostError`, so that a plugin does not take it for the server's answer."""
    return NotImplementedError(f"the fake host cannot know {what}. `oarlock test` runs a plugin on a real API server")
