import { Api } from "./api.ts";
import { call, messageOf, now, printable } from "./host.ts";
import { json } from "./json.ts";
import { type Kind, type KubeObject, type Metadata, type OwnerReference, ownerReference } from "./objects.ts";
import { telemetry } from "./telemetry.ts";
import type { Key } from "./types.ts";

export class Context<Config> {
  /** The Plugin's `spec.config`. */
  readonly config: Config;
  /** Of the object being reconciled. The name is empty in `map`, a filter and a timer. */
  readonly key: Key;
  readonly #object: KubeObject | undefined;

  constructor(config: Config, key: Key, object?: KubeObject) {
    this.config = config;
    this.key = key;
    this.#object = object;
  }

  /** Objects in one namespace: that of the reconciled object, unless you name another. */
  api<T extends KubeObject>(kind: Kind<T>, namespace = this.key.namespace): Api<T> {
    return new Api(kind, namespace);
  }

  /** Objects of a cluster-scoped kind, or lists across namespaces. */
  clusterApi<T extends KubeObject>(kind: Kind<T>): Api<T> {
    return new Api(kind);
  }

  /** A reference that makes the reconciled object another one's controller. */
  controllerReference(): OwnerReference {
    if (!this.#object) throw new Error("there is no reconciled object to be an owner");
    return { ...ownerReference(this.#object), controller: true };
  }

  /** Metadata for an object that the reconciled object controls. */
  ownedMetadata(name: string): Metadata {
    return { name, ownerReferences: [this.controllerReference()] };
  }

  /** Unlike `new Date()`, it follows the clock of a `FakeHost`. */
  now(): Date {
    return now();
  }

  /** An Event that cannot be stored goes to the log. */
  event(reason: string, message: string): void {
    record(false, reason, message);
  }

  warning(reason: string, message: string): void {
    record(true, reason, message);
  }
}

function record(warning: boolean, reason: string, message: string): void {
  try {
    call("kube", (kube) => kube.recordEvent(json({ warning, reason, message: printable(message) })));
  } catch (error) {
    telemetry.log("warn", `cannot record the Event ${reason} (${message}): ${messageOf(error)}`);
  }
}
