"""Metrics, which need no grant. The host drops what exceeds its bounds. For logs, use `logging`."""

from ._host import as_text, call, printable


def count(name: str, amount: int = 1, /, **labels: str) -> None:
    if not isinstance(amount, int):
        raise TypeError(f"the counter {name} takes an int, not {type(amount).__name__}: use a gauge")
    if not 0 <= amount < 2**64:
        raise ValueError(f"cannot add {amount} to the counter {name}: use a gauge")
    call("telemetry.add_to_counter", as_text(name, "a metric's name"), _pairs(labels), int(amount))


def gauge(name: str, value: float, /, **labels: str) -> None:
    call("telemetry.set_gauge", as_text(name, "a metric's name"), _pairs(labels), float(value))


def object_gauge(name: str, value: float, /, **labels: str) -> None:
    """A gauge of the object being reconciled, which goes with it. Each reconcile's replace those of the one before."""
    gauge(name, value, **labels, __scope__="object")


def _pairs(labels: dict[str, str]) -> list[tuple[str, str]]:
    return [(printable(name), printable(str(value))) for name, value in labels.items()]
