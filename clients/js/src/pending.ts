import { member, parseJson, textMember } from "./values.js";

/** A call that a person is asked about, as its SDK shows it. */
export type PendingCall =
  // A `tool-approval-request` part of the AI SDK.
  | { toolCall: { toolName: string; toolCallId: string; input: unknown } }
  // An interruption of OpenAI Agents.
  | { rawItem: object }
  // An action request or a tool call of LangChain, or a call of your own.
  | { name: string; args: unknown; id?: string | undefined };

/** The members of the request that names the call. */
export function describePending(call: PendingCall): { tool: string | undefined; params: unknown; id: unknown } {
  if ("toolCall" in call) {
    return { tool: call.toolCall.toolName, params: call.toolCall.input, id: call.toolCall.toolCallId };
  }
  if ("rawItem" in call) {
    const item = call.rawItem;
    const params = parseJson(textMember(item, "arguments") || "{}");
    return { tool: textMember(item, "name"), params, id: member(item, "callId") };
  }
  return { tool: call.name, params: call.args, id: call.id };
}
