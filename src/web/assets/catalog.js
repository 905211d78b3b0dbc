// The views of patterns and decisions.

import { get } from "./api.js";
import { address, badge, cards, facts, fields, h, searchable, short } from "./dom.js";
import { effectOf } from "./effect.js";

/** @import {Decision, Entry, Query} from "./api.js" */
/** @import {Child, Place} from "./dom.js" */

/** @type {Record<string, string>} */
const PROOF = { verified: "signature verified", accepted: "accepted, not proven" };

/**
 * Evidence may hold any JSON.
 * @param {unknown} value
 * @returns {string}
 */
function text(value) {
  if (Array.isArray(value)) return value.map(text).join(", ");
  return typeof value === "object" && value ? JSON.stringify(value) : String(value ?? "");
}

/**
 * @param {unknown} value
 * @returns {Record<string, unknown>}
 */
const record = (value) => (typeof value === "object" && value ? { ...value } : {});

/**
 * A change with the words that differ marked, between those that both sides start and end with.
 * @param {Decision["changes"][0]} change
 * @returns {[string, Child[]]}
 */
function difference(change) {
  const [old, next] = [change.old, change.new].map((value) => text(value).split(/(?<=\s)/).filter(Boolean));
  let [start, end] = [0, 0];
  const most = Math.min(old.length, next.length);
  while (start < most && old[start] === next[start]) start++;
  while (start + end < most && old.at(-1 - end) === next.at(-1 - end)) end++;
  const [removed, added] = [old, next].map((words) => words.slice(start, words.length - end).join(""));
  const marked = [removed && h("del", {}, removed), removed && added && " ", added && h("ins", {}, added)];
  return [change.field, [old.slice(0, start).join(""), ...marked, old.slice(old.length - end).join("")]];
}

/**
 * @param {Place} place
 * @returns {(decision: Decision) => Child[]}
 */
export const decisionCard = (place) => (decision) => [
  decision.pattern_id && !decision.proposal && decision.status !== "withdrawn" && !place.query.id
    ? h("a", { class: "title", href: address("pattern", { repo_id: place.query.repo_id, of: decision.repo_id, id: decision.pattern_id }) }, decision.title)
    : h("span", { class: "title" }, decision.title),
  facts(
    badge(decision.verification, PROOF[decision.verification]),
    decision.status === "open" && badge("pending"), decision.status === "withdrawn" && badge("withdrawn"),
    decision.signer, decision.date.slice(0, 10), decision.commit && short(decision.commit), place.manyRepos && decision.repo_id,
    decision.proposal && `in proposal ${decision.proposal}`, decision.review_mode === "auto" && "approved automatically"),
  decision.rationale && h("p", { class: "prose" }, decision.rationale),
  decision.resolution && h("p", { class: "dim" }, `Resolved by ${decision.resolution.decided_by}: ${decision.resolution.rationale}`),
];

/** @param {Place} place */
export async function catalog(place) {
  const card = (/** @type {Entry} */ { repo_id, pattern }) => [
    h("a", { class: "title", href: address("pattern", { repo_id: place.query.repo_id, of: repo_id, id: pattern.id }) }, pattern.name),
    facts(badge(pattern.status), pattern.version, h("code", {}, pattern.provenance.source_key), place.manyRepos && repo_id),
    pattern.resolutions.length > 0 && h("p", {}, pattern.resolutions[0].summary),
  ];
  const results = (/** @type {Query} */ query) => cards("patterns/", query, card, query.q || query.status ? "No pattern fits." : "No patterns yet. Run: git smem review");
  return [h("h1", {}, "Catalog"), await searchable("catalog", place, ["approved", "provisional", "discussing", "rejected", "retired"], results)];
}

/** @param {Record<string, unknown>} evidence */
function evidenceOf(evidence) {
  if (!evidence.frequency) return h("p", { class: "dim" }, "None from sessions.");
  const code = (/** @type {unknown} */ value) => Boolean(value) && h("pre", {}, text(value));
  const example = (/** @type {Record<string, unknown>} */ one) =>
    h("li", {}, fields([["Ran", code(one.command)], ["Got", code(one.cause)], ["Worked", code(one.fixed_by)], ["Session", h("span", { class: "dim" }, text(one.session))]]));
  const sessions = Array.isArray(evidence.sessions) ? evidence.sessions.length : 0;
  return h("ul", { class: "cards" },
    h("li", {}, fields([
      ["Times seen", text(evidence.frequency)], ["Sessions", sessions], ["Agents", text(evidence.flavors)], ["Repositories", text(evidence.repos)],
      ["Period", Boolean(evidence.first_seen) && `${text(evidence.first_seen)} to ${text(evidence.last_seen)}`],
      ["Tokens lost", typeof evidence.cost_impact === "number" && Math.round(evidence.cost_impact).toLocaleString("en")],
      ["Fix found", text(record(evidence.fix).summary)],
    ])),
    (Array.isArray(evidence.examples) ? evidence.examples : []).map(record).map(example));
}

/** @param {Place} place */
export async function pattern(place) {
  const { id, of: repo_id } = place.query;
  const version = (/** @type {Decision} */ decision) => [...decisionCard(place)(decision), decision.changes.length > 0 && fields(decision.changes.map(difference))];
  const [entry, versions] = await Promise.all([
    /** @type {Promise<{data: Entry}>} */ (get(`patterns/${encodeURIComponent(id)}`, { repo_id })),
    cards("audit/", { repo_id, pattern_id: id }, version, "No decision on it has arrived."),
  ]);
  const { pattern } = entry.data;
  const resolutions = pattern.resolutions.map((one) =>
    h("div", {}, one.summary, one.detail && h("p", { class: "dim prose" }, one.detail), one.steps && h("ol", {}, one.steps.map((step) => h("li", {}, step)))));
  const scope = Object.entries(pattern.scope).filter(([, value]) => text(value)).map(([name, value]) => `${name}: ${text(value)}`);
  return [
    h("h1", {}, pattern.name),
    facts(badge(pattern.status), pattern.version, h("code", {}, pattern.provenance.source_key), entry.data.repo_id),
    h("h2", {}, "The rule"),
    h("div", { class: "card" }, fields([["Problem", pattern.problem], ["Resolution", resolutions.length > 0 && resolutions], ["Scope", scope.join("; ") || "everywhere"]])),
    entry.data.effect && h("section", {}, h("h2", {}, "Effect"), h("div", { class: "card" }, effectOf(entry.data.effect))),
    h("div", { class: "columns" },
      h("section", {}, h("h2", {}, "Evidence"), evidenceOf(pattern.provenance.evidence)),
      h("section", {}, h("h2", {}, "Versions"), versions)),
  ];
}

/** @param {Place} place */
export async function audit(place) {
  const results = (/** @type {Query} */ query) => cards("audit/", query, decisionCard(place), "No decision fits.");
  return [
    h("h1", {}, "Audit trail"),
    h("p", { class: "dim" }, "Signatures are checked by the clone that sends a decision. For proof of your own, run git smem verify."),
    await searchable("audit", place, ["open", "resolved", "withdrawn", "noted"], results),
  ];
}
