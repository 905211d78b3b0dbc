// Real Chromium, and what every page of the dashboard is held to.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";

import axe from "axe-core";
import { chromium } from "playwright-core";

const places = process.env.PATH.split(path.delimiter).flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => path.join(folder, name)));
export const browser = await chromium.launch({ executablePath: places.find(existsSync) });

/** Waits for the page with this heading, checks it with axe, and returns its text. */
export async function inspect(page, heading, screenshot) {
  await page.locator("main:not([aria-busy]) h1", { hasText: heading }).waitFor();
  await page.screenshot({ path: screenshot, fullPage: true });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${heading} scrolls sideways`);
  const isWrapped = (number) => number.clientHeight > 1.5 * parseFloat(getComputedStyle(number).fontSize) || number.scrollWidth > number.clientWidth;
  for (const number of await page.locator(".tiles b").all()) assert.ok(!(await number.evaluate(isWrapped)), `a tile of ${heading} is too small`);
  const { violations } = await page.evaluate(`${axe.source}; axe.run()`);
  assert.deepEqual(violations.map((violation) => `${heading}: ${violation.id} at ${violation.nodes[0].html}`), []);
  return page.locator("main").innerText();
}

/** The same on a phone too, and no markup or program's word may show. `name` is a path without its ending. */
export async function inspectAtTwoWidths(page, heading, name) {
  await inspect(page, heading, `${name}.png`);
  await page.setViewportSize({ width: 360, height: 740 });
  const text = await inspect(page, heading, `${name}-narrow.png`);
  await page.setViewportSize({ width: 1280, height: 800 });
  assert.doesNotMatch(text, /`|\*\*\w|\[0\]|undefined|\bnull\b|\[object/, name);
  return text;
}

export const has = (text, ...wanted) => wanted.forEach((words) => assert.ok(text.includes(words), `${words} is not in:\n${text}`));
