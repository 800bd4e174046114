// Follows the node through restarts and silences, and keeps what it last said.

import { ask, frames, LoggedOut } from "./api.js";
import { setClock } from "./time.js";
import { keyWakes } from "./wake.js";

const RETRY_MS = 1000;
/** The node sends a frame every two seconds. */
const SILENT_MS = 6000;
/** By now the connection itself may be dead, as when a tunnel has dropped. */
const RECONNECT_MS = 30_000;
/** Often enough for the count in the title. */
const HIDDEN_MS = 30_000;

/** @type {Known} */
export const known = { threads: new Map() };

let feed = new AbortController();
let silence = 0;

/**
 * Starts the feed afresh. A hidden tab takes one frame now and then, since browsers allow a site only a few connections.
 * @param {string} search
 * @param {number} limit
 * @param {(frame?: Frame) => void} changed Called with each frame, and with nothing when the node is lost.
 */
export async function follow(search, limit, changed) {
  feed.abort();
  clearTimeout(silence);
  feed = new AbortController();
  const { signal } = feed;
  const lose = (/** @type {Error} */ why) => {
    known.lost = why;
    changed();
  };
  const expectFrame = () => {
    clearTimeout(silence);
    silence = setTimeout(() => {
      silence = setTimeout(() => follow(search, limit, changed), RECONNECT_MS);
      lose(new Error("the node does not answer"));
    }, SILENT_MS);
  };
  while (!signal.aborted) {
    try {
      expectFrame();
      if (!known.about || known.lost) await learn();
      for await (const frame of frames(search, limit, signal)) {
        expectFrame();
        take(frame);
        changed(frame);
        if (!document.hidden) continue;
        feed.abort();
        clearTimeout(silence);
        silence = setTimeout(() => follow(search, limit, changed), HIDDEN_MS);
        return;
      }
      throw new Error("the node has stopped");
    } catch (error) {
      if (signal.aborted) return;
      clearTimeout(silence);
      lose(/** @type {Error} */ (error));
      if (error instanceof LoggedOut) return;
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  }
}

async function learn() {
  /** @type {About} */
  const about = await ask("about");
  // The API may change with the page, so another release needs its own.
  if (known.about && known.about.version !== about.version) location.reload();
  known.about ??= about;
}

/**
 * A thread that has not changed stays the same object, by which the list knows to leave its card alone.
 * @param {Frame} frame
 */
function take(frame) {
  const threads = new Map(known.threads);
  for (const thread of frame.threads) {
    const before = threads.get(thread.id);
    keyWakes(thread.wakes, before?.wakes ?? []);
    if (JSON.stringify(before) !== JSON.stringify(thread)) threads.set(thread.id, thread);
  }
  known.threads = new Map(frame.order.map((id) => [id, /** @type {Thread} */ (threads.get(id))]));
  known.frame = frame;
  known.lost = undefined;
  setClock(frame.now);
}
