import type { Outcome } from "./contract.ts";

export type Action = Exclude<Outcome, { result: "error" }>;

/** Nothing is left to do until something changes. */
export const done = (): Action => ({ result: "done" });

/** Reconcile again later, or sooner if something changes. */
export function requeue(afterMs: number): Action {
  if (!Number.isFinite(afterMs)) throw new RangeError(`cannot requeue after ${afterMs} ms`);
  return { result: "requeue", afterMs: Math.max(0, Math.ceil(afterMs)) };
}

/** Whichever of some actions reconciles again first. */
export function soonest(...actions: Action[]): Action {
  const delays = actions.flatMap((action) => (action.result === "requeue" ? [action.afterMs] : []));
  return delays.length ? requeue(Math.min(...delays)) : done();
}
