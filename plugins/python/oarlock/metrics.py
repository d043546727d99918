"""Metrics need no grant. The host drops what exceeds its bounds."""

from ._host import call


def count(name: str, amount: int = 1, /, **labels: str) -> None:
    if amount < 0:
        raise ValueError(f"the counter {name} cannot go down: use a gauge")
    call("telemetry.add_to_counter", name, _pairs(labels), amount)


def gauge(name: str, value: float, /, **labels: str) -> None:
    call("telemetry.set_gauge", name, _pairs(labels), float(value))


def _pairs(labels: dict[str, str]) -> list[tuple[str, str]]:
    return [(name, str(value)) for name, value in labels.items()]
