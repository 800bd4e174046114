// A thread's wakes. One that is open keeps its text until the reader closes it or asks for the latest.

import { element } from "./dom.js";
import { heading } from "./heading.js";
import { since } from "./time.js";
import { prose, verbatim } from "./words.js";

/** @type {Map<string, {thread: string, wake: Wake}>} The open wakes as they were when opened, by key. */
const reading = new Map();
let lastKey = 0;

/**
 * Gives each wake the key that it had before. Its id will not do: it has none at first, and can lose one.
 * @param {Wake[]} wakes
 * @param {Wake[]} before
 */
export function keyWakes(wakes, before) {
  const isSame = (/** @type {Wake} */ one, /** @type {Wake} */ other) => one.id !== null && one.id === other.id;
  const unsent = before.filter((old) => old.delivery.state !== "accepted" && !wakes.some((wake) => isSame(wake, old)));
  for (const wake of wakes) {
    const old = before.find((old) => isSame(wake, old)) ?? unsent.shift();
    if (!old) lastKey += 1;
    wake.key = old?.key ?? `wake-${lastKey}`;
  }
}

/**
 * Holds a wake's text as it now is, or lets it go.
 * @param {Thread} thread
 * @param {string} key
 * @param {boolean} isOpen
 */
export function setReading(thread, key, isOpen) {
  const wake = thread.wakes.find((wake) => wake.key === key);
  if (!isOpen) reading.delete(key);
  else if (wake) reading.set(key, { thread: thread.id, wake });
}

/**
 * Lets go of the open wakes of a thread that has left the page.
 * @param {string} id
 */
export function closeWakes(id) {
  for (const [key, { thread }] of reading) {
    if (thread === id) reading.delete(key);
  }
}

/** @param {string} key */
export function isBeingRead(key) {
  return reading.has(key);
}

/**
 * Newest first, and with any open one that the node no longer lists.
 * @param {Thread} thread
 */
export function wakesOf({ id, wakes }) {
  const open = [...reading.values()].filter(({ thread }) => thread === id).map(({ wake }) => wake);
  return [...wakes.toReversed(), ...open.filter(({ key }) => !wakes.some((wake) => wake.key === key))];
}

/**
 * @param {Wake} wake
 * @param {Thread} thread
 * @param {Record<string, string>} holds
 */
export function wakeRow(wake, thread, holds) {
  const { text, events } = reading.get(wake.key)?.wake ?? wake;
  const isDropped = !thread.wakes.includes(wake) && wake.delivery.state !== "accepted";
  const [tone, state, detail] = isDropped ? ["", "No longer listed", null] : standing(wake.delivery, holds);
  const isUnheard = !isDropped && wake.delivery.state === "held" && wake.delivery.why === "no_consumer";
  const latest = { type: "button", "data-action": "latest", "data-thread": thread.id, "data-wake": wake.key };
  return element(
    "details",
    { class: "wake", "data-key": wake.key, open: reading.has(wake.key) && "" },
    element(
      "summary",
      {},
      element("span", { class: "kind" }, "Wake"),
      element("span", { class: "gist" }, ...heading(events, thread.watches)),
      element("span", { class: "delivery" }, element("span", { class: `chip ${tone}` }, state), " ", detail),
    ),
    element("pre", {}, ...verbatim(text)),
    text !== wake.text &&
      element(
        "p",
        { class: "note changed", "data-key": "changed" },
        "This wake has changed since you opened it. ",
        element("button", latest, "Show the latest"),
      ),
    isUnheard && element("p", { class: "note" }, "To collect it yourself, run ", waitCommand(thread.id), "."),
  );
}

/** @param {string} thread */
export function waitCommand(thread) {
  const word = /^[\w.:/@-]+$/.test(thread) ? thread : `'${thread.replaceAll("'", "'\\''")}'`;
  return element("code", {}, `wakeful wait --thread${word.startsWith("-") ? "=" : " "}${word}`);
}

/**
 * @param {Delivery} delivery
 * @param {Record<string, string>} holds
 * @returns {[tone: string, state: string, detail: Child]}
 */
function standing(delivery, holds) {
  if (delivery.state === "accepted") return ["passed", "Accepted", since(delivery.at)];
  if (delivery.state === "held") {
    return [delivery.why === "no_consumer" ? "failed" : "running", "Held", holds[delivery.why] ?? delivery.why];
  }
  return delivery.error ? ["failed", "Offered", prose(delivery.error)] : ["running", "Offered", "not accepted yet"];
}
