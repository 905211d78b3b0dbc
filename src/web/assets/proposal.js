// The view of a proposal: what merging it would do, and then its decisions.

import { get } from "./api.js";
import { changeRows, decisionCard, guardRows, proof, versionCard } from "./decisions.js";
import { aside, badge, banner, count, facts, fields, h, prose, rich, section, title } from "./dom.js";
import { cards } from "./lists.js";

/** @import {Decision, ReviewedRule} from "./api.js" */
/** @import {Child, Place} from "./dom.js" */

/** @param {?string} rule It is markdown, with its name in bold. */
function asRead(rule) {
  if (!rule) return aside("Nothing.");
  const [, name, rest] = rule.match(/^- \*\*(.*?)\*\*(.*)$/s) ?? ["", "", rule];
  return h("p", { class: "prose" }, h("b", {}, rich(name)), rich(rest.trimEnd()));
}

/** @param {string} text */
const warning = (text) => banner("warn", text);

/** @param {ReviewedRule} rule */
function ruleCard(rule) {
  const [before, after] = rule.text;
  /** @type {[string, Child][]} */
  const sides = before === after ? [["Agents read", asRead(after)]] : [["Agents read before", asRead(before)], ["Agents read after", asRead(after)]];
  const rows = fields([...guardRows(rule), ...sides, ...changeRows(rule.others, false), ["Evidence", rich(rule.notes.join(" "))]]);
  return h("li", {}, title(rule.name), facts(badge(rule.status, `would be ${rule.status}`), rule.version), rule.reasons.map(prose), rows, rule.warnings.map(warning));
}

/** @param {Place} place */
export async function proposal(place) {
  const { id, of } = place.query;
  const wanted = { repo_id: of, proposal: id, status: "open,resolved,noted" };
  const { data: decisions, total } = /** @type {{data: Decision[], total: number}} */ (await get("audit/", wanted));
  const heading = h("h1", {}, `Proposal ${id}`);
  if (total === 0) return [heading, aside("The hub has no open proposal of this name. It may have been merged or withdrawn.")];
  // A proposal that was made through the API has none.
  const last = decisions.find((decision) => decision.review);
  const review = last?.review;
  const settings = review && review.settings.length > 0 && h("li", {}, title("Policy and signers"), fields(changeRows(review.settings, true)));
  const merge = "`git smem merge NAME --push`".replace("NAME", () => id);
  const { list } = await cards("audit/", wanted, (review ? decisionCard : versionCard)(place));
  return [
    heading,
    banner("info", `It has ${count(total, "decision")}. To accept it, merge its pull request or run ${merge}.`),
    ...(review?.warnings ?? []).map(warning),
    review && (settings || review.rules.length > 0)
      && section("What it changes", facts(proof(last)), h("ul", { class: "cards" }, review.rules.map(ruleCard), settings)),
    section("Its decisions", list),
  ];
}
