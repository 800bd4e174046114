// The form that starts a watch, and what it says of the outcome for as long as that holds.

import { ask } from "./api.js";
import { byId, element, show } from "./dom.js";
import { known } from "./feed.js";
import { waitCommand } from "./wake.js";
import { prose } from "./words.js";

const form = /** @type {HTMLFormElement} */ (byId("add"));
const urlField = /** @type {HTMLInputElement} */ (form.elements.namedItem("url"));
const threadField = /** @type {HTMLInputElement} */ (form.elements.namedItem("thread"));

/** @type {Watching | undefined} The start that the outcome tells of. */
let started;
let failedWhileLost = false;

/** @param {boolean} isWhole Whether the page has every thread. */
export function drawForm(isWhole) {
  const threads = [...known.threads.values()].filter(isOpenToWatches);
  show(
    byId("thread-ids"),
    threads.map(({ id, name, project }) => element("option", { value: id }, name ?? project)),
  );
  // With one thread there is only one answer. This never replaces what was typed.
  const isInUse = form.contains(document.activeElement) || urlField.value;
  if (!isInUse) threadField.defaultValue = isWhole && threads.length === 1 ? threads[0].id : "";

  if (failedWhileLost) say("");
  const thread = started && known.threads.get(started.thread);
  const watch = thread?.watches.find(({ id }) => id === started?.id);
  if (!started || !thread || !watch) return;
  if (watch.state === "pending") tell({ ...started, listening: thread.listening });
  else say("");
}

/**
 * Cards lead with names, so a name that one thread has stands for its id.
 * @param {string} typed
 */
function threadMeant(typed) {
  const named = [...known.threads.values()].filter(({ name }) => name === typed.trim());
  return named.length === 1 && !known.threads.has(typed) ? named[0].id : typed;
}

/** @param {Thread} thread */
function isOpenToWatches(thread) {
  const isAtWork =
    thread.listening || thread.turn !== "idle" || thread.watches.some(({ state }) => state === "pending");
  return isAtWork && thread.state === "active" && !thread.private && !thread.subagent;
}

/**
 * @param {string} tone
 * @param {...Child} words
 */
function say(tone, ...words) {
  started = undefined;
  failedWhileLost = false;
  byId("outcome").className = tone;
  show(byId("outcome"), words);
}

/** @param {Watching} answer */
function tell(answer) {
  const { label, thread, existing, listening, routed } = answer;
  if (listening) {
    say("", existing ? "Already watching " : "Watching ", prose(label), ". Its news will wake the thread.");
  } else {
    const why = routed
      ? "the thread’s host is not listening just now. Its wake is held until the host listens, or until you run "
      : "nobody is listening to this thread. Its wake is held until you run ";
    say("running", existing ? "Already added " : "Added ", prose(label), ", but ", why, waitCommand(thread), ".");
  }
  started = answer;
}

form.addEventListener("input", () => say(""));

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  say("", "Taking a first look…");
  try {
    tell(await ask("watch", { url: urlField.value, thread: threadMeant(threadField.value) }));
    urlField.value = "";
  } catch (error) {
    say("error", prose(/** @type {Error} */ (error).message));
    failedWhileLost = Boolean(known.lost);
  }
});
