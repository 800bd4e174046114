// Stopping one watch. The node is told only once the time to undo it has passed.

import { ask } from "./api.js";
import { element } from "./dom.js";
import { dismiss, toast } from "./toasts.js";
import { prose } from "./words.js";

const UNDO_SECONDS = 5;

/** @type {Map<string, {timer: number, send: () => void}>} */
const waiting = new Map();
/** @type {Set<string>} */
const sent = new Set();

/** @param {string} watch */
export function stopState(watch) {
  if (waiting.has(watch)) return "stopping";
  return sent.has(watch) ? "stopped" : "watching";
}

/**
 * @param {Watch} watch
 * @param {() => void} changed
 */
export function stopSoon({ id, thread, label }, changed) {
  const send = async () => {
    undoStop(id);
    sent.add(id);
    changed();
    try {
      await ask("cancel", { thread, watch: id });
      toast(`stop ${id}`, element("span", {}, "Stopped watching ", prose(label), "."));
    } catch (error) {
      sent.delete(id);
      changed();
      const why = prose(/** @type {Error} */ (error).message);
      toast(`stop ${id}`, element("span", {}, "Could not stop watching ", prose(label), ": ", why));
    }
  };
  waiting.set(id, { timer: setTimeout(send, UNDO_SECONDS * 1000), send });
  changed();
  toast(
    `stop ${id}`,
    element("span", {}, "Stopping the watch on ", prose(label), ` in ${UNDO_SECONDS} seconds.`),
    element("button", { type: "button", "data-action": "undo", "data-thread": thread, "data-watch": id }, "Undo"),
  );
}

/** @param {string} watch */
export function undoStop(watch) {
  clearTimeout(waiting.get(watch)?.timer);
  waiting.delete(watch);
  dismiss(`stop ${watch}`);
}

// Leaving the page is not an undo.
addEventListener("pagehide", () => {
  for (const { send } of [...waiting.values()]) send();
});
