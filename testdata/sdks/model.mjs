// Runs a command beside a model that plays conversations.json, over OpenAI's two APIs.
//
//   node model.mjs COMMAND...
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { conversations } from "./shop.mjs";

const turns = conversations.flatMap((conversation) => conversation.turns);
const newID = (prefix) => prefix + randomBytes(12).toString("hex");

// nextCalls goes by the last prompt, and by how many results have come since.
function nextCalls(messages) {
  const start = messages.findLastIndex((message) => message.role === "user");
  const turn = turns.find(({ prompt }) => JSON.stringify(messages[start]).includes(prompt));
  let results = messages.slice(start).filter((m) => m.role === "tool" || m.type === "function_call_output").length;
  for (const step of turn.steps) {
    if (results === 0) {
      return step.map(({ tool, args }) => ({ id: newID("call_"), name: tool, arguments: JSON.stringify(args) }));
    }
    results -= step.length;
  }
  return [];
}

function completion(request) {
  const calls = nextCalls(request.messages).map(({ id, ...call }) => ({ id, type: "function", function: call }));
  const choice = calls.length > 0
    ? { message: { role: "assistant", content: null, tool_calls: calls }, finish_reason: "tool_calls" }
    : { message: { role: "assistant", content: "Done." }, finish_reason: "stop" };
  return {
    id: newID("chatcmpl-"), object: "chat.completion", created: 1, model: request.model,
    choices: [{ index: 0, ...choice }], usage: { prompt_tokens: 20, completion_tokens: 5, total_tokens: 25 },
  };
}

function response(request) {
  const output = nextCalls(request.input).map(({ id, ...call }) => (
    { type: "function_call", id: newID("fc_"), call_id: id, status: "completed", ...call }));
  if (output.length === 0) {
    const content = [{ type: "output_text", text: "Done.", annotations: [] }];
    output.push({ type: "message", id: newID("msg_"), role: "assistant", status: "completed", content });
  }
  const usage = {
    input_tokens: 20, output_tokens: 5, total_tokens: 25,
    input_tokens_details: { cached_tokens: 0 }, output_tokens_details: { reasoning_tokens: 0 },
  };
  return { id: newID("resp_"), object: "response", created_at: 1, model: request.model, status: "completed", output, usage };
}

const answers = { "/v1/chat/completions": completion, "/v1/responses": response };
const server = createServer(async (request, reply) => {
  const answer = answers[request.url];
  await setTimeout(5); // JavaScript's spans show their order only to the millisecond
  reply.writeHead(answer ? 200 : 404, { "content-type": "application/json" });
  reply.end(JSON.stringify(answer ? answer(await json(request)) : {}));
});
await once(server.listen(0, "127.0.0.1"), "listening");

const env = { ...process.env, OPENAI_API_KEY: "none", OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1` };
const [code] = await once(spawn(process.argv[2], process.argv.slice(3), { env, stdio: "inherit" }), "exit");
process.exit(code ?? 1);
