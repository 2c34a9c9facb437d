import { Agent, run } from "@openai/agents";
import { Recorder } from "agentgate-recorder";
import { tools } from "./tools.mjs"; // yours

const recorder = new Recorder();
const agent = new Agent({ name: "support", tools: recorder.openaiTools(tools) });
const prompt = "Refund order 7.";
const result = await recorder.session({ name: "refunds an order", prompt }, () => run(agent, prompt));
console.log(result.finalOutput);
