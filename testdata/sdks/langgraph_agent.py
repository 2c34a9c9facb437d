"""The support agent in LangGraph, with LangChain's step for approvals. That asks about every refund."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import shop
import tracing  # noqa: F401

agent = create_agent(
    ChatOpenAI(model="scripted"),
    shop.tools,
    middleware=[HumanInTheLoopMiddleware({"refund": True}), ToolRetryMiddleware(max_retries=0)],
    checkpointer=InMemorySaver(),
)


def decide(turn, request):
    call = shop.decision_on(turn, request["args"])
    if "edited" in call:
        return {"type": "edit", "edited_action": {"name": request["name"], "args": call["edited"]}}
    return {"type": call.get("decision", "approve")}


for conversation in shop.conversations:
    thread = {"thread_id": conversation["name"]}
    config = {"configurable": thread, "metadata": thread}
    for turn in conversation["turns"]:
        result = agent.invoke({"messages": [{"role": "user", "content": turn["prompt"]}]}, config)
        while "__interrupt__" in result:
            decisions = [decide(turn, request) for request in result["__interrupt__"][0].value["action_requests"]]
            result = agent.invoke(Command(resume={"decisions": decisions}), config)
