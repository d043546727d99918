// JSON that keeps Kubernetes' 64-bit integers whole. One that a `number` would round is a `bigint` instead.

/** What the component's engine adds to `JSON`. Node.js has it from version 21, so older ones round in unit tests. */
const engine = JSON as { rawJSON?: (text: string) => unknown };
type Reviver = (key: string, value: unknown, context?: { source?: string }) => unknown;

const exactly: Reviver = (_key, value, context) => {
  const source = context?.source ?? "";
  return Number.isSafeInteger(value) || !/^-?\d{16,19}$/.test(source) ? value : BigInt(source);
};

/** Looking at each value is slow, and few texts need it. */
const mayHoldBigint = (text: string) => /\d{16}/.test(text);

export const parse = (text: string): ReturnType<typeof JSON.parse> =>
  mayHoldBigint(text) ? JSON.parse(text, exactly) : JSON.parse(text);

// On the prototype, so that a plugin's own `JSON.stringify` of an object works too.
Object.defineProperty(BigInt.prototype, "toJSON", {
  configurable: true,
  writable: true,
  value(this: bigint): unknown {
    return engine.rawJSON?.(this.toString()) ?? Number(this);
  },
});

export const json = JSON.stringify;

/** Throws if a value holds one of the text's integers rounded, as a copy by way of `JSON.parse` leaves it. */
export function checkUnrounded(text: string, value: unknown): void {
  if (!mayHoldBigint(text)) return;
  const integers = new Set(leavesOf(parse(text)).filter((leaf) => typeof leaf === "bigint"));
  const byRounded = new Map([...integers].map((integer) => [Number(integer), integer]));
  for (const leaf of leavesOf(value)) {
    const integer = typeof leaf === "number" ? byRounded.get(leaf) : undefined;
    if (integer === undefined || integers.has(BigInt(String(leaf)))) continue;
    throw new RangeError(`${integer} was rounded to ${leaf}: keep it a bigint, and copy with \`structuredClone\``);
  }
}

function leavesOf(value: unknown): unknown[] {
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(leavesOf) : [value];
}
