// Follows the node, draws what it says, and passes on what the person does.

import { ask, frames, LoggedOut, logIn } from "./api.js";
import { byId, element, show } from "./dom.js";
import { agentView, count, emptyState, notice, quota, troubles } from "./node.js";
import { threadCard } from "./thread.js";
import { setClock } from "./time.js";
import { toast } from "./toasts.js";

const PAGE = 30;
const MOST_THREADS = 300;
const RETRY_MS = 2000;

const search = /** @type {HTMLInputElement} */ (byId("search"));
const form = /** @type {HTMLFormElement} */ (byId("add"));
const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));

/** @type {About | undefined} */
let about;
/** @type {Frame | undefined} */
let latest;
/** @type {Map<string, Thread>} */
let threads = new Map();
/** @type {Error | undefined} Why what is shown may be out of date. */
let lost;
/** @type {Set<string>} */
const unfolded = new Set();
/** A thread to open once it is on the page. */
let sought = "";
let limit = PAGE;
let feed = new AbortController();

/** Starts the feed afresh. A hidden tab has none, since browsers allow a site only a few connections. */
async function follow() {
  feed.abort();
  feed = new AbortController();
  const { signal } = feed;
  while (!signal.aborted && !document.hidden) {
    try {
      about ??= await learn();
      for await (const frame of frames(search.value, limit, signal)) take(frame);
      throw new Error("the node has stopped");
    } catch (error) {
      if (signal.aborted) return;
      lost = /** @type {Error} */ (error);
      draw();
      if (lost instanceof LoggedOut) return;
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  }
}

async function learn() {
  /** @type {About} */
  const about = await ask("about");
  show(byId("tools"), agentView(about));
  return about;
}

/** @param {Frame} frame */
function take(frame) {
  const known = new Map([...threads, ...frame.threads.map((thread) => /** @type {const} */ ([thread.id, thread]))]);
  threads = new Map(frame.order.map((id) => [id, /** @type {Thread} */ (known.get(id))]));
  [latest, lost] = [frame, undefined];
  setClock(frame.now);
  draw();
  if (sought && openLatestWake(sought)) sought = "";
  for (const id of frame.woken) {
    const reveal = element("button", { type: "button", "data-action": "reveal", "data-thread": id }, "Show");
    toast(`wake ${id}`, element("span", {}, "New wake for ", element("b", {}, id)), reveal);
  }
}

function draw() {
  const mend = [element("code", {}, "wakeful ui"), " for a new link."];
  const why = lost instanceof LoggedOut ? "This browser is not logged in. Run " : `Not live: ${lost?.message}. Run `;
  show(byId("notices"), lost ? [notice(why, ...mend)] : latest ? troubles(latest.status) : []);
  byId("app").hidden = !latest;
  byId("app").classList.toggle("stale", Boolean(lost));
  if (!latest || lost) return;
  const { status, waiting, matching } = latest;
  document.title = waiting ? `(${waiting}) wakeful` : "wakeful";
  show(byId("totals"), [
    `${count(waiting, "thread", "threads")} waiting · ${count(status.watches, "watch", "watches")}`,
  ]);
  show(byId("quota"), status.github.map(quota));
  show(
    byId("thread-ids"),
    [...threads.keys()].map((value) => element("option", { value })),
  );

  // With one thread there is only one answer. This never replaces what was typed.
  const field = /** @type {HTMLInputElement} */ (form.elements.namedItem("thread"));
  const isInUse = search.value || form.contains(document.activeElement) || new FormData(form).get("url");
  if (!isInUse) field.defaultValue = threads.size === 1 ? latest.order[0] : "";

  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  const card = /** @type {HTMLElement | null | undefined} */ (focused?.closest(".thread"));
  // A filter that leaves one thread may have matched any of its watches.
  const isSought = Boolean(search.value) && matching === 1;
  const cards = [...threads.values()].map((thread) =>
    threadCard(thread, isSought !== unfolded.has(thread.id), about?.holds ?? {}),
  );
  show(byId("threads"), [...cards, footer(matching)]);
  // A thread that moved has lost the focus, and a control that has done its work is gone.
  if (card && document.activeElement !== focused) {
    [focused, card, byId("heading")].find((place) => place?.isConnected)?.focus({ preventScroll: true });
  }
}

/** @param {number} matching */
function footer(matching) {
  if (matching === 0) return search.value.trim() ? element("p", { class: "more" }, "No thread matches.") : emptyState();
  const more = element("button", { type: "button", "data-action": "more" }, "Show more");
  const words = `${threads.size} of ${count(matching, "thread", "threads")}. `;
  return (
    matching > threads.size &&
    element("p", { class: "more" }, words, limit < MOST_THREADS ? more : "Filter to find others.")
  );
}

/** @type {Record<string, (subject: {thread: string, watch: string}) => unknown>} */
const actions = {
  cancel: ({ thread, watch }) => ask("cancel", { thread, watch }),
  confirm({ thread }) {
    dialog.dataset.thread = thread;
    show(byId("question"), [`Stop all watches of ${thread}?`]);
    dialog.showModal();
  },
  keep: () => dialog.close(),
  stop() {
    dialog.close();
    return ask("stop", { thread: dialog.dataset.thread });
  },
  fold({ thread }) {
    if (!unfolded.delete(thread)) unfolded.add(thread);
    draw();
    cardOf(thread)?.scrollIntoView({ block: "nearest" });
  },
  more() {
    limit += PAGE;
    follow();
  },
  reveal({ thread }) {
    if (openLatestWake(thread)) return;
    [sought, search.value] = [thread, thread];
    follow();
  },
};

/** @param {string} thread */
function cardOf(thread) {
  return /** @type {HTMLElement | null} */ (document.querySelector(`.thread[data-key="${CSS.escape(thread)}"]`));
}

/**
 * Says whether the thread is on the page.
 * @param {string} thread
 */
function openLatestWake(thread) {
  const card = cardOf(thread);
  card?.querySelector(".wake")?.setAttribute("open", "");
  card?.focus();
  return Boolean(card);
}

document.addEventListener("click", async ({ target, detail }) => {
  const control = target instanceof Element && target.closest("[data-action]");
  if (!(control instanceof HTMLElement)) return;
  const { action = "", thread = "", watch = "" } = control.dataset;
  // By the second click of two, the next watch is under the pointer.
  if (action === "cancel" && detail > 1) return;
  try {
    await actions[action]?.({ thread, watch });
  } catch (error) {
    toast("failure", `That failed: ${/** @type {Error} */ (error).message}`);
  }
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const outcome = byId("outcome");
  /** @type {(words: string, tone: string) => void} */
  const say = (words, tone) => Object.assign(outcome, { textContent: words, className: tone });
  say("Taking a first look…", "");
  try {
    const { label, existing, current } = await ask("watch", Object.fromEntries(new FormData(form)));
    say(`${existing ? "Already watching" : "Watching"} ${label}: ${current.summary}`, "");
    /** @type {HTMLInputElement} */ (form.elements.namedItem("url")).value = "";
  } catch (error) {
    say(/** @type {Error} */ (error).message, "error");
  }
});

let typing = 0;
search.addEventListener("input", () => {
  clearTimeout(typing);
  limit = PAGE;
  typing = setTimeout(follow, 200);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target instanceof Element) {
    /** @type {HTMLElement | null | undefined} */ (event.target.closest(".waiting")?.closest(".thread"))?.focus();
  }
  if (event.key !== "/" || event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});

document.addEventListener("visibilitychange", follow);
addEventListener("hashchange", () => logIn().then(follow));
setInterval(() => document.hidden || draw(), 1000);
logIn().then(follow);
