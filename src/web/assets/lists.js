// Lists of records, which load more on request and can be searched.

import { get, queryText } from "./api.js";
import { address, aside, banner, h, label, number } from "./dom.js";

/** @import {Query} from "./api.js" */
/** @import {Child, Place} from "./dom.js" */

/** @param {Record<string, unknown>} more What to find again after Back, or after the page has updated. */
export const remember = (more) => history.replaceState({ ...history.state, ...more }, "");

/**
 * @template T
 * @param {string} path
 * @param {Query} query
 * @param {(record: T) => Child[]} card
 * @param {string} [empty] What to say if there are none.
 * @returns {Promise<{list: HTMLElement, total: number}>}
 */
export async function cards(path, query, card, empty) {
  const [list, more, name] = [h("ul", { class: "cards" }), h("button", { class: "more", type: "button" }), path + queryText(query)];
  const load = async (/** @type {unknown} */ limit) => {
    const page = /** @type {{data: T[], total: number}} */ (await get(path, { ...query, limit: Number(limit ?? 50), offset: list.children.length }));
    const items = page.data.map((record) => h("li", { tabindex: "-1" }, card(record)));
    list.append(...items);
    more.textContent = `Show more (${number(page.total - list.children.length)} left)`;
    more.hidden = list.children.length >= page.total;
    return { first: items[0], total: page.total };
  };
  more.addEventListener("click", async () => {
    more.disabled = true;
    const loaded = await load(query.limit).catch(() => void (more.textContent = "Could not load more; try again"));
    more.disabled = false;
    remember({ [name]: list.children.length });
    loaded?.first?.focus();
  });
  const { total } = await load(history.state?.[name] ?? query.limit);
  return { list: h("div", { "data-total": String(total) }, total ? [list, more] : empty && aside(empty)), total };
}

/**
 * A search box and a choice of status above a list, which follows them as they change.
 * @param {string} view
 * @param {Place} place
 * @param {string[]} statuses
 * @param {(query: Query) => Promise<{list: HTMLElement}>} results
 * @returns {Promise<HTMLElement>}
 */
export async function searchable(view, { query }, statuses, results) {
  const words = h("input", { type: "search", placeholder: "Search (press /)", "aria-label": "Search", value: query.q ?? "" });
  const options = statuses.map((name) => h("option", { value: name }, label(name)));
  const status = h("select", { "aria-label": "Status" }, h("option", { value: "" }, "Any status"), options);
  status.value = query.status ?? "";
  const form = h("form", { role: "search" }, words, statuses.length > 0 && status);
  const shown = h("div", {}, (await results(query)).list);
  let latest = 0;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", async () => {
    const [turn, next] = [++latest, { ...query, q: words.value, status: status.value }];
    history.replaceState(null, "", address(view, next));
    const found = await results(next).then(({ list }) => list, (error) => banner("bad", error.message));
    // An earlier answer may come later.
    if (turn === latest) shown.replaceChildren(found);
  });
  return h("div", {}, form, shown);
}
