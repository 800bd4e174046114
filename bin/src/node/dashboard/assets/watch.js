// One watch: what it is, what it last saw, and when it looks next.

import { element, link } from "./dom.js";
import { since, span, until } from "./time.js";

/** @type {Record<string, string>} */
const KINDS = { pr: "PR", ci: "CI", cmd: "Command", output: "Output", ticket: "Ticket", timer: "Timer" };

/** @param {Watch} watch */
export function watchRow(watch) {
  const isPending = watch.state === "pending";
  return element(
    "li",
    { class: isPending ? "watch" : "watch ended", "data-key": watch.id },
    element("span", { class: "kind" }, KINDS[watch.kind] ?? watch.kind),
    element(
      "div",
      { class: "what" },
      element("p", { class: "target" }, ...target(watch)),
      isPending ? seen(watch) : ending(watch),
      isPending && watch.last_error && element("p", { class: "error" }, watch.last_error),
      watch.current.missing_variables &&
        element("p", { class: "note" }, `Lacks since a restart: ${watch.current.missing_variables.join(", ")}`),
      isPending && watch.note && element("p", { class: "note" }, `Note: ${watch.note}`),
    ),
    element("p", { class: "pace" }, ...(isPending ? pace(watch) : [watch.ended_at && since(watch.ended_at)])),
    isPending && eye(watch),
  );
}

/** @param {Watch} watch */
function target({ kind, target, label }) {
  if (kind === "cmd" || kind === "output") {
    return [
      element("code", { tabindex: target.length > 200 && "0" }, target),
      !["a command", "a command's output"].includes(label) && minor(label),
    ];
  }
  const repository = /^https?:\/\/(?:github\.com\/|([^/]+\/))([^/]+\/[^/#]+)/.exec(target);
  return [link(target, label), repository && minor((repository[1] ?? "") + repository[2])];
}

/** @param {Child} words */
function minor(words) {
  return element("span", { class: "minor" }, words);
}

/** @param {Watch} watch */
function seen({ current: { counts, summary } }) {
  /** @type {[number | undefined, string, string][]} */
  const tallies = [
    [counts?.failed, "failed", "✕"],
    [counts?.pending, "running", "●"],
    [counts?.passed, "passed", "✓"],
  ];
  const marks = tallies.flatMap(([count, state, sign]) =>
    count ? element("span", { class: `chip ${state}` }, `${sign} ${count} ${state}`) : [],
  );
  return element("p", { class: "seen" }, ...marks, element("span", {}, summary));
}

/** @param {Watch} watch */
function ending({ state, reason }) {
  // Never green: a watch also fires when its checks have failed.
  const tone = state === "fired" || state === "cancelled" ? "" : "failed";
  return element(
    "p",
    { class: "seen" },
    element("span", { class: `chip ${tone}` }, state),
    element("span", {}, reason),
  );
}

/** @param {Watch} watch */
function pace({ kind, attached, interval_seconds, next_look, deadline }) {
  if (kind === "timer") return [next_look && element("span", {}, "Fires ", until(next_look))];
  const next = next_look ? [" · next look ", until(next_look)] : [" · paused"];
  const end = attached
    ? ["Watching while the thread runs"]
    : deadline
      ? ["Deadline ", until(deadline)]
      : ["No deadline"];
  return [element("span", {}, `Every ${span(interval_seconds ?? 0)}`, ...next), element("span", {}, ...end)];
}

/** @param {Watch} watch */
function eye({ id, thread, label }) {
  const name = `Stop watching ${label}`;
  const subject = { "data-action": "cancel", "data-thread": thread, "data-watch": id };
  return element(
    "button",
    { type: "button", class: "eye", "aria-label": name, title: name, ...subject },
    element(
      "svg",
      { viewBox: "0 0 24 24", "aria-hidden": "true" },
      element("path", { class: "open", d: "M2.5 12q9.5-12 19 0-9.5 12-19 0z" }),
      element("circle", { class: "open pupil", cx: "12", cy: "12", r: "2.4" }),
      element("path", { class: "closed", d: "M2.5 10q9.5 10 19 0M6 13l-2 3m8-1v3.5m6-5.5 2 3" }),
    ),
  );
}
