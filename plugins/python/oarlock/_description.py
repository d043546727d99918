"""Makes the description that the host reads. The host works out what each watch implies."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, get_args

from . import _contract
from ._contract import Description, Needs
from ._host import Json, millis
from .describe import Controller, KubeRule, Rule
from .kube import Kind
from .plugin import ControllerPlugin, Module, Reconciler
from .webhooks import Conversion, Hook, Mutator

RECORDS_EVENTS = KubeRule(Kind("events.k8s.io/v1", "events"), ["create"])
# Each field of `Needs` lists one class of rules.
INTERFACES = {get_args(field.type)[0]: field.name for field in fields(Needs)}


def of_controller(plugin: ControllerPlugin[Any], controller: Controller) -> Description:
    own = _controller("", controller, plugin)
    return Description(
        plugin.name,
        plugin.version,
        primary=own.primary,
        deletions=own.deletions,
        resync_ms=own.resync_ms,
        watches=own.watches,
        admission=_hooks(plugin.hooks),
        conversions=[_conversion(conversion) for conversion in plugin.conversions],
        needs=_needs([controller]),
    )


def of_module(name: str, version: str, module: Module[Any]) -> Description:
    return Description(
        name,
        version,
        controllers=[_named_controller(*entry) for entry in module.controllers.items()],
        timers=[_contract.Timer(name, millis(timer.period) or 0) for name, timer in module.timers.items()],
        watches=module.watches,
        admission=_hooks(module.hooks),
        conversions=[_conversion(conversion) for conversion in module.conversions],
        needs=_needs([*(reconciler.controller for reconciler in module.controllers.values()), module]),
    )


def _named_controller(name: str, reconciler: Reconciler[Any]) -> _contract.Controller:
    rules = [rule for rule in reconciler.controller.needs if isinstance(rule, KubeRule)]
    return replace(
        _controller(name, reconciler.controller, reconciler),
        concurrency=reconciler.concurrency,
        finalizers=[finalizer for rule in rules for finalizer in rule.finalizers],
    )


def _controller(
    name: str, controller: Controller, functions: ControllerPlugin[Any] | Reconciler[Any]
) -> _contract.Controller:
    primary = replace(controller.primary, filter=True) if functions.filter else controller.primary
    owned = [replace(watch, access="own", trigger=None) for watch in controller.owns]
    watches = [*owned, *controller.watches]
    # The host cannot tell, since every module has both exports.
    whom = f"the controller {name}" if name else "ControllerPlugin"
    for watch in [primary, *watches]:
        if watch.trigger and watch.trigger.by == "map" and not functions.map:
            raise ValueError(f"a watch has the trigger `map`: give {whom} a `map` function")
        if watch.filter and not functions.filter:
            raise ValueError(f"a watch has `filter`: give {whom} a `filter` function")
    deletions = functions.deleted is not None
    return _contract.Controller(
        name, primary, watches=watches, deletions=deletions, resync_ms=millis(controller.resync)
    )


def _hooks(hooks: Mapping[str, Hook[Any]]) -> list[_contract.AdmissionHook]:
    return [
        _contract.AdmissionHook(
            name,
            [_contract.HookResource(kind.api_version, kind.plural) for kind in hook.kinds],
            hook.operations,
            label_selector=hook.label_selector,
            mutating=isinstance(hook, Mutator),
        )
        for name, hook in hooks.items()
    ]


def _conversion(conversion: Conversion) -> _contract.Conversion:
    hub = conversion.hub
    kinds = [hub, *(spoke.kind for spoke in conversion.spokes)]
    for kind in kinds:
        if (kind.group, kind.plural) != (hub.group, hub.plural):
            raise ValueError(f"{kind.plural} of {kind.api_version} is no version of {hub.plural} of {hub.group}")
    return _contract.Conversion(hub.group, hub.plural, [kind.api_version.rpartition("/")[2] for kind in kinds])


def _needs(askers: Sequence[Controller | Module[Any]]) -> Needs:
    needs: Json = {}
    for asker in askers:
        for rule in [RECORDS_EVENTS, *asker.needs] if asker.records_events else asker.needs:
            rules = needs.setdefault(_interface(rule), [])
            if rule not in rules:
                rules.append(rule)
    return Needs(**needs)


def _interface(rule: Rule) -> str:
    for cls, interface in INTERFACES.items():
        if isinstance(rule, cls):
            return interface
    raise TypeError(f"a need must be a rule such as KubeRule, not {type(rule).__name__}")
