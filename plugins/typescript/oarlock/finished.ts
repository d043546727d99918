import { explain } from "./unsupported.mjs";

/** In a component, guard.ts refuses most promises as they are made. In a unit test, only this does. */
export function finished<T>(result: T): T {
  if (typeof (result as PromiseLike<unknown> | undefined)?.then !== "function") return result;
  throw new Error(`a plugin's function cannot return a promise. ${explain("async").advice}`);
}
