import { HostError } from "./errors.ts";
import type { Handle } from "./types.ts";

export type Collection = { apiVersion: string; plural: string; namespace: string | undefined };
export type Level = "trace" | "debug" | "info" | "warn" | "error";

/** The imports of the WIT, as jco binds them. */
export interface Host {
  kube: {
    get(collection: Collection, name: string, options: string): string;
    list(collection: Collection, options: string): string[];
    create(collection: Collection, object: string, options: string): string;
    apply(collection: Collection, name: string, object: string, options: string): string;
    patch(collection: Collection, name: string, patch: string, options: string): string;
    update(collection: Collection, name: string, object: string, options: string): string;
    delete(collection: Collection, name: string, options: string): void;
    finalize(collection: Collection, name: string, change: string): void;
    recordEvent(event: string): void;
    evict(collection: Collection, name: string, options: string): void;
    requestToken(collection: Collection, name: string, request: string): string;
    discover(query: string): string;
  };
  secrets: {
    read(namespace: string, name: string, key: string): Handle;
    readWith(namespace: string, name: string, key: string, options: string): Handle;
    fromBytes(bytes: Uint8Array): Handle;
    length(value: Handle): bigint;
    jsonField(value: Handle, pointer: string, options: string): Handle;
    base64Decode(value: Handle): Handle;
    reveal(value: Handle): Uint8Array;
    fingerprint(namespace: string, name: string, options: string): string;
    keys(value: Handle, pointer: string, options: string): string[];
    join(request: string): Handle;
    digest(value: Handle, options: string): Handle;
    hmac(key: Handle, message: Handle, options: string): Handle;
    sign(key: Handle, message: Handle, options: string): Handle;
  };
  pki: {
    generateKey(request: string): Handle;
    selfSign(key: Handle, request: string): Handle;
    issue(key: Handle, issuer: Handle, issuerKey: Handle, request: string): Handle;
    certificates(value: Handle): string;
    signingRequest(value: Handle): string;
    issueFor(signingRequest: Handle, issuer: Handle, issuerKey: Handle, request: string): Handle;
    publicKey(key: Handle): string;
  };
  etcd: { call(connection: string, request: string): string };
  http: { send(request: string, body: Uint8Array): string };
  render: { render(renderer: string, input: string, options: string): string };
  telemetry: {
    log(level: Level, message: string): void;
    addToCounter(name: string, labels: [string, string][], amount: bigint): void;
    setGauge(name: string, labels: [string, string][], value: number): void;
  };
}

let current: Partial<Host> = {};
let clock = () => new Date();

export function connect(host: Partial<Host>, hostClock = () => new Date()): void {
  current = host;
  clock = hostClock;
}

export function now(): Date {
  return clock();
}

export function call<Name extends keyof Host, T>(name: Name, use: (functions: Host[Name]) => T): T {
  const functions = current[name];
  if (!functions) throw new Error(`${name} is out of reach: a renderer has no capabilities, and a test must supply it`);
  try {
    return use(functions as Host[Name]);
  } catch (error) {
    const failure = (error as { payload?: { reason: string; message: string } }).payload;
    throw failure ? new HostError(failure.reason, failure.message) : error;
  }
}

export function bytes(value: string | Uint8Array): Uint8Array {
  return typeof value === "string" ? new TextEncoder().encode(value) : value;
}

export function toBase64(value: string | Uint8Array): string {
  return btoa(Array.from(bytes(value), (byte) => String.fromCharCode(byte)).join(""));
}

export function fromBase64(text: string): Uint8Array {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

export function messageOf(error: unknown): string {
  return printable(error instanceof Error ? error.message : error);
}

/** A lone surrogate, as a cut through an emoji leaves, is no text to the host. */
export function printable(text: unknown): string {
  return String(text).replace(/[\ud800-\udfff]/gu, "\ufffd");
}
