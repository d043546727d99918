// Turns a plugin's functions into those of the WIT. A thrown string is the error of a WIT result.

import { type Action, done } from "./action.ts";
import { converted, verdictOf } from "./answers.ts";
import { Context } from "./context.ts";
import type * as contract from "./contract.ts";
import type { Change, Controller, Functions, Module, ModulePlugin } from "./controller.ts";
import { ofController, ofModule, ofWebhooks } from "./description.ts";
import { HostError, PermanentError, RenderError } from "./errors.ts";
import { finished } from "./finished.ts";
import { bytes, messageOf, printable } from "./host.ts";
import { json, parse } from "./json.ts";
import type { KubeObject } from "./objects.ts";
import type { Renderer } from "./renderer.ts";
import { resourceOf } from "./resources.ts";
import { logStack } from "./telemetry.ts";
import type { Webhooks } from "./webhooks.ts";

export type Package = { name: string; version: string };
export type Plugin<C> = Controller<C, KubeObject> | ModulePlugin<C>;

export function describe<C>(plugin: Plugin<C>, { name, version }: Package, config: C): contract.Description {
  const described = finished(plugin.describe(config));
  if (!("primary" in described)) return { name, version, ...ofModule(described), ...ofWebhooks(described) };
  if (!("reconcile" in plugin)) throw new TypeError("a module has no `primary`: put that in one of its `controllers`");
  return { name, version, ...ofController(described, plugin), ...ofWebhooks(plugin) };
}

export function reconcile<C>(plugin: Plugin<C>, request: string): string {
  try {
    const action = finished(run(plugin, parse(request)));
    if (!action?.result) throw new TypeError("a reconcile must return done() or requeue(ms)");
    return json(action);
  } catch (error) {
    const permanent = error instanceof PermanentError;
    logIfUnforeseen(error);
    return json({ result: "error", message: messageOf(error), permanent } satisfies contract.Outcome);
  }
}

function run<C>(plugin: Plugin<C>, request: contract.Request): Action {
  const object = (request.object ?? undefined) as KubeObject | undefined;
  const cx = new Context(
    request.config as C,
    { namespace: request.namespace ?? undefined, name: request.name },
    object,
  );
  if (request.timer) return named(moduleOf(plugin, cx.config).timers, "timer", request.timer).run(cx);
  const functions = functionsOf(plugin, cx.config, request.controller);
  return object ? functions.reconcile(object, cx) : (functions.deleted?.(cx) ?? done());
}

function readChange<C>(plugin: Plugin<C>, text: string) {
  const request: contract.MapRequest = parse(text);
  const change = {
    apiVersion: request.apiVersion,
    plural: request.plural,
    old: request.old,
    new: request.new,
  } as Change;
  const cx = new Context(request.config as C, { name: "" });
  return { functions: functionsOf(plugin, cx.config, request.controller), change, cx };
}

export function map<C>(plugin: Plugin<C>, request: string): contract.Key[] {
  const { functions, change, cx } = readChange(plugin, request);
  const keys = finished(functions.map?.(change, cx)) ?? [];
  // An object's metadata passes for a key, but the host refuses its other fields.
  return keys.map(({ namespace, name }) => ({ namespace, name }));
}

export function filter<C>(plugin: Plugin<C>, request: string): boolean {
  const { functions, change, cx } = readChange(plugin, request);
  const isWanted = functions.filter ? finished(functions.filter(change, cx)) : true;
  // A forgotten `return` would otherwise drop every change.
  if (typeof isWanted !== "boolean") throw new TypeError(`a filter must return true or false, not ${typeof isWanted}`);
  return isWanted;
}

export function admit<C>(plugin: Plugin<C>, text: string): contract.AdmissionReply {
  const request: contract.AdmissionRequest = parse(text);
  const { hooks } = webhooksOf(plugin, request.config as C);
  return logged(() => verdictOf(named(hooks, "hook", request.hook), request));
}

export function convert<C>(plugin: Plugin<C>, text: string): KubeObject[] {
  const { config, desiredApiVersion: apiVersion, plural, objects }: contract.ConversionRequest = parse(text);
  const { conversions = [] } = webhooksOf(plugin, config as C);
  const byCrd = Object.fromEntries(conversions.map((one) => [resourceOf(one.hub), one]));
  const conversion = named(byCrd, "conversion of", resourceOf({ apiVersion, plural }));
  return logged(() => objects.map((object) => converted(conversion, object as KubeObject, apiVersion)));
}

export function render<C, I>(plugin: Renderer<C, I>, config: string, input: string): Uint8Array {
  try {
    return bytes(finished(plugin.render(parse(input), parse(config))));
  } catch (error) {
    if (error instanceof RenderError)
      throw json({ code: error.code, path: printable(error.path), message: messageOf(error) });
    logStack(error);
    throw json({ code: "Internal", message: messageOf(error) });
  }
}

export function attempt<T>(run: () => T): T {
  try {
    return run();
  } catch (error) {
    throw messageOf(error);
  }
}

export function reply(run: () => unknown): string {
  return attempt(() => json(run()));
}

function logIfUnforeseen(error: unknown): void {
  if (!(error instanceof PermanentError || error instanceof HostError)) logStack(error);
}

function logged<T>(run: () => T): T {
  try {
    return run();
  } catch (error) {
    logIfUnforeseen(error);
    throw error;
  }
}

function named<T>(among: Record<string, T> = {}, what: string, name: string | null): T {
  const found = name && Object.hasOwn(among, name) ? among[name] : undefined;
  if (found) return found;
  throw new PermanentError(`the module has no ${what} ${name}: it has ${Object.keys(among).join(", ") || "none"}`);
}

function functionsOf<C>(plugin: Plugin<C>, config: C, name: string | null): Functions<C, KubeObject> {
  return !name && "reconcile" in plugin ? plugin : named(moduleOf(plugin, config).controllers, "controller", name);
}

function moduleOf<C>(plugin: Plugin<C>, config: C): Module<C> {
  const described = plugin.describe(config);
  return "primary" in described ? {} : described;
}

function webhooksOf<C>(plugin: Plugin<C>, config: C): Webhooks<C> {
  const described = plugin.describe(config);
  return "primary" in described ? (plugin as Controller<C, KubeObject>) : described;
}
