export type OwnerReference = { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean };
export type Metadata = {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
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

export type ConfigMap = KubeObject & { data?: Record<string, string> };
export const ConfigMap = kind<ConfigMap>("v1", "configmaps");
export type Secret = KubeObject & {
  type?: string;
  data?: Record<string, string>;
  hiddenKeys?: string[];
  hiddenAnnotations?: string[];
};
export const Secret = kind<Secret>("v1", "secrets");
