// Usage: node sigstore.cjs MOCK_PACKAGE
//
// Serves the Fulcio and the Rekor of @sigstore/mock on loopback, and writes what cosign needs to use them into the
// working folder. Its Fulcio believes any token.

const crypto = require("node:crypto");
const fs = require("node:fs");
const http = require("node:http");

const mock = fs.realpathSync(process.argv[2]);
const { fulcioHandler, initializeCA, initializeCTLog } = require(`${mock}/dist/fulcio`);
const { initializeTLog } = require(`${mock}/dist/rekor`);

const ALWAYS = { start: "2020-01-01T00:00:00Z" };

const newKeys = () => crypto.generateKeyPairSync("ec", { namedCurve: "P-256" });
const sha256 = (bytes) => crypto.createHash("sha256").update(bytes).digest();
const hashOf = (bytes) => ({ algorithm: "sha256", value: sha256(bytes).toString("hex") });

// Rekor logs the hashes of a DSSE envelope. The mock would log the envelope as it was proposed.
function asRekorLogsIt(entry) {
  if (entry.kind !== "dsse") {
    return entry;
  }
  const { envelope, verifiers } = entry.spec.proposedContent;
  const { payload, signatures } = JSON.parse(envelope);
  const spec = {
    envelopeHash: hashOf(envelope),
    payloadHash: hashOf(Buffer.from(payload, "base64")),
    signatures: [{ signature: signatures[0].sig, verifier: verifiers[0] }],
  };
  return { ...entry, spec };
}

// cosign sends the token in a header, and the mock looks for it in the body.
async function certify(fulcio, request, body) {
  const credentials = { oidcIdentityToken: request.headers.authorization.replace("Bearer ", "") };
  const reply = await fulcio.fn(JSON.stringify({ ...body, credentials }));
  return { status: 200, body: reply.response };
}

// For legacy signatures cosign uses Fulcio's first API, which the mock lacks.
async function certifyByFirstApi(fulcio, request, body) {
  const content = Buffer.from(body.publicKey.content, "base64").toString();
  const reply = await certify(fulcio, request, { publicKeyRequest: { publicKey: { content } } });
  const { certificates } = JSON.parse(reply.body).signedCertificateEmbeddedSct.chain;
  return { status: 201, body: certificates.join("") };
}

async function logEntry(rekor, entry) {
  const logged = await rekor.log(asRekorLogsIt(entry));
  // cosign finds the entry by the ID in this header.
  const [etag] = Object.keys(logged);
  return { status: 201, headers: { etag }, body: JSON.stringify(logged) };
}

function trustedRoot(url, ca, ctLog, rekor) {
  const describe = ({ publicKey }) => ({
    baseUrl: url,
    hashAlgorithm: "SHA2_256",
    logId: { keyId: sha256(publicKey).toString("base64") },
    publicKey: { rawBytes: publicKey.toString("base64"), keyDetails: "PKIX_ECDSA_P256_SHA_256", validFor: ALWAYS },
  });
  const authority = {
    subject: { organization: "sigstore.mock", commonName: "sigstore" },
    uri: url,
    certChain: { certificates: [{ rawBytes: ca.rootCertificate.toString("base64") }] },
    validFor: ALWAYS,
  };
  return {
    mediaType: "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
    certificateAuthorities: [authority],
    ctlogs: [describe(ctLog)],
    tlogs: [describe(rekor)],
  };
}

function signingConfig(url) {
  const services = [{ url, majorApiVersion: 1, validFor: ALWAYS, operator: "sigstore.mock" }];
  return {
    mediaType: "application/vnd.dev.sigstore.signingconfig.v0.2+json",
    caUrls: services,
    rekorTlogUrls: services,
    rekorTlogConfig: { selector: "ANY" },
  };
}

async function main() {
  const server = http.createServer();
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  const ctLog = await initializeCTLog(newKeys());
  const ca = await initializeCA(newKeys(), ctLog);
  const rekor = await initializeTLog(url, newKeys());
  const fulcio = fulcioHandler(ca);

  const routes = {
    "/api/v1/signingCert": (request, body) => certifyByFirstApi(fulcio, request, body),
    "/api/v2/signingCert": (request, body) => certify(fulcio, request, body),
    "/api/v1/log/entries": (_, body) => logEntry(rekor, body),
  };
  server.on("request", async (request, response) => {
    const route = routes[request.url];
    if (!route) {
      response.writeHead(404).end();
      return;
    }
    const body = JSON.parse(Buffer.concat(await request.toArray()));
    const reply = await route(request, body);
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers }).end(reply.body);
  });

  fs.writeFileSync("trusted_root.json", JSON.stringify(trustedRoot(url, ca, ctLog, rekor), null, 2));
  fs.writeFileSync("signing_config.json", JSON.stringify(signingConfig(url)));
  console.error(`listening on ${url}`);
}

main();
