"""Renders a shell script that writes the CA and runs etcdadm."""

import shlex
from dataclasses import dataclass

from oarlock import Json, RendererPlugin, RenderError

VERSION = "etcdadm.oarlock.dev/v1"


@dataclass
class Config:
    directory: str = "/etc/etcd/pki"

    def __post_init__(self) -> None:
        if not (isinstance(self.directory, str) and self.directory.startswith("/")):
            raise ValueError("directory must be an absolute path")


def describe(config: Config) -> str:
    return "shell"


def text(document: Json, pointer: str) -> str:
    value: object = document
    for step in pointer.split("/")[1:]:
        value = value.get(step) if isinstance(value, dict) else None
    if not isinstance(value, str) or not value or "\0" in value:
        raise RenderError(pointer, "expected some text, with no NUL")
    return value


def etcdadm(document: Json, config: Config) -> list[str]:
    match text(document, "/role"):
        case "init":
            return ["etcdadm", "init", "--certs-dir", config.directory]
        case "join":
            return ["etcdadm", "join", "--certs-dir", config.directory, "--", text(document, "/etcd/joinAddress")]
        case _:
            raise RenderError("/role", "expected init or join")


def render(document: Json, config: Config) -> str:
    if text(document, "/version") != VERSION:
        raise RenderError("/version", f"expected {VERSION}", "Unsupported")
    lines = ["#!/bin/sh", "set -eu", "umask 077", shlex.join(["mkdir", "-p", config.directory])]
    for pointer, name in [("/ca/certificate", "ca.crt"), ("/ca/key", "ca.key")]:
        path = f"{config.directory}/{name}"
        lines.append(f"printf %s {shlex.quote(text(document, pointer))} > {shlex.quote(path)}")
    lines.append(shlex.join(etcdadm(document, config)))
    return "\n".join(lines) + "\n"


plugin = RendererPlugin(
    name="my-plugin",
    version="0.1.0",
    config=Config,
    describe=describe,
    render=render,
)
