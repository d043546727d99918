import assert from "node:assert/strict";
import { test } from "node:test";
import plugin from "./index.ts";

test("a join address is required, and stays one shell word", () => {
  const input = { version: "etcdadm.oarlock.dev/v1", role: "join", ca: { certificate: "C", key: "K" } } as const;

  const script = String(plugin.render({ ...input, etcd: { joinAddress: "it's $HOME" } }, {}));

  assert.ok(script.endsWith(" -- 'it'\\''s $HOME'\n"), script);
  assert.throws(() => plugin.render(input, {}), { code: "InvalidInput", path: "/etcd/joinAddress" });
});
