import { HostError } from "../errors.ts";
import type { Collection, Host } from "../host.ts";
import { json, parse } from "../json.ts";
import type { Kind, KubeObject } from "../objects.ts";

/** The Kubernetes part of `FakeHost`. It also has the handles, which a write may fill in, and the clock. */
export class FakeKube {
  readonly events: { warning: boolean; reason: string; message: string }[] = [];
  now = new Date("2030-01-01T00:00:00Z");
  /** A handle is an index into these. */
  protected readonly handles: Uint8Array[] = [];
  readonly #objects = new Map<string, KubeObject>();
  #created = 0;

  /** Stores an object, and gives it a uid if it has none. One that is being deleted goes with its last finalizer. */
  put<T extends KubeObject>(kind: Kind<T>, object: T): T {
    const { namespace, name, deletionTimestamp, finalizers } = object.metadata;
    const uid = object.metadata.uid ?? this.get(kind, namespace, name)?.metadata.uid ?? `uid-${++this.#created}`;
    const stored = { ...object, metadata: { ...object.metadata, uid } };
    if (deletionTimestamp && !finalizers?.length) this.#objects.delete(id({ ...kind, namespace }, name));
    else this.#objects.set(id({ ...kind, namespace }, name), stored);
    return stored;
  }

  get<T extends KubeObject>(kind: Kind<T>, namespace: string | undefined, name: string): T | undefined {
    return this.#objects.get(id({ ...kind, namespace }, name)) as T | undefined;
  }

  protected kube(): Host["kube"] {
    const existing = (at: Collection, name: string) => {
      const object = this.get(at, at.namespace, name);
      if (!object) throw new HostError("NotFound", `${at.plural} ${name} does not exist`);
      return object;
    };
    const write = (at: Collection, name: string, patch: string, options = "{}") => {
      refuseUnsupported(options);
      const base = this.get(at, at.namespace, name) ?? { metadata: { name, namespace: at.namespace } };
      return json(this.put(at, merge(base, parse(patch)) as KubeObject));
    };
    return {
      get: (at, name) => json(existing(at, name)),
      list: (at, options) => {
        refuseUnsupported(options);
        const prefix = `${at.apiVersion}/${at.plural}/${at.namespace === undefined ? "" : `${at.namespace}/`}`;
        const ids = [...this.#objects.keys()].filter((id) => id.startsWith(prefix));
        return ids.sort().map((id) => json(this.#objects.get(id)));
      },
      create: (at, object, options) => {
        const { name } = parse(object).metadata;
        if (this.get(at, at.namespace, name)) throw new HostError("AlreadyExists", `${at.plural} ${name} exists`);
        return write(at, name, object, options);
      },
      apply: write,
      patch: (at, name, patch, options) => write(at, existing(at, name).metadata.name, patch, options),
      delete: (at, name, options) => {
        const stored = existing(at, name).metadata;
        const { uid = stored.uid } = parse(options);
        if (uid !== stored.uid) throw new HostError("Conflict", `${at.plural} ${name} has another uid`);
        write(at, name, json({ metadata: { deletionTimestamp: "2000-01-01T00:00:00Z" } }), options);
      },
      finalize: (at, name, change) => {
        const { finalizer, present } = parse(change);
        if (!present && !this.get(at, at.namespace, name)) return;
        const others = (existing(at, name).metadata.finalizers ?? []).filter((other) => other !== finalizer);
        write(at, name, json({ metadata: { finalizers: present ? [...others, finalizer] : others } }));
      },
      recordEvent: (event) => this.events.push(parse(event)),
    };
  }
}

function id({ apiVersion, plural, namespace = "" }: Collection, name: string): string {
  return `${apiVersion}/${plural}/${namespace}/${name}`;
}

function refuseUnsupported(options: string): void {
  const { labelSelector, fieldSelector, index, fill, resourceVersion, patchType = "merge" } = parse(options);
  if (labelSelector || fieldSelector || index || fill?.length || resourceVersion || patchType !== "merge") {
    throw new Error(`the fake host does not support ${options}`);
  }
}

function merge(base: unknown, patch: unknown): unknown {
  const isMap = (value: unknown): value is object => typeof value === "object" && !!value && !Array.isArray(value);
  if (!isMap(patch)) return patch;
  const merged = new Map(isMap(base) ? Object.entries(base) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, merge(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}
