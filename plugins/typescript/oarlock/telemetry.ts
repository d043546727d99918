import { call, type Level } from "./host.ts";
import { json } from "./json.ts";

type Labels = Record<string, string>;

export const telemetry = {
  log: (level: Level, message: string): void => call("telemetry", (host) => host.log(level, message)),
  /** The amount must be whole, and not negative. */
  count(name: string, labels: Labels = {}, amount = 1): void {
    if (!Number.isInteger(amount) || amount < 0) throw new RangeError(`cannot add ${amount} to the counter ${name}`);
    call("telemetry", (host) => host.addToCounter(name, Object.entries(labels), BigInt(amount)));
  },
  gauge: (name: string, labels: Labels, value: number): void =>
    call("telemetry", (host) => host.setGauge(name, Object.entries(labels), value)),
  /** A gauge of the object being reconciled, which goes with it. Each reconcile's replace those of the one before. */
  objectGauge(name: string, labels: Labels, value: number): void {
    telemetry.gauge(name, { ...labels, __scope__: "object" }, value);
  },
};

/** Gives each line of `console` its level in the host's log. */
export function captureConsole(): void {
  for (const method of ["log", "trace", "debug", "info", "warn", "error"] as const) {
    console[method] = (...values) => telemetry.log(method === "log" ? "info" : method, values.map(show).join(" "));
  }
}

/** Logs where something unforeseen was thrown. */
export function logStack(error: unknown): void {
  if (error instanceof Error) telemetry.log("error", show(error));
}

function show(value: unknown): string {
  if (value instanceof Error) return `${value}\n${value.stack ?? ""}`.trimEnd();
  if (typeof value !== "object") return String(value);
  try {
    return json(value instanceof Map || value instanceof Set ? [...value] : value);
  } catch {
    // It holds a cycle or a bigint, which is no reason to fail a reconcile.
    return Object.prototype.toString.call(value);
  }
}
