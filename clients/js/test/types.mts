// Compiled against the installed package and the real SDKs, and never run.
import { Agent, type RunToolApprovalItem, tool as openaiTool } from "@openai/agents";
import { Recorder } from "agentgate-recorder";
import { tool as aiTool, type ToolApprovalRequestOutput } from "ai";
import { type ActionRequest, createAgent, tool as langchainTool } from "langchain";
import { z } from "zod";

const recorder = new Recorder({ mode: "dry-run", fakes: { refund: (params: { amount: number }) => params.amount } });
const schema = z.object({ amount: z.number() });
const execute = async ({ amount }: { amount: number }) => amount;

const add = recorder.wrap((a: number, b = 1) => a + b, { name: "add", params: (a, b) => ({ a, b }) });
export const sum: number = recorder.session({ name: "sum" }, () => add(1));
// @ts-expect-error The wrapper has the function's parameters.
add("1");

const aiTools = { refund: aiTool({ inputSchema: schema, execute }) };
export const sameTools: typeof aiTools = recorder.aiTools(aiTools);

const named = { name: "refund", description: "Pays." };
export const agent = new Agent({
  name: "support",
  tools: recorder.openaiTools([openaiTool({ ...named, parameters: schema, execute })]),
});
createAgent({ model: "openai:gpt-5", tools: recorder.langchainTools([langchainTool(execute, { ...named, schema })]) });

export function approve(call: ToolApprovalRequestOutput<typeof aiTools> | RunToolApprovalItem | ActionRequest) {
  recorder.approve(call, "ada");
}
