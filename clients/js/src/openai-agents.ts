import { Refusal, warnUnwrapped } from "./errors.js";
import { attempt, type Call, type Faked, type Gate, type Running } from "./gate.js";
import { copyWith, isPlainObject, member, method, parseJson, textMember } from "./values.js";

/** The SDK catches a tool's error itself, and by default returns this in its place. */
const failureText = "An error occurred while running the tool";

/**
 * A refusal is returned for the model to read, since an error would end the run. The copy's `needsApproval`
 * gets the arguments before the schema's defaults and transforms.
 */
export function wrapOpenAiTool<T extends object>(gate: Gate, tool: T): T {
  const name = textMember(tool, "name") ?? String(member(tool, "type"));
  const original = method(tool, "invoke");
  if (!original) {
    warnUnwrapped(name);
    return tool;
  }

  const invoke = async (context: unknown, input: string, details: unknown): Promise<unknown> => {
    const requested = parseJson(input || "{}");
    const id = textMember(member(details, "toolCall"), "callId");
    const request: Call = {
      tool: name,
      params: withDefaults(requested, member(tool, "parameters")),
      requested,
      id,
      isApproved: wasApproved(context, name, id),
      signal: member(details, "signal"),
    };
    let call: Running | Faked;
    try {
      call = await gate.begin(request);
    } catch (error) {
      if (error instanceof Refusal) {
        return error.message;
      }
      throw error;
    }
    if (call.isFaked) {
      return call.output;
    }
    const output = await attempt(call, () => original(context, input, details));
    call.end(typeof output === "string" && output.startsWith(failureText) ? "failed" : "ran", output);
    return output;
  };

  return copyWith(tool, { invoke });
}

function withDefaults(params: unknown, schema: unknown): unknown {
  const properties = member(schema, "properties");
  if (!isPlainObject(params) || !isPlainObject(properties)) {
    return params;
  }
  const defaults = Object.entries(properties).map(([name, property]) => [name, member(property, "default")] as const);
  return { ...Object.fromEntries(defaults), ...params };
}

/** After "always approve", any call counts as approved there, though nobody has seen it. */
function wasApproved(context: unknown, toolName: string, id: string | undefined): boolean {
  const approves = (callId: string): boolean => method(context, "isToolApproved")?.({ toolName, callId }) === true;
  return id !== undefined && approves(id) && !approves("no such call");
}
