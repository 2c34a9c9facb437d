import { openai } from "@ai-sdk/openai";
import { Recorder } from "agentgate-recorder";
import { generateText, stepCountIs } from "ai";
import { tools } from "./tools.mjs"; // yours

const recorder = new Recorder();
const prompt = "Refund order 7.";
const result = await recorder.session({ name: "refunds an order", prompt }, () =>
  generateText({ model: openai("gpt-5"), tools: recorder.aiTools(tools), prompt, stopWhen: stepCountIs(10) }),
);
console.log(result.text);
