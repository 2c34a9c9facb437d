// An agent in each maker's own SDK, streamed and not, which finds its model by the usual variables.
// It holds one conversation for each argument, and prints a line of what it got. Its tool runs nothing.
import { readFileSync } from "node:fs";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";

const model = "m-1";
const schema = { type: "object", properties: { command: { type: "string" } } };

// Each takes a prompt, and a function from a command to its output. It returns the model's last words.
const agents = {
  async chat(prompt, streams, bash) {
    const api = new OpenAI().chat.completions;
    const tools = [{ type: "function", function: { name: "Bash", parameters: schema } }];
    const request = { model, tools, messages: [{ role: "user", content: prompt }] };
    for (;;) {
      const answer = await (streams ? api.stream(request).finalChatCompletion() : api.create(request));
      const message = answer.choices[0].message;
      const call = message.tool_calls?.[0];
      if (!call) return message.content;
      const content = bash(JSON.parse(call.function.arguments));
      request.messages.push(message, { role: "tool", tool_call_id: call.id, content });
    }
  },

  async responses(prompt, streams, bash) {
    const api = new OpenAI().responses;
    const tools = [{ type: "function", name: "Bash", parameters: schema }];
    let request = { model, tools, input: prompt };
    for (;;) {
      const answer = await (streams ? api.stream(request).finalResponse() : api.create(request));
      const call = answer.output.find((item) => item.type === "function_call");
      if (!call) return answer.output[0].content[0].text;
      const result = { type: "function_call_output", call_id: call.call_id, output: bash(JSON.parse(call.arguments)) };
      request = { model, tools, previous_response_id: answer.id, input: [result] };
    }
  },

  async messages(prompt, streams, bash) {
    const api = new Anthropic().messages;
    const tools = [{ name: "Bash", input_schema: schema }];
    const request = { model, tools, max_tokens: 100, messages: [{ role: "user", content: prompt }] };
    for (;;) {
      const { content } = await (streams ? api.stream(request).finalMessage() : api.create(request));
      const call = content.find((block) => block.type === "tool_use");
      if (!call) return content[0].text;
      const result = { type: "tool_result", tool_use_id: call.id, content: bash(call.input) };
      request.messages.push({ role: "assistant", content }, { role: "user", content: [result] });
    }
  },

  async gemini(prompt, streams, bash) {
    const tools = [{ functionDeclarations: [{ name: "Bash", parametersJsonSchema: schema }] }];
    const chat = new GoogleGenAI({}).chats.create({ model, config: { tools } });
    let message = prompt;
    for (;;) {
      const chunks = streams ? await chat.sendMessageStream({ message }) : [await chat.sendMessage({ message })];
      const parts = [];
      for await (const chunk of chunks) parts.push(...(chunk.candidates?.[0].content.parts ?? []));
      const call = parts.find((part) => part.functionCall)?.functionCall;
      if (!call) return parts.map((part) => part.text).join("");
      message = { functionResponse: { name: call.name, response: { output: bash(call.args) } } };
    }
  },
};

for (const [api, agent] of Object.entries(agents)) {
  for (const streams of [false, true]) {
    for (const prompt of process.argv.slice(2)) {
      const got = { api, streams, prompt, commands: [] };
      const bash = ({ command }) => {
        got.commands.push(command);
        return command === "cat notes.txt" ? readFileSync("notes.txt", "utf8") : "notes.txt";
      };
      try {
        got.text = await agent(prompt, streams, bash);
      } catch (error) {
        got.error = error.message;
      }
      console.log(JSON.stringify(got));
    }
  }
}
