// One thread's card: who it is, and which of its watches and wakes are in view.

import { element } from "./dom.js";
import { isBeingRead, wakeRow, wakesOf } from "./wake.js";
import { watchRow } from "./watch.js";
import { count, isolated, listed, prose } from "./words.js";

/** What a thread shows until it is unfolded, besides all that needs attention. */
const FOLDED = { pending: 6, ended: 2, wakes: 3 };

/**
 * @param {Thread} thread
 * @param {boolean} isUnfolded
 * @param {Record<string, string>} holds
 */
export function threadCard(thread, isUnfolded, holds) {
  const { id, concerns, matching, ended_left_out } = thread;
  const troubled = thread.watches.filter((watch) => concerns[watch.id]);
  const calm = thread.watches.filter((watch) => !concerns[watch.id]);
  const pending = calm.filter((watch) => watch.state === "pending");
  const ended = calm.filter((watch) => watch.state !== "pending");
  const watches = [...troubled, ...pending, ...ended];
  const found = matching && new Set(matching);
  const fewWatches = found
    ? watches.filter((watch) => found.has(watch.id))
    : [...troubled, ...pending.slice(0, FOLDED.pending), ...ended.slice(0, FOLDED.ended)];

  const wakes = wakesOf(thread);
  const relevant = wakes.filter((wake) => !found || wake.events.some((event) => found.has(event.watch)));
  const fewWakes = wakes.filter((wake) => isBeingRead(wake.key) || relevant.slice(0, FOLDED.wakes).includes(wake));

  const others = watches.length - fewWatches.length;
  const folded = others + wakes.length - fewWakes.length;
  const unfold = found && others ? `Show ${count(others, "other watch", "other watches")}` : `Show ${folded} more`;
  const fold = { class: "fold", "data-key": "fold", "aria-expanded": `${isUnfolded}` };
  const attention = troubled.length + Number(thread.error !== null);
  return element(
    "article",
    {
      class: attention ? "thread card troubled" : "thread card",
      "data-key": id,
      "aria-label": `Thread ${thread.name ?? id}`,
      tabindex: "-1",
    },
    header(thread, attention),
    thread.error !== null && element("p", { class: "error" }, prose(thread.error)),
    element(
      "ul",
      { "data-key": "watches" },
      ...(isUnfolded ? watches : fewWatches).map((watch) => watchRow(watch, concerns[watch.id])),
    ),
    element(
      "div",
      { "data-key": "wakes" },
      ...(isUnfolded ? wakes : fewWakes).map((wake) => wakeRow(wake, thread, holds)),
    ),
    isUnfolded &&
      ended_left_out > 0 &&
      element(
        "p",
        { class: "note" },
        `Not shown: ${count(ended_left_out, "watch", "watches")} that ended earlier. The filter finds them.`,
      ),
    folded > 0 && button(id, "fold", isUnfolded ? "Show less" : unfold, fold),
  );
}

/**
 * @param {Thread} thread
 * @param {number} attention
 */
function header(thread, attention) {
  const { id, name, project } = thread;
  const pending = thread.watches.filter((watch) => watch.state === "pending");
  const canStop = pending.length > 0 || thread.wakes.some((wake) => wake.delivery.state !== "accepted");
  // A route that was cleared names the host "none".
  const route = thread.route?.host === "none" ? null : thread.route;
  const stop = { class: "stop-all", "data-key": "stop", "aria-label": `Stop all watches of ${name ?? id}` };
  return element(
    "header",
    {},
    element("h3", {}, isolated(name ?? id)),
    attention > 0 && chip("failed", count(attention, "needs attention", "need attention")),
    thread.waiting && waitingChip(pending.filter((watch) => !watch.attached)),
    thread.turn !== "idle" && chip("", `Turn ${thread.turn}`),
    thread.state !== "active" && chip("", thread.state),
    // A routed host may listen only between turns.
    pending.length > 0 && !thread.listening && !route && chip("running", "No listener"),
    canStop && button(id, "confirm", "Stop all", stop),
    element(
      "p",
      { class: "origin", "data-key": "origin" },
      project && fact("Project", project),
      route && fact("Route", route.address ? `${route.host}:${route.address}` : route.host),
      name && fact("Id", id),
    ),
  );
}

/**
 * @param {string} name
 * @param {string} value
 */
function fact(name, value) {
  return element("span", {}, element("span", { class: "name" }, name), " ", isolated(value));
}

/**
 * @param {string} tone
 * @param {string} words
 */
function chip(tone, words) {
  return element("span", { class: `chip ${tone}` }, words);
}

/**
 * @param {string} thread
 * @param {string} action
 * @param {string} words
 * @param {Record<string, string>} more
 */
function button(thread, action, words, more) {
  return element("button", { type: "button", "data-action": action, "data-thread": thread, ...more }, words);
}

/** @param {Watch[]} watches */
function waitingChip(watches) {
  const words = `Watching ${listed(watches.map((watch) => watch.label))}`;
  const id = `tip-${watches[0]?.id}`;
  return element(
    "span",
    { class: "chip waiting", tabindex: "0", "aria-describedby": id, "data-key": "waiting" },
    "Waiting",
    element("span", { role: "tooltip", id }, prose(words)),
  );
}
