import assert from "node:assert/strict";
import { test } from "node:test";

import { Agent, run, RunState } from "@openai/agents";

import { Project } from "../project.mjs";
import { refunds } from "../shop.mjs";
import { outline, refund, testSdk } from "../suite.mjs";
import { tools } from "./tools.mjs";

async function converse(recorder, prompt, decide) {
  const agent = new Agent({ name: "support", tools: recorder.openaiTools(tools) });
  let result = await run(agent, prompt);
  while (result.interruptions.length > 0) {
    const state = await RunState.fromString(agent, result.state.toString());
    for (const call of state.getInterruptions()) {
      const decision = decide(call);
      state[decision ? "approve" : "reject"](call, { alwaysApprove: decision === "always" });
    }
    result = await run(agent, state);
  }
  return result.finalOutput;
}

const talk = testSdk(converse, refunds);

test("a person's approval is noticed by itself, but not one for all calls to come", async (t) => {
  const p = new Project(t);
  await talk(p, [refund(902), refund(44)], () => true);
  await talk(p, [refund(903), refund(904)], () => "always");
  assert.deepEqual(outline(p).map(([, , people]) => people), [["user"], undefined, undefined, undefined]);
});
