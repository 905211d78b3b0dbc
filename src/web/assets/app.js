// Routing: the address after `#` says what is shown, so every view can be linked to and gone back to.

import { get, keepToken, NeedsToken, Unreachable } from "./api.js";
import { catalog, pattern } from "./catalog.js";
import { audit, proposal } from "./decisions.js";
import { address, banner, h, visible } from "./dom.js";
import { DARK, effects } from "./effect.js";
import { remember } from "./lists.js";
import { overview } from "./overview.js";
import { board, plan, plans, task } from "./plans.js";

/** @import {Repository} from "./api.js" */
/** @import {Child, Place} from "./dom.js" */

/** @type {{name: string, show: (place: Place) => Promise<Child[]>, label?: string, under?: string}[]} */
const VIEWS = [
  { name: "", show: overview, label: "Overview" },
  { name: "plans", show: plans, label: "Plans" },
  { name: "plan", show: plan, under: "plans" },
  { name: "board", show: board, label: "Board" },
  { name: "task", show: task, under: "board" },
  { name: "catalog", show: catalog, label: "Catalog" },
  { name: "pattern", show: pattern, under: "catalog" },
  { name: "effect", show: effects, label: "Effect" },
  { name: "audit", show: audit, label: "Audit" },
  { name: "proposal", show: proposal, under: "audit" },
];
const LOOK_EVERY = 2000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = /** @type {HTMLElement} */ (document.querySelector("nav"));
const picker = /** @type {HTMLSelectElement} */ (document.querySelector("#repo"));
const offline = /** @type {HTMLElement} */ (document.querySelector("#offline"));
let latest = 0;
/** The hub's revision that the page shows, if it shows one. */
let shown = "";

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
    show("opened");
  });
  return [h("h1", {}, "This hub needs a token"), why && banner("bad", why), form];
}

async function revision() {
  const { data } = /** @type {{data: {instance: string, revision: number}}} */ (await get("health"));
  return `${data.instance} ${data.revision}`;
}

/** @returns {Promise<Child[]>} */
async function content() {
  const { view, query } = current();
  VIEWS.filter((to) => to.label).forEach((to, index) => {
    const link = nav.children[index] ?? nav.appendChild(h("a", {}, to.label));
    link.setAttribute("href", address(to.name, { repo_id: query.repo_id }));
    link.ariaCurrent = to.name === (view.under ?? view.name) ? "page" : null;
  });
  shown = await revision();
  const { data: all } = /** @type {{data: Repository[]}} */ (await get("repos/", { limit: 1000 }));
  picker.replaceChildren(h("option", { value: "" }, "All repositories"), ...all.map((repo) => h("option", { value: repo.id }, repo.id)));
  picker.value = query.repo_id ?? "";
  picker.hidden = all.length < 2;
  const repos = all.filter((repo) => (query.repo_id ?? repo.id) === repo.id);
  const notices = repos.flatMap(({ name, catalog_problem, problems }) => {
    const start = repos.length > 1 ? `${name}: ` : "";
    const held = problems.map((problem) => banner("warn", `${start}${problem}. What it holds may be missing or out of date here.`));
    return [catalog_problem && banner("bad", `${start}${catalog_problem}. Only what came before it is shown.`), ...held];
  });
  return [...notices, ...(await view.show({ query, repos, manyRepos: repos.length > 1 }))];
}

const controls = () => [...main.querySelectorAll("a, button, input, select")];

/** @param {Element} control Tells it from the others when the page has been made again. */
const nameOf = (control) => control.getAttribute("href") ?? control.getAttribute("aria-label") ?? control.textContent;

/** Notes where the reader is, for Back and for an update. */
function markPlace() {
  const active = document.activeElement;
  remember({ scroll: scrollY, focus: active && controls().includes(active) ? nameOf(active) : null });
}

/** @param {"loaded" | "opened" | "updated"} how After a link was opened, the keyboard goes on from the top. */
async function show(how) {
  const [turn, before] = [++latest, location.hash];
  if (how !== "updated") main.setAttribute("aria-busy", "true");
  const children = await content().catch((error) => {
    if (error instanceof NeedsToken) return signIn(error.message);
    if (error instanceof Unreachable) shown = "";
    return how === "updated" && !shown ? null : [h("h1", {}, "This could not be loaded"), banner("bad", error.message)];
  });
  if (turn !== latest || !children) return;
  // Somebody typed meanwhile, and the next look brings the page up to date.
  if (how === "updated" && before !== location.hash) return void (shown = "");
  if (how === "updated") markPlace();
  const hadFocus = main.contains(document.activeElement);
  main.replaceChildren(h("div", {}, children));
  main.removeAttribute("aria-busy");
  document.title = visible(`${main.querySelector("h1")?.textContent} · State Hub`);
  const { scroll = 0, focus } = history.state ?? {};
  const control = controls().find((control) => nameOf(control) === focus) ?? main;
  if (control instanceof HTMLElement && (how === "opened" || hadFocus)) control.focus({ preventScroll: true });
  if (control instanceof HTMLInputElement) control.setSelectionRange(control.value.length, control.value.length);
  scrollTo(0, scroll);
}

/** Loads the page again when the hub has news, or is back. */
async function watch() {
  const now = await revision().catch(() => null);
  if (now === null) shown = "";
  offline.hidden = now !== null;
  if (now !== null && now !== shown && !main.ariaBusy && !main.querySelector("#token")) await show("updated");
  setTimeout(watch, LOOK_EVERY);
}

picker.addEventListener("change", () => {
  const { view } = current();
  history.pushState(null, "", address(view.under ?? view.name, { repo_id: picker.value }));
  show("loaded");
});
document.querySelector("#skip")?.addEventListener("click", () => main.focus());
document.addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key === "/" && search instanceof HTMLElement && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    search.focus();
  }
});
history.scrollRestoration = "manual";
document.addEventListener("click", markPlace);
DARK.addEventListener("change", () => show("updated"));
addEventListener("hashchange", () => show("opened"));
show("loaded").then(watch);
