"""A module for harbour.rs, with webhooks and no controller. plugins/typescript/tests/harbour.ts does the same."""

from dataclasses import dataclass
from typing import TypedDict

import oarlock
from oarlock import CONFIG_MAPS, Admission, Api, Conversion, Denial, Json, Mutator, Spoke, Validator, Watch, crd


class Common(TypedDict, total=False):
    paint: str
    serial: int


class OldSpec(Common):
    size: int


class Spec(Common):
    length: int


OLD_CANOES = crd.custom_resource(
    "harbour.example.com/v1", "Canoe", "canoes", namespaced=True, spec=OldSpec, storage=False
)
CANOES = crd.custom_resource("harbour.example.com/v2", "Canoe", "canoes", namespaced=True, spec=Spec)


@dataclass
class Config:
    longest: int


def describe(_: Config) -> oarlock.Module[Config]:
    return oarlock.Module(
        watches=[Watch(CONFIG_MAPS, name="defaults")],
        hooks={"paint": Mutator([CANOES], paint), "measure": Validator([CANOES], measure)},
        conversions=[Conversion(CANOES, [Spoke(OLD_CANOES, to_hub=upgrade, from_hub=downgrade)])],
    )


def paint(canoe: Json, request: Admission[Config]) -> None:
    defaults = Api(CONFIG_MAPS, request.namespace).get("defaults")
    canoe["spec"].setdefault("paint", defaults["data"]["paint"])


def measure(canoe: Json, request: Admission[Config]) -> None:
    length = canoe["spec"]["length"]
    before = request.old_object["spec"]["length"] if request.old_object else 0
    trial = " on trial" if request.dry_run else ""
    request.warn(f"{request.operation} from {before} by {request.user.username}{trial}")
    if length == 0:
        raise ValueError("nothing to measure")
    if length > request.config.longest:
        raise Denial(f"{length} is too long")


def upgrade(canoe: Json) -> Json:
    canoe["spec"]["length"] = canoe["spec"].pop("size")
    return canoe


def downgrade(canoe: Json) -> Json:
    canoe["spec"]["size"] = canoe["spec"].pop("length")
    return canoe
