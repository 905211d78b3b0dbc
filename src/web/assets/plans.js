// The views of plans and tasks.

import { get } from "./api.js";
import { aside, badge, facts, fields, h, markdown, number, pageOf, prose, rich, section, short, title } from "./dom.js";
import { cards, searchable } from "./lists.js";

/** @import {Commit, Piece, Query, Stalled, Step, Task, Workstream} from "./api.js" */
/** @import {Child, Place} from "./dom.js" */

const COLUMNS = { todo: "To do", progress: "In progress", wait: "Waiting", done: "Done", cancel: "Cancelled" };
const NO_PLANS = "No plan is committed. Start one with `git smem plan add --new TITLE`.";

/** @param {Workstream} plan */
const progress = (plan) =>
  h("div", { class: "progress" },
    h("progress", { max: String(plan.tasks_total || 1), value: String(plan.tasks_closed), "aria-label": "Tasks closed" }),
    h("span", { class: "dim" }, `${plan.tasks_closed} of ${plan.tasks_total}`));

/** @param {Workstream} plan */
const standing = (plan) => badge(plan.archived ? "archived" : plan.status);

/** @param {{blocking_reason?: ?string}} record */
const blocker = (record) => record.blocking_reason && prose(`Waits for: ${record.blocking_reason}`);

/**
 * @param {Query} query
 * @returns {Promise<Stalled[]>} The plans that are ready or active, and in which still nothing can be worked on.
 */
const getStalled = async (query) => /** @type {{data: Stalled[]}} */ (await get("state/stalled", { ...query, status: "ready,active", limit: 1000 })).data;

/** @param {Stalled} [stalled] */
const reasons = (stalled) => stalled && prose(stalled.reasons.join("\n"));

/**
 * @param {Place} place
 * @param {Stalled[]} [stalled]
 * @returns {(plan: Workstream) => Child[]}
 */
export const planCard = (place, stalled = []) => (plan) => [
  title(plan.title, pageOf("plan", place, plan.repo_id, plan.id)),
  facts(standing(plan), h("code", {}, plan.plan_id), place.manyRepos && plan.repo_id, plan.owner),
  blocker(plan),
  reasons(stalled.find(({ id, repo_id }) => id === plan.id && repo_id === plan.repo_id)),
  progress(plan),
];

/**
 * @param {Place} place
 * @returns {(plan: Stalled) => Child[]}
 */
export const stalledCard = (place) => (plan) => [
  title(plan.title, pageOf("plan", place, plan.repo_id, plan.id)),
  facts(badge(plan.status), h("code", {}, plan.plan_id), place.manyRepos && plan.repo_id),
  reasons(plan),
];

/**
 * @param {Place} place
 * @param {boolean} [withStatus]
 * @returns {(task: Step & Partial<Task>) => Child[]}
 */
export const taskCard = (place, withStatus = true) => (task) => [
  title(task.title, pageOf("task", place, task.repo_id, task.id)),
  facts(withStatus && badge(task.status), task.priority !== "medium" && badge(task.priority, `${task.priority} priority`),
    h("code", {}, task.task_id), place.manyRepos && task.repo_id, task.assignee),
  blocker(task),
  task.needs_human && prose(`Needs a person: ${task.intervention_note ?? "no note was left"}`),
];

/** @param {Place} place */
export async function plans(place) {
  const statuses = ["proposed", "ready", "active", "blocked", "backlog", "finished", "archived"];
  const stalled = await getStalled({ repo_id: place.query.repo_id });
  const results = (/** @type {Query} */ query) => cards("workplans/", query, planCard(place, stalled), query.q || query.status ? "No plan fits." : NO_PLANS);
  return [h("h1", {}, "Plans"), await searchable("plans", place, statuses, results)];
}

/** @param {Place} place */
export async function board(place) {
  const columns = async (/** @type {Query} */ query) => {
    const column = async (/** @type {string[]} */ [status, heading]) => {
      const { list, total } = await cards("tasks/", { ...query, status, open: true, limit: 20 }, taskCard(place, false), "None.");
      return h("section", {}, h("h2", {}, heading, " ", h("span", { class: "dim" }, number(total))), list);
    };
    return { list: h("div", { class: "board" }, await Promise.all(Object.entries(COLUMNS).map(column))) };
  };
  return [h("h1", {}, "Board"), aside("These are the tasks of the plans that are open."), await searchable("board", place, [], columns)];
}

/**
 * @param {string} id
 * @param {string} repo_id
 * @returns {Promise<{data: Workstream}>}
 */
const getPlan = (id, repo_id) => get(`workplans/${encodeURIComponent(id)}`, { repo_id });

/**
 * @param {"workplans" | "tasks"} kind
 * @param {{id: string, repo_id: string}} record
 */
const description = async (kind, { id, repo_id }) =>
  markdown(/** @type {{data: Piece[]}} */ (await get(`${kind}/${encodeURIComponent(id)}/description`, { repo_id })).data);

/** @param {Workstream} plan */
async function whyStalled({ id, repo_id }) {
  const [stalled] = await getStalled({ workplan_id: id, repo_id });
  return stalled && h("div", { class: "banner warn" }, h("b", {}, "No task of this plan is ready."), reasons(stalled));
}

/** @param {Place} place */
export async function plan(place) {
  const { data: plan } = await getPlan(place.query.id, place.query.of ?? place.query.repo_id);
  const { list } = await cards("tasks/", { workplan_id: plan.id, repo_id: plan.repo_id }, taskCard(place), "It has no tasks.");
  return [
    h("h1", {}, rich(plan.title)),
    facts(standing(plan), h("code", {}, plan.plan_id), plan.repo_id, plan.path, plan.owner, plan.updated && `updated ${plan.updated}`),
    blocker(plan),
    await whyStalled(plan),
    progress(plan),
    await description("workplans", plan),
    section("Tasks", list),
  ];
}

/** @param {Place} place */
export async function task(place) {
  const { data: task } = /** @type {{data: Task}} */ (await get(`tasks/${encodeURIComponent(place.query.id)}`, { repo_id: place.query.of }));
  const { data: plan } = await getPlan(task.workstream_id, task.repo_id);
  const line = (/** @type {Commit} */ commit) =>
    h("li", {}, facts(commit.status && badge(commit.status), short(commit.commit), commit.date.slice(0, 10), commit.author, commit.subject));
  const commits = (/** @type {string} */ heading, /** @type {Commit[]} */ all) => all.length > 0 && section(heading, h("ul", { class: "cards" }, all.map(line)));
  return [
    h("h1", {}, rich(task.title)),
    facts(badge(task.status), badge(task.priority, `${task.priority} priority`), h("code", {}, task.task_id), task.patched && "status set through the API"),
    h("div", { class: "card" }, fields([
      ["Plan", h("a", { href: pageOf("plan", place, plan.repo_id, plan.id) }, rich(plan.title))],
      ["Assignee", task.assignee],
      ["Waits for", task.blocking_reason && rich(task.blocking_reason)],
      ["Needs a person", task.needs_human && (task.intervention_note ?? "No note was left.")],
      ["Comes after", task.depends_on.join(", ")],
    ])),
    !["done", "cancel"].includes(task.status) && await whyStalled(plan),
    await description("tasks", task),
    h("div", { class: "columns" }, commits("History", task.history), commits("Commits", task.commits)),
  ];
}
