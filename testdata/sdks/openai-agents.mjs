// The support agent in the OpenAI Agents SDK.
import { Agent, Runner, RunState, tool } from "@openai/agents";
import { conversations, decisionOn, needsPerson, tools } from "./shop.mjs";

const agent = new Agent({
  name: "support",
  model: "scripted",
  tools: Object.entries(tools).map(([name, { schema, run }]) => tool({
    name, description: name, parameters: schema, execute: run, needsApproval: async (_, args) => needsPerson(args),
  })),
});

async function play(runner, turn, history) {
  let result = await runner.run(agent, [...history, { role: "user", content: turn.prompt }]);
  while (result.interruptions.length > 0) {
    const state = await RunState.fromString(agent, result.state.toString()); // as after a wait
    for (const asked of state.getInterruptions()) {
      if (decisionOn(turn, JSON.parse(asked.arguments)).decision === "approve") {
        state.approve(asked);
      } else {
        state.reject(asked);
      }
    }
    result = await runner.run(agent, state);
  }
  return result.history;
}

for (const { name, turns } of conversations.filter((c) => !c.needsEdits)) {
  const runner = new Runner({ groupId: name });
  let history = [];
  for (const turn of turns) {
    history = await play(runner, turn, history);
  }
}
