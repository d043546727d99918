// Server-side apply, and which manager owns which field.

import { HostError } from "../errors.ts";
import { json } from "../json.ts";
import { invalid, unknowable } from "./failures.ts";
import { type KindFacts, merging } from "./kinds.ts";
import { above, below, field, isMap, type Json, same, stepsOf } from "./values.ts";

export const MANAGED_METADATA = ["labels", "annotations", "finalizers", "ownerReferences"];

/** The sorted paths of each manager. */
export type Owners = Record<string, string[]>;
/** Each place in an object, with its value. A map or a list whose parts have places of their own counts as empty. */
type Fields = Map<string, Json>;

/** The server keeps one name's applies apart from its other writes, and from those to each subresource. */
export function managerOf(name: string, applies: boolean, subresource = "the object"): string {
  return `${name} (${applies ? "applying" : "writing"} ${subresource})`;
}

export function apply(
  kind: KindFacts,
  old: Json,
  owners: Owners,
  manager: string,
  body: Json,
  force: boolean,
): [Json, Owners] {
  const merged = merge(kind, old, body, "");
  const before = fieldsOf(kind, old);
  const after = fieldsOf(kind, merged);
  const changed = changedIn(before, after);
  const applied = claimed(fieldsOf(kind, body)).filter((path) => after.has(path));
  const { [manager]: earlier = [], ...others } = owners;
  const dropped = earlier.filter((path) => !applied.includes(path));
  for (const [other, paths] of Object.entries(others)) {
    for (const path of paths.filter((path) => changed.includes(path) || dropped.includes(path))) {
      if (isUnknownList(kind, path, before.get(path))) {
        throw unknowable(`how the list ${path} of ${kind.resource} merges between two managers`);
      }
      if (changed.includes(path) && !force) throw new HostError("Conflict", `${path} is managed by ${other}`);
    }
  }

  const next = { ...without(others, changed), [manager]: applied };
  const kept = Object.values(next).flat();
  const unowned = dropped.filter((path) => !kept.includes(path));
  const pruned = prune(kind, merged, "", unowned, kept);
  const left = fieldsOf(kind, pruned);
  const removed = [...after.keys()].filter((path) => !left.has(path));
  return [pruned, without(next, removed)];
}

/** Any other write takes the fields that it changes. */
export function update(kind: KindFacts, old: Json, owners: Owners, manager: string, object: Json): Owners {
  const after = fieldsOf(kind, object);
  const changed = changedIn(fieldsOf(kind, old), after);
  // Others may still own items of an unknown list.
  const lost = changed.filter((path) => !isUnknownList(kind, path, after.get(path)));
  const remaining = without(owners, lost);
  const taken = [...(remaining[manager] ?? []), ...changed.filter((path) => after.has(path))];
  return without({ ...remaining, [manager]: taken }, []);
}

/** An apply owns values and the items of lists, but not the fields that only lead to them. */
function claimed(fields: Fields): string[] {
  const parents = new Set([...fields.keys()].map(above));
  return [...fields.keys()].filter((path) => !parents.has(path) || Array.isArray(fields.get(above(path))));
}

function without(owners: Owners, lost: string[]): Owners {
  const remaining: Owners = {};
  for (const [manager, paths] of Object.entries(owners)) {
    const kept = [...new Set(paths)].filter((path) => !lost.includes(path));
    if (kept.length > 0) remaining[manager] = kept.sort();
  }
  return remaining;
}

function isUnknownList(kind: KindFacts, path: string, value: Json): boolean {
  return Array.isArray(value) && merging(kind, path, true) === "unknown";
}

function changedIn(before: Fields, after: Fields): string[] {
  const paths = new Set([...before.keys(), ...after.keys()]);
  return [...paths].filter((path) => !same(before.get(path), after.get(path)));
}

/** The fields of a map, or the items of a list by their keys. There are none for a value that is owned as a whole. */
function partsOf(kind: KindFacts, value: Json, path: string): Fields | undefined {
  const how = merging(kind, path, Array.isArray(value));
  if (isMap(value) && how === "fields") return new Map(Object.entries(value));
  if (!Array.isArray(value) || !Array.isArray(how)) return undefined;
  return new Map(value.map((item) => [json(how.length > 0 ? how.map((key) => field(item, key)) : item), item]));
}

function rebuild(like: Json, parts: Fields): Json {
  return Array.isArray(like) ? [...parts.values()] : Object.fromEntries(parts);
}

function fieldsOf(kind: KindFacts, value: Json, path = "", fields: Fields = new Map()): Fields {
  const parts = partsOf(kind, value, path);
  if (isManaged(path)) fields.set(path, parts ? rebuild(value, new Map()) : value);
  for (const [step, part] of parts ?? []) fieldsOf(kind, part, below(path, step), fields);
  return fields;
}

function isManaged(path: string): boolean {
  const [top = "", name = ""] = stepsOf(path);
  return top === "metadata" ? MANAGED_METADATA.includes(name) : !["", "apiVersion", "kind"].includes(top);
}

function merge(kind: KindFacts, old: Json, applied: Json, path: string): Json {
  const oldParts = partsOf(kind, old, path);
  const appliedParts = partsOf(kind, applied, path);
  if (!appliedParts) return applied === null && oldParts ? old : applied;
  if (appliedParts.size !== Object.keys(applied).length) throw invalid(`the list ${path} has two items with one key`);
  const merged: Fields = new Map();
  for (const step of orderOf([...(oldParts?.keys() ?? [])], [...appliedParts.keys()])) {
    if (!appliedParts.has(step)) {
      merged.set(step, oldParts?.get(step));
    } else if (oldParts?.has(step) || appliedParts.get(step) !== null) {
      merged.set(step, merge(kind, oldParts?.get(step), appliedParts.get(step), below(path, step)));
    }
  }
  return rebuild(applied, merged);
}

/** The applied items in their own order, with the others left where they were. */
function orderOf(old: string[], applied: string[]): string[] {
  const pending = [...applied];
  const order: string[] = [];
  for (const step of old) {
    const nextShared = pending.find((each) => old.includes(each));
    if (step === nextShared) order.push(...pending.splice(0, pending.indexOf(step) + 1));
    else if (!applied.includes(step)) order.push(step);
  }
  return [...order, ...pending];
}

function reaches(paths: string[], place: string): boolean {
  return paths.some((path) => `${path}/`.startsWith(`${place}/`));
}

/** A dropped item goes with all that is in it. A field goes with the last thing in it that had an owner. */
function prune(kind: KindFacts, value: Json, path: string, dropped: string[], kept: string[]): Json {
  const parts = partsOf(kind, value, path);
  if (!parts) return value;
  const remaining: Fields = new Map();
  for (const [step, part] of parts) {
    const place = below(path, step);
    const goes = Array.isArray(value)
      ? dropped.includes(place)
      : isManaged(place) && reaches(dropped, place) && !reaches(kept, place);
    if (!goes) remaining.set(step, prune(kind, part, place, dropped, kept));
  }
  if (parts.size > 0 && remaining.size === 0 && kind.source !== "built-in" && !path.startsWith("/metadata")) {
    throw unknowable(`whether the schema of ${kind.resource} lets an apply leave ${path} empty`);
  }
  return rebuild(value, remaining);
}
