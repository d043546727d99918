// A module for tests/e2e/authoring/fleet.rs, with two controllers, a timer and a CRD. fleet.py there does the same.

import * as o from "oarlock";
import { schema as s } from "oarlock";

export type Config = { server: string; abroad: string; web: string };
type Context = o.Context<Config>;

type Pod = o.KubeObject & { spec: { containers: { name: string; resources: { requests: { cpu: string } } }[] } };
type Request = o.KubeObject & { spec: { request: string }; status?: { conditions?: o.Condition[] } };
const ServiceAccount = o.kind<o.KubeObject>("v1", "serviceaccounts");
const Pod = o.kind<Pod>("v1", "pods");
const Deployment = o.preferredKind<o.KubeObject & { spec: { replicas: number } }>("apps", "deployments");
const Request = o.kind<Request>("certificates.k8s.io/v1", "certificatesigningrequests");
const FINALIZER = "example.com/moor";

export const Boat = o.customResource({
  apiVersion: "typescript.example.com/v1",
  kind: "Boat",
  plural: "boats",
  namespaced: true,
  spec: s.object(
    {
      oars: s.integer({
        description: "How many it has.",
        maximum: 8,
        validations: [{ rule: "self % 2 == 0", message: "oars come in pairs" }],
      }),
      hull: s.optional(s.enum(["wood", "steel"], { default: "wood" })),
      berth: s.optional(s.intOrString()),
      crew: s.optional(s.array(s.string())),
      cargo: s.optional(s.record(s.number())),
      notes: s.optional(s.unknown()),
      captain: s.optional(s.nullable(s.string())),
    },
    { description: "A rowing boat." },
  ),
  status: s.object({ conditions: s.conditions() }),
  columns: [{ name: "Oars", type: "integer", jsonPath: ".spec.oars" }],
  selectable: [".spec.hull"],
});
export type Boat = o.ObjectOf<typeof Boat>;

const boats = o.reconciler<Config, Boat>({
  primary: Boat,
  concurrency: 1,
  needs: {
    kube: [
      o.rule(Boat, ["finalize"], { finalizers: [FINALIZER] }),
      o.rule(Boat, ["update"], { subresource: "status" }),
    ],
  },
  filter(change) {
    const isWanted = o.changes(change, (boat) => boat.spec);
    if (!isWanted && change.new?.metadata.labels?.paint) console.log("declined");
    return isWanted;
  },
  reconcile: (found, cx) =>
    cx.api(Boat).withFinalizer(found, FINALIZER, {
      apply(boat) {
        console.log(`rowing with ${boat.spec.oars} oars, ${boat.metadata.labels?.paint ?? "bare"}`);
        if (o.conditions.set(boat, { type: "Ready", status: true, reason: "Launched", message: "It floats" })) {
          cx.api(Boat).update(boat, { subresource: "status" });
        }
        return o.done();
      },
      cleanup() {
        console.log("moored");
        return o.done();
      },
    }),
});

export const fleet = o.modulePlugin<Config>({
  crds: [Boat],
  describe: (config) => ({
    controllers: {
      boats,
      errands: {
        primary: { ...ServiceAccount, name: "errand" },
        owns: [{ ...o.ConfigMap, name: "report" }],
        needs: needs(config),
        reconcile: (_, cx) => runErrands(cx),
      },
    },
    timers: {
      census: {
        periodMs: 3_600_000,
        run(cx) {
          o.telemetry.gauge("boats", {}, cx.clusterApi(Boat).list().length);
          return o.requeue(500);
        },
      },
    },
  }),
});

function needs({ server, web }: Config): o.Needs {
  const given = ["{namespace}/given"];
  const reviews = [o.reviews.Access, o.reviews.LocalAccess, o.reviews.SelfAccess, o.reviews.Token];
  const there = [
    o.rule(o.ConfigMap, ["get", "create", "delete"]),
    o.rule(o.Secret, ["get"], { names: ["far"], reveal: true }),
  ];
  return {
    kube: [
      o.rule(o.ConfigMap, ["get", "create", "update"], { names: ["note"] }),
      o.rule(o.Secret, ["get"], { names: ["given", "edge"] }),
      o.rule(o.Secret, ["get", "update"], { names: ["kept"] }),
      o.rule(o.Secret, ["create"], { names: ["joined"] }),
      o.rule(Deployment, ["get"]),
      o.rule(Deployment, ["patch"], { subresource: "scale" }),
      o.rule(Pod, ["get"]),
      o.rule(Pod, ["patch"], { subresource: "resize" }),
      o.rule(Pod, ["create"], { subresource: "eviction" }),
      o.rule(ServiceAccount, ["create"], { subresource: "token" }),
      o.rule(Request, ["get"]),
      o.rule(Request, ["update"], { subresource: "approval", signers: ["example.com/web"] }),
      ...reviews.map((kind) => o.rule(kind, ["create"])),
    ],
    clusters: [{ servers: [server], kubeconfigs: ["{namespace}/edge"], kube: there }],
    secrets: [
      { operations: ["keys", "digest", "hmac", "sign"], sources: given, reveal: true },
      { operations: ["store-joined"], destinations: ["{namespace}/joined"] },
    ],
    pki: [{ operations: ["issue"], issuers: given }],
    http: [{ urls: [web], methods: ["POST"], secrets: given, secretsInBody: true }],
  };
}

export function reasonOf(act: () => unknown): string {
  try {
    act();
    return "none";
  } catch (error) {
    if (error instanceof o.HostError) return error.reason;
    throw error;
  }
}

function runErrands(cx: Context): o.Action {
  const maps = cx.api(o.ConfigMap);
  if (maps.find("report")) return o.done();
  const errands = Object.entries({ update, discover, subresources, review, abroad, compute, certify });
  const report = Object.fromEntries(errands.map(([name, errand]) => [name, errand(cx, cx.key.namespace ?? "")]));
  maps.create({ metadata: cx.ownedMetadata("report"), data: { report: JSON.stringify(report) } });
  return o.done();
}

function update(cx: Context): unknown[] {
  const maps = cx.api(o.ConfigMap);
  const body = { metadata: { name: "note" }, data: { a: "1" } };
  maps.create(body, { dryRun: true });
  const isAbsent = !maps.find("note");
  const note = maps.create(body);
  const updated = maps.update({ ...note, data: { b: "2" } });
  const kept = cx.api(o.Secret).get("kept");
  kept.hiddenKeys = kept.hiddenKeys?.filter((key) => key !== "dropped");
  o.setSecretValue(kept, "added", "new");
  cx.api(o.Secret).update(kept);
  return [isAbsent, updated.data, reasonOf(() => maps.update(note))];
}

function discover(): unknown[] {
  const served = o.discovery.preferred({ group: "apps", kind: "Deployment" });
  return [
    served?.apiVersion,
    served?.namespaced,
    o.discovery.find({ group: "apps" }).kinds.map(({ plural }) => plural),
  ];
}

function subresources(cx: Context): unknown[] {
  const deployments = cx.api(Deployment);
  deployments.scale("web", 3);
  const pods = cx.api(Pod);
  const container = { name: pods.get("web").spec.containers[0]?.name, resources: { requests: { cpu: "200m" } } };
  const resized = pods.patch(
    "web",
    { spec: { containers: [container] } },
    { subresource: "resize", patchType: "strategic" },
  );
  pods.evict("web", { dryRun: true });
  const isSpared = !!pods.find("web");
  pods.evict("web");
  const cpu = resized.spec.containers[0]?.resources.requests.cpu;
  return [deployments.get("web").spec.replicas, cpu, isSpared, !pods.find("web")];
}

function review(cx: Context, namespace: string): unknown[] {
  const token = cx.api(ServiceAccount).requestToken("errand", { audiences: ["harbour"], expirationSeconds: 600 });
  const reading = { resourceAttributes: { verb: "get", resource: "pods", namespace } };
  return [
    Math.round((token.expiresAt - cx.now().getTime() / 1000) / 600),
    o.reviews
      .token(token.handle, { audiences: ["harbour"] })
      .user?.username?.split(":")
      .at(-1),
    o.reviews.token(token.handle).authenticated,
    o.reviews.access({ groups: ["system:masters"], ...reading }).allowed,
    o.reviews.localAccess({ user: "nobody", ...reading }).allowed,
    o.reviews.selfAccess(reading).allowed,
  ];
}

function abroad(cx: Context, namespace: string): unknown[] {
  const cluster = { kubeconfig: o.secrets.read(namespace, "edge", "value"), timeoutMs: 60_000 };
  const here = cx.api(o.ConfigMap, cx.config.abroad);
  const maps = here.in(cluster);
  maps.create({ metadata: { name: "postcard" }, data: { a: "1" } });
  const { data } = maps.get("postcard");
  maps.delete("postcard");
  const word = o.secrets.revealText(o.secrets.read(cx.config.abroad, "far", "word", { cluster }));
  return [data, !maps.find("postcard"), word, reasonOf(() => here.get("postcard"))];
}

function compute(cx: Context, namespace: string): unknown[] {
  const password = o.secrets.read(namespace, "given", "password");
  const document = o.secrets.read(namespace, "given", "document");
  const port = o.secrets.jsonField(document, "/port", { yaml: true, anyType: true });
  const url = o.secrets.join("db://app:", { handle: password, encoding: "url" }, "@db:", port);
  cx.api(o.Secret).create({ metadata: { name: "joined" } }, { fill: [{ pointer: "/data/url", handle: url }] });
  const tls = { roots: o.secrets.read(namespace, "given", "tls.crt") };
  o.http.send({ method: "POST", url: cx.config.web, body: o.secrets.encode(password, "base64"), tls });
  const whole = o.secrets.fingerprint(namespace, "given");
  const part = o.secrets.fingerprint(namespace, "given", { keys: ["password"] });
  const hex = (value: o.Handle) => o.secrets.revealText(o.secrets.encode(value, "hex"));
  return [
    o.secrets.keys(namespace, "given"),
    o.secrets.jsonKeys(document, "/users", { yaml: true }),
    [whole, part, "other-key"].map((earlier) => o.secrets.hasChanged(earlier, whole)),
    hex(o.secrets.digest(password, "sha256")),
    hex(o.secrets.hmac(password, "sha1", "message")),
  ];
}

function certify(cx: Context, namespace: string): unknown[] {
  const ca = o.secrets.readIdentity(namespace, "given");
  const requests = cx.clusterApi(Request);
  const request = requests.get(namespace);
  o.conditions.set(request, { type: "Approved", status: true, reason: "Checked" });
  const approved = requests.update(request, { subresource: "approval" });
  const csr = atob(request.spec.request);
  const { commonName } = o.pki.signingRequest(csr);
  const chain = o.pki.issueFor(csr, ca, { commonName, usages: ["server"], validitySeconds: 600 });
  return [
    o.conditions.isTrue(approved, "Approved"),
    o.pki.certificates(chain).map(({ subject }) => subject),
    o.pki.publicKey(ca.key).jwk.kty,
    o.secrets.reveal(o.secrets.sign(ca.key, "ES256", "message")).length,
  ];
}
