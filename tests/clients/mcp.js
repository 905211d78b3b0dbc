// Drives every tool of `git smem mcp` with the official SDK's client. Run it in a repository that
// has the plan APP-WP-0001, a few sessions, and an approved pattern about zsh.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

/** The server starts in the home folder, and must find the project through the client's roots. */
async function connect() {
  const client = new Client({ name: "test", version: "1" }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(process.cwd()).href }] }));
  await client.connect(new StdioClientTransport({ command: "git", args: ["smem", "mcp"], env: process.env, cwd: process.env.HOME }));
  return client;
}

let client = await connect();
const listed = async () => (await client.listTools()).tools;
const used = new Set();
const raw = (name, args) => (used.add(name), client.callTool({ name, arguments: args }));
const text = async (name, args = {}) => (await raw(name, args)).content[0].text;
const data = async (name, args = {}) => JSON.parse(await text(name, args));
const changes = () => execFileSync("git", ["status", "--porcelain", "-uall"], { encoding: "utf8" }) + execFileSync("git", ["diff"]);

assert.match(client.getInstructions(), /Call `recall`/);
assert.ok((await listed()).every((tool) => tool.name !== "endsession"), "there is no graph yet");
assert.match(await text("plan", { action: "save", title: "Kiln", content: "Fire it" }), /Brief saved: kiln \(active\)/);
assert.match(await text("brief", { action: "update", plan_id: "kiln", updates: { tags: ["hot"] } }), /Brief updated: kiln/);
assert.match(await text("checkpoint", { description: "Chose cone 6", type: "decision", tags: '["glaze"]', confidence: "4" }), /Checkpoint saved: checkpoint_[0-9a-f]{8}[^]*Brief: kiln[^]*Hint/);
const refused = await raw("checkpoint", { description: "x", confidence: 9 });
assert.deepEqual([refused.isError, refused.content[0].text.startsWith("Error: `confidence` must be between 1 and 5;")], [true, true]);
assert.match(await text("recall", { since: "soon" }), /Error: `since` is no time.*such as 12h/);
assert.match(await text("recall", { query: "cone" }), /Ignored, as recall has no such argument: query/);
const recalled = await raw("recall", { full: true, search: "", days: 0 });
assert.match(recalled.content[0].text, /Recalled 1 checkpoint \+ active brief[^]*Confidence: 4\/5/);
assert.equal(recalled.structuredContent, undefined);
assert.match(await text("why", { target: "README:1" }), /No stored session/);
const { batch } = await data("consolidate");
assert.equal((await data("consolidate", { batch, apply: { decisions: ["2026-03-01 | Cone 6"] } })).status, "applied");
assert.equal((await data("consolidate")).status, "current");

assert.match(await text("session", { action: "list" }), /glob-1/);
assert.match(await text("session", { action: "summarize", id: "glob-1", summary: "Quoted it" }), /debugging\.md: Fixed/);
assert.match(await text("consolidate", { session: "glob-2" }), /nothing new/);
assert.match(await text("patterns", { error: "zsh:1: no matches found: *.rs" }), /[Qq]uote/);
assert.match(await text("patterns", { task: "search with a glob in zsh" }), /[Qq]uote/);
assert.match(await text("patterns", { task: "bake bread" }), /No approved pattern/);
assert.match(await text("suggest", { title: "Fixtures go stale", resolution: "Run make fixtures." }), /until a person promotes/);
assert.match(await text("unexplained"), /No fix is known for 0 recurring failures/);
assert.match(await text("unexplained", { key: "problem:shell" }), /> zsh:1: no matches found/);
const guess = { key: "problem:shell", cause: "no matches found", resolution: "Run `setopt nonomatch` first." };
assert.match((await raw("explain", guess)).content[0].text, /no session ran `setopt nonomatch`/);
assert.match(await text("suggest_guard", { title: "Use pnpm", never: ["npm"] }), /stops `npm`/);
assert.match(await text("learn"), /## Failures that recur/);
assert.match(await text("state"), /APP-WP-0001-T01 \(todo, high\): Step 1/);

const entities = [["Kiln", "project"], ["Glaze", "task"], ["Crack", "issue"], ["Beta", "milestone"], ["Sam", "developer"]];
const made = entities.map(([name, entityType]) => ({ name, entityType, observations: [`About ${name}`] }));
assert.deepEqual(await data("buildcontext", { type: "entities", data: [...made, made[0]] }), { success: true, created: made });
const relate = (...triples) => data("buildcontext", { type: "relations", data: triples.map(([from, relationType, to]) => ({ from, relationType, to })) });
assert.equal((await relate(["Kiln", "contains", "Glaze"], ["Step 1", "precedes", "Glaze"], ["Step 1", "related_to", "Beta"], ["Crack", "affects", "Kiln"])).created.length, 4);
assert.match((await relate(["Glaze", "precedes", "APP-WP-0001-T01"])).error, /cycle/);
assert.match((await relate(["Kiln", "uses", "Sam"], ["Kiln", "uses", "glaz"])).error, /not found; did you mean "Glaze"/);
assert.equal((await data("deletecontext", { type: "entities", data: ["Sam", "Nobody"] })).message, "Deleted 1 entities");
assert.match(await text("loadcontext", { entityName: "Crack", entityType: "issue" }), /Outgoing Relations\n- affects: \*\*Kiln/);

const start = await text("startsession");
assert.match(start, /High-Priority Tasks\n- Step 1/);
const sessionId = start.match(/dev_\d+_\w+/)[0];
const stage = (stage, stageNumber, stageData, more) => data("endsession", { sessionId, stage, stageNumber, totalStages: 6, stageData, nextStageNeeded: stage !== "assembly", ...more });
await stage("summary", 1, { summary: "First firing", focus: "Kiln" });
await stage("achievements", 2, { achievements: ["Reached cone 6"] });
await stage("taskUpdates", 3, { taskUpdates: [{ name: "Step 1", status: "completed" }, { name: "No such task", status: "active" }] });
await stage("newTasks", 4, { newTasks: [{ name: "Unload", description: "When cold", priority: "high", follows: "Glaze", precedesTask: "Step 2" }] });
await stage("projectStatus", 5, { projectName: "Kiln", projectStatus: "active", observation: "It works" });

// The drafts outlive the server, and a failed assembly leaves no trace.
await client.close();
client = await connect();
const before = changes();
assert.match((await stage("assembly", 6)).error, /'No such task' not found/);
assert.equal(changes(), before);
await stage("taskUpdates", 3, { taskUpdates: [{ name: "Step 1", status: "complete" }, { name: "Glaze", status: "active", priority: "high" }] }, { isRevision: true, revisesStage: 3 });
assert.equal((await stage("assembly", 6, undefined, { nextStageNeeded: true })).endSessionArgs.projectObservation, "It works");
assert.equal((await stage("assembly", 6)).sessionRecorded, true);
const after = changes();
assert.deepEqual([(await stage("assembly", 6)).alreadyRecorded, changes()], [true, after]);

const project = await text("loadcontext", { entityName: "Kiln", sessionId });
for (const wanted of ["**Status**: active", "- It works", "**Glaze** (active, high priority)", "**Unload** (active, high priority): When cold", "No recent decisions", "- Reached cone 6"]) {
  assert.ok(project.includes(wanted), `${wanted} is not in:\n${project}`);
}
assert.equal((await data("advancedcontext", { type: "milestone", params: { milestoneName: "Beta" } })).progress.progress.percentage, 100);
const { relations } = JSON.parse((await client.readResource({ uri: "graph://developer" })).contents[0].text);
assert.deepEqual(relations.filter((one) => one.relationType === "precedes").map((one) => `${one.from}>${one.to}`).sort(), ["Glaze>Unload", "Step 1>Glaze", "Unload>Step 2"]);
assert.match(await text("startsession"), /Sessions\n- Kiln - Kiln - First firing/);
assert.match((await listed()).find((tool) => tool.name === "endsession").description, /only when the user/);
assert.deepEqual((await listed()).filter((tool) => !used.has(tool.name)), []);
await client.close();
