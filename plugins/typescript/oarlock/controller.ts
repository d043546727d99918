import { Api } from "./api.ts";
import { call, messageOf, printable } from "./host.ts";
import { json } from "./json.ts";
import { type Kind, type KubeObject, kind, type Metadata } from "./objects.ts";
import { telemetry } from "./telemetry.ts";
import type { Key, KubeLimits, KubeRule, Needs, Subresource, Verb, Watch } from "./types.ts";

export type Action = { result: "done" } | { result: "requeue"; afterMs: number };
/** Nothing is left to do until something changes. */
export const done = (): Action => ({ result: "done" });

/** Reconcile again later, or sooner if something changes. */
export function requeue(afterMs: number): Action {
  if (!Number.isFinite(afterMs)) throw new RangeError(`cannot requeue after ${afterMs} ms`);
  return { result: "requeue", afterMs: Math.max(0, Math.ceil(afterMs)) };
}

/** Each watch adds the need to read what it watches. */
export type Description<T extends KubeObject> = {
  primary: Kind<T> & Watch;
  /** Objects that the reconciled one controls. The plugin may create and patch them, and their changes trigger it. */
  owns?: Watch[];
  watches?: Watch[];
  needs?: Needs;
  resyncMs?: number;
};

/** An object that entered or left the watch has only one state. */
export type Change = Kind & { old: KubeObject | null; new: KubeObject | null };

/** The functions are synchronous: a host call returns when it is done. */
export type Controller<Config, T extends KubeObject> = {
  /** Throw to refuse a configuration. */
  describe(config: Config): Description<T>;
  reconcile(object: T, cx: Context<Config>): Action;
  /** Runs after a primary object is deleted. */
  deleted?(cx: Context<Config>): Action;
  /** Names the primary objects that a change concerns, for `trigger: { by: "map" }`. It may only read the cache. */
  map?(change: Change, cx: Context<Config>): Key[];
};

/** Make the result the default export of `src/index.ts`. */
export function controller<Config, T extends KubeObject>(definition: Controller<Config, T>): Controller<Config, T> {
  return definition;
}

export function rule(
  { apiVersion, plural }: Kind,
  verbs: Verb[],
  { subresource, ...limits }: KubeLimits & { subresource?: Subresource } = {},
): KubeRule {
  const group = apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
  return { apiGroups: [group], resources: [subresource ? `${plural}/${subresource}` : plural], verbs, ...limits };
}

/** What `cx.event` and `cx.warning` need. */
export const recordsEvents = rule(kind("events.k8s.io/v1", "events"), ["create"]);

export class Context<Config> {
  /** The Plugin's `spec.config`. */
  readonly config: Config;
  /** Of the object being reconciled. The name is empty in `map`. */
  readonly key: Key;
  readonly #object: KubeObject | undefined;

  constructor(config: Config, key: Key, object?: KubeObject) {
    this.config = config;
    this.key = key;
    this.#object = object;
  }

  /** Objects in one namespace: that of the reconciled object, unless you name another. */
  api<T extends KubeObject>(kind: Kind<T>, namespace = this.key.namespace): Api<T> {
    return new Api(kind, namespace);
  }

  /** Objects of a cluster-scoped kind, or lists across namespaces. */
  clusterApi<T extends KubeObject>(kind: Kind<T>): Api<T> {
    return new Api(kind);
  }

  /** Metadata for an object that the reconciled object controls. */
  ownedMetadata(name: string): Metadata {
    if (!this.#object) throw new Error("there is no reconciled object to be an owner");
    const { apiVersion = "", kind = "", metadata } = this.#object;
    const owner = { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "", controller: true };
    return { name, ownerReferences: [owner] };
  }

  /** An Event that cannot be stored goes to the log. */
  event(reason: string, message: string): void {
    record(false, reason, message);
  }

  warning(reason: string, message: string): void {
    record(true, reason, message);
  }
}

function record(warning: boolean, reason: string, message: string): void {
  try {
    call("kube", (kube) => kube.recordEvent(json({ warning, reason, message: printable(message) })));
  } catch (error) {
    telemetry.log("warn", `cannot record the Event ${reason} (${message}): ${messageOf(error)}`);
  }
}
