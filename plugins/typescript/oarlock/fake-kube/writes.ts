// The API server's side of create, update, apply and patch.

import { invalid } from "./failures.ts";
import { UNNAMED } from "./kinds.ts";
import { generationOf, tidy, validate } from "./objects.ts";
import { apply, managerOf, type Owners, update } from "./ownership.ts";
import { jsonPatch, merge, strategic } from "./patches.ts";
import { failure, type Store, type Target, timestamp, view } from "./store.ts";
import { checkServed, confine, confineApplied, patchForScale, scaleOf } from "./subresources.ts";
import { isEmpty, type Json, only, same } from "./values.ts";

const SET_BY_SERVER = ["creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "generation"];

export type Write = {
  mode: "create" | "update" | "apply" | "merge" | "json" | "strategic";
  body: Json;
  subresource?: string;
  manager: string;
  force?: boolean;
  dryRun?: boolean;
};

export function perform(store: Store, target: Target, write: Write, now: Date): Json {
  const mayCreate = write.mode === "apply" && !write.subresource;
  if (write.mode === "create" || (mayCreate && !store.find(target))) return create(store, target, write, now);
  const old = store.get(target);
  checkServed(target, write.subresource);
  if (write.subresource !== "scale") return change(store, target, old, write);
  const isWhole = write.mode === "apply" || write.mode === "update";
  const scale = isWhole ? write.body : patched(target, scaleOf(target, old), write);
  const mode = write.mode === "apply" ? "apply" : "merge";
  return scaleOf(target, change(store, target, old, { ...write, mode, body: patchForScale(scale) }));
}

function create(store: Store, named: Target, write: Write, now: Date): Json {
  const stated = write.body.metadata;
  if (write.mode === "apply" && stated.uid) throw failure(named, "Conflict", "does not exist, so it has no UID");
  const serial = store.nextSerial();
  const generated = stated.generateName ? stated.generateName.slice(0, 58) + String(serial).padStart(5, "0") : "";
  const target = { ...named, name: named.name || generated };
  const [proposed, owners] = propose(store, target, {}, write);
  const object = view(target.kind, { kind: UNNAMED, ...proposed });
  const metadata = only(object.metadata, (key) => !SET_BY_SERVER.includes(key) && key !== "resourceVersion");
  object.metadata = { ...metadata, name: target.name, uid: `uid-${serial}`, creationTimestamp: timestamp(now) };
  const generation = generationOf(target.kind, undefined, object);
  if (generation) object.metadata.generation = generation;
  validate(target.kind, undefined, object);
  if (write.mode === "create" && stated.resourceVersion) {
    throw failure(target, "Unavailable", "cannot be created with a resourceVersion");
  }
  if (store.find(target)) throw failure(target, "AlreadyExists", "already exists");
  return write.dryRun ? object : store.save(target, object, owners);
}

function change(store: Store, target: Target, old: Json, write: Write): Json {
  const [proposed, owners] = propose(store, target, old, write);
  const object = { kind: old.kind, ...proposed };
  object.metadata = { ...object.metadata, ...only(old.metadata, (key) => SET_BY_SERVER.includes(key)) };
  object.metadata.uid ||= old.metadata.uid;
  object.metadata.resourceVersion = old.metadata.resourceVersion;
  const generation = generationOf(target.kind, old, object);
  if (generation) object.metadata.generation = generation;
  validate(target.kind, old, object);
  if (write.dryRun || (same(old, object) && same(owners, store.owners(target)))) return object;
  if (!isReleased(target, object)) return store.save(target, object, owners);
  store.remove(target);
  return object;
}

/** The object that the write asks for, and who would own its fields. */
function propose(store: Store, target: Target, old: Json, write: Write): [Json, Owners] {
  const { kind } = target;
  const applies = write.mode === "apply";
  const manager = managerOf(write.manager, applies, write.subresource);
  const earlier = isEmpty(old) ? {} : store.owners(target);
  const [asked, owners] = applies
    ? apply(kind, old, earlier, manager, confineApplied(target, write.subresource, old, write.body), !!write.force)
    : [patched(target, old, write), earlier];
  if (!isEmpty(old)) checkPreconditions(target, old.metadata, asked.metadata, write);
  const object = tidy(kind, confine(target, write.subresource, old, asked));
  // The server notes who scales only once someone owns the count.
  const isUntracked = write.subresource === "scale" && !Object.values(owners).flat().includes("/spec/replicas");
  return [object, applies || isUntracked ? owners : update(kind, old, owners, manager, object)];
}

function patched(target: Target, old: Json, write: Write): Json {
  switch (write.mode) {
    case "merge":
      return merge(old, write.body);
    case "strategic":
      return strategic(target.kind, old, write.body);
    case "json":
      return jsonPatch(target.kind, old, write.body);
    default:
      return write.body;
  }
}

function checkPreconditions(target: Target, old: Json, stated: Json, write: Write): void {
  const version = stated.resourceVersion;
  const isAnother = stated.uid && stated.uid !== old.uid;
  const isPinnedToUid = write.mode === "update" || write.subresource === "scale";
  if ((version && version !== old.resourceVersion) || (isAnother && isPinnedToUid)) {
    throw failure(target, "Conflict", "has changed since it was read");
  }
  // The status of a custom kind is written whatever UID the body has.
  if (isAnother && target.kind.source === "built-in") throw invalid("/metadata/uid cannot be changed");
  if (!version && write.mode === "update" && target.kind.updateNeedsVersion) {
    throw invalid(`an update of ${target.kind.resource} needs a resourceVersion`);
  }
}

/** Whether its deletion has begun, and waits for nothing more. A Namespace waits for its controller. */
export function isReleased(target: Target, { metadata }: Json): boolean {
  const waits = metadata.finalizers?.length > 0 || metadata.deletionGracePeriodSeconds > 0;
  return !!metadata.deletionTimestamp && !waits && target.kind.resource !== "namespaces";
}
