/** `gate` is missing or has ended, or could not write. A call that throws it has not run. */
export class RecorderError extends Error {
  override readonly name = "RecorderError";
}

/** A refusal, as `gate` words it. */
export interface RefusalFields {
  code: string;
  cause: string;
  fix: string;
  retryable: boolean;
  details?: Record<string, string>;
}

/** The guard did not let a call run. The message is written for the model. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  /** Such as `TOOL_DENIED` or `APPROVAL_REQUIRED`. */
  readonly code: string;
  /** Whether the same call may pass later. */
  readonly retryable: boolean;
  /** The `rule` that refused, or the `approvalId` and the `command` that approves. */
  readonly details: Readonly<Record<string, string>>;

  constructor(fields: RefusalFields) {
    super(`${fields.code}: ${fields.cause}; ${fields.fix}`);
    this.code = fields.code;
    this.retryable = fields.retryable;
    this.details = fields.details ?? {};
  }
}

/** Unlike `process.emitWarning`, this is also seen while the process exits. */
export function warn(text: string): void {
  console.warn(`gate: ${text}`);
}

export function warnUnwrapped(tool: string): void {
  warn(`calls of ${tool} will not be recorded, since it has no function that runs in this process`);
}
