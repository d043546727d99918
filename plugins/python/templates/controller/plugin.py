"""For each ConfigMap labelled `oarlock.dev/shout=true`, keeps a copy in upper case."""

import logging
from dataclasses import dataclass

from oarlock import Api, Context, Controller, ControllerPlugin, Json, Kind, Watch

CONFIG_MAPS = Kind("v1", "configmaps")
log = logging.getLogger(__name__)


@dataclass
class Config:
    suffix: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.suffix, str):
            raise TypeError("suffix must be a string")


def describe(config: Config) -> Controller:
    return Controller(Watch(CONFIG_MAPS, label_selector="oarlock.dev/shout=true"), owns=[Watch(CONFIG_MAPS)])


def reconcile(source: Json, cx: Context[Config]) -> None:
    data = {key: value.upper() + cx.config.suffix for key, value in source.get("data", {}).items()}
    shouted = {"metadata": cx.owned_metadata(f"{cx.name}-shouted"), "data": data}
    Api(CONFIG_MAPS, cx.namespace).apply(shouted, force=True)
    log.info("shouted %d values", len(data))


plugin = ControllerPlugin(
    name="my-plugin",
    version="0.1.0",
    config=Config,
    describe=describe,
    reconcile=reconcile,
)
