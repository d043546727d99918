// Makes what cannot work throw where it is used, in case the build could not tell. It is imported before the
// plugin, so that no library keeps the engine's own functions.

import { explain, NETWORK, RANDOM, TIMERS } from "../unsupported.mjs";

/** Set once the top level has run. Until then promises work, and some libraries make one as they load. */
let report: ((message: string) => void) | undefined;

/** Each refusal is also reported, since a library may catch it. */
export function forbidPromises(reportTo: (message: string) => void): void {
  report = reportTo;
}

function refuse(name: string): never {
  const { what, advice } = explain(name);
  const message = `${what} cannot work in a plugin. ${advice}`;
  report?.(message);
  throw new Error(message);
}

function checkPromise(): void {
  if (report) refuse("Promise");
}

for (const name of [...NETWORK, ...TIMERS].filter((name) => name in globalThis)) {
  Object.defineProperty(globalThis, name, { configurable: true, writable: true, value: () => refuse(name) });
}

for (const name of RANDOM) {
  const [ownerName = "", method = ""] = name.split(".");
  const owner = Reflect.get(globalThis, ownerName);
  const value = new Proxy(owner[method], {
    apply: (target, receiver, parameters) => (report ? Reflect.apply(target, receiver, parameters) : refuse(name)),
  });
  Object.defineProperty(owner, method, { configurable: true, writable: true, value });
}

const EnginePromise = Promise;
// The build turns each async function into one that starts with `new Promise`.
globalThis.Promise = new Proxy(EnginePromise, {
  construct(target, parameters, newTarget) {
    checkPromise();
    return Reflect.construct(target, parameters, newTarget);
  },
});
// Libraries call `resolve` to learn what a promise looks like. It leaves nothing to be done later.
EnginePromise.resolve = EnginePromise.resolve.bind(EnginePromise);

const then = new Proxy(EnginePromise.prototype.then, {
  apply(target, promise, parameters) {
    checkPromise();
    return Reflect.apply(target, promise, parameters);
  },
});
// biome-ignore lint/suspicious/noThenProperty: it replaces the `then` of real promises.
Object.defineProperty(EnginePromise.prototype, "then", { value: then });
