// The Kubernetes part of the fake host. The Rust and Python SDKs have the same files, and pass the same cases.

import { HostError } from "../errors.ts";
import { bytes, type Collection, type Host, toBase64 } from "../host.ts";
import { json, parse } from "../json.ts";
import type { Kind, KubeObject } from "../objects.ts";
import { conform, fill, hide, keepHidden, type Revealed } from "./bodies.ts";
import { invalid, unknowable } from "./failures.ts";
import type { KindFacts } from "./kinds.ts";
import { evict, finalize, remove } from "./removals.ts";
import { fieldTests, holds, labelTests } from "./selectors.ts";
import { placeOf, Store, type Target, view } from "./store.ts";
import { checkServed, scaleOf } from "./subresources.ts";
import { at, type Json, only } from "./values.ts";
import { isReleased, perform, type Write } from "./writes.ts";

type WriteVerb = "create" | "apply" | "patch" | "update";

/** A test's own access to the objects of a cluster. It passes no check, and sees every value. */
export class FakeCluster {
  readonly #store: Store;
  readonly #clock: () => Date;

  constructor(store: Store, clock: () => Date) {
    this.#store = store;
    this.#clock = clock;
  }

  /** Stores an object with its status, as another client. One with no UID keeps that of the one before it. */
  put<T extends KubeObject>(kind: Kind<T>, object: T): T {
    const target = this.#stored(kind, object.metadata.namespace, object.metadata.name);
    const uid = object.metadata.uid ?? this.#store.find(target)?.metadata.uid;
    const stored = this.#store.put(target, { ...object, metadata: { ...object.metadata, uid } }, this.#clock());
    if (isReleased(target, stored)) this.#store.remove(target);
    return stored;
  }

  get<T extends KubeObject>(kind: Kind<T>, namespace: string | undefined, name: string): T | undefined {
    return this.#store.find(this.#stored(kind, namespace, name));
  }

  /** Every stored object of a kind, by namespace and name. */
  objects<T extends KubeObject>(kind: Kind<T>): T[] {
    const facts = this.#facts(kind);
    return this.#store.all(facts.resource).map((stored) => view(facts, stored));
  }

  /** Removes an object at once, whatever its finalizers. */
  remove(kind: Kind, namespace: string | undefined, name: string): void {
    this.#store.remove(this.#stored(kind, namespace, name));
  }

  #stored(kind: Kind, namespace: string | undefined, name: string): Target {
    return { kind: this.#facts(kind), namespace, name };
  }

  /** A test may also store a version that the server does not serve. */
  #facts({ apiVersion, plural }: Kind): KindFacts {
    try {
      return this.#store.resolve(apiVersion, plural);
    } catch (error) {
      if (!(error instanceof HostError)) throw error;
      return this.#store.facts(apiVersion, plural);
    }
  }
}

/** The base of `FakeHost`. It also has the handles, which a write may fill in, and the clock. */
export class FakeKube extends FakeCluster {
  readonly events: { warning: boolean; reason: string; message: string }[] = [];
  now = new Date("2030-01-01T00:00:00Z");
  /** A handle is an index into these. */
  protected readonly handles: Uint8Array[] = [];
  readonly #local: Store;
  readonly #remotes = new Map<string, Store>();
  readonly #plannedFailures: { verb: string; plural: string; error: HostError }[] = [];
  readonly #writes: string[] = [];
  #revealed: Revealed = {};
  #reviewer: ((review: Json) => object) | undefined;

  constructor() {
    const local = new Store();
    super(local, () => this.now);
    this.#local = local;
  }

  /** The cluster that calls with this kubeconfig reach. It starts empty. */
  remote(kubeconfig: string | Uint8Array, context?: string): FakeCluster {
    return new FakeCluster(this.#remote(bytes(kubeconfig), context), () => this.now);
  }

  /** Hides the other keys and annotations of Secrets, as the host does where no rule reveals them. */
  revealOnly(keys: string[] = [], annotations: string[] = []): void {
    this.#revealed = { hiddenKeys: keys, hiddenAnnotations: annotations };
  }

  /** Answers each access review and token review with a status. */
  onReview(reviewer: (review: Json) => object): void {
    this.#reviewer = reviewer;
  }

  /** Makes the next call with this verb fail. It is the name of a function of `kube`, such as `apply`. */
  failNext(verb: string, plural: string, error: HostError): void {
    this.#plannedFailures.push({ verb, plural, error });
  }

  /** The writes that succeeded since the last look, such as `apply configmaps team-a/settings`. */
  takeWrites(): string[] {
    return this.#writes.splice(0);
  }

  protected kube(): Host["kube"] {
    const removal = (verb: string, perform: typeof remove) => (where: Collection, name: string, text: string) => {
      const options = parse(text);
      const [store, target] = this.#open(verb, where, name, options);
      perform(store, target, options, this.now);
      this.#note(verb, where, target, options);
    };
    const write = (verb: WriteVerb) => (where: Collection, name: string, body: string, options: string) =>
      json(this.#write(verb, where, name, parse(body), parse(options)));
    return {
      get: (where, name, options) => json(this.#get(where, name, parse(options))),
      list: (where, options) => this.#list(where, parse(options)).map((found) => json(found)),
      create: (where, body, options) => write("create")(where, "", body, options),
      apply: write("apply"),
      patch: write("patch"),
      update: write("update"),
      delete: removal("delete", remove),
      evict: removal("evict", evict),
      finalize: removal("finalize", finalize),
      requestToken: (where, name, request) => json(this.#requestToken(where, name, parse(request))),
      discover: (query) => json({ kinds: this.#storeFor(parse(query)).discover(parse(query)), unavailable: [] }),
      recordEvent: (event) => this.events.push(parse(event)),
    };
  }

  #handleValue(handle: number): Uint8Array {
    const value = this.handles[handle];
    if (!value) throw invalid("no such handle");
    return value;
  }

  #remote(kubeconfig: Uint8Array, context = ""): Store {
    const key = `${toBase64(kubeconfig)} ${context}`;
    const store = this.#remotes.get(key) ?? new Store();
    this.#remotes.set(key, store);
    return store;
  }

  #storeFor({ cluster }: Json): Store {
    return cluster ? this.#remote(this.#handleValue(cluster.kubeconfig), cluster.context) : this.#local;
  }

  /** Fails as the test planned, or else finds what the call is about. */
  #open(verb: string, { apiVersion, plural, namespace }: Collection, name: string, options: Json): [Store, Target] {
    const position = this.#plannedFailures.findIndex((planned) => planned.verb === verb && planned.plural === plural);
    if (position >= 0) throw this.#plannedFailures.splice(position, 1)[0]?.error;
    const store = this.#storeFor(options);
    const kind = store.resolve(apiVersion, plural);
    if (kind.namespaced === false && namespace !== undefined) {
      throw invalid(`${kind.resource} are cluster-scoped: give no namespace`);
    }
    if (kind.namespaced && namespace === undefined && verb !== "list") {
      throw invalid(`${kind.resource} are namespaced: give a namespace`);
    }
    if (verb !== "list" && verb !== "create" && /^\.{0,2}$|[/%]/.test(name)) {
      throw invalid(`"${name}" is not the name of a Kubernetes object`);
    }
    return [store, { kind, namespace, name }];
  }

  #shown(target: Target, found: Json): Json {
    return target.kind.resource === "secrets" ? hide(this.#revealed, found) : found;
  }

  #get(where: Collection, name: string, options: Json): Json {
    const [store, target] = this.#open("get", where, name, options);
    const found = store.get(target);
    checkServed(target, options.subresource);
    return options.subresource === "scale" ? scaleOf(target, found) : reply(this.#shown(target, found), options);
  }

  #list(where: Collection, options: Json): Json[] {
    const [store, target] = this.#open("list", where, "", options);
    const { labelSelector = "", fieldSelector = "", index } = options;
    const tests = [...labelTests(labelSelector), ...fieldTests(target.kind, fieldSelector)];
    if (index) tests.push((found) => holds(found, index.path, index.value));
    return store
      .all(target.kind.resource)
      .filter((found) => [undefined, found.metadata.namespace].includes(where.namespace))
      .map((found) => this.#shown(target, view(target.kind, found)))
      .filter((found) => tests.every((test) => test(found)))
      .map((found) => reply(found, options));
  }

  #write(verb: WriteVerb, where: Collection, name: string, body: Json, options: Json): Json {
    const { patchType = "merge", subresource, managerSuffix, force, dryRun } = options;
    const manager = managerSuffix ? `the plugin/${managerSuffix}` : "the plugin";
    const write: Write = { mode: verb === "patch" ? patchType : verb, body, subresource, manager, force, dryRun };
    if (verb === "create" && subresource) throw invalid("a subresource cannot be created");
    const [store, target] = this.#open(verb, where, name, options);
    if (verb === "create") target.name = at(body, "/metadata/name") ?? "";
    conform(target, write);
    fill(target, body, options.fill ?? [], (handle) => this.#handleValue(handle));
    const form = options.reply ?? "object";
    if (target.kind.source === "built-in" && where.plural.endsWith("reviews")) {
      if (form !== "object") throw invalid("a review's result is in its reply: ask for all of that");
      return this.#review(body);
    }
    if (target.kind.resource === "secrets") {
      if (verb === "update") keepHidden(body, store.get(target), this.#shown(target, store.get(target)));
      delete body.hiddenKeys;
      delete body.hiddenAnnotations;
    }
    const written = perform(store, target, write, this.now);
    this.#note(verb, where, { ...target, name: written.metadata.name }, options);
    return form === "nothing" ? null : reply(this.#shown(target, written), { metadataOnly: form === "metadata" });
  }

  #review(review: Json): Json {
    if (!this.#reviewer) throw unknowable("the answer to a review, unless the test gives one with `onReview`");
    const status = this.#reviewer(structuredClone(review));
    delete review.spec?.token;
    return { ...review, status };
  }

  #note(verb: string, { plural }: Collection, target: Target, { dryRun, cluster }: Json): void {
    if (!dryRun) this.#writes.push(`${cluster ? "remote " : ""}${verb} ${plural} ${placeOf(target)}`);
  }

  #requestToken(where: Collection, name: string, request: Json): Json {
    const [store, target] = this.#open("request-token", where, name, request);
    const seconds = request.expirationSeconds ?? 3600;
    if (target.kind.resource !== "serviceaccounts") throw invalid("only serviceaccounts have tokens");
    store.get(target);
    if (seconds < 600) throw invalid("a token must last at least 600 seconds");
    const handle = this.handles.push(bytes(`token of ${placeOf(target)}`)) - 1;
    return { handle, expiresAt: Math.floor(this.now.getTime() / 1000) + seconds };
  }
}

function reply(found: Json, { metadataOnly }: Json): Json {
  return only(found, (key) => !metadataOnly || ["apiVersion", "kind", "metadata", "hiddenAnnotations"].includes(key));
}
