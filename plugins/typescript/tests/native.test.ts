// tests/e2e/authoring/typescript.rs runs this in a new project.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Api, ConfigMap, controller, done, secrets, telemetry } from "oarlock";
import { FakeHost } from "oarlock/testing";

test("the fake host keeps objects, and refuses what it cannot imitate", () => {
  new FakeHost().put(ConfigMap, { metadata: { namespace: "elsewhere", name: "other" } });
  const maps = new Api(ConfigMap, "here");
  const note = maps.create({ metadata: { name: "note" }, data: { a: "1", b: "2" } });
  assert.throws(() => maps.create(note), { reason: "AlreadyExists" });
  assert.deepEqual(maps.patch("note", { data: { a: null, c: "3" } }).data, { b: "2", c: "3" });
  maps.addFinalizer(note, "a/b");
  assert.deepEqual(maps.get("note").metadata.finalizers, ["a/b"]);
  maps.removeFinalizer(note, "a/b");
  assert.deepEqual([maps.list().length, new Api(ConfigMap).list().length], [1, 2]);
  maps.delete("note");
  assert.equal(maps.find("note"), undefined);
  assert.throws(() => maps.list({ labelSelector: "a=b" }), /does not support/);
  assert.throws(() => secrets.from("x"), /secrets is out of reach/);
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

test("a map trigger needs a map function", () => {
  const watches = [{ ...ConfigMap, trigger: { by: "map" as const } }];
  const plugin = controller({ describe: () => ({ primary: ConfigMap, watches }), reconcile: done });
  assert.throws(() => new FakeHost().reconcile(plugin, {}, { metadata: { name: "a" } }), /no map function/);
});
