import { wrapAiTool } from "./ai-sdk.js";
import { Gate, unnamedApprover } from "./gate.js";
import { wrapLangChainTool } from "./langchain.js";
import { wrapOpenAiTool } from "./openai-agents.js";
import { type Options, uniqueName } from "./options.js";
import { describePending, type PendingCall } from "./pending.js";
import { type AnyFunction, wrap, type WrapOptions } from "./wrap.js";

/** One conversation. */
export interface Session {
  /** Such as the test's. Each use of a name is a new session. */
  name?: string;
  /** Instead of a name: all that has this id is one session, in any process. */
  id?: string;
  /** What the user said. Rules ask whether a value came from there. */
  prompt?: string;
}

/** What can be recorded beside calls and their results. */
export type Kind = "prompt" | "response" | "checkpoint" | "intent" | "decision" | "retry" | "error" | "recovery";

/**
 * Records each call of the tools that it has wrapped before the call runs, and its result after.
 * A call that the guard refuses, or that cannot be recorded, does not run.
 *
 * It starts `gate` at its first use, and ends it when the process exits.
 */
export class Recorder {
  readonly #gate: Gate;

  constructor(options: Options = {}) {
    this.#gate = new Gate(options);
  }

  /** Gives all calls that `run` sets off to one session, whatever else runs meanwhile. */
  session<T>(session: Session, run: () => T): T {
    const { name, id, prompt, ...others } = session;
    if (Object.keys(others).length > 0 || (name !== undefined && id !== undefined)) {
      throw new TypeError('a session takes a "name" or an "id", and a "prompt"');
    }
    return this.#gate.sessions.run(id || uniqueName(name ?? "session"), () => {
      if (prompt !== undefined) {
        this.prompt(prompt);
      }
      return run();
    });
  }

  /** Records what the user says in a later turn. */
  prompt(text: string): void {
    this.add("prompt", text);
  }

  /** Records an event that is no call. A checkpoint's text is its name. */
  add(kind: Kind, text: string): void {
    if (typeof text !== "string") {
      throw new TypeError(`a ${kind} must be text`);
    }
    const event = kind === "checkpoint" ? { kind, name: text } : { kind, params: { text } };
    this.#gate.record(`a ${kind}`, { op: "add", event });
  }

  /** Wraps one function, which throws a `Refusal` if the guard refuses it. */
  wrap<F extends AnyFunction>(tool: F, options: WrapOptions<Parameters<F>> = {}): F {
    return wrap(this.#gate, tool, options);
  }

  /** Copies the tools of Vercel's AI SDK. The model is told of a refusal. */
  aiTools<Tools extends Record<string, object>>(tools: Tools): Tools {
    const entries = Object.entries(tools).map(([name, tool]) => [name, wrapAiTool(this.#gate, name, tool)]);
    return Object.fromEntries(entries) as Tools;
  }

  /** Copies the tools of OpenAI Agents. The model is told of a refusal. */
  openaiTools<Tool extends object>(tools: readonly Tool[]): Tool[] {
    return tools.map((tool) => wrapOpenAiTool(this.#gate, tool));
  }

  /** Copies the tools of LangChain or LangGraph. The model is told of a refusal. */
  langchainTools<Tools extends readonly object[]>(tools: readonly [...Tools]): [...Tools] {
    return tools.map((tool) => wrapLangChainTool(this.#gate, tool)) as [...Tools];
  }

  /** Says who has approved a call, before it is resumed. It counts once, for these arguments in this session. */
  approve(call: PendingCall, ...people: string[]): void {
    const approvedBy = people.length > 0 ? people : [unnamedApprover];
    this.#gate.record("an approval", { op: "approve", ...describePending(call), approved_by: approvedBy });
  }

  /** Records a call that a person has rejected, as denied. */
  reject(call: PendingCall): void {
    this.#gate.record("a rejection", { op: "reject", ...describePending(call) });
  }

  /** Ends `gate`, so that the ledger can be checked while this process lives. A later call starts another. */
  close(): void {
    this.#gate.close();
  }
}
