// What the host does to a body on its way to the server, and to a Secret on its way back.

import { HostError } from "../errors.ts";
import { toBase64 } from "../host.ts";
import { invalid } from "./failures.ts";
import type { Target } from "./store.ts";
import { IDENTITY } from "./subresources.ts";
import { above, at, field, isEmpty, isMap, type Json, only, stepsOf } from "./values.ts";
import type { Write } from "./writes.ts";

const ARGUMENTS = { add: "value", replace: "value", test: "value", move: "from", copy: "from", remove: "path" };
const TESTABLE_IN_SECRETS = ["/metadata/uid", "/metadata/resourceVersion", "/metadata/labels", "/metadata/finalizers"];
const HIDING_PLACES = [
  ["hiddenKeys", "/data"],
  ["hiddenAnnotations", "/metadata/annotations"],
] as const;

/** The keys and annotations of Secrets that the plugin sees, by the list that names the others. Unset is all. */
export type Revealed = { hiddenKeys?: string[]; hiddenAnnotations?: string[] };

/** Refuses a body that differs from its call, and fills in what the call implies. */
export function conform(target: Target, write: Write): void {
  const { body } = write;
  if (write.mode === "json") {
    if (!Array.isArray(body)) throw invalid("a JSON Patch must be a list");
    for (const operation of body) checkOperation(target, write, operation);
    return;
  }
  if (!isMap(body) || !isMap(body.metadata ?? {})) throw invalid("the body and its metadata must be JSON objects");
  const metadata = body.metadata ?? {};
  const isScale = write.subresource === "scale";
  const implied = [
    [body, "apiVersion", isScale ? "autoscaling/v1" : target.kind.apiVersion],
    [body, "kind", isScale ? "Scale" : (target.kind.name ?? body.kind)],
    [metadata, "name", target.name],
    [metadata, "namespace", target.namespace],
  ];
  for (const [fields, name, wanted] of implied) {
    if (fields[name] && fields[name] !== wanted) {
      throw invalid(`the body's ${name} is "${fields[name]}", but the call's is "${wanted ?? ""}"`);
    }
    if (wanted) fields[name] = wanted;
  }
  if ("managedFields" in metadata) throw new HostError("Denied", "a write may not have managedFields");
  body.metadata = only(metadata, (key) => !write.subresource || IDENTITY.includes(key));
}

function checkOperation(target: Target, write: Write, operation: Json): void {
  const name = field(operation, "op");
  const hasSource = name === "move" || name === "copy";
  const pointers = hasSource ? [operation.path, operation.from] : [field(operation, "path")];
  const arePointers = pointers.every((pointer) => typeof pointer === "string" && /^(\/|$)/.test(pointer));
  if (!arePointers || !Object.hasOwn(operation, field(ARGUMENTS, name))) {
    throw invalid(`"${name}" is no JSON Patch operation, or lacks an argument`);
  }
  for (const pointer of field({ test: [], copy: [operation.path] }, name) ?? pointers) {
    const inMetadata = /^\/metadata\/(.*)/.exec(pointer)?.[1];
    const isBeyondSubresource = write.subresource && inMetadata && !IDENTITY.includes(inMetadata);
    if (["", "/metadata"].includes(pointer) || inMetadata?.startsWith("managedFields") || isBeyondSubresource) {
      throw new HostError("Denied", `this JSON Patch may not change "${pointer}"`);
    }
  }
  const isTestable = TESTABLE_IN_SECRETS.some((place) => operation.path.startsWith(place));
  if (target.kind.resource === "secrets" && (hasSource || (name === "test" && !isTestable))) {
    throw new HostError("Denied", `JSON Patch \`${name}\` could disclose a Secret's values`);
  }
}

export function fill(target: Target, body: Json, fills: Json[], bytesOf: (handle: number) => Uint8Array): void {
  for (const { pointer, handle } of fills) {
    const isData = target.kind.resource === "secrets" && pointer.startsWith("/data/");
    const isToken = target.kind.name === "TokenReview" && pointer === "/spec/token";
    if (!isData && !isToken) throw new HostError("Denied", "a handle can be stored only at /data/KEY of a Secret");
    const text = isData ? toBase64(bytesOf(handle)) : new TextDecoder().decode(bytesOf(handle)).trim();
    const [, name, ...key] = pointer.split("/");
    if (!isMap(body) || !isMap(body[name] ?? {})) {
      throw invalid(`a value can be filled only into an object whose ${name} is one too`);
    }
    body[name] = { ...body[name], [key.join("/")]: text };
  }
}

/** Moves the names that are not revealed to the lists of hidden ones. */
export function hide(revealed: Revealed, stored: Json): Json {
  const secret = structuredClone(stored);
  for (const [listing, pointer] of HIDING_PLACES) {
    const values = at(secret, pointer) ?? {};
    const hidden = Object.keys(values).filter((name) => revealed[listing]?.includes(name) === false);
    for (const name of hidden) delete values[name];
    secret[listing] = hidden.sort();
  }
  return only(secret, (_, value) => !isEmpty(value));
}

/** Gives an update of a Secret the values that it lists as hidden, or else those that the plugin does not see. */
export function keepHidden(body: Json, stored: Json, seen: Json): void {
  for (const [listing, pointer] of HIDING_PLACES) {
    const kept = body[listing] ?? seen[listing] ?? [];
    const values = only(at(stored, pointer) ?? {}, (name) => kept.includes(name));
    for (const name of kept) {
      if (!Object.hasOwn(values, name)) throw invalid(`${listing} names "${name}", which the Secret lacks`);
    }
    at(body, above(pointer))[stepsOf(pointer).at(-1) ?? ""] = { ...values, ...at(body, pointer) };
  }
}
