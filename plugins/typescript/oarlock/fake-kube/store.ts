// The objects of one cluster, and the kinds that it serves.

import { HostError, type Reason } from "../errors.ts";
import { invalid, unknowable } from "./failures.ts";
import {
  BUILT_IN,
  byPreference,
  CRDS,
  factsOf,
  isBuiltInGroup,
  type KindFacts,
  pluralAndGroup,
  resourceName,
  UNNAMED,
  versionOf,
} from "./kinds.ts";
import { generationOf, tidy } from "./objects.ts";
import { managerOf, type Owners, update } from "./ownership.ts";
import type { Json } from "./values.ts";

/** An object, which may not exist. */
export type Target = { kind: KindFacts; namespace: string | undefined; name: string };

export function timestamp(time: Date, secondsLater = 0): string {
  return new Date(time.getTime() + secondsLater * 1000).toISOString().replace(/\.\d+/, "");
}

export function placeOf({ namespace, name }: Target): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function failure(target: Target, reason: Reason, what: string): HostError {
  return new HostError(reason, `${target.kind.resource} ${placeOf(target)} ${what}`);
}

/** A space sorts before all that a name can have. */
function keyOf({ kind, namespace = "", name }: Target): string {
  return `${kind.resource} ${namespace} ${name}`;
}

export class Store {
  readonly #objects = new Map<string, Json>();
  readonly #owners = new Map<string, Owners>();
  #lastVersion = 0;
  #lastSerial = 0;

  /** For UIDs and generated names. */
  nextSerial(): number {
    return ++this.#lastSerial;
  }

  facts(apiVersion: string, plural: string): KindFacts {
    const resource = resourceName(apiVersion, plural);
    const kind = factsOf(apiVersion, resource, this.#objects.get(`${CRDS}  ${resource}`));
    return { ...kind, name: kind.name ?? this.all(resource).find((stored) => stored.kind !== UNNAMED)?.kind };
  }

  /** The kind that a call names. Its version may be a choice, such as `*` or `v1|v2`. */
  resolve(apiVersion: string, plural: string): KindFacts {
    const kind = this.facts(apiVersion, plural);
    const wanted = versionOf(apiVersion);
    const stored = this.all(kind.resource).map((stored) => versionOf(stored.apiVersion));
    const versions = kind.versions ?? stored.sort(byPreference);
    const chosen = versions.find((version) => wanted === "*" || wanted.split("|").includes(version));
    if (chosen) return this.facts(apiVersion.slice(0, -wanted.length) + chosen, plural);
    if (!kind.versions && !isBuiltInGroup(kind.resource)) return kind;
    throw new HostError("UnknownKind", `the server has no ${plural} in ${apiVersion}`);
  }

  discover(query: Json): Json[] {
    if (query.group === undefined && (query.kind ?? query.plural) !== undefined) {
      throw invalid("a query for a kind or a plural needs its group");
    }
    const described = [...Object.keys(BUILT_IN), ...this.all(CRDS).map((crd) => crd.metadata.name)];
    const stored = [...this.#objects.keys()].map((key) => key.split(" ")[0]);
    const served = [];
    for (const resource of new Set([...described, ...stored].sort())) {
      const [plural, group] = pluralAndGroup(resource);
      const prefix = group && `${group}/`;
      const facts = this.facts(prefix, plural);
      const wanted = { group, plural, kind: facts.name ?? query.kind };
      if (Object.entries(wanted).some(([name, value]) => (query[name] ?? value) !== value)) continue;
      if (!facts.versions) throw unknowable(`how ${resource} are served, unless the test stores their CRD`);
      for (const version of facts.versions.filter((version) => (query.version ?? version) === version)) {
        served.push(servedKind(this.facts(prefix + version, plural), plural));
      }
    }
    return served.sort((first, second) => byPreference(versionOf(first.apiVersion), versionOf(second.apiVersion)));
  }

  /** By namespace and name, each in the version in which it was written. */
  all(resource: string): Json[] {
    const keys = [...this.#objects.keys()].filter((key) => key.startsWith(`${resource} `));
    return keys.sort().map((key) => this.#objects.get(key));
  }

  find(target: Target): Json {
    const stored = this.#objects.get(keyOf(target));
    return stored && view(target.kind, stored);
  }

  get(target: Target): Json {
    const found = this.find(target);
    if (!found) throw failure(target, "NotFound", "not found");
    return found;
  }

  owners(target: Target): Owners {
    return this.#owners.get(keyOf(target)) ?? {};
  }

  save(target: Target, object: Json, owners: Owners): Json {
    object.metadata.resourceVersion = String(++this.#lastVersion);
    this.#objects.set(keyOf(target), structuredClone(object));
    this.#owners.set(keyOf(target), owners);
    return object;
  }

  remove(target: Target): void {
    this.#objects.delete(keyOf(target));
    this.#owners.delete(keyOf(target));
  }

  /** A test's write, which passes no check. With another UID, or with none, it is another object. */
  put(target: Target, given: Json, now: Date): Json {
    const { kind } = target;
    const object = tidy(kind, { ...given, kind: given.kind ?? kind.name ?? UNNAMED, apiVersion: kind.apiVersion });
    const { metadata } = object;
    metadata.uid ||= `uid-${this.nextSerial()}`;
    if (this.#objects.get(keyOf(target))?.metadata.uid !== metadata.uid) this.remove(target);
    const old = this.#objects.get(keyOf(target));
    metadata.creationTimestamp ??= old?.metadata.creationTimestamp ?? timestamp(now);
    const generation = generationOf(kind, old, object);
    if (generation && [undefined, old?.metadata.generation].includes(metadata.generation)) {
      metadata.generation = generation;
    }
    const owners = update(kind, old ?? {}, this.owners(target), managerOf("the test", false), object);
    return this.save(target, object, owners);
  }
}

/** A copy of the object, as this version of its kind shows it. */
export function view(kind: KindFacts, stored: Json): Json {
  if (/[|*]/.test(kind.apiVersion)) {
    throw unknowable(`which version ${kind.apiVersion} stands for, unless the test stores the CRD`);
  }
  if (kind.isConverted && stored.apiVersion !== kind.apiVersion) {
    throw unknowable(`how ${kind.resource} are converted to ${kind.apiVersion}`);
  }
  return { ...structuredClone(stored), apiVersion: kind.apiVersion };
}

function servedKind({ apiVersion, name, namespaced, versions, verbs, subresources }: KindFacts, plural: string): Json {
  const preferred = versionOf(apiVersion) === versions?.[0];
  return { apiVersion, kind: name, plural, singular: name?.toLowerCase(), namespaced, preferred, verbs, subresources };
}
