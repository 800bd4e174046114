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
  const seconds = Math.round((Date.parse(at) - Date.now() - skew) / 1000);
  return stamp(at, seconds < 1 ? "now" : `in ${span(seconds)}`);
}

/** @param {string} at */
export function since(at) {
  const seconds = Math.round((Date.now() + skew - Date.parse(at)) / 1000);
  return stamp(at, seconds < 5 ? "just now" : `${span(seconds)} ago`);
}

const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/**
 * @param {string} at
 * @param {string} words
 */
function stamp(at, words) {
  return element("time", { datetime: at, title: EXACT.format(new Date(at)) }, words);
}
