import { connect, type Host } from "../host.ts";
import { captureConsole, telemetry } from "../telemetry.ts";
import { forbidPromises } from "./guard.ts";

/** Connects on each call, since top-level code runs during the build, where there is no host. */
export function entry<A extends string[], R>(host: Partial<Host>, run: (...args: A) => R): (...args: A) => R {
  return (...args) => {
    connect(host);
    captureConsole();
    forbidPromises((message) => telemetry.log("error", message));
    return run(...args);
  };
}
