// Is a client of any MCP server, with the official npm SDK. Usage: node mcp-driver.mjs PROGRAM ARG...
// It prints the server's tools, and then the result of each call that it reads, one JSON value a line.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
console.log(JSON.stringify(await client.listTools()));
for await (const line of createInterface({ input: process.stdin })) {
  const failure = (error) => ({ isError: true, content: [{ text: error.message }] });
  console.log(JSON.stringify(await client.callTool(JSON.parse(line), undefined, { timeout: 300_000 }).catch(failure)));
}
await client.close();
