// The first page: what needs a person, what the rules have done, and the open work.

import { get } from "./api.js";
import { patternCard } from "./catalog.js";
import { decisionCard } from "./decisions.js";
import { address, aside, badge, count, facts, h, number, pageOf, prose, section, title } from "./dom.js";
import { chart, effectTitle, look, unshared, whoShares } from "./effect.js";
import { cards } from "./lists.js";
import { planCard, stalledCard, taskCard } from "./plans.js";

/** @import {Effect, Proposal, Summary} from "./api.js" */
/** @import {Child, Place} from "./dom.js" */

/**
 * @param {Place} place
 * @param {Proposal[]} proposals
 */
async function needsPerson(place, proposals) {
  const few = { repo_id: place.query.repo_id, limit: 5 };
  const proposalCard = (/** @type {Proposal} */ { repo_id, name, decisions, signers, warnings }) =>
    h("li", {}, title(name, pageOf("proposal", place, repo_id, name)), facts(badge("pending"), count(decisions, "decision"), signers.join(", "), place.manyRepos && repo_id),
      warnings.map(prose));
  const advice = (/** @type {Effect} */ effect) =>
    [effectTitle(place, effect), facts(badge(effect.verdict ?? ""), place.manyRepos && effect.repo_id), effect.advice && prose(`Advice: ${effect.advice}.`)];
  const groups = {
    "Blocked plans": cards("workplans/", { ...few, status: "blocked" }, planCard(place)),
    "Rules that got worse": cards("effects/", { ...few, status: "worse" }, advice),
    "Tasks that wait": cards("tasks/", { ...few, status: "wait", open: true }, taskCard(place)),
    "Tasks that ask for a person": cards("tasks/", { ...few, needs_human: true }, taskCard(place)),
    "Proposals to review": { list: h("ul", { class: "cards", "data-total": String(proposals.length) }, proposals.map(proposalCard)), total: proposals.length },
    "Rules that need endorsements": cards("patterns/", { ...few, needs_human: true }, patternCard(place)),
    "Open questions": cards("decisions/", { ...few, status: "open,escalated", needs_human: true }, decisionCard(place)),
    "Rules to look at again": cards("effects/", { ...few, needs_human: true, status: "improved,no change,not enough evidence" }, advice),
  };
  const shown = await Promise.all(Object.entries(groups).map(async ([heading, group]) => {
    const { list, total } = await group;
    return total > 0 && h("section", {}, h("h3", {}, heading), list);
  }));
  return section("Needs a person", shown.some(Boolean) ? h("div", { class: "groups" }, shown) : aside("Nothing waits for anybody."));
}

/** @param {Place} place */
function firstSteps(place) {
  const hasCatalog = place.repos.some((repo) => repo.marks.some((mark) => mark.startsWith("catalog:")));
  const steps = place.repos.length === 0
    ? ["To send a clone's plans and rules here, run `git config smem.hubUrl URL` in it, and then `git smem hub sync`."]
    : [
      !hasCatalog && "Run `git smem init` to start the catalog.",
      "Run `git smem detect` to see what your agents keep getting wrong.",
      "Run `git smem review` to turn those lessons into rules.",
      "To track work here too, run `git smem plan add --new TITLE`, and commit the file.",
    ];
  return section("Nothing is here yet", h("ol", { class: "card steps" }, steps.map((step) => step && h("li", {}, prose(step)))));
}

/** @param {Place} place */
export async function overview(place) {
  const { repo_id } = place.query;
  const { data: summary } = /** @type {{data: Summary}} */ (await get("state/summary", { repo_id }));
  const { open_tasks: tasks, patterns, totals, proposals } = summary;
  if ([summary.workstreams, patterns, summary.decisions, proposals].every((all) => Object.keys(all).length === 0)) return [h("h1", {}, "Overview"), firstSteps(place)];
  const [needs, { data: prevented }, next] = await Promise.all([
    needsPerson(place, proposals),
    /** @type {Promise<{data: {chart: ?string}}>} */ (get("state/prevented", { repo_id, ...look() })),
    cards("state/next_steps", { repo_id, limit: 4 }, taskCard(place), "No task is ready."),
  ]);
  // While other work is ready, only a plan that looks as if it were moving needs explaining.
  const stalled = await cards("state/stalled", { repo_id, limit: 4, status: next.total > 0 ? "ready,active" : "" }, stalledCard(place));
  /** @type {(amount: number | undefined, label: string, view: string, status?: string) => HTMLElement} */
  const tile = (amount, label, view, status) =>
    h("a", { class: "card", href: address(view, { repo_id, status }) }, h("b", {}, number(amount ?? 0)), h("span", { class: "dim" }, label));
  const rules = section("What the rules have done",
    h("div", { class: "tiles" },
      tile(totals.prevented, "mistakes prevented", "effect"), tile(totals.tokens_saved, "tokens saved", "effect"),
      tile(totals.tokens_spent, "tokens spent", "effect"), tile(patterns.approved, "approved rules", "catalog", "approved")),
    prevented.chart
      ? h("div", { class: "card" }, chart(prevented.chart, "Mistakes prevented so far"))
      : !unshared(place.repos) && aside("No guard has prevented a mistake yet. `git smem guard list` shows the guards, and `git smem install` gives them to your agents."),
    whoShares(place.repos));
  const work = Object.keys(summary.workstreams).length > 0 && section("Open work",
    h("div", { class: "tiles" },
      tile(summary.open_plans, "open plans", "plans"), tile(tasks.todo, "to do", "board"), tile(tasks.progress, "in progress", "board"), tile(tasks.wait, "waiting", "board")),
    h("section", {}, h("h3", {}, "Next steps"), next.list),
    stalled.total > 0 && h("section", {}, h("h3", {}, "Plans with no task that is ready"), stalled.list));
  return [h("h1", {}, "Overview"), h("div", { class: "columns" }, needs, h("div", {}, rules, work))];
}
