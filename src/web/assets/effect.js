// The view of what `git smem measure` last found.

import { get } from "./api.js";
import { address, badge, cards, facts, fields, h } from "./dom.js";

/** @import {Comparison, Effect, Entry, Repository} from "./api.js" */
/** @import {Child, Place} from "./dom.js" */

/** @param {number} rate */
const percent = (rate) => `${Math.round(100 * rate)}%`;
/** @param {number} amount */
const number = (amount) => Number(amount).toLocaleString("en");

/** @param {Comparison} comparison */
const compared = ({ before, after }) => `${before.failures} of ${before.opportunities} sessions failed before, ${after.failures} of ${after.opportunities} after`;

/** @param {Effect} effect */
function chart({ trend }) {
  const top = Math.max(0.01, ...trend.flat());
  const bars = (/** @type {number[]} */ rates, /** @type {string} */ side) =>
    rates.map((rate) => {
      const bar = h("span", { class: side, title: percent(rate) });
      bar.style.height = `${6 + (94 * rate) / top}%`;
      return bar;
    });
  const label = `Failure rates before: ${trend[0].map(percent).join(", ")}; after: ${trend[1].map(percent).join(", ")}`;
  return h("div", { class: "trend", role: "img", "aria-label": label }, bars(trend[0], "before"), bars(trend[1], "after"));
}

/**
 * @param {Effect} effect
 * @returns {Child[]}
 */
export const effectOf = (effect) => [
  facts(badge(effect.verdict), compared(effect), `${effect.since_basis} ${effect.since}`),
  effect.after.opportunities > 0 && chart(effect),
  fields([
    ["Change", effect.after.opportunities > 0 && `${effect.interval.map((end) => Math.round(100 * end)).join(" to ")} points (90% interval), from a baseline of ${percent(effect.baseline)}`],
    ["Tokens", `${number(effect.before.tokens_lost)} lost before and ${number(effect.after.tokens_lost)} after; the rule cost ${number(effect.rule_tokens)}`],
    ...Object.entries(effect.flavors).map(([flavor, one]) => /** @type {[string, string]} */ ([flavor, `${one.verdict}: ${compared(one)}`])),
    ["Advice", effect.advice],
  ]),
];

/** @param {Place} place */
export async function effects({ query }) {
  const { data: repos } = /** @type {{data: Repository[]}} */ (await get("repos/", { limit: 1000 }));
  const replays = repos.filter((repo) => (query.repo_id ?? repo.id) === repo.id).map(({ name, replay }) =>
    replay && h("p", { class: "banner info" }, `${name}: ${replay.failures_after} of ${replay.failures} repeated failures came after their lesson would have passed the bar. At most, rules could have saved ${number(replay.tokens_after)} tokens.`));
  const savings = repos.filter((repo) => (query.repo_id ?? repo.id) === repo.id).map(({ name, totals }) =>
    totals && h("p", { class: "banner info" }, `${name}: ${number(totals.prevented)} prevented by guards, and about ${number(totals.tokens_saved)} tokens saved. The rules cost ${number(totals.tokens_spent)} tokens.`));
  const card = (/** @type {Entry} */ { repo_id, pattern, effect }) => [
    h("a", { class: "title", href: address("pattern", { repo_id: query.repo_id, of: repo_id, id: pattern.id }) }, pattern.name),
    ...(effect ? effectOf(effect) : [h("p", { class: "dim" }, "Not measured yet. Run: git smem measure")]),
  ];
  return [
    h("h1", {}, "Effect"),
    ...savings,
    h("p", { class: "dim" }, "This is an observation, not an experiment: anything else that changed at the same time shows up here too."),
    ...replays,
    await cards("patterns/", { repo_id: query.repo_id, status: "approved" }, card, "No pattern is approved."),
  ];
}
