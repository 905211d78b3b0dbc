// Building the page. Records only ever become text nodes, so nothing in them can become markup.

import { queryText } from "./api.js";

/** @import {Piece, Query, Repository} from "./api.js" */
/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {{query: Record<string, string>, repos: Repository[], manyRepos: boolean}} Place What the address says, and about which repositories. */

/** Control and formatting characters, but for line ends, tabs and the joiner in an emoji. */
const HIDDEN = /(?![\n\t]|(?<=\p{Extended_Pictographic}\uFE0F?)\u200D)[\p{Cc}\p{Cf}]/gu;

/** @type {Record<string, string>} */
const TONES = {
  done: "good", finished: "good", approved: "good", verified: "good", improved: "good",
  progress: "info", active: "info", ready: "info",
  wait: "warn", blocked: "warn", provisional: "warn", discussing: "warn", pending: "warn", high: "warn", accepted: "warn",
  critical: "bad", rejected: "bad", unsigned: "bad", worse: "bad", escalated: "bad",
};

/** @type {Record<string, string>} */
const LABELS = {
  todo: "to do", progress: "in progress", wait: "waiting", cancel: "cancelled", open: "pending", noted: "upkeep and endorsements",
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
 * The address of one record's page.
 * @param {string} view
 * @param {Place} place
 * @param {string} of Its repository.
 * @param {string} id
 */
export const pageOf = (view, place, of, id) => address(view, { repo_id: place.query.repo_id, of, id });

/**
 * @param {string} text
 * @returns {Child[]} It with what stands between backticks as code.
 */
export const rich = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** @param {string} status */
export const label = (status) => (Object.hasOwn(LABELS, status) ? LABELS[status] : status);

/**
 * @param {string} name
 * @param {string} [text]
 */
export const badge = (name, text = label(name)) => h("span", { class: `badge ${Object.hasOwn(TONES, name) ? TONES[name] : ""}` }, text);

/**
 * @param {string} text
 * @param {string} [href]
 */
export const title = (text, href) => (href ? h("a", { class: "title", href }, rich(text)) : h("span", { class: "title" }, rich(text)));

/** @param {?string | undefined} text */
export const prose = (text) => Boolean(text) && h("p", { class: "prose" }, rich(text ?? ""));

/** @param {Piece[]} pieces Markdown, as the hub has parsed it. */
export function markdown(pieces) {
  const open = /** @type {HTMLElement[]} */ ([h("div", { class: "markdown" })]);
  for (const piece of pieces) {
    const inner = open[open.length - 1];
    if (piece === "close") open.pop();
    else if ("text" in piece) inner.append(visible(piece.text));
    else open.push(inner.appendChild("link" in piece ? h("a", { href: piece.link, title: piece.link }) : h(piece.open, {})));
  }
  return pieces.length > 0 && open[0];
}

/** @param {string} text */
export const aside = (text) => h("p", { class: "dim" }, rich(text));

/**
 * @param {"good" | "info" | "warn" | "bad"} tone
 * @param {string} text
 */
export const banner = (tone, text) => h("p", { class: `banner ${tone}`, ...(tone === "bad" && { role: "alert" }) }, rich(text));

/**
 * @param {string} heading
 * @param {...Child} content
 */
export const section = (heading, ...content) => h("section", {}, h("h2", {}, heading), content);

/** @param {number} amount */
export const number = (amount) => Number(amount).toLocaleString("en");

/**
 * @param {number} amount
 * @param {string} noun
 */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {...Child} items */
export const facts = (...items) => h("div", { class: "facts" }, items.map((item) => (typeof item === "string" && item ? h("span", {}, item) : item)));

/** @param {string} commit */
export const short = (commit) => h("code", { title: commit }, commit.slice(0, 10));

/** @param {[string, Child | Child[]][]} rows Those with no value are left out. */
export const fields = (rows) => h("dl", {}, rows.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])));
