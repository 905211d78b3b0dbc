// Building the page. Records only ever become text nodes, so nothing in them can become markup.

import { get, queryText } from "./api.js";

/** @import {Query} from "./api.js" */
/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {{query: Record<string, string>, manyRepos: boolean}} Place What the address says, and about how much. */

/** Control and formatting characters, but for line ends, tabs and the joiner in an emoji. */
const HIDDEN = /(?![\n\t]|(?<=\p{Extended_Pictographic}\uFE0F?)\u200D)[\p{Cc}\p{Cf}]/gu;

/** @type {Record<string, string>} */
const TONES = {
  done: "good", finished: "good", approved: "good", verified: "good", improved: "good",
  progress: "info", active: "info", ready: "info",
  wait: "warn", blocked: "warn", provisional: "warn", discussing: "warn", pending: "warn", high: "warn", accepted: "warn",
  critical: "bad", rejected: "bad", unsigned: "bad", worse: "bad",
};

/**
 * @param {string} text
 * @returns {string} It with what would be invisible spelled out, so that a reviewer sees it.
 */
export function visible(text) {
  return text.replace(HIDDEN, (c) => `<U+${(c.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}>`);
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string>} attributes
 * @param {...(Child | Child[])} children Absent ones are left out.
 * @returns {HTMLElementTagNameMap[K]}
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(visible(String(child)));
  }
  return element;
}

/**
 * @param {string} view
 * @param {Query} query
 */
export const address = (view, query) => `#/${view}${queryText(query)}`;

/**
 * @param {string} name
 * @param {string} [label]
 */
export const badge = (name, label = name) => h("span", { class: `badge ${Object.hasOwn(TONES, name) ? TONES[name] : ""}` }, label);

/** @param {...Child} items */
export const facts = (...items) => h("div", { class: "facts" }, items.map((item) => (typeof item === "string" && item ? h("span", {}, item) : item)));

/** @param {string} commit */
export const short = (commit) => h("code", { title: commit }, commit.slice(0, 10));

/** @param {[string, Child | Child[]][]} rows Those with no value are left out. */
export const fields = (rows) => h("dl", {}, rows.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])));

/**
 * A list of records that loads more on request.
 * @template T
 * @param {string} path
 * @param {Query} query
 * @param {(record: T) => Child[]} card
 * @param {string} empty
 * @returns {Promise<HTMLElement>}
 */
export async function cards(path, query, card, empty) {
  const list = h("ul", { class: "cards" });
  const more = h("button", { class: "more", type: "button" });
  const load = async () => {
    const page = /** @type {{data: T[], total: number}} */ (await get(path, { limit: 50, ...query, offset: list.children.length }));
    const items = page.data.map((record) => h("li", { tabindex: "-1" }, card(record)));
    list.append(...items);
    more.textContent = `Show more (${page.total - list.children.length} left)`;
    more.hidden = list.children.length >= page.total;
    return items[0];
  };
  more.addEventListener("click", () => {
    more.disabled = true;
    load().then((first) => first?.focus(), () => (more.textContent = "Could not load more; try again")).finally(() => (more.disabled = false));
  });
  return (await load()) ? h("div", {}, list, more) : h("p", { class: "dim" }, empty);
}

/**
 * A search box and a choice of status above a list, which follows them as they change.
 * @param {string} view
 * @param {Place} place
 * @param {string[]} statuses
 * @param {(query: Query) => Promise<HTMLElement>} results
 * @returns {Promise<HTMLElement>}
 */
export async function searchable(view, { query }, statuses, results) {
  const words = h("input", { type: "search", placeholder: "Search (press /)", "aria-label": "Search", value: query.q ?? "" });
  const status = h("select", { "aria-label": "Status" }, h("option", { value: "" }, "Any status"), statuses.map((name) => h("option", {}, name)));
  status.value = query.status ?? "";
  const form = h("form", { role: "search" }, words, statuses.length > 0 && status);
  const shown = h("div", {}, await results(query));
  let latest = 0;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", async () => {
    const [turn, next] = [++latest, { ...query, q: words.value, status: status.value }];
    history.replaceState(null, "", address(view, next));
    const found = await results(next).catch((error) => h("p", { class: "banner bad", role: "alert" }, error.message));
    // An earlier answer may come later.
    if (turn === latest) shown.replaceChildren(found);
  });
  return h("div", {}, form, shown);
}
