// One thread: its state, its watches and its wakes.

import { element } from "./dom.js";
import { since } from "./time.js";
import { watchRow } from "./watch.js";

/** What a thread shows until it is unfolded. */
const FOLDED = { pending: 6, ended: 2, wakes: 3 };
const MOST_NAMED = 3;

/**
 * @param {Thread} thread
 * @param {boolean} isUnfolded
 * @param {Record<string, string>} holds
 */
export function threadCard(thread, isUnfolded, holds) {
  const pending = thread.watches.filter((watch) => watch.state === "pending");
  const ended = thread.watches.filter((watch) => watch.state !== "pending");
  const wakes = thread.wakes.map((wake, at) => wakeRow(wake, thread.wakes[at - 1], holds)).reverse();
  const few = [...pending.slice(0, FOLDED.pending), ...ended.slice(0, FOLDED.ended)];
  const folded = thread.watches.length - few.length + Math.max(0, wakes.length - FOLDED.wakes);
  const canStop = pending.length > 0 || thread.wakes.some((wake) => wake.delivery.state !== "accepted");
  /** @type {(action: string, words: string, more: Record<string, string>) => Element} */
  const button = (action, words, more) =>
    element("button", { type: "button", "data-action": action, "data-thread": thread.id, ...more }, words);
  return element(
    "article",
    { class: "thread card", "data-key": thread.id, "aria-label": `Thread ${thread.id}`, tabindex: "-1" },
    element(
      "header",
      {},
      element("h3", {}, thread.id),
      thread.waiting && waitingChip(pending.filter((watch) => !watch.attached)),
      thread.turn !== "idle" && element("span", { class: "chip" }, `Turn ${thread.turn}`),
      thread.state !== "active" && element("span", { class: "chip" }, thread.state),
      thread.route && element("span", { class: "minor" }, thread.route.host),
      canStop &&
        button("confirm", "Stop all", { "data-key": "stop", "aria-label": `Stop all watches of ${thread.id}` }),
    ),
    thread.error !== null && element("p", { class: "error" }, thread.error),
    element("ul", {}, ...(isUnfolded ? thread.watches : few).map(watchRow)),
    element("div", {}, ...(isUnfolded ? wakes : wakes.slice(0, FOLDED.wakes))),
    folded > 0 &&
      button("fold", isUnfolded ? "Show less" : `Show ${folded} more`, {
        class: "fold",
        "aria-expanded": `${isUnfolded}`,
      }),
  );
}

/** @param {Watch[]} watches */
function waitingChip(watches) {
  const words = `Watching ${listed(watches.map((watch) => watch.label))}`;
  const id = `tip-${watches[0]?.id}`;
  return element(
    "span",
    { class: "chip waiting", tabindex: "0", "aria-describedby": id, "data-key": "waiting" },
    "Waiting",
    element("span", { role: "tooltip", id }, words),
  );
}

/**
 * A wake has no id until it is frozen, so it is known by the one before it, and stays open as it is delivered.
 * @param {Wake} wake
 * @param {Wake | undefined} before
 * @param {Record<string, string>} holds
 */
function wakeRow({ text, delivery }, before, holds) {
  const [tone, state, detail] =
    delivery.state === "accepted"
      ? ["passed", "Accepted", since(delivery.at)]
      : delivery.state === "held"
        ? ["running", "Held", holds[delivery.why] ?? delivery.why]
        : [delivery.error ? "failed" : "running", "Offered", delivery.error ?? "not accepted yet"];
  return element(
    "details",
    { class: "wake", "data-key": `after ${before?.id}` },
    element(
      "summary",
      {},
      element("span", { class: "gist" }, gist(text)),
      element("span", { class: "delivery" }, element("span", { class: `chip ${tone}` }, state), " ", detail),
    ),
    element("pre", {}, text),
  );
}

/**
 * What a wake is about. One piece of its news could hide another, so only a failure is named.
 * @param {string} text
 */
function gist(text) {
  const targets = [...text.matchAll(/^About (.+?)(?: \(.*)?:$/gm)].map(([, target]) => target);
  return `Wake about ${listed(targets)}${/^Checks failed on /m.test(text) ? ": checks failed" : ""}`;
}

/** @param {string[]} labels */
function listed(labels) {
  const times = (/** @type {string} */ label) => labels.filter((other) => other === label).length;
  const named = [...new Set(labels)].map((label) => (times(label) > 1 ? `${label} (×${times(label)})` : label));
  const more = named.length > MOST_NAMED ? [`${named.length - MOST_NAMED} more`] : [];
  return new Intl.ListFormat("en-GB").format([...named.slice(0, MOST_NAMED), ...more]);
}
