import assert from "node:assert/strict";
import { test } from "node:test";
import plugin from "./index.ts";

test("a token is required, and stays one shell word", () => {
  const script = String(plugin.render({ hostname: "a", token: "it's $HOME" }, {}));

  assert.ok(script.includes("printf %s 'it'\\''s $HOME' >"), script);
  assert.throws(() => plugin.render({ hostname: "a" }, {}), { code: "InvalidInput", path: "/token" });
});
