// What the fake knows of a kind: from the table of built-in kinds, from a CRD that the test stored, or nothing.

import table from "./kinds.json" with { type: "json" };
import { field, isMap, type Json, stepsOf } from "./values.ts";

export const BUILT_IN: Record<string, Json> = table;
export const CRDS = "customresourcedefinitions.apiextensions.k8s.io";
export const UNNAMED = "Fake";
const VERBS = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
/** The server lists those of a custom kind in another order. */
const CUSTOM_VERBS = ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];

// In the built-in kinds, by the name of their field.
const LIST_KEYS = { conditions: "type", containers: "name", initContainers: "name", env: "name", volumes: "name" };
const ATOMIC = ["selector", "nodeSelector", "args", "command", "tolerations"];

/** How a map or a list merges: as a whole, field by field, or by these keys of its items. A set has no keys. */
export type Merging = "atomic" | "fields" | "unknown" | string[];

/** What is left out is not known. */
export type KindFacts = {
  apiVersion: string;
  resource: string;
  source: "built-in" | "crd" | "none";
  name?: string;
  namespaced?: boolean;
  versions?: string[];
  subresources: string[];
  /** The fields that a selector may name, each with the value that it has if it is unset. */
  selectable?: Record<string, string | null>;
  /** For a built-in kind, the places whose change is a new generation. */
  generation: string[];
  verbs: string[];
  updateNeedsVersion: boolean;
  isConverted: boolean;
  hasDefaults: boolean;
  schema?: Json;
};

/** Such as `deployments.apps`. All versions of a kind have the same. */
export function resourceName(apiVersion: string, plural: string): string {
  return apiVersion.includes("/") ? `${plural}.${apiVersion.split("/")[0]}` : plural;
}

export function pluralAndGroup(resource: string): [string, string] {
  const [plural = "", ...group] = resource.split(".");
  return [plural, group.join(".")];
}

export function isBuiltInGroup(resource: string): boolean {
  return Object.keys(BUILT_IN).some((known) => pluralAndGroup(known)[1] === pluralAndGroup(resource)[1]);
}

export function versionOf(apiVersion: string): string {
  return apiVersion.slice(apiVersion.indexOf("/") + 1);
}

/** Sorts as the server does: `v2`, `v1`, `v2beta1`, `v1beta2`, `v1alpha1`, and then any other. */
export function byPreference(first: string, second: string): number {
  const rank = (version: string): [number, number, number] => {
    const match = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(version);
    if (!match) return [3, 0, 0];
    return [[undefined, "beta", "alpha"].indexOf(match[2]), -Number(match[1]), -Number(match[3] ?? 0)];
  };
  const [a, b] = [rank(first), rank(second)];
  return a[0] - b[0] || a[1] - b[1] || a[2] - b[2] || first.localeCompare(second);
}

export function factsOf(apiVersion: string, resource: string, crd: Json): KindFacts {
  const unknown: KindFacts = {
    apiVersion,
    resource,
    source: "none",
    subresources: ["status"],
    generation: [],
    verbs: VERBS,
    updateNeedsVersion: true,
    isConverted: false,
    hasDefaults: true,
  };
  const row = field(BUILT_IN, resource);
  if (row) {
    return {
      ...unknown,
      source: "built-in",
      name: row.kind,
      namespaced: row.namespaced,
      versions: row.versions,
      subresources: row.subresources ?? [],
      selectable: row.fields,
      generation: row.generation ?? [],
      verbs: row.verbs ?? VERBS,
      updateNeedsVersion: row.updateNeedsVersion ?? false,
      isConverted: true,
      hasDefaults: !["configmaps", "secrets"].includes(resource),
    };
  }
  if (!crd) return unknown;
  const served = crd.spec.versions.filter((version: Json) => version.served);
  const version = served.find((version: Json) => version.name === versionOf(apiVersion)) ?? {};
  const schema = version.schema?.openAPIV3Schema ?? {};
  const selectable = (version.selectableFields ?? []).map((each: Json) => [each.jsonPath.replace(/^\./, ""), ""]);
  return {
    ...unknown,
    source: "crd",
    name: crd.spec.names.kind,
    namespaced: crd.spec.scope === "Namespaced",
    versions: served.map((version: Json) => version.name).sort(byPreference),
    subresources: ["status", "scale"].filter((name) => version.subresources?.[name]),
    verbs: CUSTOM_VERBS,
    selectable: Object.fromEntries(selectable),
    isConverted: crd.spec.conversion?.strategy === "Webhook",
    hasDefaults: JSON.stringify(schema).includes('"default":'),
    schema,
  };
}

/** The path is a JSON pointer, in which an item of a list is named by its keys. */
export function merging(kind: KindFacts, path: string, isList: boolean): Merging {
  if (path === "/metadata/finalizers") return [];
  if (path === "/metadata/ownerReferences") return ["uid"];
  if (path.startsWith("/metadata/ownerReferences/")) return "atomic";
  if (kind.source === "crd") return mergingIn(kind.schema, path, isList);
  const name = stepsOf(path).at(-1) ?? "";
  if (kind.source === "built-in") {
    if (isList && field(LIST_KEYS, name)) return [field(LIST_KEYS, name)];
    if (ATOMIC.includes(name)) return "atomic";
  }
  return isList ? "unknown" : "fields";
}

function mergingIn(root: Json, path: string, isList: boolean): Merging {
  let schema = root;
  for (const step of stepsOf(path)) {
    const inner = schema.items ?? field(schema.properties, step) ?? schema.additionalProperties;
    schema = isMap(inner) ? inner : {};
  }
  if (!isList) return schema["x-kubernetes-map-type"] === "atomic" ? "atomic" : "fields";
  const isKeyed = ["map", "set"].includes(schema["x-kubernetes-list-type"]);
  return isKeyed ? (schema["x-kubernetes-list-map-keys"] ?? []) : "atomic";
}
