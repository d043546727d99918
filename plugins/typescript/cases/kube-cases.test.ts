// Plays tests/kube-cases on the fake host. Its README describes the format.
// tests/e2e/authoring/typescript.rs runs this, with that folder in KUBE_CASES.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { HostError } from "../oarlock/errors.ts";
import { FakeKube } from "../oarlock/fake-kube/index.ts";
import { at, isMap, type Json } from "../oarlock/fake-kube/values.ts";
import { bytes } from "../oarlock/host.ts";

const folder = process.env.KUBE_CASES ?? "tests/kube-cases";
const read = (file: string) => readFileSync(`${folder}/${file}`, "utf8");
const ARGUMENTS: Record<string, string[]> = {
  list: ["collection", "options"],
  create: ["collection", "body", "options"],
  apply: ["collection", "name", "body", "options"],
  patch: ["collection", "name", "body", "options"],
  update: ["collection", "name", "body", "options"],
  finalize: ["collection", "name", "body"],
  discover: ["options"],
};

class Player extends FakeKube {
  constructor() {
    super();
    for (const crd of JSON.parse(read("crds.json")).givenToFakes) {
      this.put({ apiVersion: "apiextensions.k8s.io/v1", plural: "customresourcedefinitions" }, crd);
    }
    this.revealOnly(["shown"], ["shown"]);
    this.handles.push(bytes("a kubeconfig"), bytes("a value"));
  }

  send({ function: called, apiVersion, plural, namespace, name, body, options = {} }: Json): Json {
    const collection = { apiVersion, plural, namespace: namespace ?? undefined };
    const given: Json = { collection, name, body: JSON.stringify(body), options: JSON.stringify(options) };
    const names = ARGUMENTS[called] ?? ["collection", "name", "options"];
    const reply = (this.kube() as Json)[called](...names.map((name) => given[name]));
    return called === "list" ? reply.map((item: string) => JSON.parse(item)) : JSON.parse(reply ?? "null");
  }
}

/** Each call with its line's number and its answer. */
function* stepsOf(file: string): Generator<[number, Json, Json]> {
  const texts = read(file).trimEnd().split("\n");
  const lines = texts.map((text) => JSON.parse(text));
  let defaults = {};
  for (const [position, line] of lines.entries()) {
    if (line.use) defaults = { namespace: file.replace(".jsonl", ""), ...line.use };
    if (line.function) yield [position + 1, { ...defaults, ...line }, lines[position + 1]];
  }
}

function substitute(step: Json, scope: Json): Json {
  const isReference = (value: Json) => typeof value === "string" && value.startsWith("$/");
  return JSON.parse(JSON.stringify(step), (_, value) => (isReference(value) ? at(scope, value.slice(1)) : value));
}

function project(reply: Json, pointers: string[] | undefined): Json {
  if (Array.isArray(reply)) return reply.map((item) => project(item, pointers));
  if (reply === null || !pointers) return reply;
  const present = pointers.filter((pointer) => at(reply, pointer) !== undefined);
  return Object.fromEntries(present.map((pointer) => [pointer, at(reply, pointer)]));
}

function normalize(value: Json, seen: Record<string, string[]>, field = ""): Json {
  if (Array.isArray(value)) return value.map((item) => normalize(item, seen));
  if (isMap(value)) {
    const isGenerated = value.generateName && value.name.length === value.generateName.length + 5;
    const map: Json = isGenerated ? { ...value, name: `${value.generateName}?????` } : value;
    const keys = Object.keys(map).sort();
    return Object.fromEntries(keys.map((key) => [key, normalize(map[key], seen, key.split("/").at(-1))]));
  }
  const values = seen[field];
  if (!Array.isArray(values)) return field.endsWith("Timestamp") ? "TIME" : value;
  if (!values.includes(value)) values.push(value);
  return `#${values.indexOf(value) + 1}`;
}

const files = readdirSync(folder).filter((file) => file.endsWith(".jsonl"));
assert.ok(files.length > 0);
for (const file of files) {
  test(file, () => {
    const player = new Player();
    const scope: Json = { kubeconfig: 0, value: 1 };
    const seen = { uid: [], resourceVersion: [] };
    for (const [line, step, expected] of stepsOf(file)) {
      const call = substitute(step, scope);
      if (call.refused) {
        assert.throws(() => player.send(call), /`oarlock test`/, `line ${line}`);
        continue;
      }
      let answer: Json;
      try {
        scope[call.as] = player.send(call);
        answer = { ok: normalize(project(scope[call.as], call.compare), seen) };
      } catch (error) {
        if (!(error instanceof HostError)) throw error;
        answer = { reason: error.reason };
      }
      assert.deepEqual({ line, ...answer }, { line, ...expected });
    }
  });
}
