// Runs an admission hook or a conversion.

import { Context } from "./context.ts";
import type * as contract from "./contract.ts";
import { Denial, PermanentError } from "./errors.ts";
import { finished } from "./finished.ts";
import { messageOf, printable } from "./host.ts";
import { checkUnrounded, json, parse } from "./json.ts";
import type { KubeObject } from "./objects.ts";
import { resourceOf } from "./resources.ts";
import type { Admission, Conversion, Hook } from "./webhooks.ts";

export function verdictOf<C>(hook: Hook<C>, request: contract.AdmissionRequest): contract.AdmissionReply {
  const { apiVersion, plural, operation, user, dryRun } = request;
  const warnings: string[] = [];
  const warn = (message: string) => void warnings.push(printable(message));
  const oldObject = (request.oldObject ?? null) as KubeObject | null;
  const admission: Admission = { apiVersion, plural, operation, oldObject, user, dryRun, warn };
  const object = (request.object ?? oldObject) as KubeObject;
  const cx = new Context(request.config as C, { namespace: request.namespace ?? undefined, name: request.name });
  const run = (): unknown => finished(hook.run(object, admission, cx));
  try {
    const change = hook.mutating ? mutate(run, object, operation) : validate(run);
    return { ...change, warnings };
  } catch (error) {
    if (error instanceof Denial) return { denial: messageOf(error), warnings };
    throw error;
  }
}

function validate(run: () => unknown): contract.AdmissionReply {
  const result = run();
  // `return false` would otherwise allow the write.
  if (result === undefined) return {};
  throw new TypeError(`a validator must return nothing or throw Denial, not return ${typeof result}`);
}

function mutate(run: () => unknown, object: KubeObject, operation: Admission["operation"]): contract.AdmissionReply {
  const before = json(object);
  const result = run();
  const after = result === undefined || result === object ? object : whole(result, "a mutator must return nothing or");
  if (json(after) === before) return {};
  if (operation === "delete") throw new TypeError("a mutator cannot change an object that is being deleted");
  checkUnrounded(before, after);
  // With a baseline, a number that JavaScript only spells differently, such as 1.0, is no change.
  return { object: after, baseline: parse(before) };
}

export function converted(conversion: Conversion, object: KubeObject, desired: string): KubeObject {
  const hub = conversion.hub.apiVersion;
  const before = json(object);
  let latest = object;
  if (object.apiVersion !== hub) {
    const result = finished(spokeOf(conversion, object.apiVersion).toHub(latest));
    latest = { ...whole(result, "`toHub` must return"), apiVersion: hub };
  }
  if (desired !== hub) {
    const result = finished(spokeOf(conversion, desired).fromHub(latest));
    latest = { ...whole(result, "`fromHub` must return"), apiVersion: desired };
  }
  checkUnrounded(before, latest);
  return latest;
}

function spokeOf({ hub, spokes }: Conversion, apiVersion: string | undefined) {
  const spoke = spokes.find(({ kind }) => kind.apiVersion === apiVersion);
  if (spoke) return spoke;
  throw new PermanentError(`the conversion of ${resourceOf(hub)} has no spoke for ${apiVersion}`);
}

/** A part, such as the spec, would otherwise take the object's place. */
function whole(result: unknown, demand: string): KubeObject {
  if (typeof result === "object" && result !== null && "metadata" in result) return result as KubeObject;
  throw new TypeError(`${demand} the whole object, with its metadata`);
}
