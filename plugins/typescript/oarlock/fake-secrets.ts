// The fake host's `secrets` interface. It hides no value, and does no cryptography: a digest, a MAC or a signature is
// only some bytes that depend on all its inputs.

import { HostError } from "./errors.ts";
import { stepsOf } from "./fake-kube/values.ts";
import { bytes, fromBase64, type Host, toBase64 } from "./host.ts";
import { json, parse } from "./json.ts";
import type { Secret } from "./objects.ts";
import type { Encoding, FieldOptions, Handle, Part, RemoteCluster } from "./types.ts";

const LENGTHS: Record<string, number> = { sha1: 20, sha256: 32, sha384: 48, sha512: 64, ES256: 64, ES384: 96 };
const RSA_SIGNATURE_LENGTH = 256;

/** A handle is an index into a list of values. */
export class Handles {
  readonly #values: Uint8Array[];

  constructor(values: Uint8Array[]) {
    this.#values = values;
  }

  add(value: string | Uint8Array): Handle {
    return (this.#values.push(bytes(value)) - 1) as Handle;
  }

  get(handle: Handle): Uint8Array {
    const value = this.#values[handle];
    if (!value) throw new HostError("Invalid", "no such handle");
    return value;
  }

  text(handle: Handle): string {
    return encoded(this.get(handle));
  }
}

export type Surroundings = {
  secret(namespace: string, name: string, cluster?: RemoteCluster): Secret;
  parseYaml(text: string): unknown;
};

export function fakeSecrets(handles: Handles, { secret, parseYaml }: Surroundings): Host["secrets"] {
  const readWith = (namespace: string, name: string, key: string, options: string) => {
    const value = children(secret(namespace, name, parse(options).cluster).data).get(key);
    if (typeof value !== "string") throw new HostError("NotFound", `the Secret ${namespace}/${name} has no key ${key}`);
    return handles.add(fromBase64(value));
  };
  const field = (handle: Handle, pointer: string, { yaml, ignoreCase }: FieldOptions) => {
    const text = handles.text(handle);
    const document = yaml ? parseYaml(text) : orInvalid("JSON", () => parse(text));
    return follow(document, steps(pointer), ignoreCase);
  };
  const partAsText = ({ text = "", handle, trim, encoding }: Part) => {
    if (text && handle !== undefined) throw new HostError("Invalid", "a part has either text or a handle");
    const value = handle === undefined ? bytes(text) : handles.get(handle);
    return encoded(trim ? trimmed(value) : value, encoding);
  };
  const compute = (options: string, ...inputs: Handle[]) => {
    const { algorithm } = parse(options);
    const values = inputs.map((input) => toBase64(handles.get(input)));
    return handles.add(scramble([algorithm, values], LENGTHS[algorithm] ?? RSA_SIGNATURE_LENGTH));
  };
  return {
    read: (namespace, name, key) => readWith(namespace, name, key, "{}"),
    readWith,
    fromBytes: (value) => handles.add(value.slice()),
    length: (handle) => BigInt(handles.get(handle).length),
    reveal: (handle) => handles.get(handle).slice(),
    jsonField(handle, pointer, options) {
      const value = field(handle, pointer, parse(options));
      if (typeof value === "string") return handles.add(value);
      if (!parse(options).anyType) throw new HostError("NotFound", "the field is not a string");
      return handles.add(json(value));
    },
    keys(handle, pointer, options) {
      const value = field(handle, pointer, parse(options));
      if (typeof value !== "object" || !value) throw new HostError("NotFound", "no such object or array");
      return Array.isArray(value) ? Object.keys(value) : Object.keys(value).sort();
    },
    base64Decode: (handle) => handles.add(orInvalid("base64", () => fromBase64(handles.text(handle)))),
    fingerprint(namespace, name, options) {
      const { keys = [] } = parse(options);
      const data = Object.entries(secret(namespace, name).data ?? {});
      const counted = data.filter(([key]) => !keys.length || keys.includes(key)).sort();
      return json(`00000000-${encoded(scramble([namespace, name, counted], 16), "hex")}`);
    },
    join: (request) => handles.add(parse(request).parts.map(partAsText).join("")),
    digest: (handle, options) => compute(options, handle),
    hmac: (key, message, options) => compute(options, key, message),
    sign: (key, message, options) => compute(options, key, message),
  };
}

export function encoded(value: Uint8Array, encoding?: Encoding): string {
  const hex = (byte: number) => byte.toString(16).padStart(2, "0");
  switch (encoding) {
    case "base64":
      return toBase64(value);
    case "base64url":
      return toBase64(value).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
    case "hex":
      return Array.from(value, hex).join("");
    case "url": {
      const characters = Array.from(value, (byte) => String.fromCharCode(byte)).join("");
      return characters.replace(/[^-\w.~]/g, (character) => `%${hex(character.charCodeAt(0)).toUpperCase()}`);
    }
    case "json":
      return json(encoded(value)).slice(1, -1);
    default:
      return orInvalid("text", () => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(value));
  }
}

function trimmed(value: Uint8Array): Uint8Array {
  const isContent = (byte: number) => !" \t\n\f\r".includes(String.fromCharCode(byte));
  return value.slice(Math.max(0, value.findIndex(isContent)), value.findLastIndex(isContent) + 1);
}

export function orInvalid<T>(what: string, read: () => T): T {
  try {
    return read();
  } catch {
    throw new HostError("Invalid", `the value is not ${what}`);
  }
}

export function steps(pointer: string): string[] {
  if (pointer && !pointer.startsWith("/")) throw new HostError("NotFound", "a JSON pointer starts with /");
  return stepsOf(pointer);
}

function children(value: unknown): Map<string, unknown> {
  return new Map(typeof value === "object" && value ? Object.entries(value) : []);
}

/** An exact name wins over one that differs in case. */
export function follow(document: unknown, path: string[], ignoreCase = false): unknown {
  let value = document;
  for (const step of path) {
    const fields = children(value);
    const isAlike = (name: string) => ignoreCase && name.toLowerCase() === step.toLowerCase();
    const name = fields.has(step) ? step : [...fields.keys()].find(isAlike);
    if (name === undefined) throw new HostError("NotFound", "no such field");
    value = fields.get(name);
  }
  return value;
}

/** FNV-1a, run on for as many bytes as are wanted. */
export function scramble(inputs: unknown, length: number): Uint8Array {
  const mix = (state: number, byte: number) => Math.imul(state ^ byte, 0x01000193);
  let state = bytes(json(inputs)).reduce(mix, 0x811c9dc5);
  return Uint8Array.from({ length }, (_, position) => {
    state = mix(state, position);
    return state >>> 24;
  });
}
