"""Turns an input of its own into a shell script that names a machine and stores its token."""

from dataclasses import dataclass

from oarlock import Json, RendererPlugin, RenderError


@dataclass
class Config:
    folder: str = "/etc/machine"

    def __post_init__(self) -> None:
        if not (isinstance(self.folder, str) and self.folder.startswith("/")):
            raise ValueError("folder must be an absolute path")


def describe(config: Config) -> str:
    return "shell"


def quote(value: object, path: str) -> str:
    """One shell word, whatever the text holds. `path` is its place in the input."""
    if not isinstance(value, str) or not value or "\0" in value:
        raise RenderError(path, "expected some text, with no NUL")
    return "'" + value.replace("'", r"'\''") + "'"


def render(document: Json, config: Config) -> str:
    """The document is what the controller in controller/ sends. Any JSON will do, if both agree on it."""
    hostname = quote(document.get("hostname"), "/hostname")
    token = quote(document.get("token"), "/token")
    folder = quote(config.folder, "")
    return f"""#!/bin/sh
set -eu
umask 077
hostname -- {hostname}
mkdir -p -- {folder}
printf %s {token} > {folder}/token
"""


plugin = RendererPlugin(
    name="my-plugin",
    version="0.1.0",
    config=Config,
    describe=describe,
    render=render,
)
