// Draws what the node says, and passes on what the person does.

import { ask, LoggedOut, logIn } from "./api.js";
import { byId, element, show } from "./dom.js";
import { follow, known } from "./feed.js";
import { drawForm } from "./form.js";
import { drawList, foldAll, isListBehind, onPage, redrawCard, tickList, toggleFold } from "./list.js";
import { agentView, DEMO_THREAD, firstSteps, lostNotice, quota, troubles } from "./node.js";
import { isListInUse } from "./pointer.js";
import { stopSoon, undoStop } from "./stops.js";
import { toast } from "./toasts.js";
import { setReading } from "./wake.js";
import { count, isolated, prose } from "./words.js";

const PAGE = 30;
const MOST_THREADS = 300;
const TYPING_MS = 200;
const CATCH_UP_MS = 100;

const search = /** @type {HTMLInputElement} */ (byId("search"));
const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));

let limit = PAGE;
/** The filter of the latest frame, which is behind the field while someone types. */
let filter = "";
let catchingUp = 0;

/** @param {() => void} [then] Runs after the first frame, which was asked for and so is drawn even under the pointer. */
function connect(then) {
  const wanted = search.value.trim();
  let pending = then;
  follow(wanted, limit, (frame) => {
    if (frame) filter = wanted;
    draw(Boolean(frame && pending));
    if (!frame) return;
    pending?.();
    pending = undefined;
    frame.woken.forEach(announce);
  });
}

/** @param {() => void} [then] */
function applyFilter(then = () => {}) {
  limit = PAGE;
  foldAll();
  history.replaceState(null, "", search.value ? `/?${new URLSearchParams({ filter: search.value })}` : "/");
  connect(then);
}

/** @param {string} thread */
function announce(thread) {
  const name = element("b", {}, isolated(known.threads.get(thread)?.name ?? thread));
  const reveal = element("button", { type: "button", "data-action": "reveal", "data-thread": thread }, "Show");
  toast(`wake ${thread}`, element("span", {}, "New wake for ", name), reveal);
}

function draw(isAskedFor = false) {
  const { frame, lost, about } = known;
  clearTimeout(catchingUp);
  show(byId("connection"), [lost && lostNotice(lost)]);
  byId("app").hidden = !frame || lost instanceof LoggedOut;
  document.body.classList.toggle("stale", Boolean(lost));
  if (lost) {
    document.title = "Not live · wakeful";
    byId("paused").hidden = true;
    show(byId("notices"), []);
  }
  if (!frame || !about || lost) return;

  const { status, waiting, attention, matching } = frame;
  const needs = count(attention, "needs attention", "need attention");
  document.title = attention ? `${needs} · wakeful` : "wakeful";
  // Whatever is above the list could move it too.
  const isHeld = !isAskedFor && isListInUse();
  if (!isHeld) {
    show(byId("totals"), [
      `${count(waiting, "thread", "threads")} waiting · ${count(status.watches, "watch", "watches")}`,
    ]);
    show(byId("quota"), status.github.map(quota));
    show(byId("notices"), troubles(status, frame.now));
    show(byId("attention"), [needs]);
    byId("attention").hidden = attention === 0;
    byId("attention").ariaPressed = `${filter === "attention"}`;
    if (!byId("tools").firstChild) show(byId("tools"), agentView(about));
    drawForm(!filter && matching === known.threads.size);
    drawList(footer(matching));
  }
  const isBehind = isListBehind();
  byId("paused").hidden = !(isHeld && isBehind);
  if (isBehind) catchingUp = setTimeout(draw, CATCH_UP_MS);
}

/** @param {number} matching */
function footer(matching) {
  const line = { class: "more", "data-key": " more" };
  if (matching === 0)
    return filter ? element("p", line, "No thread matches.") : firstSteps("Nothing is being watched yet");
  // Taking the first step must not take away the others.
  if (matching === 1 && !filter && known.threads.has(DEMO_THREAD)) return firstSteps("First steps");
  const more = element("button", { type: "button", "data-action": "more" }, "Show more");
  const words = `${known.threads.size} of ${count(matching, "thread", "threads")}. `;
  return (
    matching > known.threads.size && element("p", line, words, limit < MOST_THREADS ? more : "Filter to find others.")
  );
}

/** @type {Record<string, (subject: {thread: string, watch: string, wake: string}) => unknown>} */
const actions = {
  cancel({ thread, watch }) {
    const shown = onPage(thread)?.thread.watches.find(({ id }) => id === watch);
    if (shown) stopSoon(shown, () => redrawCard(thread));
  },
  undo({ thread, watch }) {
    undoStop(watch);
    redrawCard(thread);
    const control = onPage(thread)?.card.querySelector(`[data-watch="${CSS.escape(watch)}"]`);
    if (control instanceof HTMLElement) control.focus({ preventScroll: true });
  },
  confirm({ thread }) {
    dialog.dataset.thread = thread;
    show(byId("question"), ["Stop all watches of ", isolated(onPage(thread)?.thread.name ?? thread), "?"]);
    dialog.showModal();
  },
  keep: () => dialog.close(),
  stop() {
    dialog.close();
    return ask("stop", { thread: dialog.dataset.thread });
  },
  fold({ thread }) {
    toggleFold(thread);
    onPage(thread)?.card.scrollIntoView({ block: "nearest" });
  },
  latest({ thread, wake }) {
    const shown = onPage(thread)?.thread;
    if (shown) setReading(shown, wake, true);
    redrawCard(thread);
  },
  more() {
    const shown = known.threads.size;
    limit += PAGE;
    connect(() => onPage(known.frame?.order[shown] ?? "")?.card.focus());
  },
  attention() {
    search.value = filter === "attention" ? "" : "attention";
    applyFilter();
  },
  reveal({ thread }) {
    draw(true);
    if (onPage(thread)) return openLatestWake(thread);
    search.value = thread;
    applyFilter(() => openLatestWake(thread));
  },
};

/** @param {string} thread */
function openLatestWake(thread) {
  const shown = onPage(thread);
  const wake = shown?.thread.wakes.at(-1);
  if (shown && wake) setReading(shown.thread, wake.key, true);
  redrawCard(thread);
  shown?.card.focus();
}

document.addEventListener("click", async ({ target, detail }) => {
  const control = target instanceof Element && target.closest("[data-action]");
  if (!(control instanceof HTMLElement)) return;
  const { action = "", thread = "", watch = "", wake = "" } = control.dataset;
  // The second click of two would take back the first.
  if (["cancel", "undo"].includes(action) && detail > 1) return;
  try {
    await actions[action]?.({ thread, watch, wake });
  } catch (error) {
    toast("failure", element("span", {}, "That failed: ", prose(/** @type {Error} */ (error).message)));
  }
});

let typing = 0;
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(applyFilter, TYPING_MS);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target instanceof Element) {
    /** @type {HTMLElement | null | undefined} */ (event.target.closest(".waiting")?.closest(".thread"))?.focus();
  }
  if (event.key !== "/" || event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});

const enter = () => logIn().then(() => connect());
document.addEventListener("visibilitychange", () => connect());
addEventListener("hashchange", enter);
// Another tab has logged in.
addEventListener("storage", () => connect());
setInterval(tickList, 1000);
search.value = new URLSearchParams(location.search).get("filter") ?? "";
enter();
