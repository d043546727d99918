// How a call ends without an object.

import { HostError } from "../errors.ts";

export function invalid(message: string): HostError {
  return new HostError("Invalid", message);
}

/** It is no `HostError`, so that a plugin does not take it for the server's answer. */
export function unknowable(what: string): Error {
  return new Error(`the fake host cannot know ${what}. \`oarlock test\` runs a plugin on a real API server`);
}
