import { Recorder } from "agentgate-recorder";
import { createAgent } from "langchain";
import { tools } from "./tools.mjs"; // yours

const recorder = new Recorder();
const agent = createAgent({ model: "openai:gpt-5", tools: recorder.langchainTools(tools) }); // or a ToolNode
const prompt = "Refund order 7.";
const result = await recorder.session({ name: "refunds an order", prompt }, () => agent.invoke({ messages: prompt }));
console.log(result.messages.at(-1).text);
