// The view of what the rules have done. The hub words it and draws it.

import { get } from "./api.js";
import { aside, badge, banner, count, facts, fields, h, number, pageOf, prose, rich, title } from "./dom.js";
import { cards } from "./lists.js";

/** @import {Effect, Repository, Summary} from "./api.js" */
/** @import {Child, Place} from "./dom.js" */

export const DARK = matchMedia("(prefers-color-scheme: dark)");

/** How the hub is to draw a chart for this page. */
export const look = () => ({ width: Math.min(560, innerWidth - 64), dark: DARK.matches });

/**
 * As an image, a chart can run no script.
 * @param {string} svg
 * @param {string} caption
 */
export const chart = (svg, caption) =>
  h("figure", {}, h("figcaption", { class: "dim" }, caption),
    h("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: "A line chart; the figures are beside it.", width: String(look().width), height: "190" }));

/**
 * @param {Effect} effect
 * @returns {Child[]}
 */
export const effectOf = (effect) => [
  h("div", { class: "columns" },
    h("div", {}, effect.verdict && facts(badge(effect.verdict)), effect.advice && prose(`Advice: ${effect.advice}.`),
      fields(effect.facts.map(([name, text]) => [name, rich(text)])), !effect.verdict && aside("`git smem measure` compares the sessions before and after it.")),
    effect.chart && chart(effect.chart, `Sessions ${effect.counts_tellings ? "in which a person had to say it" : "that failed this way"}. The dashed line is when agents got the rule.`)),
];

/** @param {Repository[]} repos */
export const unshared = (repos) =>
  repos.every((repo) => repo.sharing === 0)
  && aside("Nobody shares their results with this hub. To share yours, run `git smem sync --share-evidence`, and then `git smem hub sync`.");

/** @param {Repository[]} repos */
export function whoShares(repos) {
  const clones = repos.reduce((sum, repo) => sum + repo.sharing, 0);
  return unshared(repos) || aside(`These figures are from ${count(clones, "clone")}.`);
}

/**
 * @param {Place} place
 * @param {Effect} effect
 */
export const effectTitle = (place, effect) => title(effect.name, pageOf("pattern", place, effect.repo_id, effect.id));

/** @param {Place} place */
export async function effects(place) {
  const { repo_id } = place.query;
  const card = (/** @type {Effect} */ effect) => [effectTitle(place, effect), place.manyRepos && facts(effect.repo_id), ...effectOf(effect)];
  const [{ data: summary }, { list, total }] = await Promise.all([
    /** @type {Promise<{data: Summary}>} */ (get("state/summary", { repo_id })),
    cards("effects/", { repo_id, limit: 20, ...look() }, card),
  ]);
  const unmeasured = (summary.patterns.approved ?? 0) - total;
  const replays = place.repos.map(({ name, replay }) =>
    replay && banner("info", `${name}: ${replay.failures_after} of ${replay.failures} repeated failures came after their lesson would have passed the bar. At most, rules could have saved ${number(replay.tokens_after)} tokens.`));
  return [
    h("h1", {}, "Effect"),
    aside("The rules that got worse or need a decision come first, then those that did the most. This is an observation, not an experiment: anything else that changed at the same time shows up here too."),
    whoShares(place.repos),
    ...replays,
    list,
    total === 0 && !unshared(place.repos) && aside("No rule has been measured yet. Run `git smem measure`."),
    total > 0 && unmeasured > 0 && aside(`There are no results for ${count(unmeasured, "more rule")}. \`git smem measure\` covers those that agents get.`),
  ];
}
