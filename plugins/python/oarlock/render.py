"""Calls from a controller to a renderer."""

from collections.abc import Sequence

from ._contract import Fill, Rendered
from ._host import Json, as_text, call, dumps, options, parse

__all__ = ["Rendered", "render"]


def render(renderer: str, document: Json, fill: Sequence[Fill] = ()) -> Rendered:
    """Each place to fill must exist in the document."""
    name = as_text(renderer, "a renderer's name")
    return parse(Rendered, call("render.render", name, dumps(document), options(fill=fill)))
