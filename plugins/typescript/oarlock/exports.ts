// Turns a plugin's functions into those of the WIT. A thrown string is the error of a WIT result.

import { Context, type Controller, done, rule } from "./controller.ts";
import { HostError, PermanentError, RenderError } from "./errors.ts";
import { bytes, messageOf, printable } from "./host.ts";
import { json, parse } from "./json.ts";
import type { KubeObject } from "./objects.ts";
import type { Renderer } from "./renderer.ts";
import { logStack } from "./telemetry.ts";
import type { Verb, Watch } from "./types.ts";

export type Package = { name: string; version: string };

export function describe<C, T extends KubeObject>(plugin: Controller<C, T>, { name, version }: Package, config: C) {
  const { primary, owns = [], watches = [], needs = {}, resyncMs } = plugin.describe(config);
  const others = [
    ...owns.map((watch): Watch => ({ ...watch, trigger: { by: "owner", controller: true } })),
    ...watches,
  ];
  const all = [primary, ...others];
  if (!plugin.map && all.some(({ trigger }) => trigger?.by === "map")) {
    throw new Error("a watch triggers by map, but the controller has no map function");
  }
  const paths = all.flatMap(({ trigger }) => (trigger?.by === "index" ? [trigger.path] : []));
  const kube = [
    ...all.map((watch) => ruleFor(watch, ["get", "list", "watch"])),
    ...owns.map((watch) => ({ ...ruleFor(watch, ["create", "patch"]), owned: true })),
    ...(needs.kube ?? []),
  ];
  return {
    name,
    version,
    primary: { ...primary, names: undefined, indexes: [...new Set([...(primary.indexes ?? []), ...paths])] },
    watches: others.map((watch) => ({ ...watch, names: undefined })),
    deletions: plugin.deleted !== undefined,
    resyncMs,
    needs: { ...needs, kube },
  };
}

function ruleFor(watch: Watch, verbs: Verb[]) {
  const namespaces = watch.namespace === undefined ? [] : [watch.namespace];
  return rule(watch, verbs, { namespaces, names: watch.names, selector: watch.labelSelector });
}

export function reconcile<C, T extends KubeObject>(plugin: Controller<C, T>, request: string): string {
  try {
    const { config, namespace, name, object } = parse(request);
    const cx = new Context<C>(config, { namespace: namespace ?? undefined, name }, object ?? undefined);
    return json(object ? plugin.reconcile(object, cx) : (plugin.deleted?.(cx) ?? done()));
  } catch (error) {
    const permanent = error instanceof PermanentError;
    if (!permanent && !(error instanceof HostError)) logStack(error);
    return json({ result: "error", message: messageOf(error), permanent });
  }
}

export function map<C, T extends KubeObject>(plugin: Controller<C, T>, request: string) {
  const { config, ...change } = parse(request);
  const keys = plugin.map?.(change, new Context<C>(config, { name: "" })) ?? [];
  // An object's metadata passes for a key, but the host refuses its other fields.
  return keys.map(({ namespace, name }) => ({ namespace, name }));
}

export function render<C, I>(plugin: Renderer<C, I>, config: string, input: string): Uint8Array {
  try {
    return bytes(plugin.render(parse(input), parse(config)));
  } catch (error) {
    if (error instanceof RenderError)
      throw json({ code: error.code, path: printable(error.path), message: messageOf(error) });
    logStack(error);
    throw json({ code: "Internal", message: messageOf(error) });
  }
}

export function reply(run: () => unknown): string {
  try {
    return json(run());
  } catch (error) {
    throw messageOf(error);
  }
}
