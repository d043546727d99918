// Modules, the helpers, and the fake host's values. tests/e2e/authoring/typescript.rs runs this in a new project.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as o from "oarlock";
import { certificate, FakeHost, signingRequest } from "oarlock/testing";

const HOLD = "example.com/hold";
const maps = new o.Api(o.ConfigMap, "a");
const here = { metadata: { namespace: "a", name: "here" } };

function store(values: Record<string, string>): void {
  const secret = { metadata: { name: "given" } };
  for (const [key, value] of Object.entries(values)) o.setSecretValue(secret, key, value);
  new o.Api(o.Secret, "a").apply(secret);
}

test("each controller, timer, filter and map is reached by its name", () => {
  const host = new FakeHost();
  const first = o.reconciler<number, o.ConfigMap>({
    primary: o.ConfigMap,
    watches: [{ ...o.Secret, name: "one", fieldSelector: "a=b", trigger: { by: "map" } }],
    needs: { kube: [o.recordsEvents, o.rule(o.ConfigMap, ["finalize"], { finalizers: [HOLD] })] },
    reconcile: () => o.requeue(1),
    filter: (change) => o.changes(change, (map) => map.data),
    map: () => [{ name: "target" }],
  });
  const second = {
    primary: o.ConfigMap,
    needs: { kube: [o.recordsEvents] },
    reconcile: o.done,
    deleted: () => o.requeue(2),
  };
  const tick: o.Timer<number> = {
    periodMs: 60_000,
    run: (cx) => o.soonest(o.done(), o.requeue(cx.config), o.requeue(9)),
  };
  const plugin = o.modulePlugin<number>({ describe: () => ({ controllers: { first, second }, timers: { tick } }) });

  const { controllers, needs } = host.describe(plugin, 3);
  assert.deepEqual(
    controllers?.map(({ finalizers, primary }) => [finalizers, primary.filter]),
    [
      [[HOLD], true],
      [[], undefined],
    ],
  );
  assert.equal(controllers?.[0]?.watches?.[0]?.fieldSelector, "a=b,metadata.name=one");
  assert.deepEqual(
    needs?.kube?.map((rule) => rule.resources),
    [["events"], ["configmaps"]],
  );
  assert.deepEqual(host.runController(plugin, 3, "first", here), o.requeue(1));
  assert.deepEqual(host.runDeleted(plugin, 3, { name: "gone" }, "second"), o.requeue(2));
  assert.deepEqual(host.runTimer(plugin, 3, "tick"), o.requeue(3));
  assert.match(JSON.stringify(host.runTimer(plugin, 3, "tock")), /no timer tock: it has tick/);
  const olds = [null, { ...here, data: { a: "1" } }, here];
  assert.deepEqual(
    olds.map((old) => host.runFilter(plugin, 3, { old, new: here }, "first")),
    [true, true, false],
  );
  assert.deepEqual(host.runMap(plugin, 3, { ...o.Secret, old: null, new: here }, "first"), [{ name: "target" }]);
});

test("a result that would pass in silence is an error", () => {
  const host = new FakeHost();
  const describe = () => ({ primary: o.ConfigMap });
  const plugin = o.controller({
    describe,
    reconcile: () => Promise.resolve() as never,
    filter: () => undefined as never,
  });
  assert.match(JSON.stringify(host.reconcile(plugin, {}, here)), /cannot return a promise/);
  assert.throws(() => host.runFilter(plugin, {}, { old: null, new: here }), /true or false/);
});

test("a finalizer comes before apply, and goes after a finished clean-up", () => {
  new FakeHost();
  const seen: unknown[] = [];
  const apply = (map: o.ConfigMap) => {
    seen.push(map.metadata.finalizers);
    return o.done();
  };
  const step = (cleanup: () => o.Action) => maps.withFinalizer(maps.get("here"), HOLD, { apply, cleanup });
  maps.create(here);
  step(assert.fail);
  maps.delete("here");
  assert.deepEqual(
    step(() => o.requeue(0)),
    o.requeue(0),
  );
  assert.throws(() => step(assert.fail));
  step(o.done);
  assert.deepEqual([seen, maps.find("here")], [[[HOLD]], undefined]);
});

test("a condition's time moves only with its status, and others are kept", () => {
  const host = new FakeHost();
  const foreign = { type: "Other", status: "Maybe", future: [1] } as never;
  const object = { metadata: { name: "a", generation: 1 }, status: { conditions: [foreign] } };
  const cases = [
    [false, "A", true, 1],
    [false, "A", false, 1],
    [false, "B", true, 1],
    ["Unknown", "B", true, 4],
  ] as const;
  for (const [status, reason, isChange, hour] of cases) {
    host.now = new Date(host.now.getTime() + 3_600_000);
    assert.equal(o.conditions.set(object, { type: "Ready", status, reason, message: "€".repeat(20_000) }), isChange);
    assert.equal(o.conditions.get(object, "Ready")?.lastTransitionTime, `2030-01-01T0${hour}:00:00Z`);
  }
  const ready = o.conditions.get(object, "Ready");
  assert.deepEqual([ready?.observedGeneration, ready?.message.length], [1, Math.floor(32_768 / 3)]);
  assert.deepEqual([o.conditions.remove(object, "Ready"), o.conditions.remove(object, "Ready")], [true, false]);
  assert.deepEqual(object.status, { conditions: [foreign] });
});

test("each kind of name has its own letters and length", () => {
  const { isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue, isDataKey } = o.names;
  const checks = [isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue, isDataKey];
  const cases = { "a-1": "yyyyy", "a.b": "nyyyy", A_b: "nnyyy", "a.io/B": "nnynn", "-a": "nnnny", "": "nnnyn" };
  for (const [text, expected] of Object.entries({
    ...cases,
    "..a": "nnnnn",
    "/a": "nnnnn",
    ["a".repeat(64)]: "nynny",
  })) {
    assert.equal(checks.map((check) => (check(text) ? "y" : "n")).join(""), expected, text);
  }
});

test("values are read, taken apart, joined and stored", () => {
  const host = new FakeHost();
  store({ word: " p@ss\n", document: '{"Db": {"port": 5432, "a/b": "aGk="}}' });
  const word = o.secrets.read("a", "given", "word");
  const document = o.secrets.read("a", "given", "document");
  const port = o.secrets.jsonField(document, "/db/port", { ignoreCase: true, anyType: true });
  const handle = o.secrets.join({ handle: word, trim: true, encoding: "url" }, ":", port);
  const stored = new o.Api(o.Secret, "a").create(here, { fill: [{ pointer: "/data/url", handle }] });
  assert.equal(new TextDecoder().decode(o.secretValue(stored, "url")), "p%40ss:5432");
  assert.deepEqual(
    [o.secrets.keys("a", "given"), o.secrets.jsonKeys(document, "/Db")],
    [
      ["document", "word"],
      ["a/b", "port"],
    ],
  );
  assert.equal(o.secrets.revealText(o.secrets.base64Decode(o.secrets.jsonField(document, "/Db/a~1b"))), "hi");
  assert.throws(() => o.secrets.jsonField(document, "/Db/port"), { reason: "NotFound" });
  assert.throws(() => o.secrets.read("a", "given", "other"), { reason: "NotFound" });
  assert.throws(() => o.secrets.jsonKeys(document, "", { yaml: true }), /onYaml/);
  host.onYaml(JSON.parse);
  assert.deepEqual(o.secrets.jsonKeys(document, "", { yaml: true }), ["Db"]);
  const macs = ["a", "a", "b"].map((text) =>
    o.secrets.revealText(o.secrets.encode(o.secrets.hmac(word, "sha1", text), "hex")),
  );
  assert.deepEqual([new Set(macs).size, macs[0]?.length], [2, 40]);

  const fingerprints = () => [[], ["word"]].map((keys) => o.secrets.fingerprint("a", "given", { keys }));
  const earlier = fingerprints();
  store({ word: " p@ss\n", document: "" });
  assert.deepEqual(
    fingerprints().map((latest, index) => o.secrets.hasChanged(earlier[index] ?? "", latest)),
    [true, false],
  );
});

test("certificates follow the clock", () => {
  const host = new FakeHost();
  const now = host.now.getTime() / 1000;
  store({ "tls.crt": certificate({ subject: "CN=ca", isCa: true, notAfter: now + 60 }), "tls.key": "any" });
  const ca = o.secrets.readIdentity("a", "given");
  const csr = signingRequest({ commonName: "web" });
  const request = { commonName: o.pki.signingRequest(csr).commonName, usages: ["server" as const], validitySeconds: 9 };
  const [leaf, issuer] = o.pki.certificates(o.pki.issueFor(csr, ca, request));
  assert.deepEqual([leaf?.subject, leaf?.issuer, leaf?.notAfter, issuer?.isCa], ["CN=web", "CN=ca", now + 9, true]);
  host.now = new Date("2031-01-01");
  assert.throws(() => o.pki.issue(o.pki.generateKey("ecdsa-p256"), ca, request), /expired/);
});

test("servers get the values behind handles", () => {
  const host = new FakeHost();
  const handle = o.secrets.from("sesame");
  host.onHttp(({ headers }, body) => ({ status: 201, body: `${headers?.[0]?.value} ${body.length}` }));
  const response = o.http.send({
    method: "POST",
    url: "/",
    headers: [{ name: "x", value: "open ", handle }],
    body: handle,
  });
  assert.deepEqual([response.status, o.secrets.revealText(response.body)], [201, "open sesame 6"]);
  host.onRender((name, input) => name + JSON.stringify(input));
  assert.equal(
    o.secrets.revealText(o.render("script", { a: [""] }, [{ pointer: "/a/0", handle }]).data),
    'script{"a":["sesame"]}',
  );
  assert.throws(() => o.render("script", {}, [{ pointer: "/b", handle }]), /nothing at \/b/);
  host.onEtcd((_, request) => ({ changed: request.operation === "delete" }));
  assert.equal(new o.Etcd({ endpoint: "any" }).delete("/a"), true);
});

test("a test stores a kind's preferred version, and sees another cluster", () => {
  const host = new FakeHost();
  const Deployment = o.preferredKind("apps", "deployments");
  assert.equal(host.put(Deployment, here).apiVersion, "apps/v1");
  const edge = { kubeconfig: o.secrets.from("edge") };
  const sent = maps.in(edge).create(here);
  assert.deepEqual(host.remote("edge").objects(o.ConfigMap), [sent]);
  assert.deepEqual(host.objects(o.ConfigMap), []);
});

test("a nullable enum keeps its words where the API server lets null pass", () => {
  const { json } = o.schema.nullable(o.schema.enum(["wood"]));
  assert.deepEqual([json.enum, json.allOf, json.nullable], [undefined, [{ enum: ["wood"] }], true]);
});
