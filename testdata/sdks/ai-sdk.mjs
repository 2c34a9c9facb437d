// The support agent in the Vercel AI SDK. With a folder as its argument, it saves each conversation's messages there.
import { writeFileSync } from "node:fs";
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { conversations, decisionOn, needsPerson, tools } from "./shop.mjs";

const settings = {
  model: openai.chat("scripted"),
  tools: Object.fromEntries(Object.entries(tools).map(([name, { schema, run }]) => (
    [name, tool({ inputSchema: schema, execute: run })]))),
  toolApproval: { refund: (args) => (needsPerson(args) ? "user-approval" : "approved") },
  stopWhen: stepCountIs(10),
  telemetry: { includeRuntimeContext: { conversationId: true } },
};

async function play(turn, messages, conversationId) {
  messages.push({ role: "user", content: turn.prompt });
  for (;;) {
    const result = await generateText({ ...settings, messages, runtimeContext: { conversationId } });
    messages.push(...result.responseMessages);
    const asked = result.finalStep.content.filter((part) => part.type === "tool-approval-request" && !part.isAutomatic);
    if (asked.length === 0) {
      return;
    }
    const content = asked.map(({ approvalId, toolCall }) => (
      { type: "tool-approval-response", approvalId, approved: decisionOn(turn, toolCall.input).decision === "approve" }));
    messages.push({ role: "tool", content });
  }
}

for (const { name, turns } of conversations.filter((c) => !c.needsEdits)) {
  const messages = [];
  for (const turn of turns) {
    await play(turn, messages, name);
  }
  if (process.argv[2]) {
    writeFileSync(`${process.argv[2]}/${name}.json`, JSON.stringify({ conversation_id: name, messages }));
  }
}
