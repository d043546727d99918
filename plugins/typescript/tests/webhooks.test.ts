// Admission hooks and conversions, on the fake host. tests/e2e/authoring/typescript.rs runs this in a new project.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as o from "oarlock";
import { FakeHost, type Write } from "oarlock/testing";

type Boat = o.KubeObject & { spec: Record<string, number | undefined> };
const version = (name: string) => o.kind<Boat>(`example.com/${name}`, "boats");
const [V1, V2, V3] = [version("v1"), version("v2"), version("v3")];
const boat = ({ apiVersion }: o.Kind, spec: Boat["spec"]) => ({ apiVersion, metadata: { name: "skiff" }, spec });
const renaming = (from: string, to: string) => (old: Boat) => ({ ...old, spec: { [to]: old.spec[from] } });
const first = { kind: V1, toHub: renaming("size", "length"), fromHub: renaming("length", "size") };
const third = { kind: V3, toHub: renaming("metres", "length"), fromHub: renaming("length", "metres") };

const note: o.ConfigMap = { metadata: { namespace: "a", name: "note" }, data: { a: "1" } };
const kinds = [o.ConfigMap];
const moduleOf = (parts: o.Module<number>) => o.modulePlugin<number>({ describe: () => parts });

function ask(only: o.Hook<number>, write: Write<o.ConfigMap> = { new: note }, host = new FakeHost()) {
  return host.runHook(moduleOf({ hooks: { only } }), 3, "only", write);
}

function refuse(): never {
  throw new o.Denial("no");
}

test("a module may have only webhooks", () => {
  const hooks = {
    fill: o.mutator({ kinds, run: refuse }),
    keep: o.validator({ kinds: [V1], operations: ["delete"], labelSelector: "kept", run: refuse }),
  };
  const plugin = moduleOf({ hooks, conversions: [o.conversion(V2, first)] });
  const { admission, conversions } = new FakeHost().describe(plugin, 3);
  assert.deepEqual(admission, [
    { name: "fill", resources: kinds, operations: ["create", "update"], mutating: true },
    { name: "keep", resources: [V1], operations: ["delete"], labelSelector: "kept", mutating: false },
  ]);
  assert.deepEqual(conversions, [{ group: "example.com", plural: "boats", versions: ["v2", "v1"] }]);
});

test("a single controller may have webhooks, and else names none", () => {
  const host = new FakeHost();
  const plain = o.controller({ describe: () => ({ primary: V2 }), reconcile: o.done });
  assert.doesNotMatch(JSON.stringify(host.describe(plain, {})), /admission|conversions/);
  const hooks = { no: o.validator({ kinds, run: refuse }) };
  const plugin = o.controller({ ...plain, hooks, conversions: [o.conversion(V2, first)] });
  assert.equal(host.runHook(plugin, {}, "no", { new: note }).denial, "no");
  assert.deepEqual(host.runConversion(plugin, {}, boat(V1, { size: 1 }), V2), boat(V2, { length: 1 }));
});

test("a hook learns all about the write", () => {
  const seen: unknown[][] = [];
  const hook = o.validator({
    kinds: [o.Namespace, o.ConfigMap],
    operations: ["update", "delete"],
    run(object, { warn: _, ...request }, cx) {
      seen.push([object, request, cx.key, cx.config]);
    },
  });
  const old = { ...note, data: {} };
  const user = { username: "ann", uid: "1", groups: ["crew"], extra: {} };
  ask(hook, { new: note, old, kind: o.ConfigMap, user, dryRun: true });
  ask(hook, { old });
  const request = { ...o.ConfigMap, operation: "update", oldObject: old, user, dryRun: true };
  assert.deepEqual(seen[0], [note, request, note.metadata, 3]);
  assert.deepEqual(seen[1]?.[0], old);
});

test("a denial keeps the warnings and drops the changes", () => {
  const hook = o.mutator({
    kinds,
    run(map, request) {
      map.data = {};
      request.warn("odd \ud83d");
      throw new o.Denial("never \ud83d");
    },
  });
  assert.deepEqual(ask(hook), { object: note, denial: "never \ufffd", warnings: ["odd \ufffd"] });
});

test("a mutator changes or returns the object, and a validator changes nothing", () => {
  const empty = (map: o.ConfigMap) => {
    map.data = {};
  };
  for (const run of [empty, (map: o.ConfigMap) => ({ ...map, data: {} })]) {
    assert.deepEqual(ask(o.mutator({ kinds, run })).object, { ...note, data: {} });
  }
  assert.deepEqual(ask(o.validator({ kinds, run: empty })).object, note);
});

test("an error or a doubtful result fails the hook", () => {
  const host = new FakeHost();
  assert.throws(() => ask(o.validator({ kinds, run: () => assert.fail("oops") }), undefined, host), /oops/);
  assert.match(host.logs.join(), /oops/);
  assert.throws(() => ask(o.validator({ kinds, run: () => false })), /throw Denial/);
  assert.throws(() => ask(o.validator({ kinds, run: () => Promise.resolve() })), /cannot return a promise/);
  assert.throws(() => ask(o.mutator({ kinds, run: (map) => map.data as never })), /whole object/);
  const onDelete = o.mutator({ kinds, operations: ["delete"], run: (map) => ({ ...map, data: {} }) });
  assert.throws(() => ask(onDelete, { old: note }), /being deleted/);
  assert.throws(() => host.runHook(moduleOf({}), 3, "x", { new: note }), /no hook x: it has none/);
});

test("a hook is asked only about what it declares", () => {
  const hook = o.validator({ kinds, labelSelector: "kept", run: refuse });
  const kept = { metadata: { name: "note", labels: { kept: "" } } };
  const writes = [{ new: kept }, { new: note, old: kept }, { new: note }, { old: kept }, { new: kept, kind: o.Secret }];
  assert.deepEqual(
    writes.map((write) => ask(hook, write).denial),
    ["no", "no", undefined, undefined, undefined],
  );
});

test("a hook reads, but cannot write or see a Secret's values", () => {
  const host = new FakeHost();
  host.put(o.ConfigMap, note);
  const read = o.validator({ kinds, run: (_, { warn }, cx) => warn(`${cx.api(o.ConfigMap).get("note").data?.a}`) });
  assert.deepEqual(ask(read, undefined, host).warnings, ["1"]);
  const write = o.validator({ kinds, run: (_, __, cx) => cx.api(o.ConfigMap).delete("note") });
  assert.throws(() => ask(write, undefined, host), { reason: "Denied" });
  new o.Api(o.ConfigMap, "a").delete("note");
  const keys = o.validator({
    kinds: [o.Secret],
    run: ({ data, hiddenKeys }, { warn }) => warn(`${data} ${hiddenKeys}`),
  });
  assert.deepEqual(ask(keys).warnings, ["undefined a"]);
});

test("each version becomes each other by way of the hub", () => {
  const host = new FakeHost();
  const plugin = moduleOf({ conversions: [o.conversion(V2, first, third)] });
  const boats = [boat(V1, { size: 4 }), boat(V2, { length: 4 }), boat(V3, { metres: 4 })];
  for (const from of boats) {
    assert.deepEqual(
      [V1, V2, V3].map((to) => host.runConversion(plugin, 3, from, to)),
      boats,
    );
  }
});

test("the metadata must be the original's", () => {
  for (const metadata of [{}, { name: "yawl" }, { name: "skiff", namespace: "bay" }]) {
    const toHub = (old: Boat) => ({ ...old, metadata }) as Boat;
    const plugin = moduleOf({ conversions: [o.conversion(V2, { ...first, toHub })] });
    assert.throws(() => new FakeHost().runConversion(plugin, 3, boat(V1, {}), V2), /another name or none/);
  }
});

test("a part of an object needs no name, and gains no field", () => {
  const plugin = moduleOf({ conversions: [o.conversion(V2, first)] });
  const part = (kind: o.Kind) => ({ ...boat(kind, {}), metadata: {} as o.Metadata });
  assert.deepEqual(new FakeHost().runConversion(plugin, 3, part(V1), V2), part(V2));
});

test("a mistake fails the conversion", () => {
  const convert = (spoke: typeof first, to: o.Kind) => () =>
    new FakeHost().runConversion(moduleOf({ conversions: [o.conversion(V2, spoke)] }), 3, boat(V1, { size: 1 }), to);
  const Oars = o.kind<Boat>("example.com/v2", "oars");
  assert.throws(convert(first, V3), /no spoke for example.com\/v3/);
  assert.throws(convert(first, Oars), /no conversion of oars/);
  assert.throws(convert({ ...first, kind: Oars }, V2), /no version of boats/);
  assert.throws(convert({ ...first, toHub: () => undefined as never }, V2), /`toHub` must return the whole/);
  assert.throws(convert({ ...first, toHub: () => new o.Api(V2, "a").get("skiff") }, V2), { reason: "Denied" });
});
