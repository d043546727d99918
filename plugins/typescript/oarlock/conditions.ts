import { now, printable } from "./host.ts";
import type { KubeObject } from "./objects.ts";

/** One aspect of an object's state, as Kubernetes' `metav1.Condition`. */
export type Condition = {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration?: number;
};
type WithConditions = KubeObject & { status?: { conditions?: Condition[] | null } | null };
type NewCondition = {
  type: string;
  status: boolean | Condition["status"];
  reason: string;
  message?: string;
  /** Such as the `severity` of Cluster API's older conditions. */
  [field: string]: unknown;
};

/** In bytes. A longer one would fail the whole status. */
export const LONGEST_MESSAGE = 32_768;

/** The list in an object's `status.conditions`, which has one condition of each type. */
export const conditions = {
  get: (object: WithConditions, type: string): Condition | undefined =>
    object.status?.conditions?.find((condition) => condition.type === type),
  isTrue: (object: WithConditions, type: string): boolean => conditions.get(object, type)?.status === "True",

  /**
   * Sets a condition in the object, and says whether that changed it and so calls for a write.
   * `lastTransitionTime` moves only with the status. `observedGeneration` is the object's generation: for a kind whose
   * conditions lack that field, give it as `undefined`.
   */
  set(object: WithConditions, { status: holds, message = "", ...fields }: NewCondition): boolean {
    const status = typeof holds === "string" ? holds : wordFor(holds);
    const old = conditions.get(object, fields.type);
    const since = old?.status === status ? old.lastTransitionTime : undefined;
    const condition: Condition = {
      status,
      message: cut(printable(message)),
      lastTransitionTime: since || now().toISOString().replace(/\.\d+/, ""),
      observedGeneration: object.metadata.generation,
      ...fields,
    };
    if (old && canonical(old) === canonical(condition)) return false;
    const all = object.status?.conditions ?? [];
    const updated = old ? all.map((other) => (other === old ? condition : other)) : [...all, condition];
    object.status = { ...object.status, conditions: updated };
    return true;
  },

  /** Says whether there was a condition of this type. */
  remove(object: WithConditions, type: string): boolean {
    if (!conditions.get(object, type)) return false;
    const others = object.status?.conditions?.filter((other) => other.type !== type);
    object.status = { ...object.status, conditions: others };
    return true;
  },
};

function wordFor(holds: boolean): Condition["status"] {
  return holds ? "True" : "False";
}

function cut(message: string): string {
  const { read } = new TextEncoder().encodeInto(message, new Uint8Array(LONGEST_MESSAGE));
  return message.slice(0, read);
}

/** Whatever the order of the fields. */
function canonical(condition: Condition): string {
  const fields = Object.entries(condition).filter(([, value]) => value !== undefined);
  return JSON.stringify(fields.sort(([first], [second]) => (first < second ? -1 : 1)));
}
