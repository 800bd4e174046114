// Times in words, by the node's clock.

import { element } from "./dom.js";

/** @type {[number, string][]} */
const UNITS = [
  [86_400, "d"],
  [3600, "h"],
  [60, "m"],
  [1, "s"],
];

let skew = 0;

/** @param {string} now */
export function setClock(now) {
  skew = Date.parse(now) - Date.now();
}

/**
 * Its two largest units.
 * @param {number} seconds
 */
export function span(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)}ms`;
  const at = UNITS.findIndex(([size]) => seconds >= size);
  const [step] = UNITS[at + 1] ?? [1];
  let left = Math.round(seconds / step) * step;
  const parts = UNITS.map(([size, unit]) => {
    const count = Math.floor(left / size);
    left %= size;
    return count ? `${count}${unit}` : "";
  });
  return parts.filter(Boolean).join(" ");
}

/** @param {string} at */
export function until(at) {
  return stamp(at, "until");
}

/** @param {string} at */
export function since(at) {
  return stamp(at, "since");
}

const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/**
 * A time in the reader's zone. What only looks like a time is left as it is.
 * @param {string} at
 */
export function local(at) {
  return Number.isNaN(Date.parse(at)) ? at : element("time", { datetime: at }, EXACT.format(new Date(at)));
}

/**
 * Brings the times within an element up to date.
 * @param {Element} root
 */
export function tick(root) {
  for (const time of root.querySelectorAll("time[data-way]")) {
    const words = distance(time.getAttribute("datetime") ?? "", time.getAttribute("data-way") ?? "");
    if (time.firstChild && time.textContent !== words) time.firstChild.nodeValue = words;
  }
}

/**
 * @param {string} at
 * @param {string} way
 */
function distance(at, way) {
  const ahead = Math.round((Date.parse(at) - Date.now() - skew) / 1000);
  if (way === "until") return ahead < 1 ? "now" : `in ${span(ahead)}`;
  return -ahead < 5 ? "just now" : `${span(-ahead)} ago`;
}

/**
 * @param {string} at
 * @param {"since" | "until"} way
 */
function stamp(at, way) {
  return element("time", { datetime: at, title: EXACT.format(new Date(at)), "data-way": way }, distance(at, way));
}
