// Admission hooks, which the API server asks before it carries out a write, and conversions between versions.

import type { Context } from "./context.ts";
import type { Kind, KubeObject } from "./objects.ts";
import type { AdmissionOperation, User } from "./types.ts";

/** The write that a hook is asked about. */
export type Admission<T extends KubeObject = KubeObject> = Kind & {
  operation: AdmissionOperation;
  /** The object as it is stored, or null for a create. */
  oldObject: T | null;
  user: User;
  dryRun: boolean;
  /** Adds a line that the write's author sees, whether or not the write is refused. */
  warn(message: string): void;
};

/** The writes that a hook is asked about. */
type Writes<T extends KubeObject> = {
  /** A plural may end in a subresource, as in `kind("v1", "pods/exec")`. */
  kinds: Kind<T>[];
  /** The default is `create` and `update`. */
  operations?: AdmissionOperation[];
  /** The old or the new object must match it. */
  labelSelector?: string;
};

export type Validator<Config, T extends KubeObject> = Writes<T> & {
  /** Gets the object as it would be, or for a delete, as it is. It may only read the cache. */
  run(object: T, request: Admission<T>, cx: Context<Config>): void;
};

export type Mutator<Config, T extends KubeObject> = Writes<T> & {
  /** As a validator's, but it changes the object in place, or returns another. */
  // biome-ignore lint/suspicious/noConfusingVoidType: `undefined` would refuse a function that has no `return`.
  run(object: T, request: Admission<T>, cx: Context<Config>): T | void;
};

export type Hook<Config> = Validator<Config, KubeObject> & { readonly mutating: boolean };

/** A hook that allows a write by returning nothing, or throws `Denial`. It is asked after every mutator. */
export function validator<Config, T extends KubeObject>(definition: Validator<Config, T>): Hook<Config> {
  return { ...definition, mutating: false };
}

/** A hook that may change the object. It may also throw `Denial`. */
export function mutator<Config, T extends KubeObject>(definition: Mutator<Config, T>): Hook<Config> {
  return { ...definition, mutating: true };
}

/** A version other than the hub. Each function returns the whole object, and need not set its `apiVersion`. */
export type Spoke<Hub extends KubeObject, T extends KubeObject> = {
  kind: Kind<T>;
  toHub(object: T): NoInfer<Hub>;
  fromHub(object: Hub): NoInfer<T>;
};

export type Conversion = { readonly hub: Kind; readonly spokes: Spoke<KubeObject, KubeObject>[] };

/** Converts a custom resource between any two of its versions, by way of one that is called the hub. */
export function conversion<Hub extends KubeObject, Others extends KubeObject[]>(
  hub: Kind<Hub>,
  ...spokes: { [Index in keyof Others]: Spoke<NoInfer<Hub>, Others[Index]> }
): Conversion {
  return { hub, spokes };
}

export type Webhooks<Config> = {
  /** Admission hooks, by names that are DNS labels. */
  hooks?: Record<string, Hook<Config>>;
  conversions?: Conversion[];
};
