// A team's hub in real Chromium. Run in a clone, on the hub's machine:
// node dashboard-team.js URL TOKEN_OF_ADA TEAMMATES_CLONE TEAMMATES_HOME SCREENSHOT_FOLDER

import assert from "node:assert/strict";
import { execSync } from "node:child_process";

import { browser, has, inspectAtTwoWidths } from "./browser.js";

const [url, token, theirClone, theirHome, shots] = process.argv.slice(2);
const sh = (script, options) => execSync(`set -e; ${script}`, { encoding: "utf8", stdio: "pipe", ...options });
const asTeammate = (script) => sh(script, { cwd: theirClone, env: { ...process.env, HOME: theirHome, SMEM_HOME: `${theirHome}/smem` } });
const page = await (await browser.newContext({ viewport: { width: 1280, height: 800 } })).newPage();
const look = (name, heading) => inspectAtTwoWidths(page, heading, `${shots}/team-${name}`);
const appears = (text) => page.getByText(text).first().waitFor();

async function follow(view, link, name, heading = link) {
  await page.goto(`${url}/#/${view}`);
  await page.getByRole("link", { name: link }).first().click();
  return look(name, heading);
}

async function signIn() {
  await page.getByLabel("Token").fill(`${token} `);
  await page.keyboard.press("Enter");
}

async function results() {
  await page.goto(url);
  await signIn();
  const unshared = await look("unshared", "Overview");
  has(unshared, "Nobody shares their results", "git smem sync --share-evidence");
  assert.doesNotMatch(unshared, /No guard has/);

  const share = "git smem sync --share-evidence --yes; git smem hub sync";
  asTeammate(share);
  sh(share);
  await appears("from 2 clones");
  assert.match(await look("shared", "Overview"), /6\s+mistakes prevented/);
  has(await page.locator("main").innerText(), "waitng", "Found by bo");
  const rule = await follow("catalog", "Use pnpm", "acted");
  has(rule, "6 corrected");
  assert.doesNotMatch(rule, /0 of 0/);

  has(await follow("effect", "changelog", "preference"), "in 3 of 43 sessions (7%) before", "had to say it", "read by claude", "Said");
  await page.goto(`${url}/#/`);
  await look("overview", "Overview");
  const groups = await page.locator(".groups h3").allInnerTexts();
  assert.deepEqual(groups.slice(0, 2), ["Blocked plans", "Rules that got worse"]);
}

async function rules() {
  has(await follow("catalog", "Old habit", "retired"), "It is idle: its pattern is retired");
  has(await follow("catalog", "Test first", "conditions"), sh("git smem show manual:test-first").match(/Guard +(.*)/)[1].replaceAll("`", ""));
  const proposal = await follow("", "gentler", "proposal");
  for (const { guard_change } of JSON.parse(sh("git smem diff --proposal gentler --json")).changes) has(proposal, guard_change.replaceAll("`", ""));
  has(proposal, "loses its guard", "gains a guard", "Never push with force.", "Ask before you push with force.", "Logs go to stderr.", "Use logtool tail.");
  assert.equal(await page.locator("section", { hasText: "What it changes" }).getByRole("listitem").count(), 2);
  has(await follow("", "stricter", "policy"), ...JSON.parse(sh("git smem diff --proposal stricter --json")).warnings, "no longer read 6 rules", "review.endorsements");
}

async function plans() {
  await page.goto(`${url}/#/`);
  await appears("No task is ready.");
  await appears("which is blocked: The vendor's contract");
  has(await follow("plans", "Ship abroad", "plan"), "It waits for", "which is blocked: The vendor's contract", "Customs");
  assert.deepEqual(await page.locator(".markdown :is(strong, li, th, a)").allInnerTexts(), ["soon", "Customs", "Taxes", "Country", "Rate", "the rules"]);
  const link = page.url();

  await page.goto(`${url}/#/board`);
  await page.getByRole("searchbox").fill("änderung");
  await page.getByText("Sign the contract").waitFor({ state: "detached" });
  has(await look("search", "Board"), "Änderung prüfen");
  await page.getByRole("searchbox").evaluate((box) => box.setSelectionRange(2, 4));
  sh("git smem plan add 0002 'Änderungen melden'; git commit -qam More; git smem hub sync");
  await appears("Änderungen melden");
  assert.deepEqual(await page.evaluate(() => [document.activeElement.selectionStart, document.activeElement.selectionEnd]), [2, 4]);

  sh("git rm -q workplans/*0002*; git commit -qm Drop; git smem hub sync");
  await page.goto(link);
  assert.doesNotMatch(await look("deleted", "This plan is not here"), /[0-9a-f]{8}-/);
  await page.getByRole("link", { name: "Back to Plans" }).click();
  await look("plans", "Plans");
}

async function access() {
  for (const link of ["?repo_id=other", "pattern?of=other&id=x"]) {
    await page.goto(`${url}/#/${link}`);
    await look("other", "This link is for another repository");
    await page.getByRole("link", { name: "Catalog" }).click();
    await look("catalog", "Catalog");
  }
  await page.getByRole("button", { name: "Sign out" }).click();
  await look("signed-out", "This hub needs a token");
  await signIn();
  await appears("Use pnpm");
  sh("git smem hub token revoke ada");
  assert.doesNotMatch(await look("revoked", "This hub needs a token"), /Use pnpm/);
}

try {
  for (const tour of [results, rules, plans, access]) await tour();
} finally {
  await browser.close();
}
