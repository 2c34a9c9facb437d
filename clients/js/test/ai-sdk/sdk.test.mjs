import assert from "node:assert/strict";
import { test } from "node:test";

import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";

import { Project } from "../project.mjs";
import { lookupSchema, refunds } from "../shop.mjs";
import { lookup, outline, refund, script, testSdk } from "../suite.mjs";
import { tools } from "./tools.mjs";

const settings = { model: openai.chat("gpt-5"), stopWhen: stepCountIs(10) };

async function converse(recorder, prompt, decide) {
  const messages = [{ role: "user", content: prompt }];
  for (;;) {
    const result = await generateText({ ...settings, tools: recorder.aiTools(tools), messages });
    const requests = result.content.filter((part) => part.type === "tool-approval-request");
    if (requests.length === 0) {
      return result.text;
    }
    const respond = (call) => ({ type: "tool-approval-response", approvalId: call.approvalId, approved: decide(call) });
    messages.push(...result.responseMessages, { role: "tool", content: requests.map(respond) });
  }
}

const talk = testSdk(converse, refunds);

test("a person's approval is noticed by itself, and a policy's is none", async (t) => {
  const p = new Project(t);
  await talk(p, [refund(902), refund(44)], () => true);
  const toolApproval = { refund: "approved" };
  await generateText({ ...settings, tools: p.recorder.aiTools(tools), toolApproval, prompt: script(refund(903)) });
  assert.deepEqual(outline(p), [[902, "ran", ["user"]], [44, "ran", undefined], [903, "ran", undefined]]);
});

test("a stream that is read outside its session stays in it", async (t) => {
  const p = new Project(t);
  const lookup_order = tool({
    inputSchema: lookupSchema,
    async *execute() {
      yield* ["searching", "found"];
    },
  });
  const prompt = script(lookup(7), lookup(8));
  const result = p.recorder.session({ id: "streamed", prompt }, () =>
    streamText({ ...settings, tools: p.recorder.aiTools({ lookup_order }), prompt }),
  );
  const parts = await Array.fromAsync(result.fullStream);
  assert.ok(parts.some((part) => part.preliminary && part.output === "searching"));
  assert.deepEqual(p.calls().map((call) => `${call.session} ${call.output}`), ["streamed found", "streamed found"]);
});
