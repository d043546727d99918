import type { ErrorCode } from "./contract.ts";

/** Later hosts may give other words. */
export type Reason =
  | ("Denied" | "NotFound" | "AlreadyExists" | "Conflict" | "Invalid" | "Forbidden" | "UnknownKind")
  | ("Unavailable" | "FailedPrecondition" | "DisruptionBudget" | "TooLarge" | "RenderFailed")
  | (string & {});

/** A host call that was refused or that failed. */
export class HostError extends Error {
  override readonly name = "HostError";
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(`${reason}: ${message}`);
    this.reason = reason;
  }
}

/** Ends a reconcile with no retry until the next change. Anything else that is thrown is retried. */
export class PermanentError extends Error {
  override readonly name = "PermanentError";
}

/** Refuses a write, whose author reads the message. Anything else that a hook throws is a failure of the hook. */
export class Denial extends Error {
  override readonly name = "Denial";
}

/** A renderer's refusal. `path` is a JSON pointer into the input. */
export class RenderError extends Error {
  override readonly name = "RenderError";
  readonly code: ErrorCode;
  readonly path: string;

  constructor(path: string, message: string, code: ErrorCode = "InvalidInput") {
    super(message);
    this.code = code;
    this.path = path;
  }
}
