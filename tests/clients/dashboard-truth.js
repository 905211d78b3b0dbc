// Works in a repository while its dashboard is open, and holds each page to the command line's `--json`.
// Run in that repository: node dashboard-truth.js REPOSITORY_AFTER_INIT SCREENSHOT_FOLDER

import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";

import { browser, has, inspectAtTwoWidths } from "./browser.js";

const [empty, shots] = process.argv.slice(2);
const sh = (script, cwd) => execSync(`set -e; ${script}`, { cwd, encoding: "utf8", stdio: "pipe" });
const json = (command, cwd) => JSON.parse(sh(`git smem ${command} --json || true`, cwd));
const page = await (await browser.newContext({ viewport: { width: 1280, height: 800 } })).newPage();
let hub, url;

async function serve(cwd, port = 0) {
  hub = spawn("git-smem", ["hub", "serve", "--quiet", `--port=${port}`], { cwd, stdio: ["ignore", "pipe", "inherit"] });
  url = String(await once(hub.stdout, "data")).match(/http\S+/)[0];
}

async function stop() {
  hub.kill();
  await once(hub, "exit");
}

const look = (name, heading) => inspectAtTwoWidths(page, heading, `${shots}/${name}`);

async function open(view, heading) {
  await page.goto(`${url}#/${view}`);
  return look(view.split("?")[0] || "overview", heading);
}

const appears = (text) => page.getByText(text).first().waitFor();
const totals = () => page.locator("[data-total]").evaluateAll((lists) => lists.map((list) => Number(list.dataset.total)));
const tile = async (label) => Number((await page.locator(".tiles a", { hasText: label }).locator("b").innerText()).replaceAll(",", ""));

async function found(view, words) {
  await page.goto("about:blank");
  await page.goto(`${url}#/${view}?q=${encodeURIComponent(words)}`);
  await page.getByRole("searchbox").waitFor();
  return (await totals()).reduce((sum, total) => sum + total);
}

async function whenEmpty() {
  await serve(empty);
  await page.goto(url);
  has(await look("empty", "Overview"), json("status", empty).next);
  await stop();
}

async function overview() {
  await appears("Use pnpm");
  await appears("Waits for: The vendor's contract");
  await appears("short-logs");
  has(await look("overview", "Overview"), "Waits for: A test account", "needs 1 more endorsement");
  const [state, status] = [json("plan summary"), json("status")];
  assert.deepEqual(
    await Promise.all(["open plans", "to do", "in progress", "waiting", "approved rules", "mistakes prevented", "tokens saved", "tokens spent"].map(tile)),
    [state.open_plans, state.tasks.todo, state.tasks.progress, state.tasks.wait, state.patterns.approved, ...["prevented", "tokens_saved", "tokens_spent"].map((name) => status.totals[name])],
  );
  assert.deepEqual((await totals()).slice(0, 4), [state.blocked_plans.length, state.blocked_tasks.length, json("propose").proposals.length, 1]);
  await page.getByRole("link", { name: "short-logs" }).click();
  has(await look("proposal", "short-logs"), "Agents read before", "Nothing.", "Log one line for each request.",
    "The rule gains a guard", "logtool dump");
  assert.deepEqual(await totals(), [json("propose").proposals[0].decisions.length]);
}

async function plans() {
  has(await open("plans", "Plans"), "archived");
  assert.deepEqual(await totals(), [json("plan list").plans.length]);
  assert.equal(await found("board", "carol"), 1);
  assert.equal(await found("board", "test account"), 1);
  await open("board", "Board");
  assert.deepEqual(await totals(), ["todo", "progress", "wait", "done", "cancel"].map((status) => json("plan summary").tasks[status] ?? 0));

  await page.getByRole("link", { name: "Charge a card" }).click();
  has(await look("task", "Charge a card"), "A test account");
  sh("git smem plan set 0001-T02 done; git commit -qam Charge");
  await page.getByText("Waits for").waitFor({ state: "detached" });
  await page.getByRole("link", { name: "Take payments" }).click();
  await look("plan", "Take payments");
  assert.deepEqual(await totals(), [json("plan show 0001").tasks.length]);

  sh("{ echo '# Chores'; for n in $(seq 45); do echo \"- [ ] T$n Chore $n\"; done; } > workplans/chores.md; git add .; git commit -qm Chores");
  await page.goto(`${url}#/board`);
  await page.getByRole("button", { name: "Show more" }).click();
  const chore = page.getByRole("link", { name: "Chore 30" });
  await chore.scrollIntoViewIfNeeded();
  const place = await page.evaluate(() => scrollY);
  await chore.click();
  await page.getByRole("heading", { name: "Chore 30" }).waitFor();
  await page.goBack();
  await chore.waitFor();
  assert.deepEqual(await page.evaluate(() => [scrollY, document.activeElement.textContent]), [place, "Chore 30"]);
}

async function catalog() {
  has(await open("catalog", "Catalog"), "needs 1 more endorsement");
  assert.deepEqual(await totals(), [json("list").patterns.length]);
  assert.deepEqual([await found("catalog", "no matches found"), await found("catalog", "summary")], [1, 0]);
  const { id } = json("show zsh-unquoted-glob");
  for (const words of [id, "Quote globs"]) assert.equal(await found("audit", words), json(`log ${id}`).decisions.length);
  has(await open("audit", "Audit trail"), "has verified the whole history", json("verify").root.slice(0, 10));
  assert.deepEqual(await totals(), [json("log --proposal short-logs").decisions.length]);

  const [effect] = json("measure").patterns;
  has(await open("effect", "Effect"), effect.verdict, `${effect.before.failures} of 20`, "15 corrected");
  assert.match(await page.locator("main").innerText(), /Change\s+allowing for chance, that share is now \d+ to \d+ percentage points lower/);
  has(decodeURIComponent(await page.locator("figure img").first().getAttribute("src")), "2026-02-", "100%", "Before", "After");
  await page.getByRole("link", { name: "Quote globs" }).click();
  has(await look("pattern", "Quote globs"), "It corrects", "would have corrected");
}

async function faults() {
  await page.goto(`${url}#/plans`);
  sh("sed -i 's/status: progress/status: waitng/' workplans/*0001*; git commit -qam Typo");
  const [problem] = json("plan check").problems;
  await appears(`${problem.file}:${problem.line}: ${problem.cause}`);
  await stop();
  await page.getByText("Reconnecting").waitFor();
  has(await page.locator("main").innerText(), "Take payments");
  sh("git smem plan add --new 'Added meanwhile'; git add .; git commit -qm More");
  await serve(undefined, new URL(url).port);
  await appears("Added meanwhile");
  await page.getByText("Reconnecting").waitFor({ state: "hidden" });
  has(await look("notice", "Plans"), "Take payments", problem.cause);
}

try {
  await whenEmpty();
  await serve();
  await page.goto(url);
  sh(`git smem plan add --new 'Take payments'
    git smem plan add 0001 'Store the basket' --status progress --priority high --assignee carol
    git smem plan add 0001 'Charge a card' --status wait --blocking-reason 'A test account'
    git smem plan add 0001 'Send a receipt'
    git smem plan add --new 'Ship abroad'
    git smem plan set 0002 --status blocked --blocking-reason "The vendor's contract"
    git smem plan add --new 'Old search'; git smem plan add 0003 'Never done'
    mkdir workplans/archived; mv workplans/*0003* workplans/archived; git add .; git commit -qm Plans
    git smem edit zsh-unquoted-glob --name 'Quote globs in zsh'
    git -c user.email=bo@example.com -c user.signingKey="$HOME/../bo/key" smem endorse zsh-unquoted-glob
    git smem policy set endorsements 1
    git smem add 'Use pnpm' --resolution 'Run \`pnpm install\`, never npm.'
    git smem measure
    git smem add 'Keep logs short' --resolution 'Log one line for each request.' --never 'logtool dump' --proposal short-logs`);
  for (const tour of [overview, plans, catalog, faults]) await tour();
} finally {
  hub.kill();
  await browser.close();
}
