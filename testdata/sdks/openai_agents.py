"""The support agent in the OpenAI Agents SDK."""

import asyncio
import json

from agents import Agent, RunConfig, Runner, RunState, function_tool

import shop
import tracing  # noqa: F401


async def needs_approval(_context, args, _call_id):
    return shop.needs_person(args)


agent = Agent("support", model="scripted", tools=[function_tool(t, needs_approval=needs_approval) for t in shop.tools])


async def play(config, turn, history):
    result = await Runner.run(agent, [*history, {"role": "user", "content": turn["prompt"]}], run_config=config)
    while result.interruptions:
        state = await RunState.from_string(agent, result.to_state().to_string())  # as after a wait
        for asked in state.get_interruptions():
            if shop.decision_on(turn, json.loads(asked.arguments))["decision"] == "approve":
                state.approve(asked)
            else:
                state.reject(asked)
        result = await Runner.run(agent, state, run_config=config)
    return result.to_input_list()


async def main():
    for conversation in shop.conversations:
        if conversation.get("needsEdits"):
            continue
        history = []
        for turn in conversation["turns"]:
            history = await play(RunConfig(group_id=conversation["name"]), turn, history)


asyncio.run(main())
