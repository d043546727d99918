// Deletes, evictions and finalizers.

import { HostError } from "../errors.ts";
import { invalid, unknowable } from "./failures.ts";
import { selects } from "./selectors.ts";
import { failure, placeOf, type Store, type Target, timestamp } from "./store.ts";
import { type Json, same } from "./values.ts";
import { isReleased, perform } from "./writes.ts";

const COLLECTOR_FINALIZERS: Record<string, string> = { Foreground: "foregroundDeletion", Orphan: "orphan" };
const ORPHANING_BY_DEFAULT = ["jobs.batch", "replicationcontrollers"];

export function remove(store: Store, target: Target, options: Json, now: Date): void {
  const object = store.get(target);
  const { metadata } = object;
  if (["uid", "resourceVersion"].some((name) => (options[name] ?? metadata[name]) !== metadata[name])) {
    throw failure(target, "Conflict", "has changed since it was read");
  }
  if (options.dryRun) return;

  const propagation = options.propagation ?? (ORPHANING_BY_DEFAULT.includes(target.kind.resource) && "Orphan");
  if (propagation) {
    const isOther = (name: string) => !Object.values(COLLECTOR_FINALIZERS).includes(name);
    metadata.finalizers = (metadata.finalizers ?? []).filter(isOther);
    if (propagation !== "Background") metadata.finalizers.push(COLLECTOR_FINALIZERS[propagation]);
    if (metadata.finalizers.length === 0) delete metadata.finalizers;
  }
  const grace = gracePeriod(target, object, options);
  if (!metadata.deletionTimestamp && metadata.generation) metadata.generation += 1;
  if (!metadata.deletionTimestamp || grace < metadata.deletionGracePeriodSeconds) {
    metadata.deletionTimestamp = timestamp(now, grace);
    metadata.deletionGracePeriodSeconds = grace;
  }
  if (target.kind.resource === "namespaces") object.status = { phase: "Terminating" };

  if (isReleased(target, object)) store.remove(target);
  else if (!same(object, store.get(target))) store.save(target, object, store.owners(target));
}

/** Only a pod that runs on a node has one. */
function gracePeriod(target: Target, { metadata, spec, status }: Json, options: Json): number {
  const hasEnded = ["Succeeded", "Failed"].includes(status?.phase);
  if (target.kind.resource !== "pods" || !spec?.nodeName || hasEnded) return 0;
  return options.gracePeriodSeconds ?? metadata.deletionGracePeriodSeconds ?? spec.terminationGracePeriodSeconds ?? 30;
}

export function evict(store: Store, target: Target, options: Json, now: Date): void {
  if (target.kind.resource !== "pods") throw invalid("only pods can be evicted");
  const budget = budgetToCharge(store, store.get(target));
  if (budget) {
    const { name, generation } = budget.metadata;
    const { observedGeneration = 0, disruptionsAllowed = 0 } = budget.status ?? {};
    if (observedGeneration < generation || disruptionsAllowed <= 0) {
      throw new HostError("DisruptionBudget", `the budget ${name} needs the pod ${placeOf(target)}`);
    }
    const status = { disruptionsAllowed: disruptionsAllowed - 1, disruptedPods: { [target.name]: timestamp(now) } };
    const charge = { body: { status }, subresource: "status", manager: "the server", dryRun: options.dryRun };
    const kind = store.facts("policy/v1", "poddisruptionbudgets");
    perform(store, { ...target, kind, name }, { mode: "merge", ...charge }, now);
  }
  remove(store, target, options, now);
}

function budgetToCharge(store: Store, pod: Json): Json {
  const isIdle = [undefined, "Pending", "Succeeded", "Failed"].includes(pod.status?.phase);
  if (isIdle || pod.metadata.deletionTimestamp) return undefined;
  const covers = ({ metadata, spec }: Json) =>
    metadata.namespace === pod.metadata.namespace && spec?.selector && selects(spec.selector, pod);
  const [budget, second] = store.all("poddisruptionbudgets.policy").filter(covers);
  if (second) throw unknowable("how the eviction of a pod with two budgets fails");
  const isReady = pod.status.conditions?.some(({ type, status }: Json) => type === "Ready" && status === "True");
  const { currentHealthy = 0, desiredHealthy = 0 } = budget?.status ?? {};
  const isHealthy = currentHealthy >= desiredHealthy && desiredHealthy > 0;
  return isReady || !(isHealthy || budget?.spec.unhealthyPodEvictionPolicy === "AlwaysAllow") ? budget : undefined;
}

export function finalize(store: Store, target: Target, { finalizer, present, uid, dryRun }: Json, now: Date): void {
  const metadata = store.find(target)?.metadata;
  if (!metadata || (uid ?? metadata.uid) !== metadata.uid) {
    if (present) throw failure(target, "NotFound", "not found");
    return;
  }
  const finalizers: string[] = metadata.finalizers ?? [];
  if (finalizers.includes(finalizer) === present) return;
  const others = finalizers.filter((name) => name !== finalizer);
  const body = { metadata: { finalizers: present ? [...others, finalizer] : others } };
  perform(store, target, { mode: "merge", body, manager: "the plugin", dryRun }, now);
}
