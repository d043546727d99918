"""Deletes, evictions and finalizers."""

from dataclasses import replace
from datetime import datetime, timedelta

from .._host import HostError, Json, Reason
from . import writes
from .failures import invalid, unknowable
from .selectors import selects
from .store import Store, Target, timestamp
from .values import at

COLLECTOR_FINALIZERS = {"Foreground": "foregroundDeletion", "Orphan": "orphan"}
ORPHANING_BY_DEFAULT = ("jobs.batch", "replicationcontrollers")


def delete(store: Store, target: Target, options: Json, now: datetime) -> None:
    new = store.get(target)
    metadata = new["metadata"]
    if any(options.get(field, metadata[field]) != metadata[field] for field in ("uid", "resourceVersion")):
        raise target.failure(Reason.CONFLICT, "has changed since it was read")
    if options.get("dryRun"):
        return

    propagation = options.get("propagation", "Orphan" if target.kind.resource in ORPHANING_BY_DEFAULT else None)
    if propagation:
        others = [name for name in metadata.pop("finalizers", []) if name not in COLLECTOR_FINALIZERS.values()]
        if finalizers := others + ([COLLECTOR_FINALIZERS[propagation]] if propagation != "Background" else []):
            metadata["finalizers"] = finalizers
    grace = _grace_period(target, new, options)
    if "deletionTimestamp" not in metadata and "generation" in metadata:
        metadata["generation"] += 1
    if "deletionTimestamp" not in metadata or grace < metadata.get("deletionGracePeriodSeconds", 0):
        metadata["deletionTimestamp"] = timestamp(now + timedelta(seconds=grace))
        metadata["deletionGracePeriodSeconds"] = grace
    if target.kind.resource == "namespaces":
        new["status"] = {"phase": "Terminating"}

    if writes.is_released(target, new):
        store.remove(target)
    elif new != store.get(target):
        store.save(target, new, store.owners(target))


def _grace_period(target: Target, doomed: Json, options: Json) -> int:
    """Only a pod that runs on a node has one."""
    has_ended = at(doomed, "/status/phase") in ("Succeeded", "Failed")
    if target.kind.resource != "pods" or not at(doomed, "/spec/nodeName") or has_ended:
        return 0
    usual = doomed["metadata"].get(
        "deletionGracePeriodSeconds", doomed["spec"].get("terminationGracePeriodSeconds", 30)
    )
    return int(options.get("gracePeriodSeconds", usual))


def evict(store: Store, target: Target, options: Json, now: datetime) -> None:
    if target.kind.resource != "pods":
        raise invalid("only pods can be evicted")
    pod = store.get(target)
    budget = _budget_to_charge(store, pod)
    if budget is not None:
        status = budget.get("status", {})
        is_stale = status.get("observedGeneration", 0) < budget["metadata"]["generation"]
        if is_stale or status.get("disruptionsAllowed", 0) <= 0:
            raise HostError("DisruptionBudget", f"the budget {budget['metadata']['name']} needs the pod {target}")
        charged = {
            "disruptionsAllowed": status["disruptionsAllowed"] - 1,
            "disruptedPods": {target.name: timestamp(now)},
        }
        charge = writes.Write(mode="merge", body={"status": charged}, subresource="status", manager="the server")
        kind = store.facts("policy/v1", "poddisruptionbudgets")
        charge = replace(charge, dry_run=options.get("dryRun", False))
        writes.perform(store, Target(kind, target.namespace, budget["metadata"]["name"]), charge, now)
    delete(store, target, options, now)


def _budget_to_charge(store: Store, pod: Json) -> Json | None:
    is_idle = at(pod, "/status/phase") in (None, "Pending", "Succeeded", "Failed")
    if is_idle or "deletionTimestamp" in pod["metadata"]:
        return None
    budgets = [
        budget
        for budget in store.all("poddisruptionbudgets.policy")
        if at(budget, "/metadata/namespace") == pod["metadata"]["namespace"]
        and (selector := at(budget, "/spec/selector")) is not None
        and selects(selector, pod)
    ]
    if len(budgets) > 1:
        raise unknowable("how the eviction of a pod with two budgets fails")
    conditions = at(pod, "/status/conditions") or []
    is_ready = any(each.get("type") == "Ready" and each.get("status") == "True" for each in conditions)
    for budget in budgets:
        is_healthy = (at(budget, "/status/currentHealthy") or 0) >= (at(budget, "/status/desiredHealthy") or 0) > 0
        if is_ready or not (is_healthy or at(budget, "/spec/unhealthyPodEvictionPolicy") == "AlwaysAllow"):
            return budget
    return None


def finalize(store: Store, target: Target, change: Json, now: datetime) -> None:
    found = store.find(target)
    if found is None or change.get("uid", found["metadata"]["uid"]) != found["metadata"]["uid"]:
        if change["present"]:
            raise target.failure(Reason.NOT_FOUND, "not found")
        return
    finalizers = found["metadata"].get("finalizers", [])
    if (change["finalizer"] in finalizers) == change["present"]:
        return
    others = [name for name in finalizers if name != change["finalizer"]]
    body = {"metadata": {"finalizers": [*others, change["finalizer"]] if change["present"] else others}}
    writes.perform(store, target, writes.Write(mode="merge", body=body, dry_run=change.get("dryRun", False)), now)
