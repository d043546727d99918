import assert from "node:assert/strict";
import { test } from "node:test";
import { ConfigMap, done } from "oarlock";
import { FakeHost } from "oarlock/testing";
import plugin from "./index.ts";

test("a ConfigMap gets an owned copy in upper case", () => {
  const host = new FakeHost();
  const source = { metadata: { namespace: "default", name: "greeting" }, data: { text: "hello" } };

  assert.deepEqual(host.reconcile(plugin, { suffix: "!" }, source), done());

  const copy = host.get(ConfigMap, "default", "greeting-shouted");
  assert.deepEqual(copy?.data, { text: "HELLO!" });
  assert.equal(copy?.metadata.ownerReferences?.[0]?.name, "greeting");
});
