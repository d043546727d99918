// What cannot work in a plugin, and the way out. It is JavaScript so that Node.js can run it in the build's check.

export const NETWORK = ["fetch", "XMLHttpRequest", "WebSocket", "EventSource"];
export const TIMERS = ["setTimeout", "setInterval", "setImmediate", "queueMicrotask"];
export const GLOBALS = [...NETWORK, ...TIMERS, "Promise"];

/** Globals that the engine lacks, though a project may have types for them. */
export const ABSENT = new Map([
  ["Buffer", "A plugin has no Node.js API. Use `btoa`, `atob`, `TextEncoder` and `TextDecoder`."],
  ["process", "A plugin has no Node.js API and no environment. Take settings from `cx.config`."],
  ["Intl", "A plugin has no locales and no time zones."],
]);

/** At the top level, every call and every user of the module would get the value that the build drew. */
export const RANDOM = ["Math.random", "crypto.getRandomValues", "crypto.randomUUID"];

export const NO_NODE = "A plugin has no Node.js API. Use a package that also works in a browser.";

/** @param {string} name One of `GLOBALS`, `ABSENT` or `RANDOM`, `async` or `await`. */
export function explain(name) {
  const what = name === "async" ? "an async function" : `\`${name}\``;
  const forAbsent = ABSENT.get(name);
  if (forAbsent) return { what, advice: forAbsent };
  if (RANDOM.includes(name)) {
    return { what: `${what} at the top level`, advice: "That runs in the build. Draw the value inside a function." };
  }
  if (NETWORK.includes(name)) {
    return { what, advice: 'Use `http.send` from "oarlock", and name the URL in `needs.http`.' };
  }
  if (TIMERS.includes(name)) {
    const advice = "Nothing runs after a plugin's function returns. To run again later, return `requeue(ms)`.";
    return { what, advice };
  }
  const advice =
    "A plugin's functions are synchronous, and a host call returns its result. " +
    "Remove `async`, `await` and `then`, and use a library's synchronous functions.";
  return { what, advice };
}
