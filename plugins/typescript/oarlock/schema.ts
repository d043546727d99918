// TypeScript's types are gone when a plugin runs. So a CRD's schema is a value, and the type comes from that.

import { type Condition, LONGEST_MESSAGE } from "./conditions.ts";

declare const shape: unique symbol;
/** A structural schema, for values of the type `T`. */
export type Schema<T = unknown> = { readonly json: Record<string, unknown>; readonly [shape]?: T };
export type Infer<S> = S extends Schema<infer T> ? T : never;

/** A rule in CEL. `self` is the value, and `oldSelf` the one before an update. */
export type Validation = {
  rule: string;
  message?: string;
  messageExpression?: string;
  fieldPath?: string;
  reason?: string;
  optionalOldSelf?: boolean;
};

type Keywords<T> = {
  description?: string;
  default?: T;
  validations?: Validation[];
  [extension: `x-kubernetes-${string}`]: unknown;
};
type Bounds = { minimum?: number; maximum?: number; multipleOf?: number; format?: string };
type Optional<T> = Schema<T> & { readonly isOptional: true };
type Fields = Record<string, Schema>;
type OptionalNames<F> = { [Name in keyof F]: F[Name] extends { isOptional: true } ? Name : never }[keyof F];
type Flat<T> = { [Name in keyof T]: T[Name] };
type ObjectWith<F extends Fields> = Flat<
  { [Name in Exclude<keyof F, OptionalNames<F>>]: Infer<F[Name]> } & { [Name in OptionalNames<F>]?: Infer<F[Name]> }
>;

function make<T>(json: object, { validations, ...keywords }: Keywords<unknown> = {}): Schema<T> {
  return { json: { ...json, ...keywords, "x-kubernetes-validations": validations } };
}

/** The API server finds null in no `enum`, even if it is listed. It does skip `allOf` for null. */
function withNull({ enum: words, ...others }: Schema["json"]): Schema["json"] {
  const choice = words ? { allOf: [{ enum: words }] } : {};
  return { ...others, ...choice, nullable: true };
}

export const schema = {
  string: (
    keywords?: Keywords<string> & { minLength?: number; maxLength?: number; pattern?: string; format?: string },
  ): Schema<string> => make({ type: "string" }, keywords),
  integer: (keywords?: Keywords<number> & Bounds): Schema<number> =>
    make({ type: "integer", format: "int64" }, keywords),
  number: (keywords?: Keywords<number> & Bounds): Schema<number> => make({ type: "number" }, keywords),
  boolean: (keywords?: Keywords<boolean>): Schema<boolean> => make({ type: "boolean" }, keywords),
  /** Such as a port, which is a number or a name. */
  intOrString: (keywords?: Keywords<number | string>): Schema<number | string> =>
    make({ "x-kubernetes-int-or-string": true }, keywords),
  enum: <const Word extends string>(words: readonly Word[], keywords?: Keywords<NoInfer<Word>>): Schema<Word> =>
    make({ type: "string", enum: words }, keywords),
  /** Any JSON, which the API server keeps as it is. */
  unknown: (keywords?: Keywords<unknown>): Schema<unknown> =>
    make({ "x-kubernetes-preserve-unknown-fields": true }, keywords),

  array: <T>(item: Schema<T>, keywords?: Keywords<T[]> & { minItems?: number; maxItems?: number }): Schema<T[]> =>
    make({ type: "array", items: item.json }, keywords),
  record: <T>(
    value: Schema<T>,
    keywords?: Keywords<Record<string, T>> & { minProperties?: number; maxProperties?: number },
  ): Schema<Record<string, T>> => make({ type: "object", additionalProperties: value.json }, keywords),
  /** Each field is required, unless it is `optional`. */
  object<F extends Fields>(fields: F, keywords?: Keywords<object>): Schema<ObjectWith<F>> {
    const entries = Object.entries(fields);
    const properties = Object.fromEntries(entries.map(([name, field]) => [name, field.json]));
    const required = entries.filter(([, field]) => !("isOptional" in field)).map(([name]) => name);
    return make({ type: "object", properties, required: required.length ? required : undefined }, keywords);
  },
  optional: <T>(field: Schema<T>): Optional<T> => ({ ...field, isOptional: true }),
  nullable: <S extends Schema>(value: S): Omit<S, typeof shape> & Schema<Infer<S> | null> =>
    ({ ...value, json: withNull(value.json) }) as never,

  /** For `status.conditions`. Controllers that apply different conditions do not conflict. */
  conditions(): Optional<Condition[]> {
    const condition = schema.object(
      {
        type: schema.string({ description: "The aspect.", maxLength: 316 }),
        status: schema.enum(["True", "False", "Unknown"], { description: "Whether it holds." }),
        reason: schema.string({
          description: "Why, as one word in CamelCase.",
          maxLength: 1024,
          pattern: "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$",
        }),
        message: schema.string({ description: "Why, for people.", maxLength: LONGEST_MESSAGE }),
        lastTransitionTime: schema.string({ description: "When the status last changed.", format: "date-time" }),
        observedGeneration: schema.optional(
          schema.integer({ description: "The generation that this is about.", minimum: 0 }),
        ),
      },
      { description: "One aspect of the object's state." },
    );
    const byType = { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] };
    return schema.optional(schema.array(condition, byType));
  },
};
