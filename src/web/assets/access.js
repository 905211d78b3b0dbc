// The pages that stand in for a view: signing in, and a link that leads nowhere.

import { keepToken } from "./api.js";
import { address, banner, h, prose } from "./dom.js";

/** @import {Child} from "./dom.js" */

/**
 * @param {string} why
 * @param {() => void} then
 * @returns {Child[]}
 */
export function signIn(why, then) {
  // A pasted token often has a space at its end.
  const token = h("input", { type: "password", id: "token", autocomplete: "current-password", required: "", pattern: "\\s*[!-~]+\\s*" });
  const form = h("form", {}, h("label", { for: "token" }, "Token"), token, h("button", {}, "Open"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    keepToken(token.value.trim());
    then();
  });
  return [h("h1", {}, "This hub needs a token"), why && banner("bad", why), form];
}

/**
 * @param {string} heading
 * @param {string} text
 * @param {string} label
 * @param {string} href
 * @returns {Child[]}
 */
export const deadEnd = (heading, text, label, href) => [h("h1", {}, heading), prose(text), h("p", {}, h("a", { href }, label))];

/**
 * @param {string} wanted
 * @param {string} own
 */
export const otherRepository = (wanted, own) =>
  deadEnd("This link is for another repository", `It leads to ${wanted}, and your token is for ${own} alone. Sign out to enter another token.`,
    `Open ${own}`, address("", {}));
