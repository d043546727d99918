import { json } from "./json.ts";
import type { Kind, KubeObject } from "./objects.ts";
import type { Schema, Validation } from "./schema.ts";

/** The type of a kind's objects, as in `ObjectOf<typeof Boat>`. */
export type ObjectOf<K> = K extends Kind<infer T> ? T : never;

export type CustomResourceOptions<Spec, Status> = {
  apiVersion: `${string}.${string}/${string}`;
  kind: string;
  plural: string;
  namespaced: boolean;
  spec: Schema<Spec>;
  /** It comes with its subresource. */
  status?: Schema<Status>;
  shortNames?: string[];
  categories?: string[];
  /** Those of `kubectl get`. */
  columns?: {
    name: string;
    type: "string" | "integer" | "number" | "boolean" | "date";
    jsonPath: string;
    description?: string;
    format?: string;
    priority?: number;
  }[];
  /** Fields for field selectors, such as `.spec.colour`. */
  selectable?: string[];
  scale?: { specReplicasPath: string; statusReplicasPath: string; labelSelectorPath?: string };
  /** Rules on the whole object. */
  validations?: Validation[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  storage?: boolean;
  served?: boolean;
  /** A string is the warning that clients get. */
  deprecated?: boolean | string;
};

/** A symbol, so that a watch made by spreading the kind does not send it. */
const options = Symbol("options");
type Options = CustomResourceOptions<unknown, unknown>;
export type CustomResource<T extends KubeObject = KubeObject> = Kind<T> & { readonly [options]: Options };

/** One version of a kind. List it in the plugin's `crds`, with any other versions, for the module to carry its CRD. */
export function customResource<Spec, Status = never>(
  given: CustomResourceOptions<Spec, Status>,
): CustomResource<KubeObject & { spec: Spec; status?: Status }> {
  return { apiVersion: given.apiVersion, plural: given.plural, [options]: given };
}

/** The CRDs of some kinds. Those that are versions of one kind share a CRD. */
export function definitions(kinds: CustomResource[]): object[] {
  const all = kinds.map((kind) => kind[options]);
  const firsts = all.filter((one) => one === all.find((other) => nameOf(other) === nameOf(one)));
  return firsts.map((first) => {
    const name = nameOf(first);
    const versions = all.filter((other) => nameOf(other) === name);
    const crd = withoutVersions(first);
    if (versions.some((other) => json(withoutVersions(other)) !== json(crd))) {
      throw new Error(`${name}: its versions must have the same names, scope, labels and annotations`);
    }
    if (versions.filter(({ storage = true }) => storage).length !== 1) {
      throw new Error(`${name}: exactly one version is stored: give each other one \`storage: false\``);
    }
    return { ...crd, spec: { ...crd.spec, versions: versions.map(version) } };
  });
}

function nameOf({ apiVersion, plural }: Options): string {
  return `${plural}.${apiVersion.split("/")[0]}`;
}

function withoutVersions(given: Options) {
  const { apiVersion, kind, plural, shortNames, categories, labels, annotations } = given;
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: nameOf(given), labels, annotations },
    spec: {
      group: apiVersion.split("/")[0],
      scope: given.namespaced ? "Namespaced" : "Cluster",
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames, categories },
    },
  };
}

function version({ apiVersion, spec, status, scale, deprecated, served = true, storage = true, ...more }: Options) {
  const openAPIV3Schema = {
    type: "object",
    description: spec.json.description,
    required: ["spec"],
    properties: { spec: spec.json, status: status?.json },
    "x-kubernetes-validations": more.validations,
  };
  return {
    name: apiVersion.split("/")[1],
    served,
    storage,
    schema: { openAPIV3Schema },
    subresources: (status || scale) && { status: status && {}, scale },
    // The server drops a priority of 0, and a server-side apply would then conflict with an equal CRD.
    additionalPrinterColumns: more.columns?.map((column) => ({ ...column, priority: column.priority || undefined })),
    selectableFields: more.selectable?.map((jsonPath) => ({ jsonPath })),
    deprecated: deprecated ? true : undefined,
    deprecationWarning: typeof deprecated === "string" ? deprecated : undefined,
  };
}
