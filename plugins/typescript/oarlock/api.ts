import { HostError } from "./errors.ts";
import { type Collection, call } from "./host.ts";
import { json, parse } from "./json.ts";
import type { Kind, KubeObject } from "./objects.ts";
import type { DeleteOptions, GetOptions, ListOptions, WriteOptions } from "./types.ts";

/** The objects of one kind. A read comes from the cache if a watch covers it, and reflects the plugin's own writes. */
export class Api<T extends KubeObject> {
  readonly #at: Collection;

  constructor({ apiVersion, plural }: Kind<T>, namespace?: string) {
    this.#at = { apiVersion, plural, namespace };
  }

  get(name: string, options: GetOptions = {}): T {
    return parse(call("kube", (kube) => kube.get(this.#at, name, json(options))));
  }

  /** Like `get`, for an object that may be missing. */
  find(name: string, options: GetOptions = {}): T | undefined {
    try {
      return this.get(name, options);
    } catch (error) {
      if (error instanceof HostError && error.reason === "NotFound") return undefined;
      throw error;
    }
  }

  list(options: ListOptions = {}): T[] {
    return call("kube", (kube) => kube.list(this.#at, json(options))).map((object) => parse(object));
  }

  create(object: T, options: WriteOptions = {}): T {
    return parse(call("kube", (kube) => kube.create(this.#at, json(object), json(options))));
  }

  /** Server-side apply. */
  apply(object: Partial<T> & KubeObject, options: WriteOptions & { force?: boolean } = {}): T {
    return parse(call("kube", (kube) => kube.apply(this.#at, object.metadata.name, json(object), json(options))));
  }

  /** A merge patch, unless `patchType` says otherwise. */
  patch(name: string, patch: object, options: WriteOptions & { patchType?: "merge" | "json" | "strategic" } = {}): T {
    return parse(call("kube", (kube) => kube.patch(this.#at, name, json(patch), json(options))));
  }

  delete(name: string, options: DeleteOptions = {}): void {
    call("kube", (kube) => kube.delete(this.#at, name, json(options)));
  }

  addFinalizer(object: T, finalizer: string): void {
    this.#finalize(object, finalizer, true);
  }

  /** It succeeds if the finalizer or the object is gone already. */
  removeFinalizer(object: T, finalizer: string): void {
    this.#finalize(object, finalizer, false);
  }

  #finalize({ metadata: { name, uid } }: T, finalizer: string, present: boolean): void {
    call("kube", (kube) => kube.finalize(this.#at, name, json({ finalizer, present, uid })));
  }
}
