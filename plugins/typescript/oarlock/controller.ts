import type { Action } from "./action.ts";
import type { Context } from "./context.ts";
import type { CustomResource } from "./crd.ts";
import { type Kind, type KubeObject, kind } from "./objects.ts";
import { groupOf } from "./resources.ts";
import type { Key, KubeLimits, KubeRule, Needs, Subresource, Verb, Watch } from "./types.ts";
import type { Webhooks } from "./webhooks.ts";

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
export type Change<T extends KubeObject = KubeObject> = Kind & { old: T | null; new: T | null };

/** The functions are synchronous: a host call returns when it is done. */
export type Functions<Config, T extends KubeObject> = {
  reconcile(object: T, cx: Context<Config>): Action;
  /** Runs after a primary object is deleted. */
  deleted?(cx: Context<Config>): Action;
  /** Names the primary objects that a change concerns, for `trigger: { by: "map" }`. It may only read the cache. */
  map?(change: Change, cx: Context<Config>): Key[];
  /** A change of a primary object is reconciled only if this returns true, or throws. It may only read the cache. */
  filter?(change: Change<T>, cx: Context<Config>): boolean;
};

export type Controller<Config, T extends KubeObject> = Functions<Config, T> &
  Webhooks<Config> & {
    /** Throw to refuse a configuration. */
    describe(config: Config): Description<T>;
    /** Kinds whose CRDs the module carries. */
    crds?: CustomResource[];
  };

/** Make the result the default export of `src/index.ts`. */
export function controller<Config, T extends KubeObject>(definition: Controller<Config, T>): Controller<Config, T> {
  return definition;
}

/** One of a module's controllers. */
export type Reconciler<Config, T extends KubeObject = KubeObject> = Description<T> &
  Functions<Config, T> & {
    /** The most objects that it reconciles at once, if that is less than the Plugin's `limits.concurrency`. */
    concurrency?: number;
  };

/** Gives the functions the type of the primary objects. */
export function reconciler<Config, T extends KubeObject>(definition: Reconciler<Config, T>): Reconciler<Config, T> {
  return definition;
}

/** Runs with no object: at first at once, then a period after each run, or when `requeue` says. */
export type Timer<Config> = { periodMs: number; run(cx: Context<Config>): Action };

/** Controllers, timers and admission hooks, by names that are DNS labels. They share their needs and caches. */
export type Module<Config> = Webhooks<Config> & {
  controllers?: Record<string, Reconciler<Config>>;
  timers?: Record<string, Timer<Config>>;
  /** Objects for any of them to read. Their changes trigger nothing. */
  watches?: Watch[];
  needs?: Needs;
};

export type ModulePlugin<Config> = {
  /** Throw to refuse a configuration. It also runs before each call, so it may depend on nothing else. */
  describe(config: Config): Module<Config>;
  crds?: CustomResource[];
};

/** Like `controller`, for any number of controllers, or for timers. */
export function modulePlugin<Config>(definition: ModulePlugin<Config>): ModulePlugin<Config> {
  return definition;
}

/** Whether a part of an object has changed. It has, if the object entered or left the watch. */
export function changes<T extends KubeObject>(change: Change<T>, part: (object: T) => unknown): boolean {
  // The API server writes the fields of an object in a fixed order.
  return !change.old || !change.new || JSON.stringify(part(change.old)) !== JSON.stringify(part(change.new));
}

export function rule(
  target: Kind,
  verbs: Verb[],
  { subresource, ...limits }: KubeLimits & { subresource?: Subresource | "eviction" | "token" } = {},
): KubeRule {
  const resource = subresource ? `${target.plural}/${subresource}` : target.plural;
  return { apiGroups: [groupOf(target)], resources: [resource], verbs, ...limits };
}

/** A rule for just the objects of a watch. */
export function ruleFor(watch: Watch, verbs: Verb[], limits?: Parameters<typeof rule>[2]): KubeRule {
  const namespaces = watch.namespace === undefined ? undefined : [watch.namespace];
  const names = watch.name === undefined ? watch.names : [watch.name, ...(watch.names ?? [])];
  return rule(watch, verbs, { namespaces, names, selector: watch.labelSelector, ...limits });
}

/** What `cx.event` and `cx.warning` need. */
export const recordsEvents = rule(kind("events.k8s.io/v1", "events"), ["create"]);
