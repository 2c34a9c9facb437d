/** Records and guards an agent's tool calls, through one long-lived `gate`. Start with {@link Recorder}. */

export { RecorderError, Refusal } from "./errors.js";
export type { Options } from "./options.js";
export type { PendingCall } from "./pending.js";
export { Recorder } from "./recorder.js";
export type { Kind, Session } from "./recorder.js";
export type { WrapOptions } from "./wrap.js";
