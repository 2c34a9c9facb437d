// The support agent in LangGraph, with LangChain's step for approvals.
import { Command, MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, humanInTheLoopMiddleware, tool } from "langchain";
import { conversations, decisionOn, needsPerson, tools } from "./shop.mjs";

const refund = { allowedDecisions: ["approve", "edit", "reject"], when: ({ toolCall }) => needsPerson(toolCall.args) };
const agent = createAgent({
  model: new ChatOpenAI({ model: "scripted" }),
  tools: Object.entries(tools).map(([name, { schema, run }]) => tool(run, { name, description: name, schema })),
  middleware: [humanInTheLoopMiddleware({ interruptOn: { refund } })],
  checkpointer: new MemorySaver(),
});

function decide(turn, { name, args }) {
  const { decision, edited } = decisionOn(turn, args);
  return edited ? { type: decision, editedAction: { name, args: edited } } : { type: decision };
}

async function play({ name, turns }) {
  const config = { configurable: { thread_id: name }, callbacks: globalThis.callbacks };
  for (const turn of turns) {
    let result = await agent.invoke({ messages: [{ role: "user", content: turn.prompt }] }, config);
    while (result.__interrupt__) {
      const decisions = result.__interrupt__[0].value.actionRequests.map((request) => decide(turn, request));
      result = await agent.invoke(new Command({ resume: { decisions } }), config);
    }
  }
}

// The tracing may have set both of these globals.
const inTest = globalThis.inTest ?? ((_, test) => test());
for (const conversation of conversations) {
  await inTest(conversation.name, () => play(conversation));
}
