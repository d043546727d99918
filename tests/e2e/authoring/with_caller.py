"""Lets a component also be the controller of the renderer's template, which spares that a build."""

from dataclasses import replace

import caller


def with_caller(other):
    def chosen(config):
        return caller.plugin if isinstance(config, caller.Config) else other

    return replace(
        other,
        config=lambda **fields: (caller.plugin if "renderer" in fields else other).config(**fields),
        describe=lambda config: chosen(config).describe(config),
        reconcile=lambda found, cx: chosen(cx.config).reconcile(found, cx),
    )
