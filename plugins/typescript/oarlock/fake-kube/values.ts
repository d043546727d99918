// Reads and compares JSON values.

/** Any JSON value. The fake host knows no schemas, so it has no types for them. */
export type Json = ReturnType<typeof JSON.parse>;

export function isMap(value: unknown): value is Record<string, Json> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Whether it is absent, or a map or a list with nothing in it. */
export function isEmpty(value: Json): boolean {
  return typeof (value ?? {}) === "object" && Object.keys(value ?? {}).length === 0;
}

export function same(first: Json, second: Json): boolean {
  const areAlike = (isMap(first) && isMap(second)) || (Array.isArray(first) && Array.isArray(second));
  if (!areAlike) return (first ?? null) === (second ?? null);
  const keys = Object.keys(first);
  return keys.length === Object.keys(second).length && keys.every((key) => same(field(first, key), field(second, key)));
}

/** Unlike `value[name]`, it finds nothing that is inherited, such as `constructor`. */
export function field(value: Json, name: string): Json {
  const has = typeof value === "object" && Object.prototype.propertyIsEnumerable.call(value ?? {}, name);
  return has ? (value[name] ?? undefined) : undefined;
}

export function stepsOf(pointer: string): string[] {
  const steps = pointer.split("/").slice(1);
  return steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** The pointer one step further. */
export function below(pointer: string, step: string): string {
  return `${pointer}/${step.replaceAll("~", "~0").replaceAll("/", "~1")}`;
}

export function above(pointer: string): string {
  return pointer.slice(0, pointer.lastIndexOf("/"));
}

/** What a JSON pointer leads to, or `undefined`. */
export function at(value: Json, pointer: string): Json {
  return stepsOf(pointer).reduce(field, value);
}

export function only(map: Json, keep: (key: string, value: Json) => boolean): Json {
  return Object.fromEntries(Object.entries(map).filter(([key, value]) => keep(key, value)));
}

export function withoutNulls(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isMap(value)) return value;
  const present = Object.entries(value).filter(([, inner]) => inner !== null && inner !== undefined);
  return Object.fromEntries(present.map(([key, inner]) => [key, withoutNulls(inner)]));
}
