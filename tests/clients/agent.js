// Runs one session of a real agent against the scripted model, and prints the requests that the model got.
//
//     node agent.js AGENT '{"main": STEPS, "subagent": STEPS, "flags": WORDS}'
//
// A step is `{"shell": COMMAND}`, `{"powershell": COMMAND}`, `{"mcp": TOOL}` or `{"subagent": true}`.
// With `"fills": true` it also fills the context, so that the agent compacts it before the next step.
// `{"write": [PATH, LINE]}` makes a file, and `{"edit": [PATH, OLD_LINE, NEW_LINE]}` changes one.
// `{"mcpWith": [TOOL, INPUT]}` gives a tool input, and `{"pluginMcp": TOOL}` calls it under a plugin's name.
// `{"slow": COMMAND}` gives a command less time than it needs.
// `{"together": STEPS}` makes several calls in one reply, and `{"say": TEXT}` tries to end the turn, as does every
// reply after the last step. With `"asks": true` beside `"main"`, the shell is not allowed beforehand.

import { spawn } from "node:child_process";
import { once } from "node:events";

import { agents, offline, PROMPT, TASK } from "./launch.js";
import { serve } from "./model.js";

const agent = agents[process.argv[2]];
const { main, subagent = [], flags = [], asks = false } = JSON.parse(process.argv[3]);

function repliesFor({ fills, ...step }) {
  if (step.say) return step;
  if (step.together) return { calls: step.together.flatMap(repliesFor) };
  const [[kind, argument]] = Object.entries(step);
  const reply = agent[kind](argument);
  return fills && agent.full ? { ...reply, tokens: agent.full } : reply;
}

const replies = { main: main.flatMap(repliesFor), subagent: [...subagent.flatMap(repliesFor), agent.subagentsEnd] };
const requests = { main: [], subagent: [] };
let isCompacted = false;

const url = await serve((body) => {
  const messages = (body.messages ?? body.input ?? body.contents).map((message) => JSON.stringify(message));
  // In code mode, Codex lists its tools among the messages.
  const hasTools = body.tools?.length || body.input?.some((item) => item.tools?.length);
  if (!hasTools || /do not call any tools/i.test(messages.at(-1))) {
    // It asks for a title or a summary. Claude Code wants the first of these tags, and Gemini the second.
    isCompacted ||= requests.main.length > 1;
    return { say: "<summary><state_snapshot>Done.</state_snapshot></summary>" };
  }
  const says = (text) => messages.some((message) => message.includes(text));
  const who = !isCompacted && says(TASK) && !says(PROMPT) ? "subagent" : "main";
  const reply = replies[who][requests[who].push(body) - 1];
  return typeof reply === "function" ? reply(body) : reply;
});

const [program, ...words] = agent.command(url, asks);
const session = spawn(program, [...words, ...flags], {
  env: { ...offline(url), ...agent.env(url) },
  stdio: ["ignore", process.stderr, process.stderr],
  timeout: 300_000,
});
const [status] = await once(session, "exit");
console.log(JSON.stringify(requests));
process.exitCode = status ?? 1;
