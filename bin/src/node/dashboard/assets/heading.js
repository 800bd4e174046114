// A wake's heading. It is made from the wake's events, and never from its text, which quotes anyone.

import { element } from "./dom.js";
import { count, isolated, prose } from "./words.js";

const MOST_WATCHES = 3;

/** @type {Record<string, string>} An event that is not here reads well enough as its name. */
const EVENTS = {
  check_finished: "a check finished",
  no_checks: "no checks are running",
  head_changed: "a new commit",
  more_remarks: "more remarks",
  behind: "behind its base",
  queue_removed: "removed from the merge queue",
  degraded: "news may be missing",
  body_edited: "description edited",
  output: "new output",
  timer: "time is up",
  expired: "deadline passed",
  stalled: "checks stalled",
  ready: "ready to merge",
  reaction: "a thumbs-up",
  signalled: "signal received",
};
const BAD_NEWS = ["checks_failed", "gave_up", "conflict", "queue_removed"];
/** Good or bad news, as the watch says. */
const ENDINGS = ["finished", "deployed"];

/**
 * @param {EventCount[]} events
 * @param {Watch[]} watches
 * @returns {Child[]}
 */
export function heading(events, watches) {
  // The end of a heading may be cut off, so bad news goes first.
  const isBad = (/** @type {EventCount} */ { type, watch }) => {
    const failed = watches.some(({ id, current }) => id === watch && current.failed);
    return Number(BAD_NEWS.includes(type) || (ENDINGS.includes(type) && failed));
  };
  const sorted = events.toSorted((one, other) => isBad(other) - isBad(one));
  const groups = [...Map.groupBy(sorted, (event) => event.watch)];
  if (groups.length === 0) return ["An earlier wake"];
  const named = groups.slice(0, MOST_WATCHES).flatMap(([id, news], at) => {
    const watch = watches.find((watch) => watch.id === id);
    const words = element("b", {}, news.map((event) => happened(event, watch)).join(", "));
    const title = watch?.current.title;
    return [
      at > 0 && "; ",
      words,
      watch && " · ",
      watch && prose(watch.label),
      title && " ",
      title && isolated(`“${title}”`),
    ];
  });
  const others = groups.length - MOST_WATCHES;
  return [...named, others > 0 && `; and ${count(others, "more watch", "more watches")}`];
}

/**
 * @param {EventCount} event
 * @param {Watch | undefined} watch
 */
function happened({ type, count: times }, watch) {
  if (type === "remark") return count(times, "remark", "remarks");
  if (ENDINGS.includes(type) && watch?.current.failed) return "failed";
  if (type === "deployed" && !watch) return "a deployment ended";
  return EVENTS[type] ?? type.replaceAll("_", " ");
}
