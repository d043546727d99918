// What a call sees of an object through a subresource, and what it may change.

import { invalid, unknowable } from "./failures.ts";
import { merge } from "./patches.ts";
import { failure, placeOf, type Target } from "./store.ts";
import { isEmpty, type Json, only, same } from "./values.ts";

/** All of the metadata that a write to a subresource has. */
export const IDENTITY = ["name", "namespace", "uid", "resourceVersion"];

export function checkServed(target: Target, subresource: string | undefined): void {
  if (!subresource || target.kind.subresources.includes(subresource)) return;
  if (subresource === "scale" && target.kind.source === "none") {
    throw unknowable(`how ${target.kind.resource} scale, unless the test stores their CRD`);
  }
  if (subresource === "resize" || subresource === "approval") {
    throw failure(target, "Denied", `has no ${subresource} subresource that a rule could allow`);
  }
  throw failure(target, "UnknownKind", `has no ${subresource} subresource`);
}

/** The new object, without the changes that the server ignores. */
export function confine(target: Target, subresource: string | undefined, old: Json, object: Json): Json {
  switch (subresource) {
    case "status":
      return { ...old, status: object.status };
    case "approval":
      return merge(old, { status: { conditions: object.status?.conditions } });
    case "resize":
      return resized(old, object);
    default:
      return mayWriteStatus(target, old, object) ? object : { ...object, status: old.status };
  }
}

/** The part of an applied body that its manager comes to own. */
export function confineApplied(target: Target, subresource: string | undefined, old: Json, body: Json): Json {
  if (subresource === "status" || subresource === "approval") {
    return only(body, (key) => key === "metadata" || key === "status");
  }
  return mayWriteStatus(target, old, body) ? body : only(body, (key) => key !== "status");
}

/** Whether a write to the object itself sets its status. */
function mayWriteStatus({ kind }: Target, old: Json, object: Json): boolean {
  if (kind.source === "none" && !isEmpty(object.status) && !same(object.status, old.status)) {
    throw unknowable(`whether ${kind.resource} have a status subresource, unless the test stores their CRD`);
  }
  return !kind.subresources.includes("status") || (kind.resource === "nodes" && isEmpty(old));
}

function resized(old: Json, object: Json): Json {
  const spec = { ...old.spec };
  for (const name of ["containers", "initContainers"].filter((name) => spec[name])) {
    const wanted = object.spec?.[name] ?? [];
    const namesIn = (containers: Json[]) => containers.map((container) => container.name);
    if (!same(namesIn(wanted), namesIn(spec[name]))) throw invalid("a resize cannot add, remove or reorder containers");
    spec[name] = spec[name].map((container: Json, position: number) => {
      const { resources, resizePolicy } = wanted[position];
      return { ...container, resources, resizePolicy };
    });
  }
  return { ...old, spec };
}

export function scaleOf(target: Target, scaled: Json): Json {
  const replicas = scaled.spec?.replicas;
  if (replicas === undefined && target.kind.source !== "built-in") {
    throw unknowable(`the scale of ${placeOf(target)}, which has no spec.replicas`);
  }
  return {
    apiVersion: "autoscaling/v1",
    kind: "Scale",
    metadata: only(scaled.metadata, (key) => IDENTITY.includes(key) || key === "creationTimestamp"),
    spec: replicas === 0 ? {} : { replicas: replicas ?? 1 },
    status: { replicas: scaled.status?.replicas ?? 0 },
  };
}

export function patchForScale(scale: Json): Json {
  const replicas = scale.spec?.replicas ?? 0;
  if (!Number.isInteger(replicas) || replicas < 0) throw invalid("spec.replicas must be 0 or more");
  return { metadata: only(scale.metadata, (key) => IDENTITY.includes(key)), spec: { replicas } };
}
