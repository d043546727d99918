import { bytes, call } from "./host.ts";
import { json } from "./json.ts";
import type * as t from "./types.ts";

/** Values that a plugin can pass on without seeing them. */
export const secrets = {
  read: (namespace: string, name: string, key: string): t.Handle =>
    call("secrets", (host) => host.read(namespace, name, key)),
  from: (value: string | Uint8Array): t.Handle => call("secrets", (host) => host.fromBytes(bytes(value))),
  length: (value: t.Handle): number => Number(call("secrets", (host) => host.length(value))),
  jsonField: (value: t.Handle, pointer: string, options: { ignoreCase?: boolean; yaml?: boolean } = {}): t.Handle =>
    call("secrets", (host) => host.jsonField(value, pointer, json(options))),
  base64Decode: (value: t.Handle): t.Handle => call("secrets", (host) => host.base64Decode(value)),
  /** The rule that the value came through must say `reveal`. */
  reveal: (value: t.Handle): Uint8Array => call("secrets", (host) => host.reveal(value)),
  revealText: (value: t.Handle): string => new TextDecoder("utf-8", { fatal: true }).decode(secrets.reveal(value)),
};

export const pki = {
  generateKey: (algorithm: t.Algorithm): t.Handle => call("pki", (host) => host.generateKey(json({ algorithm }))),
  selfSign: (key: t.Handle, request: t.CertificateRequest): t.Handle =>
    call("pki", (host) => host.selfSign(key, json(request))),
  issue: (key: t.Handle, issuer: t.Identity, request: t.CertificateRequest): t.Handle =>
    call("pki", (host) => host.issue(key, issuer.certificate, issuer.key, json(request))),
  certificates: (value: t.Handle): t.Certificate[] => JSON.parse(call("pki", (host) => host.certificates(value))),
};

export const http = {
  /** Any status is a response. No redirect is followed. */
  send: (request: t.HttpRequest, body: string | Uint8Array = ""): t.HttpResponse =>
    JSON.parse(call("http", (host) => host.send(json(request), bytes(body)))),
};

/** Calls a renderer Plugin. The host first puts each handle's value into the input. */
export function render(renderer: string, input: unknown, fill: t.Fill[] = []): { format: string; data: t.Handle } {
  return JSON.parse(call("render", (host) => host.render(renderer, json(input), json({ fill }))));
}

type EtcdReply = {
  members: t.EtcdMember[];
  member: t.EtcdMember;
  status: t.EtcdStatus;
  entries: { key: string; value: string; modRevision: number }[];
  more: boolean;
  changed: boolean;
};

/** One etcd endpoint. */
export class Etcd {
  readonly #connection: string;

  constructor(connection: t.EtcdConnection) {
    this.#connection = json(connection);
  }

  members(): t.EtcdMember[] {
    return this.#ask("member-list").members;
  }

  addLearner(peerUrls: string[]): t.EtcdMember {
    return this.#ask("member-add", { peerUrls }).member;
  }

  promote(id: string): void {
    this.#ask("member-promote", { id });
  }

  remove(id: string): void {
    this.#ask("member-remove", { id });
  }

  /** The endpoint must be the leader. */
  moveLeader(id: string): void {
    this.#ask("move-leader", { id });
  }

  status(): t.EtcdStatus {
    return this.#ask("status").status;
  }

  get(key: string): t.EtcdEntry | undefined {
    return entriesOf(this.#ask("get", { key }))[0];
  }

  /** `more` says whether the limit left keys out. A limit of 0 is none. */
  range(prefix: string, limit = 0): { entries: t.EtcdEntry[]; more: boolean } {
    const reply = this.#ask("range", { prefix, limit });
    return { entries: entriesOf(reply), more: reply.more };
  }

  put(key: string, value: string | Uint8Array): void {
    this.#ask("put", { key, value: base64(value) });
  }

  /** Whether the key existed. */
  delete(key: string): boolean {
    return this.#ask("delete", { key }).changed;
  }

  /** Writes if the key last changed at this revision, or is absent and that is 0. Says whether it wrote. */
  compareAndSwap(key: string, modRevision: number, value: string | Uint8Array): boolean {
    return this.#ask("compare-and-swap", { key, modRevision, value: base64(value) }).changed;
  }

  #ask(operation: t.EtcdOperation, fields: object = {}): EtcdReply {
    return JSON.parse(call("etcd", (host) => host.call(this.#connection, json({ operation, ...fields }))));
  }
}

function base64(value: string | Uint8Array): string {
  return btoa(Array.from(bytes(value), (byte) => String.fromCharCode(byte)).join(""));
}

function entriesOf({ entries }: EtcdReply): t.EtcdEntry[] {
  return entries.map((entry) => ({ ...entry, value: Uint8Array.from(atob(entry.value), (c) => c.charCodeAt(0)) }));
}
