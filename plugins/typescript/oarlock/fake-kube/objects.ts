// What the server does to an object before it stores it, whatever its schema.

import { toBase64 } from "../host.ts";
import { names } from "../names.ts";
import { invalid } from "./failures.ts";
import type { KindFacts } from "./kinds.ts";
import { MANAGED_METADATA } from "./ownership.ts";
import { at, below, isEmpty, type Json, only, same, withoutNulls } from "./values.ts";

const GROUPS_WITH_FREE_NAMES = ["rbac.authorization.k8s.io", "certificates.k8s.io", "networking.k8s.io"];

type Check = (text: string) => boolean;

function holdsData(kind: KindFacts): boolean {
  return kind.resource === "secrets" || kind.resource === "configmaps";
}

/** The object as the server would give it back. */
export function tidy(kind: KindFacts, given: Json): Json {
  const object = withoutNulls(given);
  object.metadata = only(object.metadata, (key, value) => !MANAGED_METADATA.includes(key) || !isEmpty(value));
  if (kind.resource === "secrets") {
    object.type ||= "Opaque";
    for (const [key, text] of Object.entries(object.stringData ?? {})) {
      object.data = { ...object.data, [key]: typeof text === "string" ? toBase64(text) : text };
    }
    delete object.stringData;
  }
  return holdsData(kind) ? only(object, (key, value) => key === "metadata" || !isEmpty(value)) : object;
}

export function generationOf(kind: KindFacts, old: Json, object: Json): number | undefined {
  let places = kind.generation;
  if (kind.source !== "built-in") {
    const ignored = ["apiVersion", "kind", "metadata", ...kind.subresources.filter((name) => name === "status")];
    const keys = Object.keys({ ...old, ...object }).filter((key) => !ignored.includes(key));
    places = keys.map((key) => below("", key));
  } else if (places.length === 0) {
    return undefined;
  }
  if (!old) return 1;
  const hasChanged = places.some((place) => !same(at(old, place), at(object, place)));
  return (old.metadata.generation ?? 1) + Number(hasChanged);
}

/** It looks only at what changed, since a test may store an object that lacks what the test does not need. */
export function validate(kind: KindFacts, old: Json, object: Json): void {
  const changed = (pointer: string) => !same(at(old, pointer), at(object, pointer));
  const checkMap = (pointer: string, isKey: Check, isValue: Check = () => true) => {
    for (const [key, value] of changed(pointer) ? Object.entries(at(object, pointer) ?? {}) : []) {
      if (!(isKey(key) && typeof value === "string" && isValue(value))) {
        throw invalid(`${pointer} cannot have the key "${key}", or not with this value`);
      }
    }
  };

  const { name, ownerReferences = [], finalizers = [], deletionTimestamp } = object.metadata;
  const hasFreeName = name !== "" && GROUPS_WITH_FREE_NAMES.some((group) => kind.resource.endsWith(group));
  if (!old && !names.isDnsSubdomain(name) && !hasFreeName)
    throw invalid(`"${name}" is not a name for ${kind.resource}`);
  checkMap("/metadata/labels", names.isLabelKey, names.isLabelValue);
  checkMap("/metadata/annotations", (key) => names.isLabelKey(key.toLowerCase()));
  if (holdsData(kind)) checkMap("/data", names.isDataKey, kind.resource === "secrets" ? isBase64 : undefined);
  if (changed("/metadata/ownerReferences")) validateOwners(ownerReferences);
  if (!old) return;

  const fixed = ["/metadata/name", "/metadata/namespace", "/metadata/uid", "/metadata/deletionTimestamp"];
  if (kind.resource === "secrets") fixed.push("/type");
  if (holdsData(kind) && old.immutable) fixed.push("/immutable", "/data", "/binaryData");
  if (fixed.some(changed)) throw invalid(`${fixed.find(changed)} cannot be changed`);
  if (deletionTimestamp && finalizers.some((finalizer: string) => !old.metadata.finalizers?.includes(finalizer))) {
    throw invalid("an object that is being deleted can get no new finalizer");
  }
}

function validateOwners(owners: Json[]): void {
  if (!owners.every((owner) => owner.apiVersion && owner.kind && owner.name && owner.uid)) {
    throw invalid("an owner reference needs an apiVersion, a kind, a name and a uid");
  }
  if (owners.filter((owner) => owner.controller).length > 1) throw invalid("only one owner can be the controller");
}

function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, "");
  return joined.length % 4 === 0 && /^[a-z0-9+/]*={0,2}$/i.test(joined);
}
