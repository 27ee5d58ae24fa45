// Prints get_summary's reply, through the TypeScript SDK.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: process.argv[2] }));
await client.listTools(); // checks the schemas
const reply = await client.callTool({ name: "get_summary", arguments: {} });
console.log(reply.content[0].text);
await client.close();
