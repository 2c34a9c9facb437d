import { AsyncLocalStorage } from "node:async_hooks";

import { Connection, type Reply } from "./connection.js";
import { RecorderError, Refusal, warn } from "./errors.js";
import { type Command, commandFor, failsOpen, type Options } from "./options.js";
import { encode } from "./values.js";

/** A call that is about to run. */
export interface Call {
  tool: string;
  /** Undefined if they are not known. */
  params: unknown;
  /** The arguments as the model gave them, if the SDK has filled in or converted some since. */
  requested?: unknown;
  id?: string | undefined;
  /** The SDK says that a person approved this very call. */
  isApproved?: boolean;
  /** Ends a wait for approval. */
  signal?: unknown;
}

/** A call that may run, and must then be ended once. */
export interface Running {
  isFaked: false;
  end(outcome: "ran" | "failed" | "denied", output: unknown): void;
  fail(error: unknown): void;
  /** The SDK will start it again. */
  pause(): void;
}

export interface Faked {
  isFaked: true;
  output: unknown;
}

const unrecorded: Running = { isFaked: false, end: () => undefined, fail: () => undefined, pause: () => undefined };

/** Puts calls to `gate`, which it starts when there is none. */
export class Gate {
  readonly sessions = new AsyncLocalStorage<string>();
  readonly #command: Command;
  readonly #failsOpen: boolean;
  readonly #fakes: Map<string, (params: never) => unknown>;
  #connection: Connection | undefined;

  constructor(options: Options) {
    this.#command = commandFor(options);
    this.#failsOpen = failsOpen(options);
    this.#fakes = new Map(Object.entries(options.fakes ?? {}));
  }

  /** Rejects with a {@link Refusal} or a {@link RecorderError} if the call must not run. */
  async begin(call: Call): Promise<Running | Faked> {
    const signal = call.signal instanceof AbortSignal ? call.signal : undefined;
    let described = this.#describe(call);
    let reply: Reply;
    try {
      reply = await this.#connect().ask(callRequest(call, described, true));
      if (reply.answer === "wait") {
        const details = reply.refusal?.details;
        warn(`${call.tool} waits for approval: ${String(details?.command)}`);
        await this.#connect().ask(encode({ op: "wait", approval: details?.approvalId }), reply.seconds, signal);
        signal?.throwIfAborted();
        described = this.#describe(call); // what will run now, should the arguments have been changed
        reply = await this.#connect().ask(callRequest(call, described, false));
      }
    } catch (error) {
      this.#tolerate(error, call.tool);
      return unrecorded;
    }
    return this.#follow(reply, call, described);
  }

  /** Never waits for an approval, which would stop the whole program. */
  beginSync(call: Call): Running | Faked {
    const described = this.#describe(call);
    let reply: Reply;
    try {
      reply = this.#connect().askSync(callRequest(call, described, false));
    } catch (error) {
      this.#tolerate(error, call.tool);
      return unrecorded;
    }
    return this.#follow(reply, call, described);
  }

  /** Returns once `gate` has taken a request of the present session. */
  record(what: string, request: Record<string, unknown>): void {
    try {
      this.#connect().askSync(encode({ ...request, session: this.sessions.getStore() }));
    } catch (error) {
      this.#tolerate(error, what);
    }
  }

  close(): void {
    this.#connection?.close();
  }

  #connect(): Connection {
    if (!this.#connection?.isOpen) {
      this.#connection = new Connection(this.#command);
    }
    return this.#connection;
  }

  /** Warns even if it throws, since an SDK hands a tool's error only to the model. */
  #tolerate(error: unknown, what: string): void {
    if (!(error instanceof RecorderError)) {
      throw error;
    }
    warn(`${what} was not recorded: ${error.message}`);
    if (!this.#failsOpen) {
      throw error;
    }
  }

  #describe(call: Call): Described {
    return {
      names: encode({ session: this.sessions.getStore(), tool: call.tool }),
      args: encode({ params: call.params ?? null, requested: call.requested }),
    };
  }

  #follow(reply: Reply, call: Call, described: Described): Running | Faked {
    if (reply.answer === "fake") {
      const fake = this.#fakes.get(call.tool);
      return { isFaked: true, output: fake ? fake(call.params as never) : reply.output };
    }
    if (reply.answer !== "run") {
      throw reply.refusal ? new Refusal(reply.refusal) : new RecorderError("gate did not answer the call");
    }
    // The tool has had its effect by now, so an error would only make the agent repeat it.
    const tell = (...parts: string[]): void => {
      this.#connect().tell(join(described.names, ...parts), (error) => {
        warn(`the result of ${call.tool} was not recorded: ${error.message}`);
      });
    };
    const running: Running = {
      isFaked: false,
      end: (outcome, output) => {
        tell(encode({ op: "result", id: reply.id, outcome, output }));
      },
      fail: (error) => {
        running.end("failed", error);
      },
      pause: () => {
        tell(encode({ op: "pause", id: reply.id }), described.args);
      },
    };
    return running;
  }
}

/** The members that name a call, and its arguments as they were before it ran. */
interface Described {
  names: string;
  args: string;
}

function join(...parts: string[]): string {
  return parts.filter((part) => part !== "").join(",");
}

function callRequest(call: Call, described: Described, canWait: boolean): string {
  const approvedBy = call.isApproved ? [unnamedApprover] : undefined;
  const members = encode({ op: "call", id: call.id, approved_by: approvedBy, can_wait: canWait });
  return join(members, described.names, described.args);
}

/** What a ledger says where it has no name. */
export const unnamedApprover = "user";

/** Runs a tool, and ends its call if it throws. */
export async function attempt<T>(running: Running, run: () => T): Promise<Awaited<T>> {
  try {
    return await run();
  } catch (error) {
    running.fail(error);
    throw error;
  }
}
