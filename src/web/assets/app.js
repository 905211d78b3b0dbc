// Routing: the address after `#` says what is shown, so every view can be linked to and gone back to.

import { get, keepToken, NeedsToken } from "./api.js";
import { audit, catalog, pattern } from "./catalog.js";
import { address, h, visible } from "./dom.js";
import { effects } from "./effect.js";
import { board, overview, plan, plans } from "./plans.js";

/** @import {Repository} from "./api.js" */
/** @import {Child, Place} from "./dom.js" */

/** @type {{name: string, show: (place: Place) => Promise<Child[]>, label?: string, under?: string}[]} */
const VIEWS = [
  { name: "", show: overview, label: "Overview" },
  { name: "plans", show: plans, label: "Plans" },
  { name: "plan", show: plan, under: "plans" },
  { name: "board", show: board, label: "Board" },
  { name: "catalog", show: catalog, label: "Catalog" },
  { name: "pattern", show: pattern, under: "catalog" },
  { name: "effect", show: effects, label: "Effect" },
  { name: "audit", show: audit, label: "Audit" },
];

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = /** @type {HTMLElement} */ (document.querySelector("nav"));
const picker = /** @type {HTMLSelectElement} */ (document.querySelector("#repo"));
let latest = 0;

function current() {
  const [name, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: VIEWS.find((view) => view.name === name) ?? VIEWS[0], query: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} why */
function signIn(why) {
  const token = h("input", { type: "password", id: "token", autocomplete: "current-password", required: "", pattern: "[!-~]+" });
  const form = h("form", {}, h("label", { for: "token" }, "Token"), token, h("button", {}, "Open"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    keepToken(token.value);
    show(true);
  });
  return [h("h1", {}, "This hub needs its token"), why && h("p", { class: "banner bad", role: "alert" }, why), form];
}

/** @returns {Promise<Child[]>} */
async function content() {
  const { view, query } = current();
  const link = (/** @type {typeof VIEWS[0]} */ to) =>
    h("a", { href: address(to.name, { repo_id: query.repo_id }), ...(to.name === (view.under ?? view.name) && { "aria-current": "page" }) }, to.label);
  nav.replaceChildren(...VIEWS.filter((to) => to.label).map(link));
  const { data: repos } = /** @type {{data: Repository[]}} */ (await get("repos/", { limit: 1000 }));
  picker.replaceChildren(h("option", { value: "" }, "All repositories"), ...repos.map((repo) => h("option", { value: repo.id }, repo.id)));
  picker.value = query.repo_id ?? "";
  picker.hidden = repos.length < 2;
  const troubled = repos.filter((repo) => repo.catalog_problem && (query.repo_id ?? repo.id) === repo.id);
  const banners = troubled.map((repo) => h("p", { class: "banner bad", role: "alert" }, `${repo.name}: ${repo.catalog_problem}. Only verified commits are shown.`));
  return [...banners, ...(await view.show({ query, manyRepos: repos.length > 1 && !query.repo_id }))];
}

/** @param {boolean} takeFocus After a link was followed, so that the keyboard goes on from the top. */
async function show(takeFocus) {
  const turn = ++latest;
  main.setAttribute("aria-busy", "true");
  const children = await content().catch((error) =>
    error instanceof NeedsToken ? signIn(error.message) : [h("h1", {}, "This could not be loaded"), h("p", { class: "banner bad", role: "alert" }, error.message)]);
  if (turn !== latest) return;
  main.replaceChildren(h("div", {}, children));
  main.removeAttribute("aria-busy");
  document.title = visible(`${main.querySelector("h1")?.textContent} · State Hub`);
  if (takeFocus) main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

picker.addEventListener("change", () => {
  const { view } = current();
  history.pushState(null, "", address(view.under ?? view.name, { repo_id: picker.value }));
  show(false);
});
document.querySelector("#skip")?.addEventListener("click", () => main.focus());
document.addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key === "/" && search instanceof HTMLElement && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    search.focus();
  }
});
addEventListener("hashchange", () => show(true));
show(false);
