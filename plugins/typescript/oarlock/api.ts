import { type Action, done } from "./action.ts";
import type { FinalizerChange } from "./contract.ts";
import { HostError } from "./errors.ts";
import { type Collection, call } from "./host.ts";
import { json, parse } from "./json.ts";
import type { Kind, KubeObject } from "./objects.ts";
import type {
  DeleteOptions,
  GetOptions,
  ListOptions,
  RemoteCluster,
  Token,
  TokenRequest,
  WriteOptions,
} from "./types.ts";

type ReplyForm = NonNullable<WriteOptions["reply"]>;
type Options<Form> = Omit<WriteOptions, "reply"> & { reply?: Form };
type CreateOptions<Form> = Omit<Options<Form>, "force" | "patchType">;
/** What a write gives back. */
type Written<T, Form extends ReplyForm> = { object: T; metadata: KubeObject; nothing: null }[Form];
type DryRun = Pick<WriteOptions, "dryRun">;

/** The objects of one kind. A read comes from the cache if a watch covers it, and reflects the plugin's own writes. */
export class Api<T extends KubeObject> {
  readonly #at: Collection;
  readonly #cluster: RemoteCluster | undefined;

  constructor({ apiVersion, plural }: Kind<T>, namespace?: string, cluster?: RemoteCluster) {
    this.#at = { apiVersion, plural, namespace };
    this.#cluster = cluster;
  }

  /** The same objects in another cluster, which has no watches. */
  in(cluster: RemoteCluster): Api<T> {
    return new Api(this.#at, this.#at.namespace, cluster);
  }

  get(name: string, options: GetOptions = {}): T {
    return parse(call("kube", (kube) => kube.get(this.#at, name, this.#json(options))));
  }

  /** Like `get`, for an object that may be missing. */
  find(name: string, options: GetOptions = {}): T | undefined {
    return unlessMissing(() => this.get(name, options));
  }

  list(options: ListOptions = {}): T[] {
    return call("kube", (kube) => kube.list(this.#at, this.#json(options))).map((object) => parse(object));
  }

  create<Form extends ReplyForm = "object">(object: T, options: CreateOptions<Form> = {}): Written<T, Form> {
    return parse(call("kube", (kube) => kube.create(this.#at, json(object), this.#json(options))));
  }

  /** Server-side apply. */
  apply<Form extends ReplyForm = "object">(
    object: Partial<T> & KubeObject,
    options: Omit<Options<Form>, "patchType"> = {},
  ): Written<T, Form> {
    return parse(call("kube", (kube) => kube.apply(this.#at, object.metadata.name, json(object), this.#json(options))));
  }

  /**
   * Replaces an object with one that you got and changed. It is a `Conflict` if someone else wrote first.
   * A Secret keeps the values that it names in `hiddenKeys` and `hiddenAnnotations`.
   */
  update<Form extends ReplyForm = "object">(object: T, options: CreateOptions<Form> = {}): Written<T, Form> {
    return parse(
      call("kube", (kube) => kube.update(this.#at, object.metadata.name, json(object), this.#json(options))),
    );
  }

  /** A merge patch, unless `patchType` says otherwise. */
  patch<Form extends ReplyForm = "object">(
    name: string,
    patch: object,
    options: Omit<Options<Form>, "force"> = {},
  ): Written<T, Form> {
    return parse(call("kube", (kube) => kube.patch(this.#at, name, json(patch), this.#json(options))));
  }

  /** Sets the replica count through the scale subresource. */
  scale(name: string, replicas: number, options: DryRun = {}): void {
    this.patch(name, { spec: { replicas } }, { ...options, subresource: "scale" });
  }

  delete(name: string, options: DeleteOptions = {}): void {
    call("kube", (kube) => kube.delete(this.#at, name, this.#json(options)));
  }

  /** Deletes a pod, or fails with `DisruptionBudget` if one forbids that now. */
  evict(name: string, options: DeleteOptions = {}): void {
    call("kube", (kube) => kube.evict(this.#at, name, this.#json(options)));
  }

  /** A token of a service account. */
  requestToken(name: string, request: TokenRequest = {}): Token {
    return parse(call("kube", (kube) => kube.requestToken(this.#at, name, this.#json(request))));
  }

  addFinalizer(object: T, finalizer: string, options: DryRun = {}): void {
    this.#finalize(object, { ...options, finalizer, present: true });
  }

  /** It succeeds if the finalizer or the object is gone already. */
  removeFinalizer(object: T, finalizer: string, options: DryRun = {}): void {
    this.#finalize(object, { ...options, finalizer, present: false });
  }

  /**
   * Reconciles an object under a finalizer, so that `cleanup` runs before it goes. It also needs `get`.
   *
   * A live object gets the finalizer first, and then `apply` gets its latest version. One that is being deleted goes
   * to `cleanup`. The finalizer is removed when that returns `done()`. `cleanup` may run more than once, and also if
   * `apply` never did.
   */
  withFinalizer(object: T, finalizer: string, steps: { apply(object: T): Action; cleanup(object: T): Action }): Action {
    const isHeld = ({ metadata }: T) => metadata.finalizers?.includes(finalizer);
    const latest = isHeld(object) || object.metadata.deletionTimestamp ? object : this.#hold(object, finalizer);
    if (!latest) return done();
    if (!latest.metadata.deletionTimestamp) {
      if (isHeld(latest)) return steps.apply(latest);
      // A watch's filter may hide that change, so it is no use waiting for one.
      throw new HostError("Conflict", `someone removed the finalizer ${finalizer} as soon as it was added`);
    }
    if (!isHeld(latest)) return done();
    const action = steps.cleanup(latest);
    if (action.result === "done") this.removeFinalizer(latest, finalizer);
    return action;
  }

  /** The object with the finalizer and its new resource version, unless it is gone. */
  #hold(object: T, finalizer: string): T | undefined {
    const latest = unlessMissing(() => {
      this.addFinalizer(object, finalizer);
      return this.get(object.metadata.name);
    });
    return latest?.metadata.uid === object.metadata.uid ? latest : undefined;
  }

  #finalize({ metadata: { name, uid } }: T, change: FinalizerChange): void {
    call("kube", (kube) => kube.finalize(this.#at, name, this.#json({ ...change, uid })));
  }

  #json(options: object): string {
    return json({ cluster: this.#cluster, ...options });
  }
}

function unlessMissing<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch (error) {
    if (error instanceof HostError && error.reason === "NotFound") return undefined;
    throw error;
  }
}
