from agentgate_recorder import Recorder
from langchain.agents import create_agent
from tools import tools  # yours

recorder = Recorder()
agent = create_agent("openai:gpt-5", recorder.langchain_tools(tools))  # or a ToolNode
prompt = "Refund order 7."
with recorder.session("refunds an order", prompt=prompt):
    result = agent.invoke({"messages": prompt})
print(result["messages"][-1].text)
