// An agent on the official npm SDK that starts well and then runs away, over Streamable HTTP.
// It prints how each stretch of its calls ended. Usage: KEY=... node mcp-runaway.mjs URL
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const requestInit = { headers: { Authorization: `Bearer ${process.env.KEY}` } };
const transport = new StreamableHTTPClientTransport(new URL(process.argv[2]), { requestInit });
const client = new Client({ name: "runaway", version: "1" });
await client.connect(transport);
await client.listTools();

async function untilRefused(title, most, callAt) {
  for (let n = 1; n <= most; n++) {
    const [name, id] = callAt(n);
    const { isError, content } = await client.callTool({ name, arguments: { id, amount: 12.5 } });
    if (isError) return console.log(`${title}: ${JSON.parse(content.at(-1).text).code} at call ${n}`);
  }
  console.log(`${title}: ${most} calls`);
}

await untilRefused("work", 3, (n) => [["get_contact", "delete_contact", "charge_card"][n - 1], "a"]);
await untilRefused("one update", 5, () => ["update_contact", "b"]);
await untilRefused("two reads in turn", 40, (n) => [n % 2 ? "get_contact" : "get_order", "c"]);
await untilRefused("new contacts", 60, (n) => ["create_contact", `d${n}`]);
await transport.terminateSession();
await client.close();
