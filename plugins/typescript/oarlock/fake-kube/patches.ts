// Merge patches, strategic merge patches and JSON Patches.

import { invalid, unknowable } from "./failures.ts";
import { type KindFacts, merging } from "./kinds.ts";
import { above, at, below, field, isEmpty, isMap, type Json, same, stepsOf } from "./values.ts";

export function merge(target: Json, patch: Json): Json {
  if (!isMap(patch)) return patch;
  const merged = new Map(isMap(target) ? Object.entries(target) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === null || value === undefined) merged.delete(key);
    else merged.set(key, merge(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

export function strategic(kind: KindFacts, target: Json, patch: Json, path = ""): Json {
  if (kind.source !== "built-in") {
    throw invalid(`${kind.resource} are not built in, so they take no strategic merge patch`);
  }
  if (Array.isArray(patch) && !isEmpty(target) && merging(kind, path, true) !== "atomic") {
    return strategicList(kind, target, patch, path);
  }
  if (!isMap(patch)) return patch;
  const merged = new Map(isMap(target) ? Object.entries(target) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (key.startsWith("$")) throw unknowable(`what ${key} does in a strategic merge`);
    merged.set(key, strategic(kind, merged.get(key), value, below(path, key)));
  }
  return Object.fromEntries(merged);
}

/** It can change one item that has a name, such as a container. */
function strategicList(kind: KindFacts, target: Json[], patch: Json[], path: string): Json[] {
  const position = target.findIndex((item) => field(item, "name") === at(patch, "/0/name"));
  if (!same(merging(kind, path, true), ["name"]) || patch.length !== 1 || position < 0) {
    throw unknowable(`the strategic merge of the list ${path}`);
  }
  return target.with(position, strategic(kind, target[position], patch[0], `${path}/${position}`));
}

/** Its message is the pointer at which something is missing. */
class Missing extends Error {}

export function jsonPatch(kind: KindFacts, target: Json, operations: Json[]): Json {
  const patched = structuredClone(target);
  try {
    for (const operation of operations) perform(patched, operation);
  } catch (error) {
    if (!(error instanceof Missing)) throw error;
    if (kind.hasDefaults && !error.message.startsWith("/metadata/")) {
      throw unknowable(`whether the server puts a default at ${error.message}`);
    }
    throw invalid(`the JSON Patch finds nothing at ${error.message}`);
  }
  return patched;
}

function perform(document: Json, { op, path, from, value }: Json): void {
  const found = at(document, path);
  const parent = at(document, above(path));
  switch (op) {
    case "add":
      add(document, path, value);
      break;
    case "remove":
      take(document, path);
      break;
    case "replace":
      // Unlike the RFC, the API server lets it add a field.
      if (!isMap(parent)) take(document, path);
      add(document, path, value);
      break;
    case "move":
      add(document, path, take(document, from));
      break;
    case "copy":
      add(document, path, take(structuredClone(document), from));
      break;
    default:
      if (found === undefined && (value !== null || parent === undefined)) throw new Missing(path);
      if (!same(found, value)) throw invalid(`the JSON Patch's test of ${path} failed`);
  }
}

/** A negative one counts from the end. */
function positionOf(pointer: string, step: string, length: number): number {
  const position = /^-?\d+$/.test(step) ? Number(step) : length;
  if (position >= length || position < -length) throw new Missing(pointer);
  return position < 0 ? position + length : position;
}

function add(document: Json, pointer: string, value: Json): void {
  const parent = at(document, above(pointer));
  const step = stepsOf(pointer).at(-1) ?? "";
  if (isMap(parent)) parent[step] = value;
  else if (!Array.isArray(parent)) throw new Missing(pointer);
  else parent.splice(positionOf(pointer, step === "-" ? "-1" : step, parent.length + 1), 0, value);
}

function take(document: Json, pointer: string): Json {
  const parent = at(document, above(pointer));
  const step = stepsOf(pointer).at(-1) ?? "";
  if (Array.isArray(parent)) return parent.splice(positionOf(pointer, step, parent.length), 1)[0];
  if (!isMap(parent) || !Object.hasOwn(parent, step)) throw new Missing(pointer);
  const taken = parent[step];
  delete parent[step];
  return taken;
}
