import { fromBase64, toBase64 } from "./host.ts";

export type OwnerReference = {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
};
export type Metadata = {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
};
export type KubeObject = { apiVersion?: string; kind?: string; metadata: Metadata };

declare const shape: unique symbol;
/** Names a kind, and carries the type of its objects. Nothing checks that type at run time. */
export type Kind<T extends KubeObject = KubeObject> = { apiVersion: string; plural: string; readonly [shape]?: T };

export function kind<T extends KubeObject>(apiVersion: string, plural: string): Kind<T> {
  return { apiVersion, plural };
}

/** The kind in the version that the API server prefers: of these, or with none, of all. */
export function preferredKind<T extends KubeObject>(group: string, plural: string, ...versions: string[]): Kind<T> {
  return kind(`${group}/${versions.join("|") || "*"}`, plural);
}

export type Namespace = KubeObject;
export const Namespace = kind<Namespace>("v1", "namespaces");
export type ConfigMap = KubeObject & { data?: Record<string, string>; binaryData?: Record<string, string> };
export const ConfigMap = kind<ConfigMap>("v1", "configmaps");
export type Secret = KubeObject & {
  type?: string;
  data?: Record<string, string>;
  hiddenKeys?: string[];
  hiddenAnnotations?: string[];
};
export const Secret = kind<Secret>("v1", "secrets");

/** The reference to the owner that controls an object. */
export function controllerOf({ metadata }: KubeObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find((owner) => owner.controller);
}

/** A reference that makes a stored object an owner, though not the controller. */
export function ownerReference({ apiVersion = "", kind = "", metadata }: KubeObject): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "" };
}

/** There is none unless the Secret has the key and a rule reveals it. */
export function secretValue({ data = {} }: Secret, key: string): Uint8Array | undefined {
  return Object.hasOwn(data, key) ? fromBase64(data[key] ?? "") : undefined;
}

export function setSecretValue(secret: Secret, key: string, value: string | Uint8Array): void {
  secret.data = { ...secret.data, [key]: toBase64(value) };
}
