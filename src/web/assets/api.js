// The hub's API, with the parts of its records that the dashboard reads.

/** @typedef {{owner: ?string, date: string, catalog_problem: ?string, problems: string[]}} Notice */
/**
 * @typedef {{id: string, name: string, marks: string[], catalog_problem: ?string, notices: Notice[], sharing: number,
 *   verified: ?{root: string, tip: string, accepted: number}, replay: ?Record<string, number>}} Repository
 */
/** @typedef {{instance: string, revision: number, repo_id: ?string}} Session */
/** @typedef {"close" | {open: "p"} | {link: string} | {text: string}} Piece */
/** @typedef {{id: string, repo_id: string, plan_id: string, title: string, status: string, reasons: string[]}} Stalled */
/**
 * @typedef {{id: string, repo_id: string, plan_id: string, title: string, status: string, archived: boolean, path: string,
 *   description: string, owner: ?string, blocking_reason: ?string, updated: ?string, tasks_total: number, tasks_closed: number}} Workstream
 */
/** @typedef {{commit: string, date: string, author: string, status?: string, subject?: string}} Commit */
/** @typedef {{id: string, repo_id: string, workstream_id: string, task_id: string, title: string, status: string, priority: string}} Step */
/**
 * @typedef {Step & {description: string, assignee: ?string, blocking_reason: ?string, intervention_note: ?string, needs_human: boolean,
 *   depends_on: string[], patched: boolean, history: Commit[], commits: Commit[]}} Task
 */
/**
 * @typedef {{id: string, name: string, version: string, status: string, problem: string, scope: Record<string, unknown>,
 *   resolutions: {summary: string, detail?: string, steps?: string[]}[], guard?: unknown,
 *   provenance: {source_key: string, evidence: Record<string, unknown>}}} Pattern
 */
/**
 * @typedef {{repo_id: string, pattern: Pattern, endorsements_missing: number, included_from: ?string, reported_by: ?string,
 *   idle?: string, held?: {guard: string, waiting: string}, guard?: ?string, backtest?: ?string, fix_standing?: ?string}} Entry
 */
/**
 * @typedef {{repo_id: string, id: string, name: string, verdict: ?string, advice: ?string, facts: [string, string][],
 *   counts_tellings: boolean, chart: ?string}} Effect
 */
/** @typedef {{field: string, old: unknown, new: unknown}} Change */
/**
 * @typedef {{name: string, status: string, version: string, reasons: string[], guard_change: ?string, text: (?string)[],
 *   others: Change[], notes: string[], warnings: string[]}} ReviewedRule
 */
/**
 * @typedef {{repo_id: string, title: string, status: string, date: string, signer: ?string, commit: ?string, rationale: ?string,
 *   verification: string, reported_by: ?string, proposal: ?string, pattern_id: ?string, review_mode: ?string,
 *   guard_change: ?string, changes: Change[], review?: {rules: ReviewedRule[], settings: Change[], warnings: string[]},
 *   resolution: ?{rationale: string, decided_by: string, reported_by: ?string}}} Decision
 */
/** @typedef {{repo_id: string, name: string, decisions: number, signers: string[], warnings: string[]}} Proposal */
/**
 * @typedef {Record<"workstreams" | "open_tasks" | "patterns" | "decisions", Record<string, number>> & {open_plans: number,
 *   proposals: Proposal[], totals: Record<"prevented" | "tokens_saved" | "tokens_spent", number>}} Summary
 */
/** @typedef {Record<string, string | number | boolean | undefined>} Query */

const TOKEN = "smem-hub-token";

export class NeedsToken extends Error {}
export class NotFound extends Error {}
export class Unreachable extends Error {}

/** @param {string} token Kept for this tab alone. */
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);
export const forgetToken = () => sessionStorage.removeItem(TOKEN);
export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/**
 * @param {Query} query
 * @returns {string} It with a question mark, or nothing.
 */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/**
 * @template T
 * @param {string} path
 * @param {Query} [query]
 * @returns {Promise<{data: T, total: number}>}
 */
export async function get(path, query = {}) {
  const token = sessionStorage.getItem(TOKEN);
  const response = await fetch(path + queryText(query), { headers: token ? { authorization: `Bearer ${token}` } : {} }).catch(() => null);
  // A proxy answers for a hub that is down.
  if (!response || response.status > 500) throw new Unreachable("The hub does not answer.");
  if (response.status === 401) throw new NeedsToken(token ? "That token was refused. It may have been revoked." : "");
  const data = await response.json();
  if (!response.ok) throw new (response.status === 404 ? NotFound : Error)(data.detail);
  return { data, total: Number(response.headers.get("x-total-count")) };
}
