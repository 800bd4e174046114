// The list of threads. It draws only the cards that changed, and keeps the keyboard's place.

import { byId, show, update } from "./dom.js";
import { known } from "./feed.js";
import { threadCard } from "./thread.js";
import { tick } from "./time.js";
import { closeWakes, isBeingRead, setReading } from "./wake.js";

/** Cards that are not redrawn within this time wait for the next pass, so that the page goes on answering. */
const PASS_MS = 20;

const list = byId("threads");
/** @type {Map<string, {thread: Thread, card: HTMLElement}>} What is on the page, which can be behind the node. */
const drawn = new Map();
/** @type {Set<string>} */
const unfolded = new Set();
/** @type {Set<Element>} */
const inView = new Set();

const viewport = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) inView.add(target);
    else inView.delete(target);
  }
  tickList();
});

/** @param {string} thread */
export function onPage(thread) {
  return drawn.get(thread);
}

/** Whether the node has said something that the list does not show yet. */
export function isListBehind() {
  const shown = [...drawn.values()];
  return shown.length !== known.threads.size || [...known.threads.values()].some((it, at) => it !== shown[at].thread);
}

/** @param {Child} footer */
export function drawList(footer) {
  const end = performance.now() + PASS_MS;
  const before = new Map(drawn);
  drawn.clear();
  keepingFocus(() => {
    for (const [id, thread] of known.threads) {
      const entry = before.get(id) ?? { thread, card: build(thread) };
      if (!before.delete(id)) viewport.observe(entry.card);
      if (entry.thread !== thread && (inView.has(entry.card) || performance.now() < end)) {
        entry.thread = thread;
        update(entry.card, build(thread));
      }
      drawn.set(id, entry);
    }
    for (const [id, { card }] of before) {
      closeWakes(id);
      viewport.unobserve(card);
      inView.delete(card);
    }
    show(list, [...[...drawn.values()].map(({ card }) => card), footer]);
  });
}

/**
 * Shows what the person did to a card, and nothing new from the node.
 * @param {string} thread
 */
export function redrawCard(thread) {
  const entry = drawn.get(thread);
  if (entry) keepingFocus(() => update(entry.card, build(entry.thread)));
}

/** @param {string} thread */
export function toggleFold(thread) {
  if (!unfolded.delete(thread)) unfolded.add(thread);
  redrawCard(thread);
}

export function foldAll() {
  for (const thread of unfolded) toggleFold(thread);
}

export function tickList() {
  if (known.lost) return;
  for (const card of inView) tick(card);
}

/** @param {Thread} thread */
function build(thread) {
  return /** @type {HTMLElement} */ (threadCard(thread, unfolded.has(thread.id), known.about?.holds ?? {}));
}

/**
 * An element that moves loses the focus. One that has gone leaves it to the nearest thing around it.
 * @param {() => void} change
 */
function keepingFocus(change) {
  const focused = document.activeElement;
  if (!focused || !list.contains(focused)) return change();
  const summary = focused.closest(".wake")?.firstElementChild;
  const places = [focused, summary, focused.closest(".watch"), focused.closest(".thread"), byId("heading")];
  change();
  const place = places.find((place) => place?.isConnected);
  if (place instanceof HTMLElement && document.activeElement !== place) place.focus({ preventScroll: true });
}

/** @param {Event} event */
function noteReading({ target }) {
  if (!(target instanceof HTMLDetailsElement)) return;
  const key = target.dataset.key ?? "";
  const thread = drawn.get(target.closest(".thread")?.getAttribute("data-key") ?? "")?.thread;
  if (!thread || target.open === isBeingRead(key)) return;
  setReading(thread, key, target.open);
  redrawCard(thread.id);
}

list.addEventListener("toggle", noteReading, { capture: true });
