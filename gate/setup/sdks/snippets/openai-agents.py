from agentgate_recorder import Recorder
from agents import Agent, Runner
from tools import tools  # yours

recorder = Recorder()
agent = Agent(name="support", tools=recorder.openai_tools(tools))
prompt = "Refund order 7."
with recorder.session("refunds an order", prompt=prompt):
    result = Runner.run_sync(agent, prompt)
print(result.final_output)
