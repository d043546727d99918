// What the API server and the host would ask an admission hook, and demand of a conversion.

import type * as contract from "./contract.ts";
import { hide } from "./fake-kube/bodies.ts";
import { labelTests } from "./fake-kube/selectors.ts";
import { type Kind, type KubeObject, Secret } from "./objects.ts";
import { resourceOf } from "./resources.ts";

/** With only `new` it is a create, with only `old` a delete, and with both an update. */
export type Write<T extends KubeObject> = {
  new?: T;
  old?: T;
  /** If unset, the hook's first. */
  kind?: Kind;
  /** For `connect`. */
  operation?: contract.AdmissionOperation;
  user?: Partial<contract.User>;
  dryRun?: boolean;
};

/** What a hook answers. */
export type Verdict<T extends KubeObject> = {
  /** The new object, with a mutator's changes. A Secret's values are hidden, if the hook was asked. */
  object: T | undefined;
  denial: string | undefined;
  warnings: string[];
};

type Request = Omit<contract.AdmissionRequest, "config">;

/** There is none if the hook is not asked about this write. */
export function requestFor(hook: contract.AdmissionHook, write: Write<KubeObject>): Request | undefined {
  const kind = write.kind ?? hook.resources[0];
  if (!kind || !hook.resources.map(resourceOf).includes(resourceOf(kind))) return undefined;
  const operation = write.operation ?? (write.old ? (write.new ? "update" : "delete") : "create");
  if (!hook.operations.includes(operation)) return undefined;
  const states = [write.new, write.old].filter((state) => state !== undefined);
  if (!states[0]) throw new Error("a write needs `new` or `old`");
  const tests = labelTests(hook.labelSelector ?? "");
  if (!states.some((state) => tests.every((test) => test(state)))) return undefined;
  const isSecret = resourceOf(kind) === resourceOf(Secret);
  const shown = (state?: KubeObject) =>
    state && isSecret ? hide({ hiddenKeys: [], hiddenAnnotations: [] }, state) : state;
  return {
    hook: hook.name,
    operation,
    apiVersion: kind.apiVersion,
    plural: kind.plural,
    namespace: states[0].metadata?.namespace ?? null,
    name: states[0].metadata?.name ?? "",
    object: shown(write.new),
    oldObject: shown(write.old),
    user: { username: "tester", uid: "", groups: [], extra: {}, ...write.user },
    dryRun: write.dryRun ?? false,
  };
}

export function checkName({ metadata: given }: KubeObject, { metadata: returned }: KubeObject): void {
  const hasName = (returned?.name ?? "") === (given.name ?? "");
  const hasNamespace = (returned?.namespace ?? given.namespace) === given.namespace;
  if (hasName && hasNamespace) return;
  throw new Error("the metadata that it returned has another name or none: copy the original's");
}
