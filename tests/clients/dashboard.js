// Drives the dashboard in real Chromium: node dashboard.js URL TOKEN HOSTILE_TEXT SCREENSHOT_FOLDER

import assert from "node:assert/strict";

import { browser, inspect as inspectPage } from "./browser.js";

const [url, token, hostile, shots] = process.argv.slice(2);

/** Tabs to the first control with this text, and presses Enter. */
async function choose(page, text) {
  for (let presses = 0; presses < 80; presses++) {
    await page.keyboard.press("Tab");
    if (await page.evaluate((text) => document.activeElement.matches("a") && document.activeElement.textContent.includes(text), text)) {
      return page.keyboard.press("Enter");
    }
  }
  assert.fail(`the keyboard cannot reach ${text}`);
}

async function tour(name, options) {
  const page = await (await browser.newContext(options)).newPage();
  const faults = [];
  page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && !message.text().includes("401") && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(`${url}/`) || request.url().startsWith("data:") || faults.push(`it loaded ${request.url()}`));

  const inspect = async (view, heading, ...expected) => {
    const text = await inspectPage(page, heading, `${shots}/${name}-${view}.png`);
    for (const wanted of [hostile, ...expected]) assert.ok(text.includes(wanted), `${view} lacks ${wanted}:\n${text}`);
    assert.ok(!text.includes("\u202e"), `${view} has a direction override`);
    assert.equal(await page.locator("main :is(:not(figure) > img, svg, script, i, u)").count(), 0, `${view} has injected markup`);
  };

  await page.goto(url);
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("That token was refused").waitFor();
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await inspect("overview", "Overview", "Next steps", "Tasks that wait", "Proposals to review");
  await page.locator("section", { has: page.getByRole("heading", { name: "Proposals to review" }) }).last().getByRole("link").press("Enter");
  await inspect("proposal", "Proposal", "reported by the hub's own token, not verified");
  await choose(page, "Board");
  await inspect("board", "Board", "Waiting", "<U+202E>reversed");
  await choose(page, "Plans");
  await inspect("plans", "Plans", "1 of 3");
  await choose(page, "reversed");
  await inspect("plan", "reversed", "workplans/<b>'.md");
  await choose(page, "reversed");
  await page.getByText("History").waitFor();
  await inspect("task", "reversed", "&onload=alert(3)");
  await choose(page, "Audit");
  await inspect("audit", "Audit trail", "signature verified", "ada@example.com", "Resolved by", "init:");
  await choose(page, "Effect");
  await inspect("effect", "Effect", "not enough evidence");
  await choose(page, "Catalog");
  await inspect("catalog", "Catalog", "Trouble with plain");
  await page.keyboard.press("/");
  await page.keyboard.type("heed");
  await page.getByText("Trouble with plain").waitFor({ state: "detached" });
  await choose(page, "onerror");
  await inspect("pattern", "onerror", "Times seen", "<u>/**");
  assert.ok((await page.locator("del").allInnerTexts()).some((text) => text.trim() === "Mind"));
  assert.ok((await page.locator("ins").allInnerTexts()).some((text) => text.trim() === "Heed"));
  await page.goBack();
  assert.equal(await page.getByRole("searchbox").inputValue(), "heed");
  assert.deepEqual(faults, []);
  return page.evaluate(() => getComputedStyle(document.body).backgroundColor);
}

try {
  const light = await tour("light", { colorScheme: "light", viewport: { width: 1280, height: 800 } });
  const dark = await tour("dark", { colorScheme: "dark", viewport: { width: 1280, height: 800 } });
  await tour("phone", { colorScheme: "dark", viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true });
  assert.notEqual(light, dark);
} finally {
  await browser.close();
}
