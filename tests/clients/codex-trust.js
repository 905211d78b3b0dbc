// Trusts every hook in the scratch home's Codex settings, through the calls that Codex's own /hooks makes.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

import { codex, offline } from "./launch.js";
import { serve } from "./model.js";

const url = await serve(() => ({}));
const [program, ...words] = codex(url);
const server = spawn(program, [...words, "app-server"], { env: offline(url), stdio: ["pipe", "pipe", "inherit"] });
const lines = createInterface(server.stdout)[Symbol.asyncIterator]();

async function call(method, params) {
  server.stdin.write(`${JSON.stringify({ id: method, method, params })}\n`);
  for (;;) {
    const { id, result, error } = JSON.parse((await lines.next()).value);
    if (error) throw new Error(error.message);
    if (id === method) return result;
  }
}

await call("initialize", { clientInfo: { name: "test", version: "1" } });
const { data: [{ hooks }] } = await call("hooks/list", { cwds: [process.cwd()] });
const value = Object.fromEntries(hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]));
await call("config/batchWrite", { edits: [{ keyPath: "hooks.state", value, mergeStrategy: "upsert" }] });
server.stdin.end();
