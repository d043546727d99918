// Makes the description that the host reads. The host works out what each watch implies.

import type * as contract from "./contract.ts";
import type { Description, Functions, Module } from "./controller.ts";
import { json } from "./json.ts";
import type { KubeObject } from "./objects.ts";
import { groupOf, resourceOf } from "./resources.ts";
import type { Needs, Watch } from "./types.ts";
import type { Conversion, Hook, Webhooks } from "./webhooks.ts";

type Stated = Omit<contract.Description, "name" | "version">;

export function ofController<C, T extends KubeObject>(described: Description<T>, functions: Functions<C, T>): Stated {
  return { ...watchesOf("the controller", described, functions), needs: described.needs ?? {} };
}

export function ofModule<C>({ controllers = {}, timers = {}, watches = [], needs }: Module<C>): Stated {
  return {
    controllers: Object.entries(controllers).map(([name, reconciler]) => ({
      name,
      ...watchesOf(`the controller ${name}`, reconciler, reconciler),
      concurrency: reconciler.concurrency,
      finalizers: reconciler.needs?.kube?.flatMap((rule) => rule.finalizers ?? []),
    })),
    timers: Object.entries(timers).map(([name, { periodMs }]) => ({ name, periodMs })),
    watches: watches.map(stated),
    needs: merged([...Object.values(controllers).map((reconciler) => reconciler.needs), needs]),
  };
}

/** What is absent stays so, since a host refuses a field that is newer than itself. */
export function ofWebhooks<C>({ hooks, conversions }: Webhooks<C>): Stated {
  return { admission: hooks && Object.entries(hooks).map(ofHook), conversions: conversions?.map(ofConversion) };
}

function ofHook<C>([name, hook]: [string, Hook<C>]): contract.AdmissionHook {
  const { kinds, operations = ["create", "update"], labelSelector, mutating } = hook;
  const resources = kinds.map(({ apiVersion, plural }) => ({ apiVersion, plural }));
  return { name, resources, operations, labelSelector, mutating };
}

function ofConversion({ hub, spokes }: Conversion): contract.Conversion {
  const kinds = [hub, ...spokes.map(({ kind }) => kind)];
  const stranger = kinds.find((kind) => resourceOf(kind) !== resourceOf(hub));
  if (stranger) throw new Error(`${resourceOf(stranger)} is no version of ${resourceOf(hub)}`);
  const versions = kinds.map(({ apiVersion }) => apiVersion.slice(apiVersion.indexOf("/") + 1));
  return { group: groupOf(hub), plural: hub.plural, versions };
}

function watchesOf<C, T extends KubeObject>(whom: string, described: Description<T>, functions: Functions<C, T>) {
  const { owns = [], watches: others = [], resyncMs } = described;
  const primary = stated(functions.filter ? { ...described.primary, filter: true } : described.primary);
  const owned = owns.map((watch): Watch => ({ ...watch, access: "own", trigger: undefined }));
  const watches = [...owned, ...others].map(stated);
  // The host cannot tell, since every module has both exports.
  for (const { trigger, filter } of [primary, ...watches]) {
    if (trigger?.by === "map" && !functions.map)
      throw new Error(`a watch triggers by map, but ${whom} has no map function`);
    if (filter && !functions.filter) throw new Error(`a watch has \`filter\`, but ${whom} has no filter function`);
  }
  return { primary, watches, deletions: functions.deleted !== undefined, resyncMs };
}

function stated({ name, ...given }: Watch): contract.Watch {
  const watch = { ...given, access: given.access ?? "read" };
  if (name === undefined) return watch;
  const selectors = [watch.fieldSelector, `metadata.name=${name}`].filter(Boolean);
  return { ...watch, names: [name, ...(watch.names ?? [])], fieldSelector: selectors.join(",") };
}

function merged(all: (Needs | undefined)[]): Needs {
  const needs: Record<string, unknown[]> = {};
  for (const [name, rules = []] of all.flatMap((some) => Object.entries(some ?? {}))) {
    const distinct = new Map([...(needs[name] ?? []), ...rules].map((rule) => [json(rule), rule]));
    needs[name] = [...distinct.values()];
  }
  return needs;
}
