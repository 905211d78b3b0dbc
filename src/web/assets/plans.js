// The views of plans and tasks.

import { get } from "./api.js";
import { decisionCard } from "./catalog.js";
import { address, badge, cards, facts, h, searchable, short } from "./dom.js";

/** @import {Commit, Query, Step, Summary, Task, Workstream} from "./api.js" */
/** @import {Child, Place} from "./dom.js" */

const COLUMNS = { todo: "To do", progress: "In progress", wait: "Waiting", done: "Done", cancel: "Cancelled" };
const NO_PLANS = "No plans. Commit one under workplans/, or start one with: git smem plan add --new TITLE";

/** @param {Workstream} plan */
const progress = (plan) =>
  h("div", { class: "progress" },
    h("progress", { max: String(plan.tasks_total || 1), value: String(plan.tasks_closed), "aria-label": "Tasks closed" }),
    h("span", { class: "dim" }, `${plan.tasks_closed} of ${plan.tasks_total}`));

/**
 * @param {Place} place
 * @returns {(plan: Workstream) => Child[]}
 */
const planCard = (place) => (plan) => [
  h("a", { class: "title", href: address("plan", { repo_id: place.query.repo_id, id: plan.id }) }, plan.title),
  facts(badge(plan.archived ? "archived" : plan.status), h("code", {}, plan.plan_id), place.manyRepos && plan.repo_id, plan.owner),
  progress(plan),
];

/**
 * @param {Place} place
 * @returns {(task: Step & Partial<Task>) => Child[]}
 */
const taskCard = (place) => (task) => [
  h("a", { class: "title", href: address("plan", { repo_id: place.query.repo_id, id: task.workstream_id }) }, task.title),
  facts(badge(task.priority), h("code", {}, task.task_id), place.manyRepos && task.repo_id, task.assignee),
  task.status === "wait" && task.blocking_reason && h("p", { class: "dim" }, task.blocking_reason),
];

/**
 * @param {string} title
 * @param {Child} content
 */
const section = (title, content) => h("section", {}, h("h2", {}, title), content);

/** @param {Place} place */
export async function overview(place) {
  const { repo_id } = place.query;
  const [summary, next, plans, pending] = await Promise.all([
    /** @type {Promise<{data: Summary}>} */ (get("state/summary", { repo_id })),
    cards("state/next_steps", { repo_id, limit: 6 }, taskCard(place), "No task is ready."),
    cards("workstreams/", { repo_id, limit: 6, status: "active,ready,blocked" }, planCard(place), "No plan is open."),
    cards("decisions/", { repo_id, limit: 6, status: "open" }, decisionCard(place), "Nothing waits for a verdict."),
  ]);
  const { tasks, patterns, decisions } = summary.data;
  /** @type {(count: number | undefined, label: string, view: string, status?: string) => HTMLElement} */
  const tile = (count, label, view, status) =>
    h("a", { class: "card", href: address(view, { repo_id, status }) }, h("b", {}, count ?? 0), h("span", { class: "dim" }, label));
  return [
    h("h1", {}, "Overview"),
    h("div", { class: "tiles" },
      tile(tasks.todo, "to do", "board"), tile(tasks.progress, "in progress", "board"), tile(tasks.wait, "waiting", "board"),
      tile(tasks.done, "done", "board"), tile(patterns.approved, "approved patterns", "catalog", "approved"),
      tile(decisions.open, "pending decisions", "audit", "open")),
    h("div", { class: "columns" }, section("Next steps", next), section("Open plans", plans), section("Pending decisions", pending)),
  ];
}

/** @param {Place} place */
export async function plans(place) {
  const statuses = ["proposed", "ready", "active", "blocked", "backlog", "finished", "archived"];
  const results = (/** @type {Query} */ query) => cards("workstreams/", query, planCard(place), query.q || query.status ? "No plan fits." : NO_PLANS);
  return [h("h1", {}, "Plans"), await searchable("plans", place, statuses, results)];
}

/** @param {Place} place */
export async function board(place) {
  const columns = async (/** @type {Query} */ query) => {
    const column = async (/** @type {string[]} */ [status, title]) => section(title, await cards("tasks/", { ...query, status, limit: 20 }, taskCard(place), "None."));
    return h("div", { class: "board" }, await Promise.all(Object.entries(COLUMNS).map(column)));
  };
  return [h("h1", {}, "Board"), await searchable("board", place, [], columns)];
}

/** @param {Commit} commit */
const commitLine = (commit) => facts(commit.status && badge(commit.status), short(commit.commit), commit.date.slice(0, 10), commit.author, commit.subject);

/**
 * @param {Task} task
 * @returns {Child[]}
 */
const taskDetail = (task) => [
  h("h3", {}, task.title),
  facts(badge(task.status), badge(task.priority), h("code", {}, task.task_id), task.assignee,
    task.depends_on.length > 0 && `after ${task.depends_on.join(", ")}`, task.patched && "status set through the API"),
  task.blocking_reason && h("p", {}, `Waits for: ${task.blocking_reason}`),
  task.description && h("p", { class: "prose" }, task.description),
  task.history.length + task.commits.length > 0 &&
    h("details", {}, h("summary", {}, "History and commits"), [...task.history, ...task.commits].map(commitLine)),
];

/** @param {Place} place */
export async function plan({ query: { id, repo_id } }) {
  const { data: plan } = /** @type {{data: Workstream}} */ (await get(`workstreams/${encodeURIComponent(id)}`, { repo_id }));
  return [
    h("h1", {}, plan.title),
    facts(badge(plan.status), h("code", {}, plan.plan_id), plan.repo_id, plan.path, plan.owner, plan.updated && `updated ${plan.updated}`),
    progress(plan),
    h("p", { class: "prose" }, plan.description),
    section("Tasks", await cards("tasks/", { workstream_id: id, repo_id }, taskDetail, "It has no tasks.")),
  ];
}
