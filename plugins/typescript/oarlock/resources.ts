import type { Kind } from "./objects.ts";

export function groupOf({ apiVersion }: Kind): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

/** What all versions of a kind share. For a custom resource, it is the name of its CRD. */
export function resourceOf(kind: Kind): string {
  return `${kind.plural}.${groupOf(kind)}`;
}
