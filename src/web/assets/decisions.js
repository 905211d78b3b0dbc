// Decisions as cards, and the audit trail.

import { aside, badge, banner, count, facts, fields, h, pageOf, prose, rich, short, title } from "./dom.js";
import { cards, searchable } from "./lists.js";

/** @import {Change, Decision, Query, Repository} from "./api.js" */
/** @import {Child, Place} from "./dom.js" */

/** @type {[RegExp, string][]} */
const FIELDS = [
  [/^resolutions.*steps/, "Steps"], [/^resolutions.*detail/, "Detail"], [/^resolutions/, "Resolution"], [/^provenance.evidence/, "Evidence"],
  [/^provenance.aliases/, "Other keys"], [/^scope.flavors/, "Agents"], [/^scope.repos/, "Repositories"], [/^scope.paths/, "Files"],
  [/^match.cause/, "Error text"], [/^match/, "Command"], [/^guard/, "Guard"],
];

/** @param {string} path A field of a pattern, as a diff names it. */
export function fieldName(path) {
  const [, agent, part] = path.match(/^rendering_hints\.(.+)\.(note|placement)$/) ?? [];
  if (agent) return `${part === "note" ? "Hint" : "Placement"} for ${agent}`;
  const last = path.split(".").at(-1)?.replaceAll("_", " ") ?? "";
  return FIELDS.find(([start]) => start.test(path))?.[1] ?? last.charAt(0).toUpperCase() + last.slice(1);
}

/**
 * A record may hold any JSON.
 * @param {unknown} value
 * @returns {string}
 */
export function text(value) {
  if (Array.isArray(value)) return value.map(text).join(", ");
  if (typeof value !== "object" || !value) return String(value ?? "");
  return Object.entries(value).map(([name, inner]) => `${name.replaceAll("_", " ")}: ${text(inner)}`).join("; ");
}

/**
 * A change with the words that differ marked, between those that both sides start and end with.
 * @param {Change} change
 * @returns {Child[]}
 */
function difference(change) {
  const [old, next] = [change.old, change.new].map((value) => text(value).match(/(?:`[^`\n]+`|\S)+\s*|\s+/g) ?? []);
  let [start, end] = [0, 0];
  const most = Math.min(old.length, next.length);
  while (start < most && old[start] === next[start]) start++;
  while (start + end < most && old.at(-1 - end) === next.at(-1 - end)) end++;
  const [removed, added] = [old, next].map((words) => words.slice(start, words.length - end).join(""));
  const marked = [removed && h("del", {}, rich(removed)), removed && added && " ", added && h("ins", {}, rich(added))];
  return [...rich(old.slice(0, start).join("")), ...marked, ...rich(old.slice(old.length - end).join(""))];
}

/** @param {Decision} decision */
export function proof({ verification, reported_by }) {
  const words = { verified: "signature verified", accepted: "accepted, not proven", reported: `reported by ${reported_by}, not verified` };
  return badge(verification, Object.entries(words).find(([name]) => name === verification)?.[1] ?? `unsigned, from ${reported_by}`);
}

/**
 * @param {Place} place
 * @param {Decision} decision
 */
function link(place, { repo_id, proposal, pattern_id, status }) {
  if (place.query.id || status === "withdrawn") return undefined;
  if (proposal) return pageOf("proposal", place, repo_id, proposal);
  return pattern_id ? pageOf("pattern", place, repo_id, pattern_id) : undefined;
}

/**
 * @param {Place} place
 * @returns {(decision: Decision) => Child[]}
 */
export const decisionCard = (place) => (decision) => {
  const { status, resolution } = decision;
  const word = resolution?.reported_by ? ` (as ${resolution.reported_by} reports)` : "";
  return [
    title(decision.title, link(place, decision)),
    facts(proof(decision), status === "open" ? badge("pending") : !["resolved", "noted"].includes(status) && badge(status),
      decision.signer, decision.date.slice(0, 10), decision.commit && short(decision.commit), place.manyRepos && decision.repo_id,
      decision.proposal && `in proposal ${decision.proposal}`, decision.review_mode === "auto" && "approved automatically"),
    prose(decision.rationale),
    resolution && aside(`Resolved by ${resolution.decided_by}${word}: ${resolution.rationale}`),
  ];
};

/**
 * @param {Change[]} changes
 * @param {boolean} areSettings A setting goes by the name that `git smem policy` has for it.
 * @returns {[string, Child[]][]}
 */
export const changeRows = (changes, areSettings) => changes.map((change) => [areSettings ? change.field : fieldName(change.field), difference(change)]);

/**
 * @param {{guard_change: ?string}} change
 * @returns {[string, Child[]][]} A row on the guard, if it does anything to one.
 */
export const guardRows = ({ guard_change }) => (guard_change ? [["Guard", rich(guard_change)]] : []);

/**
 * The same with what it changed.
 * @param {Place} place
 * @returns {(decision: Decision) => Child[]}
 */
export const versionCard = (place) => (decision) => {
  const rows = [...guardRows(decision), ...changeRows(decision.changes, !decision.pattern_id)];
  return [...decisionCard(place)(decision), rows.length > 0 && fields(rows)];
};

/** @param {Repository} repo */
function standing({ id, verified, catalog_problem }) {
  if (!verified) return banner("warn", id + ": this hub has verified nothing, and shows what was reported. To verify, run `git smem hub serve --repo CLONE --fetch`.");
  const range = `from the pinned root \`${verified.root.slice(0, 10)}\` up to \`${verified.tip.slice(0, 10)}\``;
  if (verified.accepted) return banner("warn", `${id}: the history is verified ${range}, but for ${count(verified.accepted, "commit")} that an admin accepted without proof.`);
  return catalog_problem ? banner("warn", `${id}: the history is verified only ${range}.`) : banner("good", `${id}: this hub has verified the whole history, ${range}.`);
}

/** @param {Place} place */
export async function audit(place) {
  const results = (/** @type {Query} */ query) => cards("audit/", query, (/** @type {Decision} */ one) => (one.pattern_id ? decisionCard : versionCard)(place)(one), "No decision fits.");
  const withCatalogs = place.repos.filter((repo) => repo.marks.some((mark) => mark.startsWith("catalog:")));
  return [h("h1", {}, "Audit trail"), ...withCatalogs.map(standing), await searchable("audit", place, ["open", "resolved", "withdrawn", "noted"], results)];
}
