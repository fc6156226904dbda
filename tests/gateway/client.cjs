// The TypeScript SDK's client: prints what it gets from the gateway at the URL, and then hears a change.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main(url, calls) {
  const client = new Client({ name: "test", version: "1" });
  const heard = new Promise((resolve) => (client.fallbackNotificationHandler = async (n) => resolve(n)));
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  const results = {};
  for (const { name } of (await client.listPrompts()).prompts) {
    results[name] = await client.getPrompt({ name, arguments: calls[name] });
  }
  console.log(JSON.stringify(results));
  console.log((await heard).method);
  await client.close();
}

main(process.argv[2], JSON.parse(process.argv[3]));
