// The fake host's `pki` interface. A key is a word, and a certificate or a request for one is a line of JSON.

import { HostError } from "./errors.ts";
import { encoded, type Handles, scramble } from "./fake-secrets.ts";
import type { Host } from "./host.ts";
import { json, parse } from "./json.ts";
import type { Certificate, CertificateRequest, Handle, SigningRequest } from "./types.ts";

/** The host starts a certificate's validity this many seconds ago. */
const BACKDATING = 300;
const END_OF_TIME = 253_402_300_799;

/** What the fake host takes for a PEM certificate with these facts. Several may be joined. */
export function certificate(facts: Partial<Certificate>): string {
  const blank = { subject: "", issuer: "", alternativeNames: [], isCa: false, sha256: "", pem: "" };
  return `${json({ ...blank, notBefore: 0, notAfter: END_OF_TIME, ...facts })}\n`;
}

/** What the fake host takes for a certificate signing request with these facts. */
export function signingRequest(facts: Partial<SigningRequest>): string {
  const names = { subject: "", commonName: "", organizations: [], dnsNames: [], ipAddresses: [], otherNames: [] };
  return `${json({ ...names, usages: [], isCa: false, otherExtensions: [], keyAlgorithm: "ecdsa-p256", ...facts })}\n`;
}

export function fakePki(handles: Handles, clock: () => Date): Host["pki"] {
  let keysMade = 0;
  const seconds = () => Math.floor(clock().getTime() / 1000);
  const factsIn = <T>(handle: Handle, tellingField: keyof T, maker: string): [T, ...T[]] => {
    const lines = handles.text(handle).trim().split(/\n+/);
    if (lines.every((line) => line.startsWith("{") && line.includes(json(tellingField)))) return parse(`[${lines}]`);
    throw new HostError("Invalid", `the value does not come from \`${maker}\` in "oarlock/testing"`);
  };
  const certificates = (handle: Handle) => factsIn<Certificate>(handle, "notAfter", "certificate");
  const asked = (handle: Handle) => factsIn<SigningRequest>(handle, "keyAlgorithm", "signingRequest")[0];
  /** With no issuer, it makes a self-signed CA. */
  const sign = (request: CertificateRequest, issuer?: string) =>
    certificate({
      subject: `CN=${request.commonName}`,
      issuer: issuer ?? `CN=${request.commonName}`,
      alternativeNames: request.alternativeNames ?? [],
      notBefore: request.notBefore ?? seconds() - BACKDATING,
      notAfter: seconds() + request.validitySeconds,
      isCa: issuer === undefined,
    });
  const issue = (issuer: Handle, request: CertificateRequest) => {
    if (!request.usages?.length) throw new HostError("Invalid", "a leaf certificate needs at least one usage");
    const [signer] = certificates(issuer);
    if (!signer.isCa || signer.notAfter < seconds())
      throw new HostError("Invalid", "the issuer is not a CA, or has expired");
    return handles.add(sign(request, signer.subject) + certificate(signer));
  };
  return {
    generateKey: (request) => handles.add(`${parse(request).algorithm} key ${++keysMade}`),
    selfSign: (_key, request) => handles.add(sign(parse(request))),
    issue: (_key, issuer, _issuerKey, request) => issue(issuer, parse(request)),
    issueFor(csr, issuer, _issuerKey, request) {
      asked(csr);
      return issue(issuer, parse(request));
    },
    certificates: (handle) => json(certificates(handle)),
    signingRequest: (handle) => json(asked(handle)),
    // Every key passes for one on P-256.
    publicKey(key) {
      const coordinate = (name: string) => encoded(scramble([name, handles.text(key)], 32), "base64url");
      const jwk = { crv: "P-256", kty: "EC", x: coordinate("x"), y: coordinate("y") };
      return json({ pem: `public key ${jwk.x}`, jwk });
    },
  };
}
