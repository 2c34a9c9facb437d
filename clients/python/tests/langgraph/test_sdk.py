import unittest
from typing import Annotated

from agentgate_recorder import Refusal
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware
from langchain.tools import BaseTool, InjectedState, ToolRuntime, tool
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool, Tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt
from project import Project
from suite import SdkSuite
from tools import tools

THREAD = {"configurable": {"thread_id": "1"}}


def call_for(amount):
    return {"type": "tool_call", "name": "refund", "args": {"amount": amount}, "id": f"call_{amount}"}


class TestLangGraph(SdkSuite, unittest.IsolatedAsyncioTestCase):
    async def converse(self, recorder, prompt, decide):
        middleware = [ToolRetryMiddleware(max_retries=0)]
        if decide:
            middleware.append(HumanInTheLoopMiddleware({"refund": True}))
        wrapped = recorder.langchain_tools(tools)
        agent = create_agent("openai:gpt-5", wrapped, middleware=middleware, checkpointer=InMemorySaver())
        result = await agent.ainvoke({"messages": prompt}, THREAD)
        while "__interrupt__" in result:
            calls = result["__interrupt__"][0].value["action_requests"]
            decisions = [{"type": "approve" if decide(call) else "reject"} for call in calls]
            result = await agent.ainvoke(Command(resume={"decisions": decisions}), THREAD)
        return result["messages"][-1].text

    async def test_a_tool_that_interrupts_itself_is_one_call_without_what_is_injected(self):
        @tool
        async def refund(amount: int, state: Annotated[dict, InjectedState], runtime: ToolRuntime):
            """Asks first."""
            return interrupt([runtime.tool_call_id, len(state["messages"])])

        p = Project()
        graph = StateGraph(MessagesState).add_node("tools", ToolNode(p.recorder.langchain_tools([refund])))
        graph = graph.set_entry_point("tools").compile(InMemorySaver())
        await graph.ainvoke({"messages": [AIMessage("", tool_calls=[call_for(900)])]}, THREAD)
        p.recorder.close()
        p.recorder.approve(call_for(900), "ada")
        await graph.ainvoke(Command(resume="yes"), THREAD)
        assert [(call["params"], call["outcome"], call["approved_by"]) for call in p.calls()] == [
            ({"amount": 900}, "ran", ["ada"])
        ]

    async def test_each_kind_of_tool_is_guarded_once_and_looks_the_same(self):
        class Refund(BaseTool):
            name: str = "refund"
            description: str = "Pays."

            def _run(self, amount: int, config: RunnableConfig):
                return "paid" if config else "no config"

        @tool("refund", response_format="content_and_artifact")
        def with_artifact(amount: int):
            """Pays."""
            return "paid", {"receipt": 1}

        by_schema = StructuredTool.from_function(lambda **_: "paid", None, "refund", "Pays.", args_schema=SCHEMA)
        for original in [Refund(), with_artifact, by_schema]:
            p = Project(mode="enforce")
            [refund] = p.recorder.langchain_tools([original])
            assert convert_to_openai_tool(refund) == convert_to_openai_tool(original)
            assert refund.invoke(call_for(5)).content == (await refund.ainvoke(call_for(6))).content == "paid"
            assert refund.invoke(call_for(9000)).status == (await refund.ainvoke(call_for(9001))).status == "error"
            with self.assertRaises(Refusal):
                refund.invoke({"amount": 9002})
            original.invoke(call_for(7))
            assert [amount for amount, _, _ in p.outline()] == [5, 6, 9000, 9001, 9002]
            assert p.calls()[0]["output"] == "paid"

    def test_arguments_are_those_that_run(self):
        p = Project()
        refund, search = p.recorder.langchain_tools([tools[1], Tool("search", str.upper, "Searches.")])
        refund.invoke({"order": 7, "amount": "45"})
        assert search.invoke("shoes") == "SHOES"
        assert [list(call["params"].values()) for call in p.calls()] == [[7, 45, "EUR"], [["shoes"]]]


SCHEMA = {"type": "object", "properties": {}}
