import { bytes, call } from "./host.ts";
import { json } from "./json.ts";
import { asHandle } from "./secrets.ts";
import type * as t from "./types.ts";

export const pki = {
  generateKey: (algorithm: t.Algorithm): t.Handle => call("pki", (host) => host.generateKey(json({ algorithm }))),
  selfSign: (key: t.Handle, request: t.CertificateRequest): t.Handle =>
    call("pki", (host) => host.selfSign(key, json(request))),
  issue: (key: t.Handle, issuer: t.Identity, request: t.CertificateRequest): t.Handle =>
    call("pki", (host) => host.issue(key, issuer.certificate, issuer.key, json(request))),
  /** Like `issue`, for the key that signed a certificate signing request. Nothing else is taken from that. */
  issueFor: (csr: t.Handle | string | Uint8Array, issuer: t.Identity, request: t.CertificateRequest): t.Handle =>
    call("pki", (host) => host.issueFor(asHandle(csr), issuer.certificate, issuer.key, json(request))),
  /** What a certificate signing request in PEM asks for. It is `Invalid` unless its own key signed it. */
  signingRequest: (csr: t.Handle | string | Uint8Array): t.SigningRequest =>
    JSON.parse(call("pki", (host) => host.signingRequest(asHandle(csr)))),
  certificates: (value: t.Handle): t.Certificate[] => JSON.parse(call("pki", (host) => host.certificates(value))),
  publicKey: (key: t.Handle): t.PublicKey => JSON.parse(call("pki", (host) => host.publicKey(key))),
};

export const http = {
  /** Any status is a response. No redirect is followed. A hidden body goes in `request.body`. */
  send: (request: t.HttpRequest, body: string | Uint8Array = ""): t.HttpResponse =>
    JSON.parse(call("http", (host) => host.send(json(request), bytes(body)))),
};

/** Calls a renderer Plugin. The host first puts each handle's value into the input. */
export function render(renderer: string, input: unknown, fill: t.Fill[] = []): t.Rendered {
  return JSON.parse(call("render", (host) => host.render(renderer, json(input), json({ fill }))));
}

/** Which kinds the API server serves. A plugin learns of those that its rules name, with any verb or with `discover`. */
export const discovery = {
  /** Every version of every kind that matches. */
  find: (query: t.DiscoveryQuery = {}): t.Discovered => JSON.parse(call("kube", (kube) => kube.discover(json(query)))),
  /** The preferred version of a kind, such as `{ group: "apps", kind: "Deployment" }`, if it is served. */
  preferred: (query: t.DiscoveryQuery): t.ServedKind | undefined => discovery.find(query).kinds[0],
};
