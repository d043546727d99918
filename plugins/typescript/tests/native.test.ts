// tests/e2e/authoring/typescript.rs runs this in a new project.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Api, ConfigMap, controller, type Description, done, PermanentError, reviews, telemetry } from "oarlock";
import { FakeHost } from "oarlock/testing";

test("the fake host keeps objects, and refuses what it cannot imitate", () => {
  new FakeHost().put(ConfigMap, { metadata: { namespace: "elsewhere", name: "other" } });
  const maps = new Api(ConfigMap, "here");
  const note = { metadata: { name: "note" }, data: { a: "1", b: "2" } };
  maps.create(note);
  assert.throws(() => maps.create(note), { reason: "AlreadyExists" });
  assert.deepEqual(maps.patch("note", { data: { a: null, c: "3" } }, { fill: [] }).data, { b: "2", c: "3" });
  assert.throws(() => maps.delete("note", { uid: "another" }), { reason: "Conflict" });
  assert.deepEqual([maps.list().length, new Api(ConfigMap).list().length], [1, 2]);
  maps.delete("note");
  assert.equal(maps.find("note"), undefined);
  assert.throws(() => reviews.access({ resourceAttributes: { verb: "get", resource: "pods" } }), /onReview/);
});

test("a finalizer holds a deletion", () => {
  new FakeHost();
  const maps = new Api(ConfigMap, "here");
  const note = maps.create({ metadata: { name: "note" } });
  maps.addFinalizer(note, "a/b");
  maps.delete("note");
  assert.ok(maps.get("note").metadata.deletionTimestamp);
  maps.removeFinalizer(note, "a/b");
  assert.equal(maps.find("note"), undefined);
});

test("an owner has a uid, and half an emoji spoils no message", () => {
  const host = new FakeHost();
  const plugin = controller({
    describe: () => ({ primary: ConfigMap }),
    reconcile(_, cx) {
      cx.event("Owned", `${cx.ownedMetadata("b").ownerReferences?.[0]?.uid} \ud83d`);
      throw new PermanentError("🚣🚣".slice(0, 3));
    },
  });
  const outcome = host.reconcile(plugin, {}, { metadata: { name: "a" } });
  assert.deepEqual(outcome, { result: "error", message: "🚣\ufffd", permanent: true });
  assert.equal(host.events[0]?.message, "uid-1 \ufffd");
});

test("the fake host keeps Events and metrics, and a throw is a retried error", () => {
  const host = new FakeHost();
  const plugin = controller({
    describe: () => ({ primary: ConfigMap }),
    reconcile(_, cx) {
      cx.warning("Odd", "very");
      telemetry.count("tries");
      telemetry.count("tries", {}, -1);
      return done();
    },
  });
  const outcome = host.reconcile(plugin, {}, { metadata: { name: "a" } });
  assert.deepEqual(outcome, { result: "error", message: "cannot add -1 to the counter tries", permanent: false });
  assert.deepEqual([host.events, host.metrics], [[{ warning: true, reason: "Odd", message: "very" }], { tries: 1 }]);
});

test("a map trigger needs a map function, but on an owned watch, which triggers by owner", () => {
  const mapped = { ...ConfigMap, trigger: { by: "map" as const } };
  const run = (description: Description<ConfigMap>) =>
    new FakeHost().reconcile({ describe: () => description, reconcile: done }, {}, { metadata: { name: "a" } });
  assert.throws(() => run({ primary: ConfigMap, watches: [mapped] }), /no map function/);
  assert.throws(() => run({ primary: mapped }), /no map function/);
  assert.deepEqual(run({ primary: ConfigMap, owns: [mapped] }), done());
});
