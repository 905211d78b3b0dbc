// Routing: the address after `#` says what is shown, so every view can be linked to and gone back to.

import { deadEnd, otherRepository, signIn } from "./access.js";
import { forgetToken, get, hasToken, NeedsToken, NotFound, Unreachable } from "./api.js";
import { catalog, pattern } from "./catalog.js";
import { audit } from "./decisions.js";
import { address, banner, h, visible } from "./dom.js";
import { DARK, effects, look } from "./effect.js";
import { remember } from "./lists.js";
import { overview } from "./overview.js";
import { board, plan, plans, task } from "./plans.js";
import { proposal } from "./proposal.js";

/** @import {Repository, Session} from "./api.js" */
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
const signOut = /** @type {HTMLElement} */ (document.querySelector("#sign-out"));
let latest = 0;
/** The hub's revision that the page shows, if it shows one. */
let shown = "";

function current() {
  const [name, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: VIEWS.find((view) => view.name === name) ?? VIEWS[0], query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Unlike `/health`, this fails once the token is revoked. */
async function session() {
  const { data } = /** @type {{data: Session}} */ (await get("session"));
  return { revision: `${data.instance} ${data.revision}`, own: data.repo_id };
}

/**
 * @param {Repository[]} all
 * @param {string} [repo_id] The chosen one.
 */
function showHeader(all, repo_id) {
  const { view } = current();
  VIEWS.filter((to) => to.label).forEach((to, index) => {
    const link = nav.children[index] ?? nav.appendChild(h("a", {}, to.label));
    link.setAttribute("href", address(to.name, { repo_id }));
    link.ariaCurrent = to.name === (view.under ?? view.name) ? "page" : null;
  });
  picker.replaceChildren(h("option", { value: "" }, "All repositories"), ...all.map((repo) => h("option", { value: repo.id }, repo.id)));
  picker.value = repo_id ?? "";
  picker.hidden = all.length < 2;
}

/**
 * A problem that several clones have is said once.
 * @param {Repository} repo
 * @param {boolean} withName
 */
function noticesOf({ name, notices }, withName) {
  const reported = notices.flatMap(({ owner, catalog_problem, problems }) => [
    ...(catalog_problem ? [{ owner, isGrave: true, text: `${catalog_problem}. Only what came before it is shown.` }] : []),
    ...problems.map((problem) => ({ owner, isGrave: false, text: `${problem}. What it holds may be missing or out of date here.` })),
  ]);
  return reported.filter((one, place) => reported.findIndex(({ text }) => text === one.text) === place).map(({ isGrave, text }) => {
    const owners = [...new Set(reported.filter((other) => other.text === text && other.owner).map(({ owner }) => owner))];
    return banner(isGrave ? "bad" : "warn", `${withName ? `${name}: ` : ""}${text}${owners.length ? ` Found by ${owners.join(", ")}.` : ""}`);
  });
}

/** @returns {Promise<Child[]>} */
async function content() {
  const { view, query } = current();
  const { revision, own } = await session();
  shown = revision;
  const { data: all } = /** @type {{data: Repository[]}} */ (await get("repos/", { limit: 1000 }));
  const repos = all.filter((repo) => (query.repo_id ?? repo.id) === repo.id);
  showHeader(all, repos.length > 0 ? query.repo_id : undefined);
  const foreign = [query.of, query.repo_id].find((id) => own && id && id !== own);
  if (own && foreign) return otherRepository(foreign, own);
  if (query.repo_id && repos.length === 0) return deadEnd("There is no such repository", `This hub does not have ${query.repo_id}.`, "Open the overview", address("", {}));
  if (view.under && !query.id) throw new NotFound();
  const manyRepos = repos.length > 1;
  return [...repos.flatMap((repo) => noticesOf(repo, manyRepos)), ...(await view.show({ query, repos, manyRepos }))];
}

/**
 * @param {Error} error
 * @returns {Child[]}
 */
function failure(error) {
  const { view, query } = current();
  if (error instanceof NeedsToken) {
    forgetToken();
    nav.replaceChildren();
    picker.hidden = true;
    return signIn(error.message, () => show("opened"));
  }
  const list = VIEWS.find((other) => other.name === view.under);
  if (error instanceof NotFound && list) {
    return deadEnd(`This ${view.name} is not here`, "It was deleted, or it has not been sent to this hub.", `Back to ${list.label}`, address(list.name, { repo_id: query.repo_id }));
  }
  return [h("h1", {}, "This could not be loaded"), banner("bad", error.message)];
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
    if (error instanceof Unreachable) shown = "";
    return how === "updated" && error instanceof Unreachable ? null : failure(error);
  });
  if (turn !== latest || !children) return;
  // Somebody typed meanwhile, and the next look brings the page up to date.
  if (how === "updated" && before !== location.hash) return void (shown = "");
  if (how === "updated") markPlace();
  const hadFocus = main.contains(document.activeElement);
  const typing = how === "updated" && document.activeElement instanceof HTMLInputElement ? document.activeElement : null;
  const [from, to, direction] = [typing?.selectionStart, typing?.selectionEnd, typing?.selectionDirection];
  main.replaceChildren(h("div", {}, children));
  signOut.hidden = !hasToken();
  main.removeAttribute("aria-busy");
  document.title = visible(`${main.querySelector("h1")?.textContent} · State Hub`);
  const { scroll = 0, focus } = history.state ?? {};
  const control = controls().find((control) => nameOf(control) === focus) ?? main;
  if (control instanceof HTMLElement && (how === "opened" || hadFocus)) control.focus({ preventScroll: true });
  if (control instanceof HTMLInputElement) control.setSelectionRange(from ?? control.value.length, to ?? control.value.length, direction ?? undefined);
  scrollTo(0, scroll);
}

/** Loads the page again when the hub has news, or is back. */
async function watch() {
  const now = await session().then(({ revision }) => revision, (error) => (error instanceof NeedsToken ? "signed out" : null));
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
signOut.addEventListener("click", () => {
  forgetToken();
  show("opened");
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
addEventListener("resize", () => {
  // The next look draws a chart again for the new width.
  if (main.querySelector(`figure img:not([width="${look().width}"])`)) shown = "";
});
addEventListener("hashchange", () => show("opened"));
show("loaded").then(watch);
