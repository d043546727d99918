// Which objects a list keeps.

import { names } from "../names.ts";
import { invalid, unknowable } from "./failures.ts";
import type { KindFacts } from "./kinds.ts";
import { at, field, type Json } from "./values.ts";

export type Test = (candidate: Json) => boolean;

export function labelTests(selector: string): Test[] {
  const requirements = selector.trim() ? selector.split(/,(?![^(]*\))/) : [];
  return requirements.map((requirement) => labelTest(requirement.trim()));
}

function labelTest(requirement: string): Test {
  const match = /^(\S+)\s+(in|notin)\s*\((.*)\)$/.exec(requirement) ?? /^(.*?)(!=|==|=)([^,]*)$/.exec(requirement);
  const key = (match?.[1] ?? requirement.replace(/^!/, "")).trim();
  const isNegated = match ? match[2] === "notin" || match[2] === "!=" : requirement.startsWith("!");
  const values = match?.[3]?.split(",").map((value) => value.trim()) ?? [];
  if (!names.isLabelKey(key) || !values.every(names.isLabelValue)) {
    throw invalid(`labelSelector: "${requirement}" is not a label requirement`);
  }
  return (candidate) => {
    const label = field(candidate.metadata.labels, key);
    const isListed = label !== undefined && (values.length === 0 || values.includes(label));
    return isListed !== isNegated;
  };
}

/** For a selector in an object, with `matchLabels` and `matchExpressions`. */
export function selects(selector: Json, candidate: Json): boolean {
  const requirements = Object.entries(selector.matchLabels ?? {}).map(([key, value]) => `${key}=${value}`);
  for (const { key, operator, values = [] } of selector.matchExpressions ?? []) {
    const forms = { In: `${key} in (${values})`, NotIn: `${key} notin (${values})`, Exists: key };
    requirements.push(field(forms, operator) ?? `!${key}`);
  }
  return requirements.every((requirement) => labelTest(requirement)(candidate));
}

export function fieldTests(kind: KindFacts, selector: string): Test[] {
  if (selector.includes("\\")) throw unknowable("what an escape in a field selector matches");
  const terms = selector.split(",").filter((term) => term !== "");
  return terms.map((term) => fieldTest(kind, term));
}

function fieldTest(kind: KindFacts, term: string): Test {
  const match = /^([^=]*?)(!=|==|=)([^=]*)$/.exec(term);
  if (!match) throw invalid(`fieldSelector: "${term}" is not FIELD=VALUE or FIELD!=VALUE`);
  const [, name = "", operator, wanted] = match;
  const selectable = { "metadata.name": "", "metadata.namespace": "", ...kind.selectable };
  if (!Object.hasOwn(selectable, name)) {
    if (!kind.selectable) throw unknowable(`whether ${kind.resource} can be selected by ${name}`);
    throw invalid(`fieldSelector: ${kind.resource} cannot be selected by ${name}`);
  }
  return (candidate) => {
    const value = at(candidate, `/${name.replaceAll(".", "/")}`) ?? field(selectable, name);
    if (value === undefined) throw unknowable(`the default of ${name}`);
    return (String(value) === wanted) !== (operator === "!=");
  };
}

/** Whether an index finds it. In the path, `*` stands for each item of a list. */
export function holds(value: Json, path: string, wanted: string): boolean {
  const star = path.indexOf("/*");
  const items = star < 0 ? undefined : at(value, path.slice(0, star));
  if (Array.isArray(items)) return items.some((item) => holds(item, path.slice(star + 2), wanted));
  return at(value, path) === wanted;
}
