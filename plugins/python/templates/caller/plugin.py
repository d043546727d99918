"""For each ConfigMap labelled `oarlock.dev/machine=true`, has a renderer make a script, and stores it in a Secret."""

from dataclasses import dataclass

from oarlock import Api, Context, Controller, ControllerPlugin, Fill, Json, Kind, RenderRule, Watch, render, secrets

CONFIG_MAPS = Kind("v1", "configmaps")
SECRETS = Kind("v1", "secrets")


@dataclass
class Config:
    renderer: str
    """The name of the renderer's Plugin."""


def describe(config: Config) -> Controller:
    return Controller(
        Watch(CONFIG_MAPS, label_selector="oarlock.dev/machine=true"),
        owns=[Watch(SECRETS)],
        needs=[RenderRule(renderers=[config.renderer])],
    )


def reconcile(machine: Json, cx: Context[Config]) -> None:
    name = f"{cx.name}-user-data"
    api = Api(SECRETS, cx.namespace)
    # A machine boots only once.
    if api.find(name):
        return

    # The input is whatever the renderer takes. The host fills in the token, which stays hidden.
    document = {"hostname": machine.get("data", {}).get("hostname", ""), "token": ""}
    token = secrets.read(machine["metadata"]["namespace"], "join-token", "token")
    rendered = render.render(cx.config.renderer, document, [Fill("/token", token)])

    api.create({"metadata": cx.owned_metadata(name)}, fill=[Fill("/data/value", rendered.data)])


plugin = ControllerPlugin(
    name="my-plugin",
    version="0.1.0",
    config=Config,
    describe=describe,
    reconcile=reconcile,
)
