// Text for the page. The node's own words are made readable, and other people's are only set apart.

import { element } from "./dom.js";
import { local } from "./time.js";

const MOST_NAMED = 3;
const QUOTE = /(“[^“”\n]*”)/;
const QUOTE_CODE_OR_TIME = /(“[^“”\n]*”|`[^`\n]+`|\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)/;
const UNRESOLVED = /(?:GitHub said: )?Could not resolve to an? (.+?) with the [a-z ]+?(?: of)? ('[^']*'|\d+)\.?/g;

/**
 * Someone else's text, which cannot reorder what is around it if it runs from right to left.
 * @param {string} text
 */
export function isolated(text) {
  return element("bdi", {}, text);
}

/**
 * The node's words, with times in the reader's zone and backticked parts as code. What they quote is left as it is.
 * @param {string} text
 */
export function prose(text) {
  const parts = text.replace(UNRESOLVED, notFound).split(QUOTE_CODE_OR_TIME);
  return element("span", {}, ...parts.map((part, at) => (at % 2 ? marked(part) : part)));
}

/**
 * A text to the letter, with each quotation isolated.
 * @param {string} text
 */
export function verbatim(text) {
  return text.split(QUOTE).map((part, at) => (at % 2 ? isolated(part) : part));
}

/** @param {string} part */
function marked(part) {
  if (part.startsWith("“")) return isolated(part);
  return part.startsWith("`") ? element("code", {}, part.slice(1, -1)) : local(part);
}

/**
 * @param {string} _whole
 * @param {string} type GraphQL's name for it, such as `PullRequest`.
 * @param {string} name
 */
function notFound(_whole, type, name) {
  if (type === "node") return "GitHub no longer has it, or the token may not see it";
  const thing = type.replace(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
  const which = name.startsWith("'") ? name.slice(1, -1) : `#${name}`;
  return `GitHub has no ${thing} ${which} that the token may see`;
}

/**
 * @param {number} number
 * @param {string} one
 * @param {string} many
 */
export function count(number, one, many) {
  return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

/** @param {string[]} labels */
export function listed(labels) {
  /** @type {Map<string, number>} */
  const times = new Map();
  for (const label of labels) times.set(label, (times.get(label) ?? 0) + 1);
  const named = [...times].map(([label, number]) => (number > 1 ? `${label} (×${number})` : label));
  const more = named.length > MOST_NAMED ? [`${named.length - MOST_NAMED} more`] : [];
  return AND.format([...named.slice(0, MOST_NAMED), ...more]);
}

const AND = new Intl.ListFormat("en-GB");
