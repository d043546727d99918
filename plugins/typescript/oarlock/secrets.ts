import { Api } from "./api.ts";
import { bytes, call } from "./host.ts";
import { json } from "./json.ts";
import { Secret } from "./objects.ts";
import type * as t from "./types.ts";

/** Values that a plugin can use without seeing them. One that is made from others keeps the restrictions of them all. */
export const secrets = {
  /** One key of a Secret, here or in another cluster. It needs `get` on that Secret. */
  read: (namespace: string, name: string, key: string, options?: { cluster?: t.RemoteCluster }): t.Handle =>
    call("secrets", (host) =>
      options ? host.readWith(namespace, name, key, json(options)) : host.read(namespace, name, key),
    ),
  /** A certificate and its key, from two keys of one Secret. */
  readIdentity: (namespace: string, name: string, certificate = "tls.crt", key = "tls.key"): t.Identity => ({
    certificate: secrets.read(namespace, name, certificate),
    key: secrets.read(namespace, name, key),
  }),
  /** The keys of a Secret, sorted. It needs `get` on that Secret. */
  keys(namespace: string, name: string): string[] {
    const { hiddenKeys = [], data = {} } = new Api(Secret, namespace).get(name);
    return [...hiddenKeys, ...Object.keys(data)].sort();
  },
  /** Text that changes when a Secret's data does, and is safe to publish. It needs `get` on that Secret. */
  fingerprint: (namespace: string, name: string, options: t.FingerprintOptions = {}): t.Fingerprint =>
    JSON.parse(call("secrets", (host) => host.fingerprint(namespace, name, json(options)))),
  /** There is no answer if the host's key was another, or `earlier` is no fingerprint. */
  hasChanged(earlier: string, latest: t.Fingerprint): boolean | undefined {
    const key = latest.slice(0, latest.indexOf("-") + 1);
    return earlier.startsWith(key) ? earlier !== latest : undefined;
  },

  from: (value: string | Uint8Array): t.Handle => call("secrets", (host) => host.fromBytes(bytes(value))),
  length: (value: t.Handle): number => Number(call("secrets", (host) => host.length(value))),
  jsonField: (value: t.Handle, pointer: string, options: t.FieldOptions = {}): t.Handle =>
    call("secrets", (host) => host.jsonField(value, pointer, json(options))),
  /** The sorted keys of the object at a JSON pointer, or the indexes of the array there. */
  jsonKeys: (value: t.Handle, pointer = "", options: t.FieldOptions = {}): string[] =>
    call("secrets", (host) => host.keys(value, pointer, json(options))),
  base64Decode: (value: t.Handle): t.Handle => call("secrets", (host) => host.base64Decode(value)),

  /** Text that is made of other text and values. If any is hidden, the result can be passed on but not parsed. */
  join: (...parts: (string | t.Handle | t.Part)[]): t.Handle =>
    call("secrets", (host) => host.join(json({ parts: parts.map(asPart) }))),
  /** It counts as a join of one part. */
  encode: (value: t.Handle, encoding: t.Encoding): t.Handle => secrets.join({ handle: value, encoding }),
  digest: (value: t.Handle, algorithm: t.HashAlgorithm): t.Handle =>
    call("secrets", (host) => host.digest(value, json({ algorithm }))),
  hmac: (key: t.Handle, algorithm: t.HashAlgorithm, message: t.Handle | string | Uint8Array): t.Handle =>
    call("secrets", (host) => host.hmac(key, asHandle(message), json({ algorithm }))),
  /** The signature of a text by a PEM key, as bytes in the form of JWS. */
  sign: (key: t.Handle, algorithm: t.SignatureAlgorithm, message: t.Handle | string): t.Handle =>
    call("secrets", (host) => host.sign(key, asHandle(message), json({ algorithm }))),

  /** The rule that the value came through must say `reveal`. */
  reveal: (value: t.Handle): Uint8Array => call("secrets", (host) => host.reveal(value)),
  revealText: (value: t.Handle): string => new TextDecoder("utf-8", { fatal: true }).decode(secrets.reveal(value)),
};

export function asHandle(value: t.Handle | string | Uint8Array): t.Handle {
  return typeof value === "number" ? value : secrets.from(value);
}

function asPart(part: string | t.Handle | t.Part): t.Part {
  if (typeof part === "string") return { text: part };
  return typeof part === "number" ? { handle: part } : part;
}
