// tests/e2e/authoring/typescript.rs builds this as a project's `src/index.ts`.

import classic, { defer, identity } from "./classic.cjs";
import { Client, download, parse, sleep } from "./modern.js";

const store = { fetch: (key: string) => key, setTimeout: 1 };

function withLocalNames(fetch: (value: number) => void): void {
  const { setTimeout } = store;
  fetch(setTimeout);
}

async function _neverUsed(): Promise<void> {
  await fetch("/");
}

export default {
  drawn: Math.random(), // refused: `Math.random` at the top level
  Lazy: class {
    drawn = Math.random();
  },
  fine(value: unknown) {
    identity(Math.random());
    store.fetch("é😀");
    withLocalNames(identity);
    parse("text");
    new Client().version();
    return typeof fetch === "function" && value instanceof Promise;
  },
  own() {
    fetch("/"); // refused: `fetch` cannot work
    globalThis.setInterval(() => {}); // refused: `setInterval` cannot work
    [() => {}].forEach(queueMicrotask); // refused: `queueMicrotask` cannot work
    new Intl.NumberFormat(); // refused: `Intl` cannot work
    return Promise.all([]); // refused: `Promise` cannot work
  },
  async reconcile() {}, // refused: an async function cannot work
  throughLibraries() {
    const client = new Client();
    download("/"); // refused: leads to `fetch`, at ../libraries/modern.js:12:
    sleep(1); // refused: leads to `Promise`
    client.load(); // refused: leads to an async function
    defer(() => {}); // refused: leads to `setTimeout`, at ../libraries/classic.cjs:4:
    classic.defer(() => {}); // refused: leads to `setTimeout`
  },
};
