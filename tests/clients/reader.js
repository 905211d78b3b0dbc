// Serves the scripted model to a real agent that `git smem` itself starts, until stdin closes.
//
//     node reader.js AGENT FOLDER
//
// It prints one line of JSON: the agent's `program`, the `env` that leads it here, and the model's `url`.
// Each request is added to FOLDER/requests.jsonl, and gets the first reply in FOLDER/replies.json that fits.
// A reply is `{"say": TEXT}`, `{"tool": NAME, "input": INPUT}` or `{"status": CODE, "message": TEXT}`. With
// `"when": TEXT` it fits only a request that has the text. It is given once, unless it has `"always": true`.

import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { agents, offline } from "./launch.js";
import { serve } from "./model.js";

const [name, folder] = process.argv.slice(2);
const script = join(folder, "replies.json");

const url = await serve((body) => {
  const request = JSON.stringify(body);
  appendFileSync(join(folder, "requests.jsonl"), `${request}\n`);
  const replies = JSON.parse(readFileSync(script, "utf8"));
  const reply = replies.find(({ when = "" }) => request.includes(JSON.stringify(when).slice(1, -1)));
  writeFileSync(script, JSON.stringify(replies.filter((other) => other !== reply || other.always)));
  return reply;
});

const [first, second] = agents[name].command(url);
const env = Object.entries({ ...offline(url), ...agents[name].env(url) }).filter(([key, value]) => process.env[key] !== value);
console.log(JSON.stringify({ program: first === "node" ? [first, second] : [first], env: Object.fromEntries(env), url }));
process.stdin.on("end", () => process.exit()).resume();
