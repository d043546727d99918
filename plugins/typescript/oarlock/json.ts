// JSON that keeps Kubernetes' 64-bit integers whole. One that a `number` would round is a `bigint` instead.

/** What the component's engine adds to `JSON`. Node.js has it from version 21, so older ones round in unit tests. */
const engine = JSON as { rawJSON?: (text: string) => unknown };
type Reviver = (key: string, value: unknown, context?: { source?: string }) => unknown;

const exactly: Reviver = (_key, value, context) => {
  const source = context?.source ?? "";
  return Number.isSafeInteger(value) || !/^-?\d{16,19}$/.test(source) ? value : BigInt(source);
};

export const parse = (text: string): ReturnType<typeof JSON.parse> =>
  // A reviver is slow, and few texts need it.
  /\d{16}/.test(text) ? JSON.parse(text, exactly) : JSON.parse(text);

// On the prototype, so that a plugin's own `JSON.stringify` of an object works too.
Object.defineProperty(BigInt.prototype, "toJSON", {
  configurable: true,
  writable: true,
  value(this: bigint): unknown {
    return engine.rawJSON?.(this.toString()) ?? Number(this);
  },
});

export const json = JSON.stringify;
