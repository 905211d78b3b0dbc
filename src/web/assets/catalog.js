// The views of patterns.

import { get } from "./api.js";
import { fieldName, text, versionCard } from "./decisions.js";
import { aside, badge, count, facts, fields, h, number, pageOf, prose, rich, section, title } from "./dom.js";
import { effectOf, look, unshared } from "./effect.js";
import { cards, searchable } from "./lists.js";

/** @import {Effect, Entry, Query} from "./api.js" */
/** @import {Child, Place} from "./dom.js" */

/**
 * @param {unknown} value
 * @returns {Record<string, unknown>}
 */
const record = (value) => (typeof value === "object" && value ? { ...value } : {});

/**
 * @param {Entry} entry
 * @param {boolean} withRepo
 */
const standing = ({ repo_id, pattern, endorsements_missing: missing, included_from, reported_by, idle, held }, withRepo) =>
  facts(missing ? badge("pending", `needs ${count(missing, "more endorsement")}`) : badge(pattern.status),
    idle ? badge("idle", "guard is idle") : Boolean(held ?? pattern.guard) && badge("active", "has a guard"),
    reported_by && badge("reported", `reported by ${reported_by}`), pattern.version, h("code", {}, pattern.provenance.source_key),
    included_from && `from ${included_from}`, withRepo && repo_id);

/**
 * @param {Place} place
 * @returns {(entry: Entry) => Child[]}
 */
export const patternCard = (place) => (entry) => [
  title(entry.pattern.name, pageOf("pattern", place, entry.repo_id, entry.pattern.id)),
  standing(entry, place.manyRepos),
  prose(entry.pattern.resolutions[0]?.summary),
];

/** @param {Place} place */
export async function catalog(place) {
  const results = (/** @type {Query} */ query) =>
    cards("patterns/", query, patternCard(place), query.q || query.status ? "No pattern fits." : "There are no patterns yet. Run `git smem review`.");
  return [h("h1", {}, "Catalog"), await searchable("catalog", place, ["approved", "provisional", "discussing", "rejected", "retired"], results)];
}

/** @param {Entry} entry */
function evidenceOf({ pattern: { provenance: { evidence } }, fix_standing }) {
  if (!evidence.frequency) return aside("None from sessions.");
  const code = (/** @type {unknown} */ value) => Boolean(value) && h("pre", {}, text(value));
  const example = (/** @type {Record<string, unknown>} */ one) =>
    h("li", {}, fields([["Ran", code(one.command)], [one.command ? "Got" : "Said", code(one.cause)], ["Worked", code(one.fixed_by)],
      ["Session", h("span", { class: "dim" }, text(one.session))]]));
  const sessions = Array.isArray(evidence.sessions) ? evidence.sessions.length : 0;
  return h("ul", { class: "cards" },
    h("li", {}, fields([
      ["Times seen", text(evidence.frequency)], ["Sessions", sessions], ["Agents", text(evidence.flavors)], ["Repositories", text(evidence.repos)],
      ["Period", Boolean(evidence.first_seen) && `${text(evidence.first_seen)} to ${text(evidence.last_seen)}`],
      ["Tokens lost", typeof evidence.cost_impact === "number" && evidence.cost_impact > 0 && number(Math.round(evidence.cost_impact))],
      [evidence.signal_type === "preference" ? "Rule found" : "Fix found", Boolean(evidence.fix) && [...rich(text(record(evidence.fix).summary)), fix_standing && aside(`(${fix_standing})`)]],
    ])),
    (Array.isArray(evidence.examples) ? evidence.examples : []).map(record).map(example));
}

/** @param {Place} place */
export async function pattern(place) {
  const { id, of: repo_id } = place.query;
  const [{ data: entry }, versions, { data: effects }] = await Promise.all([
    /** @type {Promise<{data: Entry}>} */ (get(`patterns/${encodeURIComponent(id)}`, { repo_id })),
    cards("audit/", { repo_id, pattern_id: id }, versionCard(place), "No decision on it has arrived."),
    /** @type {Promise<{data: Effect[]}>} */ (get("effects/", { repo_id, pattern_id: id, ...look() })),
  ]);
  const { pattern, backtest, idle, held } = entry;
  const guard = held?.guard ?? entry.guard;
  const resolutions = pattern.resolutions.map((one) =>
    h("div", {}, rich(one.summary), one.detail && aside(one.detail), one.steps && h("ol", {}, one.steps.map((step) => h("li", {}, rich(step))))));
  const scope = Object.entries(pattern.scope).filter(([, value]) => text(value)).map(([name, value]) => `${fieldName(`scope.${name}`)}: ${text(value)}`);
  return [
    h("h1", {}, rich(pattern.name)),
    standing(entry, true),
    section("The rule", h("div", { class: "card" }, fields([
      ["Problem", pattern.problem !== pattern.name && rich(pattern.problem)],
      ["Resolution", resolutions.length > 0 && resolutions],
      ["Scope", scope.join("; ") || "Everywhere"],
      ["Guard", idle ? [`It is idle: ${idle}.`, guard && aside(`In force, it would be a guard that ${guard}.`)] : guard && rich(`It ${guard}.`)],
      ["Waiting", held && rich(`${held.waiting.charAt(0).toUpperCase()}${held.waiting.slice(1)}.`)],
      ["Back-test", backtest && `It ${backtest}.`],
    ]))),
    ...effects.map((effect) => section("Effect", h("div", { class: "card" }, effectOf(effect)))),
    effects.length === 0 && pattern.status === "approved"
      && section("Effect", unshared(place.repos.filter((repo) => repo.id === entry.repo_id)) || aside(`${guard ? "Its guard has not acted yet, and it" : "It"} has not been measured. Run \`git smem measure\`.`)),
    h("div", { class: "columns" }, section("Evidence", evidenceOf(entry)), section("Versions", versions.list)),
  ];
}
