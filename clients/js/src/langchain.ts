import { Refusal, warnUnwrapped } from "./errors.js";
import { attempt, type Faked, type Gate, type Running } from "./gate.js";
import { copyWith, member, method, tagOf, textMember } from "./values.js";
import { followAsync } from "./wrap.js";

/**
 * `_call` is wrapped, since it gets the arguments as the schema has made them. The refusal
 * of a model's call becomes a tool message, since an error would end some kinds of agent.
 */
export function wrapLangChainTool<T extends object>(gate: Gate, tool: T): T {
  const name = textMember(tool, "name") ?? String(member(tool, "type"));
  const original = method(tool, "_call");
  const originalInvoke = member(tool, "invoke");
  if (!original || typeof originalInvoke !== "function") {
    warnUnwrapped(name);
    return tool;
  }
  const hasArtifact = member(tool, "responseFormat") === "content_and_artifact";
  const asOutput = (content: unknown): unknown => (hasArtifact ? [content, undefined] : content);
  const refusedCalls = new WeakSet();

  const _call = async (params: unknown, runManager: unknown, config: unknown): Promise<unknown> => {
    const toolCall = member(config, "toolCall");
    const id = textMember(toolCall, "id");
    let begun: Running | Faked;
    try {
      const signal = member(config, "signal");
      begun = await gate.begin({ tool: name, params, requested: member(toolCall, "args"), id, signal });
    } catch (error) {
      if (!(error instanceof Refusal) || id === undefined) {
        throw error;
      }
      refusedCalls.add(toolCall as object);
      return asOutput(error.message);
    }
    if (begun.isFaked) {
      return asOutput(begun.output);
    }

    const call = pausingOnInterrupt(begun);
    const output = await attempt(call, () => original(params, runManager, config));
    if (tagOf(output) === "AsyncGenerator") {
      return passEvents(call, output as AsyncGenerator<unknown, unknown>, hasArtifact);
    }
    end(call, output, hasArtifact);
    return output;
  };

  async function invoke(this: unknown, input: unknown, config: unknown): Promise<unknown> {
    const message: unknown = await Reflect.apply(originalInvoke as () => unknown, this, [input, config]);
    if (refusedCalls.delete(input as object)) {
      Object.assign(message as object, { status: "error" });
    }
    return message;
  }

  return copyWith(tool, { _call, invoke });
}

/** LangGraph steers by errors: one asks a person and starts the tool again, another hands over to a parent graph. */
function pausingOnInterrupt(call: Running): Running {
  const fail = (error: unknown): void => {
    const name = member(error, "name");
    if (name === "GraphInterrupt" || name === "NodeInterrupt") {
      call.pause();
    } else if (name === "ParentCommand") {
      call.end("ran", member(error, "command"));
    } else {
      call.fail(error);
    }
  };
  return { ...call, fail };
}

/** Records what the model will read. */
function end(call: Running, output: unknown, hasArtifact: boolean): void {
  const content = hasArtifact ? member(output, 0) : output;
  if (member(content, "lc_direct_tool_output") === true && member(content, "tool_call_id") !== undefined) {
    call.end(member(content, "status") === "error" ? "failed" : "ran", member(content, "content"));
  } else {
    call.end("ran", content);
  }
}

/** A tool that is a generator yields events, and returns its result. */
async function* passEvents(call: Running, events: AsyncGenerator<unknown, unknown>, hasArtifact: boolean) {
  let output: unknown;
  async function* keepOutput(): AsyncGenerator {
    output = yield* events;
  }
  const ending: Running = {
    ...call,
    end: () => {
      end(call, output, hasArtifact);
    },
  };
  yield* followAsync(ending, keepOutput);
  return output;
}
