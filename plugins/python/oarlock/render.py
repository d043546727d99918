"""Calls from a controller to a renderer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from ._host import Json, as_text, call, dumps, options
from .secrets import Fill, Handle


@dataclass(frozen=True)
class Rendered:
    format: str
    data: Handle


def render(renderer: str, document: Json, fill: Sequence[Fill] = ()) -> Rendered:
    """Each place to fill must exist in the document."""
    reply = json.loads(
        call("render.render", as_text(renderer, "a renderer's name"), dumps(document), options(fill=fill))
    )
    return Rendered(reply["format"], Handle(reply["data"]))
