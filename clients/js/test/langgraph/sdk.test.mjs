import assert from "node:assert/strict";
import { test } from "node:test";

import { Command, interrupt, MemorySaver, MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { Refusal } from "agentgate-recorder";
import { AIMessage, createAgent, humanInTheLoopMiddleware, tool } from "langchain";

import { Project } from "../project.mjs";
import { refunds, refundSchema } from "../shop.mjs";
import { outline, testSdk } from "../suite.mjs";
import { tools } from "./tools.mjs";

const thread = { configurable: { thread_id: "1" } };

async function converse(recorder, prompt, decide) {
  const agent = createAgent({
    model: "openai:gpt-5",
    tools: recorder.langchainTools(tools),
    middleware: decide ? [humanInTheLoopMiddleware({ interruptOn: { refund: true } })] : [],
    checkpointer: new MemorySaver(),
  });
  let result = await agent.invoke({ messages: prompt }, thread);
  while (result.__interrupt__) {
    const calls = result.__interrupt__[0].value.actionRequests;
    const decisions = calls.map((call) => ({ type: decide(call) ? "approve" : "reject" }));
    result = await agent.invoke(new Command({ resume: { decisions } }), thread);
  }
  return result.messages.at(-1).text;
}

testSdk(converse, refunds);

const callFor = (amount) => ({ type: "tool_call", name: "refund", args: { order: 7, amount }, id: `call_${amount}` });

test("a tool that interrupts itself is one call", async (t) => {
  const p = new Project(t);
  const asking = tool(() => interrupt("May I?"), { name: "refund", description: "Asks.", schema: refundSchema });
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("tools", new ToolNode(p.recorder.langchainTools([asking])))
    .addEdge("__start__", "tools")
    .compile({ checkpointer: new MemorySaver() });
  await graph.invoke({ messages: [new AIMessage({ content: "", tool_calls: [callFor(900)] })] }, thread);
  p.recorder.close();
  p.recorder.approve(callFor(900), "ada");
  await graph.invoke(new Command({ resume: "yes" }), thread);
  assert.deepEqual(outline(p), [[900, "ran", ["ada"]]]);
  assert.equal(p.gate("check", "--max-pending", "0").status, 0);
});

test("a refusal is an error message for a model, and an error for the program", async (t) => {
  const p = new Project(t, { mode: "enforce" });
  const fields = { name: "refund", description: "Pays.", schema: refundSchema, responseFormat: "content_and_artifact" };
  const paying = tool(async function* () {
    yield "paying";
    return ["paid", { receipt: 1 }];
  }, fields);
  const [refund] = p.recorder.langchainTools([paying]);
  assert.equal((await refund.invoke(callFor(9000))).status, "error");
  await assert.rejects(refund.invoke(callFor(9000).args), Refusal);
  assert.deepEqual((await refund.invoke(callFor(5))).artifact, { receipt: 1 });
  assert.equal(p.calls().at(-1).output, "paid");
});
