import unittest

import shop
from agents import Agent, Runner, RunState, function_tool
from project import Project
from suite import SdkSuite, refund
from tools import tools


class TestOpenAIAgents(SdkSuite, unittest.IsolatedAsyncioTestCase):
    async def converse(self, recorder, prompt, decide):
        agent = Agent(name="support", tools=recorder.openai_tools(tools))
        result = await Runner.run(agent, prompt)
        while result.interruptions:
            state = await RunState.from_string(agent, result.to_state().to_string())
            for call in state.get_interruptions():
                if decision := decide(call):
                    state.approve(call, always_approve=decision == "always")
                else:
                    state.reject(call)
            result = await Runner.run(agent, state)
        return result.final_output

    async def test_an_approval_is_noticed_by_itself_but_not_one_for_all_calls_to_come(self):
        p = Project()
        await self.talk(p, [refund(902), refund(44)], lambda _: True)
        await self.talk(p, [refund(903), refund(904)], lambda _: "always")
        assert [people for _, _, people in p.outline()] == [["user"], None, None, None]

    def test_a_wrapped_function_gives_the_same_tool(self):
        wrapped, plain = function_tool(Project().recorder.wrap(shop.refund)), function_tool(shop.refund)
        assert (wrapped.description, wrapped.params_json_schema) == (plain.description, plain.params_json_schema)
