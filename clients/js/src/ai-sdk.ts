import { warnUnwrapped } from "./errors.js";
import { attempt, type Call, type Gate } from "./gate.js";
import { copyWith, isAsyncIterable, listMember, member, method, tagOf, textMember } from "./values.js";
import { followAsync } from "./wrap.js";

/** The SDK hands what a tool throws to the model, so a refusal is thrown. */
export function wrapAiTool<T extends object>(gate: Gate, name: string, tool: T): T {
  const original = method(tool, "execute");
  if (!original) {
    warnUnwrapped(name);
    return tool;
  }

  const stream = async function* (input: unknown, options: unknown): AsyncGenerator {
    const call = await gate.begin(callOf(name, input, options));
    if (call.isFaked) {
      yield call.output;
      return;
    }
    const start = () => original(input, options) as AsyncIterable<unknown>;
    yield* followAsync(call, start, (items) => items.at(-1));
  };

  const execute = async (input: unknown, options: unknown): Promise<unknown> => {
    const call = await gate.begin(callOf(name, input, options));
    if (call.isFaked) {
      return call.output;
    }
    const output = await attempt(call, () => finalOutput(original(input, options)));
    call.end("ran", output);
    return output;
  };

  return copyWith(tool, { execute: tagOf(member(tool, "execute")) === "AsyncGeneratorFunction" ? stream : execute });
}

/** A plain function may return a stream too, but by then the SDK has been given a promise. */
async function finalOutput(returned: unknown): Promise<unknown> {
  if (!isAsyncIterable(returned)) {
    return returned;
  }
  let last: unknown;
  for await (const item of returned) {
    last = item;
  }
  return last;
}

function callOf(tool: string, params: unknown, options: unknown): Call {
  const id = textMember(options, "toolCallId");
  const isApproved = wasApproved(id, listMember(options, "messages"));
  return { tool, params, id, isApproved, signal: member(options, "abortSignal") };
}

/** The SDK runs an approved call only while the approval is in the last message. A policy's approval is no person's. */
function wasApproved(id: string | undefined, messages: unknown[]): boolean {
  const approvals = listMember(messages.at(-1), "content")
    .filter((part) => member(part, "type") === "tool-approval-response" && member(part, "approved") === true)
    .map((part) => member(part, "approvalId"));
  const isItsRequest = (part: unknown): boolean =>
    member(part, "type") === "tool-approval-request" &&
    member(part, "toolCallId") === id &&
    member(part, "isAutomatic") !== true &&
    approvals.includes(member(part, "approvalId"));
  return approvals.length > 0 && messages.some((message) => listMember(message, "content").some(isItsRequest));
}
